package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"tenon.dev/tenon/internal/operations/claims"
)

func newReleaseCommand() *cobra.Command {
	cluster := newClusterFlags()
	cmd := &cobra.Command{
		Use:   "release NAME",
		Short: "Delete a tenant that was claimed from a pool",
		Long: `Delete a tenant that "tenon claim" has claimed, with all of its data. NAME is the name of the tenant or of its TenantClaim.
A job can release only its own claims. Whoever may delete the namespace's tenants can release any claim.`,
		Example: `  tenon release ci-1f0c9a52`,
		Args:    withUsage(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := cluster.open(cmd)
			if err != nil {
				return err
			}
			if err := claims.Release(cmd.Context(), c, args[0]); err != nil {
				return err
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Released %s. The operator is deleting the tenant.\n", args[0])
			return nil
		},
	}
	cluster.addTo(cmd)
	return cmd
}
