package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/backup"
	"tenon.dev/tenon/internal/resources/pod"
)

// cleanUpTimeout bounds each request that a command sends to clean up, which it also does after an interrupt.
const cleanUpTimeout = 10 * time.Second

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
			return backup.ServeRelay(cmd.Context(), args[0], cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
}

// withRelay runs a pod in the tenant's namespace for as long as work takes.
func (c *cluster) withRelay(ctx context.Context, tenant *v1alpha1.TenantControlPlane, progress io.Writer, work func(backup.Route) error) error {
	relayPod := backup.RelayPod(tenant)
	if err := c.Create(ctx, relayPod); err != nil {
		return fmt.Errorf("starting a pod to reach the datastore through (with a route to it, pass --direct): %w", err)
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
		defer cancel()
		_ = c.Delete(ctx, relayPod) // It ends by itself, and goes with the tenant.
	}()
	err := follow(ctx, "pod "+relayPod.Name, 3*time.Minute, progress, func(ctx context.Context) (string, error) {
		if err := c.Get(ctx, client.ObjectKeyFromObject(relayPod), relayPod); err != nil || relayPod.Status.Phase == corev1.PodRunning {
			return "", err
		}
		_, trouble := pod.Trouble([]corev1.Pod{*relayPod})
		return cmp.Or(trouble, "starting a pod to reach the datastore through"), nil
	})
	if err != nil {
		return err
	}
	relay := backup.NewRelay(ctx, backup.ExecIn(c.config, relayPod))
	defer relay.Close()
	return work(relay)
}
