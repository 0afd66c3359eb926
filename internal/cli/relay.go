package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/remotecommand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/pod"
)

func newRelayCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "relay [ADDRESS]",
		Short:  "Join stdin and stdout to a datastore; with no address, only keep the pod running",
		Hidden: true,
		Args:   withUsage(cobra.MaximumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				<-cmd.Context().Done()
				return nil
			}
			server, err := (&net.Dialer{Timeout: 10 * time.Second}).DialContext(cmd.Context(), "tcp", args[0])
			if err != nil {
				return err
			}
			go func() {
				_, _ = io.Copy(server, cmd.InOrStdin()) // Either end's failure shows in the other direction.
				_ = server.Close()
			}()
			// The first byte says that the connection is made.
			if _, err = io.Copy(cmd.OutOrStdout(), io.MultiReader(strings.NewReader("+"), server)); errors.Is(err, net.ErrClosed) {
				return nil
			}
			return err
		},
	}
}

// relayLifetime ends a pod whose command was killed.
const relayLifetime = 6 * time.Hour

// startRelay runs a pod beside the tenant's, and returns a way to dial from there. TLS runs through it, so it has no key and sees no data.
func (c *cluster) startRelay(ctx context.Context, tenant *v1alpha1.TenantControlPlane, progress io.Writer) (_ datastore.Dialer, stop func(), _ error) {
	relay := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: tenant.Namespace, GenerateName: tenant.Name + "-relay-",
			Labels:          map[string]string{v1alpha1.LabelName: tenant.Name, v1alpha1.LabelResource: "relay"},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: resources.Kind, Name: tenant.Name, UID: tenant.UID}},
		},
		Spec: pod.Helper(tenant, tenant.Status.Data.RelayImage, "relay"),
	}
	relay.Spec.RestartPolicy, relay.Spec.ActiveDeadlineSeconds = corev1.RestartPolicyNever, new(int64(relayLifetime.Seconds()))
	if err := c.Create(ctx, relay); err != nil {
		return nil, nil, fmt.Errorf("starting a pod to reach the datastore through (with a route to it, pass --direct): %w", err)
	}
	stop = func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		_ = c.Delete(ctx, relay) // It ends by itself, and goes with the tenant.
	}
	err := follow(ctx, "pod "+relay.Name, 3*time.Minute, progress, func(ctx context.Context) (string, error) {
		if err := c.Get(ctx, client.ObjectKeyFromObject(relay), relay); err != nil || relay.Status.Phase == corev1.PodRunning {
			return "", err
		}
		_, trouble := pod.Trouble([]corev1.Pod{*relay})
		return cmp.Or(trouble, "starting a pod to reach the datastore through"), nil
	})
	if err != nil {
		stop()
		return nil, nil, err
	}
	return func(dialling context.Context, _, address string) (net.Conn, error) {
		return c.dialFrom(ctx, dialling, relay, address)
	}, stop, nil
}

// dialFrom gives a connection that lasts as long as ctx.
func (c *cluster) dialFrom(ctx, dialling context.Context, relay *corev1.Pod, address string) (net.Conn, error) {
	pods, err := corev1client.NewForConfig(c.config)
	if err != nil {
		return nil, err
	}
	command := &corev1.PodExecOptions{Container: relay.Spec.Containers[0].Name, Command: []string{"/tenon", "relay", "--", address}, Stdin: true, Stdout: true, Stderr: true}
	target := pods.RESTClient().Post().Namespace(relay.Namespace).Resource("pods").Name(relay.Name).SubResource("exec").VersionedParams(command, clientgoscheme.ParameterCodec).URL()
	session, err := remotecommand.NewWebSocketExecutor(c.config, http.MethodGet, target.String())
	if err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	ended := make(chan error, 1)
	go func() {
		var complaint strings.Builder
		err := session.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: far, Stdout: far, Stderr: &complaint})
		ended <- fmt.Errorf("reaching %s from pod %s: %s", address, relay.Name, cmp.Or(strings.TrimSpace(complaint.String()), fmt.Sprint(err)))
		_ = far.Close() // A pipe closes without fail.
	}()
	defer context.AfterFunc(dialling, func() { _ = near.Close() })()
	if _, err := near.Read(make([]byte, 1)); errors.Is(err, io.EOF) {
		return nil, <-ended
	} else if err != nil {
		return nil, cmp.Or(dialling.Err(), err)
	}
	return near, nil
}
