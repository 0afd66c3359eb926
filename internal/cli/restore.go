package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/backup"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/migration"
)

type restoreOptions struct {
	cluster                               clusterFlags
	data                                  dataFlags
	from, keyFile, name, dataStore, patch string
	dryRun, wait                          bool
	timeout                               time.Duration
}

func newRestoreCommand() *cobra.Command {
	o := &restoreOptions{cluster: newClusterFlags()}
	cmd := &cobra.Command{
		Use:   "restore --from PATH|URL --key-file FILE",
		Short: "Create a tenant from an archive",
		Long: `Create a tenant from an archive, in the namespace that it had unless -n names another.
The whole archive is checked first, and no tenant is overwritten. If it is interrupted, run it again.`,
		Example: `  tenon restore --from demo.tenon --key-file backup.key

  # A copy beside the original, on another DataStore
  tenon restore --from backups/ --key-file backup.key --name copy --datastore postgres`,
		Args: withUsage(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.from, "from", "", "A file or an s3:// URL; of a folder with one tenant's archives, the newest")
	flags.StringVar(&o.keyFile, "key-file", "", "The age key that it was encrypted to")
	flags.StringVar(&o.name, "name", "", "Another name than it had")
	flags.StringVar(&o.dataStore, "datastore", "", "Another DataStore, which then gets all the data, that of any override too")
	flags.StringVar(&o.patch, "patch", "", "A merge patch for the spec, in YAML or JSON, such as '{backup: null}'")
	flags.BoolVar(&o.dryRun, "dry-run", false, "Only check the archive, and print the tenant's manifest; this needs no cluster")
	flags.BoolVar(&o.wait, "wait", true, "Wait until the tenant is ready")
	addTimeoutFlag(cmd, &o.timeout)
	o.data.addTo(cmd)
	utilruntime.Must(errors.Join(cmd.MarkFlagRequired("from"), cmd.MarkFlagRequired("key-file")))
	o.cluster.addTo(cmd)
	return cmd
}

func (o *restoreOptions) run(cmd *cobra.Command) error {
	ctx, progress := cmd.Context(), cmd.ErrOrStderr()
	// The archive is read more than once. It stays encrypted here.
	fetched, err := os.CreateTemp("", "tenon-restore-")
	if err != nil {
		return err
	}
	defer os.Remove(fetched.Name())
	defer fetched.Close()
	archive, err := o.open(ctx, fetched, progress)
	if err != nil {
		return err
	}
	tenant, err := o.tenantOf(archive)
	if err != nil {
		return err
	}
	if o.dryRun {
		return (&printers.YAMLPrinter{}).PrintObj(tenant, cmd.OutOrStdout())
	}
	*o.cluster.Namespace = tenant.Namespace
	c, err := o.cluster.connect(cmd)
	if err != nil {
		return err
	}
	if err := c.createForRestore(ctx, tenant, archive); err != nil {
		return err
	}
	if err := o.load(ctx, c, tenant.Name, archive, progress); err != nil {
		return fmt.Errorf("%w\nThe tenant stays stopped: run this command again, or delete the tenant", err)
	}
	if o.wait {
		err = c.await(ctx, tenant.Name, o.timeout, progress, func(_ context.Context, t *v1alpha1.TenantControlPlane) (string, error) {
			if holding(t, v1alpha1.ConditionReady) != nil {
				return "", nil
			}
			return progressOf(t), nil
		})
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Restored %s into tenant %s\n", amount(archive.Digest.Keys, archive.Digest.Bytes), c.key(tenant.Name))
	return err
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
	if err != nil {
		return nil, fmt.Errorf("%s: %w", where, err)
	}
	for _, root := range resources.Roots {
		if len(archive.Roots[root].Data) == 0 {
			return nil, fmt.Errorf("%s lacks the root %s", where, root)
		}
	}
	fmt.Fprintf(progress, "%s is whole: tenant %s at %s, with %s\n", where, client.ObjectKeyFromObject(archive.Tenant), archive.Time.Format(time.RFC3339), amount(archive.Digest.Keys, archive.Digest.Bytes))
	return archive, nil
}

func (o *restoreOptions) tenantOf(archive *backup.Archive) (*v1alpha1.TenantControlPlane, error) {
	tenant := archive.Tenant.DeepCopy()
	tenant.Namespace, tenant.Name = cmp.Or(*o.cluster.Namespace, tenant.Namespace), cmp.Or(o.name, tenant.Name)
	if client.ObjectKeyFromObject(tenant) != client.ObjectKeyFromObject(archive.Tenant) {
		// The original may still have these.
		tenant.Spec.DataStoreSchema, tenant.Spec.DataStoreUsername = "", ""
	}
	if o.dataStore != "" {
		tenant.Spec.DataStore, tenant.Spec.DataStoreOverrides = o.dataStore, nil
	}
	if o.patch == "" {
		return tenant, nil
	}
	spec, err := json.Marshal(tenant.Spec)
	if err != nil {
		return nil, err
	}
	patch, err := yaml.YAMLToJSON([]byte(o.patch))
	if err == nil {
		spec, err = jsonpatch.MergePatch(spec, patch)
	}
	if tenant.Spec = (v1alpha1.TenantControlPlaneSpec{}); err == nil {
		err = yaml.UnmarshalStrict(spec, &tenant.Spec)
	}
	if err != nil {
		return nil, fmt.Errorf("--patch: %w", err)
	}
	return tenant, nil
}

// load writes the data once the operator says that the schema is free for it, and reads it back.
func (o *restoreOptions) load(ctx context.Context, c *cluster, name string, archive *backup.Archive, progress io.Writer) error {
	var tenant *v1alpha1.TenantControlPlane
	err := c.await(ctx, name, o.timeout, progress, func(_ context.Context, t *v1alpha1.TenantControlPlane) (string, error) {
		if tenant = t; t.Status.ObservedGeneration == t.Generation && t.Status.Resource(migration.ResourceRestore).State == v1alpha1.StateReady {
			return "", nil
		}
		return progressOf(t), nil
	})
	if err != nil {
		return err
	}
	err = o.data.withData(ctx, c, tenant, progress, func(data datastore.Keyspace) error {
		if err := data.Replace(ctx, counted(archive.Entries, progress, "written")); err != nil {
			return err
		}
		return datastore.Verify(ctx, data, archive.Digest)
	})
	if err != nil {
		return fmt.Errorf("loading the data: %w", err)
	}
	// An edit meanwhile may have moved the tenant away from what was loaded.
	const annotation = "/metadata/annotations/tenon.dev~1restore"
	return c.Patch(ctx, tenant, client.RawPatch(types.JSONPatchType, fmt.Appendf(nil,
		`[{"op": "test", "path": "/metadata/uid", "value": %q}, {"op": "test", "path": "/spec/dataStore", "value": %q}, {"op": "replace", "path": %q, "value": %q}]`,
		tenant.UID, tenant.Spec.DataStore, annotation, v1alpha1.RestoreLoaded)))
}
