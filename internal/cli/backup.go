package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"time"

	"filippo.io/age"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/backup"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/resources"
)

type backupOptions struct {
	cluster                clusterFlags
	data                   dataFlags
	to, keyFile, recipient string
	keep                   int
}

func newBackupCommand() *cobra.Command {
	o := &backupOptions{cluster: newClusterFlags()}
	cmd := &cobra.Command{
		Use:   "backup TENANT --to PATH|URL --key-file FILE",
		Short: "Write a tenant's spec, roots and data to one encrypted archive",
		Long:  "Write a tenant's spec, roots and data to one encrypted archive. The tenant goes on serving, and the data is that of one moment.",
		Example: `  tenon backup demo --to demo.tenon --key-file backup.key
  tenon backup demo --to 's3://backups/tenants?region=eu-west-1' --key-file backup.key --keep 7`,
		Args:              withUsage(cobra.ExactArgs(1)),
		ValidArgsFunction: o.cluster.complete(resources.Kind),
		RunE:              func(cmd *cobra.Command, args []string) error { return o.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.to, "to", "", "A file, a folder, or an s3:// URL of either")
	flags.StringVar(&o.keyFile, "key-file", "", "The age key to encrypt to, which is made if it is missing")
	flags.StringVar(&o.recipient, "recipient", "", "An age public key to encrypt to instead")
	flags.IntVar(&o.keep, "keep", 0, "Afterwards, delete all but this many of the tenant's archives in the folder; 0 keeps all")
	o.data.addTo(cmd)
	utilruntime.Must(cmd.MarkFlagRequired("to"))
	cmd.MarkFlagsOneRequired("key-file", "recipient")
	cmd.MarkFlagsMutuallyExclusive("key-file", "recipient")
	o.cluster.addTo(cmd)
	return cmd
}

func (o *backupOptions) run(cmd *cobra.Command, name string) error {
	ctx, progress := cmd.Context(), cmd.ErrOrStderr()
	place, err := backup.Locate(ctx, o.to)
	if err != nil {
		return fmt.Errorf("--to: %w", err)
	}
	defer place.Close()
	if o.keep < 0 || o.keep > 0 && !place.IsFolder() {
		return errors.New("--keep takes a positive number, and a folder in --to")
	}
	c, err := o.cluster.connect(cmd)
	if err != nil {
		return err
	}
	tenant, err := c.tenant(ctx, name)
	if err != nil {
		return err
	}
	header, err := c.headerOf(ctx, tenant)
	if err != nil {
		return err
	}
	recipient, err := o.encryptTo(progress)
	if err != nil {
		return err
	}
	var digest datastore.Digest
	where, err := place.Store(ctx, c.key(name), header.Time, func(out io.Writer) error {
		return o.data.withData(ctx, c, tenant, progress, func(data datastore.Keyspace) (err error) {
			if digest, err = backup.Write(out, recipient, header, counted(data.Scan(ctx, ""), progress, "read")); err != nil {
				return err
			}
			return c.stillFits(ctx, header, digest)
		})
	})
	if err != nil {
		return fmt.Errorf("backing up tenant %s: %w", c.key(name), err)
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s of tenant %s to %s\n", amount(digest.Keys, digest.Bytes), c.key(name), where)
	if o.keep == 0 {
		return nil
	}
	pruned, err := place.Prune(ctx, c.key(name), o.keep)
	fmt.Fprintf(cmd.OutOrStdout(), "Older archives deleted: %d\n", pruned)
	return err
}

func (o *backupOptions) encryptTo(progress io.Writer) (age.Recipient, error) {
	if o.keyFile == "" {
		recipient, err := age.ParseX25519Recipient(o.recipient)
		if err != nil {
			return nil, errors.New("--recipient is no age public key: that starts with age1")
		}
		return recipient, nil
	}
	recipient, made, err := backup.RecipientIn(o.keyFile)
	if made && err == nil {
		fmt.Fprintf(progress, "Made the key %s. Keep it outside the cluster: nothing can be restored without it.\nIts public half, for spec.backup.recipient, is %s\n", o.keyFile, recipient)
	}
	return recipient, err
}

func (c *cluster) headerOf(ctx context.Context, tenant *v1alpha1.TenantControlPlane) (backup.Header, error) {
	saved := &v1alpha1.TenantControlPlane{Spec: *tenant.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
		Namespace: tenant.Namespace, Name: tenant.Name, Labels: tenant.Labels, Annotations: lasting(tenant.Annotations),
	}}
	saved.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(resources.Kind))
	// The data is that of the version which runs, and the spec may be more than one upgrade ahead.
	saved.Spec.Kubernetes.Version = cmp.Or(tenant.Status.Version, tenant.Spec.Kubernetes.Version)
	header := backup.Header{Time: time.Now().UTC(), Tenant: saved, Roots: map[string]backup.Root{}}
	if metav1.HasAnnotation(tenant.ObjectMeta, v1alpha1.AnnotationRestore) {
		return header, fmt.Errorf("tenant %s is being restored", c.key(tenant.Name))
	}
	for _, handler := range resources.Roots {
		secret, err := c.secretOf(ctx, tenant.Name, handler)
		if err != nil {
			return header, err
		}
		header.Roots[handler] = backup.Root{Annotations: lasting(secret.Annotations), Data: secret.Data}
	}
	return header, nil
}

// lasting leaves out the annotations that ask for something, and the copy that kubectl keeps.
func lasting(annotations map[string]string) map[string]string {
	annotations = maps.Clone(annotations)
	for _, key := range []string{
		v1alpha1.AnnotationRotate, v1alpha1.AnnotationKamajiRotate, v1alpha1.AnnotationPaused, v1alpha1.AnnotationReleaseSource,
		v1alpha1.AnnotationRestore, corev1.LastAppliedConfigAnnotation,
	} {
		delete(annotations, key)
	}
	return annotations
}

// stillFits fails an archive that could not be restored, before that can displace a good one.
func (c *cluster) stillFits(ctx context.Context, header backup.Header, digest datastore.Digest) error {
	if digest.Keys == 0 {
		return errors.New("it has no data")
	}
	key, err := c.secretOf(ctx, header.Tenant.Name, v1alpha1.ResourceEncryptionKey)
	if err == nil && !maps.EqualFunc(key.Data, header.Roots[v1alpha1.ResourceEncryptionKey].Data, bytes.Equal) {
		return errors.New("its encryption key changed meanwhile: try again")
	}
	return err
}
