package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/backup"
)

type restoreOptions struct {
	cluster                               clusterFlags
	data                                  dataFlags
	from, keyFile, name, dataStore, patch string
	keepKeys, replace, fromOtherTenant    bool
	yes, dryRun, wait                     bool
	timeout                               time.Duration
}

func newRestoreCommand() *cobra.Command {
	o := &restoreOptions{cluster: newClusterFlags()}
	cmd := &cobra.Command{
		Use:   "restore --from PATH|URL --key-file FILE",
		Short: "Create a tenant from an archive, or take a living tenant back to one",
		Long: `Create a tenant from an archive, or with --replace take a living tenant back to one.
Under another name or namespace, the tenant is a new cluster with its own keys.
The whole archive is checked first. If the command is interrupted, run it again.`,
		Example: `  tenon restore -n team --from demo.tenon --key-file backup.key

  # A copy beside the original, on another DataStore
  tenon restore -n team --from backups/ --key-file backup.key --name copy --datastore postgres

  # The living tenant goes back to the archive, and keeps its address and keys
  tenon restore -n team --from demo.tenon --key-file backup.key --replace`,
		Args: withUsage(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.from, "from", "", "A file or an s3:// URL; of a folder with one tenant's archives, the newest")
	flags.StringVar(&o.keyFile, "key-file", "", "The age key that the archive was encrypted to")
	flags.StringVar(&o.name, "name", "", "Another name than the tenant had")
	flags.StringVar(&o.dataStore, "datastore", "", "Another DataStore, which then gets all the data, that of any override too")
	flags.StringVar(&o.patch, "patch", "", "A merge patch for the spec, in YAML or JSON, such as '{backup: null}'")
	flags.BoolVar(&o.keepKeys, "keep-keys", false, "Give a copy the original's CAs, service-account key and encryption key")
	flags.BoolVar(&o.replace, "replace", false, "Replace the data of the living tenant, which keeps its spec, address and keys")
	flags.BoolVar(&o.fromOtherTenant, "from-other-tenant", false, "With --replace, accept an archive that was made of another tenant")
	flags.BoolVarP(&o.yes, "yes", "y", false, "Don't ask before replacing data, or before running what the archive's spec names")
	flags.BoolVar(&o.dryRun, "dry-run", false, "Only check the archive, and print the tenant's manifest or what --replace would do")
	flags.BoolVar(&o.wait, "wait", true, "Wait until the tenant is ready")
	addTimeoutFlag(cmd, &o.timeout)
	o.data.addTo(cmd)
	utilruntime.Must(errors.Join(cmd.MarkFlagRequired("from"), cmd.MarkFlagRequired("key-file")))
	o.cluster.addTo(cmd)
	return cmd
}

func (o *restoreOptions) run(cmd *cobra.Command) error {
	switch {
	case o.replace && (o.patch != "" || o.dataStore != "" || o.keepKeys):
		return errors.New("--replace keeps the tenant's spec and keys, so it takes none of --patch, --datastore and --keep-keys")
	case o.fromOtherTenant && !o.replace:
		return errors.New("--from-other-tenant needs --replace")
	case o.fromOtherTenant && o.name == "":
		return errors.New("--from-other-tenant needs --name, to say whose data to replace")
	}
	// The archive is read more than once. It stays encrypted here.
	fetched, err := os.CreateTemp("", "tenon-restore-")
	if err != nil {
		return err
	}
	defer os.Remove(fetched.Name())
	defer fetched.Close()
	archive, err := o.open(cmd.Context(), fetched, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	if o.dryRun && !o.replace {
		restore, err := o.newRestore(cmd.Context(), archive, cmp.Or(*o.cluster.Namespace, archive.Tenant.Namespace))
		if err != nil {
			return err
		}
		return printManifest(restore.Tenant, cmd.OutOrStdout())
	}
	c, err := o.cluster.connect(cmd)
	if err != nil {
		return err
	}
	// An archive must not choose the namespace. Nor may a forgotten flag turn a restore into a copy with other keys.
	if archived := archive.Tenant.Namespace; *o.cluster.Namespace == "" && c.namespace != archived {
		return fmt.Errorf("the archive is of a tenant in the namespace %s, and your current namespace is %s: pass -n %s, or -n with another namespace for a copy",
			archived, c.namespace, archived)
	}
	if o.replace {
		return o.replaceData(cmd, c, archive)
	}
	return o.createTenant(cmd, c, archive)
}

func (o *restoreOptions) open(ctx context.Context, fetched *os.File, progress io.Writer) (*backup.Archive, error) {
	keys, err := backup.ReadKeys(o.keyFile)
	if err != nil {
		return nil, err
	}
	place, err := backup.Locate(ctx, o.from)
	if err != nil {
		return nil, fmt.Errorf("--from: %w", err)
	}
	defer place.Close()
	where, err := place.Fetch(ctx, fetched)
	if err != nil {
		return nil, fmt.Errorf("reading the archive: %w", err)
	}
	archive, err := backup.Open(fetched, keys...)
	if err == nil {
		err = archive.CheckRestorable()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", where, err)
	}
	fmt.Fprintf(progress, "%s is whole: tenant %s at %s, with %s\n", where, archive.TenantKey(), archive.Time.Format(time.RFC3339), amount(archive.Digest.Keys, archive.Digest.Bytes))
	return archive, nil
}

func (o *restoreOptions) newRestore(ctx context.Context, archive *backup.Archive, namespace string) (*backup.Restore, error) {
	return backup.NewRestore(ctx, archive, backup.RestoreOptions{
		Tenant:    client.ObjectKey{Namespace: namespace, Name: cmp.Or(o.name, archive.Tenant.Name)},
		DataStore: o.dataStore, Patch: o.patch, KeepKeys: o.keepKeys,
	})
}

func printManifest(tenant *v1alpha1.TenantControlPlane, out io.Writer) error {
	return (&printers.YAMLPrinter{}).PrintObj(tenant, out)
}

// awaitReady does nothing with --wait=false.
func (o *restoreOptions) awaitReady(ctx context.Context, c *cluster, name string, progress io.Writer) error {
	if !o.wait {
		return nil
	}
	return c.await(ctx, name, o.timeout, progress, func(_ context.Context, tenant *v1alpha1.TenantControlPlane) (string, error) {
		// An annotation doesn't change the generation, so a status from before the restore looks current.
		if holding(tenant, v1alpha1.ConditionReady) != nil && tenant.Annotations[v1alpha1.AnnotationRestore] == "" {
			return "", nil
		}
		return progressOf(tenant), nil
	})
}
