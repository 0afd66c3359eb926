package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/spf13/cobra"

	"tenon.dev/tenon/internal/operations"
	"tenon.dev/tenon/internal/operations/claims"
	"tenon.dev/tenon/internal/resources"
)

type claimOptions struct {
	cluster      clusterFlags
	ttl, timeout time.Duration
}

func newClaimCommand() *cobra.Command {
	o := &claimOptions{cluster: newClusterFlags()}
	cmd := &cobra.Command{
		Use:   "claim POOL [-- COMMAND...]",
		Short: "Take a tenant that nobody has used from a TenantPool",
		Long: `Take a tenant that nobody has used from a TenantPool, and wait if the pool is empty.

Without a command, print the tenant's admin kubeconfig. The tenant is deleted after --ttl, or by "tenon release".

With a command, run it with KUBECONFIG set, delete the tenant afterwards, and exit with the command's status.
If this process is killed, the tenant is deleted half a minute later.`,
		Example: `  # Run a test suite against a cluster of its own
  tenon claim ci -- go test ./e2e

  # Keep a cluster for several steps
  tenon claim ci --ttl 30m > ci.kubeconfig
  kubectl --kubeconfig ci.kubeconfig get namespaces
  tenon release "$(kubectl --kubeconfig ci.kubeconfig config view -o 'jsonpath={.clusters[0].name}')"`,
		Args: withUsage(poolAndCommand),
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd, args[0], args[1:]) },
	}
	cmd.Flags().DurationVar(&o.ttl, "ttl", time.Hour, "How long to keep the tenant, up to 168h; with a command, the default is 168h")
	addTimeoutFlag(cmd, &o.timeout)
	cmd.ValidArgsFunction = o.cluster.complete(resources.KindPool)
	o.cluster.addTo(cmd)
	return cmd
}

func poolAndCommand(cmd *cobra.Command, args []string) error {
	switch dash := cmd.ArgsLenAtDash(); {
	case dash < 0 && len(args) == 1, dash == 1 && len(args) > 1:
		return nil
	case dash == 1:
		return errors.New("needs a command after --")
	}
	return errors.New("takes the name of one pool, and any command must follow --")
}

func (o *claimOptions) run(cmd *cobra.Command, pool string, commandLine []string) error {
	if o.ttl < time.Second || o.ttl > claims.MaxTTL || o.ttl%time.Second != 0 {
		return fmt.Errorf("--ttl %v: give whole seconds, from 1s to 168h", o.ttl)
	}
	c, err := o.cluster.open(cmd)
	if err != nil {
		return err
	}
	if len(commandLine) > 0 {
		return o.claimAndRun(cmd, c, pool, commandLine)
	}
	return o.claimAndPrint(cmd, c, pool)
}

// claimAndPrint keeps the tenant only if its kubeconfig has reached the user.
func (o *claimOptions) claimAndPrint(cmd *cobra.Command, c *operations.Cluster, pool string) error {
	claim, err := claims.Take(cmd.Context(), c, pool, o.ttl, newWaiter(o.timeout, cmd.ErrOrStderr()))
	if err != nil {
		return err
	}
	_, err = cmd.OutOrStdout().Write(claim.Kubeconfig)
	if err == nil {
		err = claim.Detach(cmd.Context())
	}
	if err != nil {
		return errors.Join(err, claim.Release(cmd.Context()))
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Claimed tenant %s until %s. To delete it sooner: tenon release%s %[1]s\n",
		claim.Tenant, claim.ExpiresAt.Format(time.RFC3339), c.Flags)
	return nil
}

// claimAndRun first checks what the command needs, so that a mistake doesn't use up a tenant.
func (o *claimOptions) claimAndRun(cmd *cobra.Command, c *operations.Cluster, pool string, commandLine []string) error {
	if _, err := exec.LookPath(commandLine[0]); err != nil {
		return fmt.Errorf("nothing was claimed: %w", err)
	}
	folder, err := os.MkdirTemp("", "tenon-claim-")
	if err != nil {
		return fmt.Errorf("nothing was claimed: the kubeconfig needs a writable folder, which TMPDIR can name: %w", err)
	}
	defer func() { _ = os.RemoveAll(folder) }() // A file that stays has the keys of a tenant that is about to be deleted.

	if !cmd.Flags().Changed("ttl") {
		o.ttl = claims.MaxTTL
	}
	stderr := cmd.ErrOrStderr()
	claim, err := claims.Take(cmd.Context(), c, pool, o.ttl, newWaiter(o.timeout, stderr))
	if err != nil {
		return err
	}
	fmt.Fprintf(stderr, "Claimed tenant %s.\n", claim.Tenant)
	command := exec.Command(commandLine[0], commandLine[1:]...)
	command.Stdin, command.Stdout, command.Stderr = cmd.InOrStdin(), cmd.OutOrStdout(), stderr
	result := claim.Run(cmd.Context(), command, folder)
	if claim.EndedEarly() {
		fmt.Fprintf(stderr, "warning: the claim on tenant %s expired, or was released, while the command ran\n", claim.Tenant)
	}
	// The command's result counts, whether or not the release succeeds.
	if err := claim.Release(cmd.Context()); err != nil {
		fmt.Fprintf(stderr, "warning: %v\nThe operator will delete the tenant within a minute.\n", err)
	}
	return result
}
