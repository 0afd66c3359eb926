package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/backup"
	"tenon.dev/tenon/internal/datastore"
)

// dataFlags say how a command reaches a tenant's data.
type dataFlags struct{ direct bool }

func (f *dataFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.direct, "direct", false, "Dial the datastore from here, and not through a pod in the tenant's namespace")
}

// withRoute provides a route to the tenant's datastore for as long as work takes.
func (f *dataFlags) withRoute(ctx context.Context, c *cluster, tenant *v1alpha1.TenantControlPlane, progress io.Writer, work func(backup.Route) error) error {
	if f.direct {
		return work(backup.Direct{})
	}
	return c.withRelay(ctx, tenant, progress, work)
}

// meter writes a line each second while entries pass.
func meter(progress io.Writer, verb string) backup.Meter {
	return func(entries datastore.Entries) datastore.Entries {
		return func(yield func(datastore.Entry, error) bool) {
			start, shown, keys, size := time.Now(), time.Now(), 0, int64(0)
			for entry, err := range entries {
				if keys, size = keys+1, size+int64(len(entry.Value)); time.Since(shown) >= time.Second {
					shown = time.Now()
					fmt.Fprintf(progress, "%6.1fs  %s %s\n", time.Since(start).Seconds(), verb, amount(keys, size))
				}
				if !yield(entry, err) {
					return
				}
			}
		}
	}
}

func amount(keys int, size int64) string {
	return fmt.Sprintf("%d keys (%.1f MiB)", keys, float64(size)/(1<<20))
}
