package operations

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/internal/kube"
)

// ReadWork reads a Work in the user's namespace, or a ClusterWork, into an object of that kind.
func (c *Cluster) ReadWork(ctx context.Context, name string, into client.Object) error {
	err := c.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: name}, into)
	switch {
	case meta.IsNoMatchError(err):
		return ErrNotInstalled
	case apierrors.IsNotFound(err):
		return fmt.Errorf("there is no %s %s: `kubectl get works,clusterworks --all-namespaces` lists them", kube.KindOf(into), name)
	}
	return err
}
