package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/pipeline"
)

func newClusterCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cluster",
		Short: "Register clusters with the hub, and examine them",
		Example: `  # Pull: the member calls the hub
  tenon cluster token | kubectl --context edge apply -f -

  # Push: the hub calls the member
  tenon cluster join edge --member-context edge`,
		Args: withUsage(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newTokenCommand(), newJoinCommand(), newApproveCommand(), newListCommand(), newLeaveCommand(), newDoctorCommand())
	return cmd
}

// memberFlags choose the member, where kubectl's own flags choose the hub.
type memberFlags struct{ kubeconfig, context string }

func (f *memberFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.kubeconfig, "member-kubeconfig", "", "The member's kubeconfig")
	cmd.Flags().StringVar(&f.context, "member-context", "", "The member's context")
}

func (f *memberFlags) given() bool { return *f != memberFlags{} }

// connect uses the kubeconfig as kubectl would, since it is the user's own.
func (f *memberFlags) connect() (*fleet.Cluster, *rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	own, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: f.context}).ClientConfig()
	if err != nil {
		return nil, nil, fmt.Errorf("loading the member's kubeconfig: %w", err)
	}
	member, err := fleet.OpenOwn(own)
	return member, own, err
}

func (c *cluster) member(ctx context.Context, name string) (*v1alpha1.MemberCluster, error) {
	member := &v1alpha1.MemberCluster{}
	switch err := c.Get(ctx, c.key(name), member); {
	case meta.IsNoMatchError(err):
		return nil, errNotInstalled
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("there is no member %s: `tenon cluster list -A` lists them", c.key(name))
	case err != nil:
		return nil, fmt.Errorf("reading member %s: %w", c.key(name), err)
	}
	return member, nil
}

// awaitReady follows an owner of any kind, and leaves it as it last was.
func (c *cluster) awaitReady(cmd *cobra.Command, owner pipeline.Owner, timeout time.Duration) error {
	// For a moment, the verdict may still be of a fault that the command has just mended.
	key, trusted := client.ObjectKeyFromObject(owner), time.Now().Add(5*time.Second)
	return follow(cmd.Context(), key.String(), timeout, cmd.ErrOrStderr(), func(ctx context.Context) (string, error) {
		*owner.Report() = v1alpha1.Report{}
		if err := c.Get(ctx, key, owner); err != nil || holding(owner, v1alpha1.ConditionReady) != nil {
			return "", err
		}
		if stalled := holding(owner, v1alpha1.ConditionStalled); stalled != nil && time.Now().After(trusted) {
			return "", fmt.Errorf("%s is stalled (%s): %s", key, stalled.Reason, stalled.Message)
		}
		return progressOf(owner), nil
	})
}

func newApproveCommand() *cobra.Command {
	flags := newClusterFlags()
	cmd := &cobra.Command{
		Use:   "approve NAME...",
		Short: "Accept a member that awaits approval, or was revoked",
		Args:  withUsage(cobra.MinimumNArgs(1)),
		RunE: func(cmd *cobra.Command, names []string) error {
			c, err := flags.connect(cmd)
			if err != nil {
				return err
			}
			for _, name := range names {
				member, err := c.member(cmd.Context(), name)
				if err != nil {
					return err
				}
				before := member.DeepCopy()
				member.Spec.Accepted = new(true)
				if err := c.Patch(cmd.Context(), member, client.MergeFrom(before)); err != nil {
					return fmt.Errorf("approving member %s: %w", c.key(name), err)
				}
				fmt.Fprintf(cmd.OutOrStdout(), "membercluster/%s approved\n", name)
			}
			return nil
		},
	}
	flags.addTo(cmd)
	return cmd
}

func newListCommand() *cobra.Command {
	flags, everywhere := newClusterFlags(), false
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the members",
		Args:  withUsage(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := flags.connect(cmd)
			if err != nil {
				return err
			}
			if everywhere {
				c.namespace = metav1.NamespaceAll
			}
			var members v1alpha1.MemberClusterList
			if err := c.List(cmd.Context(), &members, client.InNamespace(c.namespace)); meta.IsNoMatchError(err) {
				return errNotInstalled
			} else if err != nil {
				return fmt.Errorf("listing the members: %w", err)
			}
			table := newTable(cmd.OutOrStdout(), "NAMESPACE", "NAME", "SOURCE", "STATE", "VERSION", "NODES", "CLUSTER ID")
			for _, m := range members.Items {
				table.add(m.Namespace, m.Name, sourceOf(&m), stateOf(&m), m.Status.Version, fmt.Sprint(m.Status.Nodes), m.Spec.ClusterID)
			}
			return table.Flush()
		},
	}
	cmd.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "List those of every namespace")
	flags.addTo(cmd)
	return cmd
}

func sourceOf(m *v1alpha1.MemberCluster) string {
	switch {
	case m.Spec.Hosted != nil:
		return "hosted/" + string(m.Spec.Hosted.Mode)
	case m.Spec.Referenced != nil:
		return "referenced"
	case m.Spec.Imported != nil:
		return "imported/" + string(m.Spec.Imported.Mode)
	}
	return "agent"
}

// stateOf is Ready, or why not.
func stateOf(owner pipeline.Owner) string {
	switch ready := meta.FindStatusCondition(owner.Report().Conditions, v1alpha1.ConditionReady); {
	case ready == nil:
		return "New"
	case ready.Reason == "Reconciled":
		return "Ready"
	default:
		return ready.Reason
	}
}
