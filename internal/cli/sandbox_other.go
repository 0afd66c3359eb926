//go:build !linux

package cli

import (
	"errors"

	"github.com/spf13/cobra"
)

// addSandboxCommands gives the same answer to whichever subcommand and flags were typed.
func addSandboxCommands(sandbox *cobra.Command) {
	sandbox.FParseErrWhitelist.UnknownFlags = true
	sandbox.Args = cobra.ArbitraryArgs
	sandbox.RunE = func(*cobra.Command, []string) error {
		return errors.New("the sandbox needs Linux: here, follow the README's steps for kind")
	}
}
