package cli

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"tenon.dev/tenon/internal/sandbox"
)

func newSandboxJoinCommand() *cobra.Command {
	o := &nodeJoinOptions{cluster: newClusterFlags(), ttl: defaultTokenTTL}
	var version, configFile string
	cmd := &cobra.Command{
		Use:   "join TENANT",
		Short: "Start a worker node and join it to a tenant",
		Long: `Start a worker node, join it to a tenant with the line that join-command prints, and wait until it is Ready.
It runs the kubeadm and the kubelet of the tenant's version. The node's name is printed.`,
		Args: withUsage(cobra.ExactArgs(1)),
		RunE: insideSandbox(func(cmd *cobra.Command, s *sandbox.Sandbox, args []string) error {
			var configuration []byte
			if configFile != "" {
				var err error
				if configuration, err = os.ReadFile(configFile); err != nil {
					return fmt.Errorf("--kubeadm-config: %w", err)
				}
			}
			join, err := o.prepare(cmd, args[0])
			if err != nil {
				return err
			}
			worker, err := s.Join(cmd.Context(), sandbox.JoinOptions{
				Kubernetes:    cmp.Or(version, join.Version),
				Configuration: configuration,
				Command:       join.Command(),
				Nodes:         join.Nodes,
				Timeout:       o.timeout,
				Progress:      cmd.ErrOrStderr(),
			})
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), worker.Name)
			return err
		}),
	}
	cmd.Flags().StringVarP(o.cluster.Namespace, "namespace", "n", "", "the tenant's namespace")
	cmd.Flags().StringVar(&version, "kubernetes", "", "the release of the node's kubeadm and kubelet, if not the tenant's")
	cmd.Flags().StringVar(&configFile, "kubeadm-config", "", "a file with a JoinConfiguration to join with, such as one from Cluster API")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 5*time.Minute, "how long to wait for the tenant, and then for the node")
	return cmd
}

func newSandboxLeaveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "leave NODE",
		Short: "Switch a worker node off for good",
		Long:  "Switch a worker node off for good. As with a real machine, its Node stays in the tenant until you delete it.",
		Args:  withUsage(cobra.ExactArgs(1)),
		RunE: insideSandbox(func(cmd *cobra.Command, s *sandbox.Sandbox, args []string) error {
			worker, err := s.Worker(args[0])
			if err != nil {
				return err
			}
			return worker.Leave(cmd.Context())
		}),
	}
}

// insideSandbox wraps a command that works only inside the sandbox. When started outside, the command runs itself again inside.
func insideSandbox(run func(*cobra.Command, *sandbox.Sandbox, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if s, inside := sandbox.Current(); inside {
			return run(cmd, s, args)
		}
		s, err := sandbox.Open()
		if err != nil {
			return err
		}
		return s.Exec(append([]string{"tenon"}, os.Args[1:]...))
	}
}
