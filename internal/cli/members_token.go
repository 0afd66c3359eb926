package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
)

type tokenOptions struct {
	cluster      clusterFlags
	spec         v1alpha1.JoinTokenSpec
	ttl, timeout time.Duration
	manual       bool
	agent        fleet.Deployment
}

func newTokenCommand() *cobra.Command {
	o := &tokenOptions{cluster: newClusterFlags()}
	cmd := &cobra.Command{
		Use:   "token [NAME]",
		Short: "Print a manifest that makes a cluster join",
		Long: `Create a JoinToken, and print the manifest to apply on the member: the agent, and its bootstrap Secret.
Given the name of a JoinToken that exists, it prints that one's.`,
		Example: `  tenon cluster token --cluster-name edge | kubectl --context edge apply -f -

  # One manifest for many clusters, each of which waits for approval
  tenon cluster token stores --max-uses 200 --ttl 72h --manual --label kind=store > agent.yaml`,
		Args: withUsage(cobra.MaximumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd, append(args, "")[0]) },
	}
	flags := cmd.Flags()
	flags.DurationVar(&o.ttl, "ttl", time.Hour, "How long agents can register; 0 for no end")
	flags.Int32Var(&o.spec.MaxUses, "max-uses", 1, "How many clusters can join")
	flags.BoolVar(&o.manual, "manual", false, "Hold each new member until it is approved")
	flags.StringVar(&o.spec.ClusterName, "cluster-name", "", "The member's name; by default, it is named after the agent's key")
	flags.StringToStringVar(&o.spec.Labels, "label", nil, "Labels for each new member, as KEY=VALUE")
	flags.StringSliceVar(&o.spec.AllowedLabelKeys, "allow-label-key", nil, "Labels that an agent may choose for itself")
	flags.StringVar(&o.agent.Image, "image", "", "The agent's image; by default, the hub's")
	flags.StringVar(&o.agent.Namespace, "agent-namespace", v1alpha1.DefaultNamespace, "The agent's namespace on the member. Each hub's agent needs its own.")
	flags.BoolVar(&o.agent.Confined, "confined", false, "Give the agent rights for Work only in that namespace, which must exist")
	addTimeoutFlag(cmd, &o.timeout)
	o.cluster.addTo(cmd)
	return cmd
}

func (o *tokenOptions) run(cmd *cobra.Command, name string) error {
	if o.spec.MaxUses < 1 || len(validation.IsDNS1123Label(o.agent.Namespace)) > 0 {
		return errors.New("--max-uses must be at least 1, and --agent-namespace the name of a namespace")
	}
	c, err := o.cluster.connect(cmd)
	if err != nil {
		return err
	}
	if o.spec.TTL = (&metav1.Duration{Duration: o.ttl}); o.manual {
		o.spec.Approval = v1alpha1.ApprovalManual
	}
	token := &v1alpha1.JoinToken{ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace, Name: name, GenerateName: "join-"}, Spec: o.spec}
	err = c.Create(cmd.Context(), token)
	if apierrors.IsAlreadyExists(err) && !slices.ContainsFunc([]string{"ttl", "max-uses", "manual", "cluster-name", "label", "allow-label-key"}, cmd.Flags().Changed) {
		err = nil
	}
	bootstrap, err := c.bootstrapOf(cmd, token, err, o.timeout)
	if err != nil {
		return err
	}
	o.agent.Image = cmp.Or(o.agent.Image, token.Status.AgentImage)
	manifest, err := o.agent.Installation(fleet.ByHand, false).Manifest(o.agent.BootstrapSecret(bootstrap))
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "JoinToken %s is ready. The manifest holds its token, and has the agent call %s.\n", token.Name, bootstrap.Login.Server)
	if o.agent.Confined {
		fmt.Fprintf(cmd.ErrOrStderr(), "The manifest has no Namespace, so that deleting it spares your workloads. If the member has none yet, run `kubectl create namespace %s` there first.\n", o.agent.Namespace)
	}
	_, err = cmd.OutOrStdout().Write(manifest)
	return err
}

// bootstrapOf waits for the Secret of a token, unless creating that has failed.
func (c *cluster) bootstrapOf(cmd *cobra.Command, token *v1alpha1.JoinToken, creation error, timeout time.Duration) (fleet.Bootstrap, error) {
	if meta.IsNoMatchError(creation) {
		return fleet.Bootstrap{}, errNotInstalled
	} else if creation != nil {
		return fleet.Bootstrap{}, fmt.Errorf("creating the JoinToken: %w", creation)
	}
	if err := c.awaitReady(cmd, token, timeout); err != nil {
		return fleet.Bootstrap{}, err
	}
	if token.Status.SecretName == "" {
		return fleet.Bootstrap{}, fmt.Errorf("JoinToken %s has expired: use another name", token.Name)
	}
	secret := &corev1.Secret{}
	if err := c.Get(cmd.Context(), c.key(token.Status.SecretName), secret); err != nil {
		return fleet.Bootstrap{}, fmt.Errorf("reading the bootstrap Secret: %w", err)
	}
	return fleet.ParseBootstrap(secret.Data, secret.Name)
}
