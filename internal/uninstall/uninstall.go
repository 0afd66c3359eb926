// Package uninstall removes Tenon from a management cluster.
//
// It keeps no state, and no step needs the operator. Each step finds its objects in the cluster, and runs before any step that
// deletes what it needs to find them. So the next run can always finish a run that was interrupted.
package uninstall

import (
	"context"
	"fmt"
	"io"
	"strings"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/internal/guard"
	"tenon.dev/tenon/internal/utilities"
)

// Uninstaller removes Tenon from one cluster.
type Uninstaller struct {
	// Cluster must read from the API server, and not from a cache.
	Cluster client.Client
	// Config is the REST configuration of the same cluster.
	Config *rest.Config
	// Report gets a line for each object that is deleted, and for each that is kept although Tenon used it.
	Report io.Writer

	// namespaces are those that an operator is or was installed in.
	namespaces []string
}

// Run returns once all of Tenon is gone. If Tenon is in use, Run changes nothing, and its error lists what must be deleted first.
func (u *Uninstaller) Run(ctx context.Context) error {
	for _, step := range []func(context.Context) error{
		u.refuseWhileInUse,
		u.findOperatorNamespaces,
		// A running operator would put the guard and the default DataStore back.
		u.stopOperator,
		u.refuseIfUsedMeanwhile,
		u.removeGuard,
		u.removeCustomResources,
		u.removeOwnedObjects,
		u.removePriorityClass,
		u.removeHubRecords,
		u.removeHelmRecords,
		u.removeInstallation,
		u.removeNamespaces,
		u.removeCRDs,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (u *Uninstaller) refuseWhileInUse(ctx context.Context) error {
	return u.checkUsage(ctx, "nothing was removed, because Tenon is still in use")
}

// refuseIfUsedMeanwhile is the decisive check. The operator has stopped, so no object created after this check can get any data.
func (u *Uninstaller) refuseIfUsedMeanwhile(ctx context.Context) error {
	return u.checkUsage(ctx, "only the operator was removed, because Tenon came into use while the operator stopped")
}

func (u *Uninstaller) checkUsage(ctx context.Context, refusal string) error {
	usage, err := guard.FindUsage(ctx, u.Cluster)
	if err != nil || !usage.InUse() {
		return err
	}
	var obstacles strings.Builder
	list := func(kind string, names []string, wayOut string) {
		if len(names) > 0 {
			fmt.Fprintf(&obstacles, "  %s: %s\n    %s\n", kind, utilities.SummarizeNames(names), wayOut)
		}
	}
	list("Works", usage.Works,
		"`kubectl get works,clusterworks -A` lists them. Delete each, with deletionPolicy Orphan to leave its objects on the members.")
	list("Members", usage.Members,
		"`kubectl get memberclusters -A` lists them. Remove each with `tenon cluster leave`.")
	list("Tenants", usage.Tenants,
		"`kubectl get tcp -A` lists them. Save any that you need with `tenon backup`, and delete each. Delete any TenantPool first. "+
			"For a tenant of Cluster API, delete its Cluster.")
	list("Retained data", usage.Retained,
		"`tenon datastore list` shows it, and `tenon datastore erase` removes it.")
	return fmt.Errorf("%s:\n%sThese steps need the operator, so install it again if it is gone. Then run `tenon uninstall` again",
		refusal, &obstacles)
}
