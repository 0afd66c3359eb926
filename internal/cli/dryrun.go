package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

// dryRunFlag is --dry-run, with the same values as kubectl's.
type dryRunFlag string

const (
	dryRunNone   dryRunFlag = "none"
	dryRunClient dryRunFlag = "client"
	dryRunServer dryRunFlag = "server"
)

// addTo adds the flag to a command. effect starts the flag's help.
func (f *dryRunFlag) addTo(cmd *cobra.Command, effect string) {
	cmd.Flags().StringVar((*string)(f), "dry-run", string(dryRunNone), effect+`: "client" only prints, "server" also validates`)
	cmd.Flags().Lookup("dry-run").NoOptDefVal = string(dryRunClient)
}

func (f *dryRunFlag) check() error {
	if *f != dryRunNone && *f != dryRunClient && *f != dryRunServer {
		return fmt.Errorf("--dry-run=%s: use %s, %s or %s", *f, dryRunClient, dryRunServer, dryRunNone)
	}
	return nil
}

// suffix ends each line that reports a change.
func (f *dryRunFlag) suffix() string {
	if *f == dryRunNone {
		return ""
	}
	return " (dry run)"
}
