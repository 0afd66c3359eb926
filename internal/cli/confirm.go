package cli

import (
	"bufio"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// confirmName has the user type a tenant's name before something that can't be undone. Otherwise the error starts with the refusal.
func confirmName(cmd *cobra.Command, tenant, refusal string) error {
	fmt.Fprintf(cmd.ErrOrStderr(), "This can't be undone. Type the tenant's name, %s, to go on: ", tenant)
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
			return fmt.Errorf("%s; in a script, pass --yes", refusal)
		}
		return nil
	}
}
