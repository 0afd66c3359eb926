package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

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
	fmt.Fprintf(cmd.ErrOrStderr(), "Type the tenant's name, %s, to go on: ", tenant)
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // No input is no consent.
		answer <- strings.TrimSpace(line)
	}()
	select {
	case <-cmd.Context().Done():
		return cmd.Context().Err()
	case typed := <-answer:
		if typed != tenant {
			return errors.New("nothing was changed; in a script, pass --yes")
		}
		return nil
	}
}
