package cli

import (
	"context"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/schema"
)

// dataFlags say how a command reaches a tenant's data.
type dataFlags struct{ direct bool }

func (f *dataFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.direct, "direct", false, "Dial the datastore from here, and not through a pod in the tenant's namespace")
}

// secretOf reads a handler's Secret.
func (c *cluster) secretOf(ctx context.Context, tenant, handler string) (*corev1.Secret, error) {
	secret, key := &corev1.Secret{}, c.key(tenant+"-"+handler)
	if err := c.Get(ctx, key, secret); err != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", key, err)
	}
	if !belongsTo(secret, tenant, handler) {
		return nil, fmt.Errorf("the Secret %s is not tenant %s's", key, tenant)
	}
	return secret, pipeline.CheckFormat(secret)
}

// withData opens the tenant's data, with the tenant's own login, for as long as work takes.
func (f *dataFlags) withData(ctx context.Context, c *cluster, tenant *v1alpha1.TenantControlPlane, progress io.Writer, work func(datastore.Keyspace) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	config, err := c.secretOf(ctx, tenant.Name, v1alpha1.ResourceDataStoreConfig)
	if err != nil {
		return err
	}
	login, err := c.secretOf(ctx, tenant.Name, v1alpha1.ResourceDataStoreCertificate)
	if err != nil {
		return err
	}
	dial := datastore.Dialer((&net.Dialer{}).DialContext)
	if !f.direct {
		var stop func()
		if dial, stop, err = c.startRelay(ctx, tenant, progress); err != nil {
			return err
		}
		defer stop()
	}
	data, err := schema.OpenData(config.Data, login.Data, dial)
	if err != nil {
		return err
	}
	defer data.Close()
	return work(data)
}

// counted writes a line each second while entries pass.
func counted(entries datastore.Entries, progress io.Writer, verb string) datastore.Entries {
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

func amount(keys int, size int64) string {
	return fmt.Sprintf("%d keys (%.1f MiB)", keys, float64(size)/(1<<20))
}
