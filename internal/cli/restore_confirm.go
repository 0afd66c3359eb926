package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// requireTerminal fails if nobody can be asked. What a script pipes in is no answer.
func requireTerminal(cmd *cobra.Command) error {
	if file, isFile := cmd.InOrStdin().(*os.File); isFile && !term.IsTerminal(int(file.Fd())) {
		return errors.New("nothing was changed, because there is no terminal to ask on: pass --yes to go ahead")
	}
	return nil
}

// confirmRestore has the user type the tenant's name.
func confirmRestore(cmd *cobra.Command, tenant string) error {
	if err := requireTerminal(cmd); err != nil {
		return err
	}
	return confirmName(cmd, tenant, "nothing was changed")
}
