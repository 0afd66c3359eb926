// Package operations has what all of a user's operations on a management cluster share: finding tenants and members,
// and waiting for the operator. Its subpackages hold the operations themselves.
//
// None of these packages prints or parses flags. They return results, and report progress through callbacks.
// Their errors are written for the user of the tenon command, so they may name its flags.
package operations

import (
	"context"
	"errors"
	"fmt"
	"path"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
)

// ErrNotInstalled means that the cluster does not serve Tenon's CRDs.
var ErrNotInstalled = errors.New("this cluster does not have Tenon: install it with `tenon install --image IMAGE | kubectl apply -f -`")

// Cluster is a client of the management cluster, together with the namespace that the user chose.
type Cluster struct {
	client.Client
	Config    *rest.Config
	Namespace string
	// Flags select this cluster and namespace in the commands that error messages suggest. Each flag starts with a space.
	Flags string
}

// InNamespace returns the same cluster with another namespace.
func (c *Cluster) InNamespace(namespace string) *Cluster {
	other := *c
	other.Namespace = namespace
	return &other
}

// Key returns the key of an object in the chosen namespace.
func (c *Cluster) Key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: c.Namespace, Name: name}
}

// Tenant reads a tenant in the chosen namespace.
func (c *Cluster) Tenant(ctx context.Context, name string) (*v1alpha1.TenantControlPlane, error) {
	tenant := &v1alpha1.TenantControlPlane{}
	if err := c.getNamed(ctx, "tenant", name, "kubectl get tcp -A", tenant); err != nil {
		return nil, err
	}
	return tenant, nil
}

// Pool reads a TenantPool in the chosen namespace.
func (c *Cluster) Pool(ctx context.Context, name string) (*v1alpha1.TenantPool, error) {
	pool := &v1alpha1.TenantPool{}
	if err := c.getNamed(ctx, "pool", name, "kubectl get tenantpools"+c.Flags, pool); err != nil {
		return nil, err
	}
	return pool, nil
}

// Member reads a member cluster in the chosen namespace.
func (c *Cluster) Member(ctx context.Context, name string) (*v1alpha1.MemberCluster, error) {
	member := &v1alpha1.MemberCluster{}
	if err := c.getNamed(ctx, "member", name, "tenon cluster list -A", member); err != nil {
		return nil, err
	}
	return member, nil
}

// DataStore reads a DataStore.
func (c *Cluster) DataStore(ctx context.Context, name string) (*v1alpha1.DataStore, error) {
	store := &v1alpha1.DataStore{}
	if err := c.InNamespace("").getNamed(ctx, "DataStore", name, "kubectl get datastores", store); err != nil {
		return nil, err
	}
	return store, nil
}

// getNamed reads an object whose name the user typed. If the object is absent, the error suggests listCommand.
func (c *Cluster) getNamed(ctx context.Context, noun, name, listCommand string, into client.Object) error {
	err := c.Get(ctx, c.Key(name), into)
	key := path.Join(c.Namespace, name)
	switch {
	case meta.IsNoMatchError(err):
		return ErrNotInstalled
	case apierrors.IsNotFound(err):
		return fmt.Errorf("there is no %s %s: `%s` lists them", noun, key, listCommand)
	case err != nil:
		return fmt.Errorf("reading %s %s: %w", noun, key, err)
	}
	return nil
}
