package datastore

import (
	"cmp"
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/pod"
)

const (
	reasonExpanding    = "VolumeExpanding"
	reasonCannotExpand = "VolumeNotExpandable"
	// maxQuota is the largest quota that etcd recommends.
	maxQuota = 8 << 30
)

// Volumes says how large the members' volumes are.
type Volumes struct {
	// Size is a size that every member's volume has. It is less than spec.managed.size until all of them have grown.
	Size resource.Quantity
	// newClaimSize is the size for a volume that is created now.
	newClaimSize resource.Quantity
}

// quotaBytes limits the database to two fifths of its volume. That leaves space for the write-ahead log,
// and for the second copy of the database that a defragmentation makes.
func quotaBytes(volumeSize resource.Quantity) int64 { return min(volumeSize.Value()/5*2, maxQuota) }

// VolumeSize is the handler that grows the members' volumes to spec.managed.size. It records that size in the roster only when
// every volume has it. etcd's quota follows the recorded size, so the database can never outgrow a volume.
func VolumeSize(roster *pipeline.Handle[Roster]) pipeline.Resource[dataStore, Volumes] {
	return &pipeline.Action[dataStore, Volumes]{
		Base: pipeline.Named("volumes", roster),
		Run: func(ctx context.Context, pass *pass) (Volumes, error) {
			wanted := ptr.Deref(pass.Owner.Spec.Managed.Size, resource.MustParse("8Gi"))
			g := growth{pass: pass, roster: roster.Value(), Volumes: Volumes{newClaimSize: wanted}}
			err := g.reconcile(ctx)
			return g.Volumes, err
		},
	}
}

// growth does one pass's work on the size of the volumes.
type growth struct {
	Volumes
	pass   *pass
	roster Roster
}

func (g *growth) reconcile(ctx context.Context) (err error) {
	if g.Size, err = resource.ParseQuantity(g.roster.configMap.Data[keyVolumeSize]); err != nil || g.Size.Sign() <= 0 {
		if err := g.record(ctx, g.smallestVolume()); err != nil {
			return err
		}
	}
	if g.newClaimSize.Cmp(g.Size) < 0 {
		g.newClaimSize = g.Size
	}
	if err := g.replaceOutdatedStatefulSet(ctx); err != nil {
		return err
	}
	if g.newClaimSize.Cmp(g.Size) == 0 {
		return nil
	}

	var waiting error
	for ordinal := range g.roster.size() {
		err := g.expand(ctx, ordinal)
		if err != nil && pipeline.Classify(err).Reason != reasonExpanding {
			return err
		}
		waiting = cmp.Or(waiting, err)
	}
	if waiting != nil {
		return waiting
	}
	if !g.roster.restartIsSafe() {
		return pipeline.Progress(reasonExpanding,
			"the volumes have grown, and the members restart with a higher quota once all of them are ready")
	}
	return g.record(ctx, g.newClaimSize)
}

// smallestVolume returns the wanted size, unless a member already has a smaller volume.
func (g *growth) smallestVolume() resource.Quantity {
	smallest := g.newClaimSize
	for _, claim := range g.roster.volumeClaims {
		size := claim.Status.Capacity.Storage()
		if size.IsZero() {
			size = claim.Spec.Resources.Requests.Storage()
		}
		if !size.IsZero() && size.Cmp(smallest) < 0 {
			smallest = *size
		}
	}
	return smallest
}

func (g *growth) record(ctx context.Context, size resource.Quantity) error {
	g.Size = size
	return kube.Edit(ctx, g.pass, g.roster.configMap, func() { g.roster.configMap.Data[keyVolumeSize] = size.String() })
}

// replaceOutdatedStatefulSet deletes a StatefulSet that would create claims of another size, because its claim template
// can't be edited. The pods are orphaned and keep running. Members then creates a new StatefulSet, which adopts them.
func (g *growth) replaceOutdatedStatefulSet(ctx context.Context) error {
	running, err := findStatefulSet(ctx, g.pass)
	if running == nil || running.DeletionTimestamp != nil || g.newClaimSize.Cmp(claimSizeOf(running)) == 0 {
		return err
	}
	// The new StatefulSet would start the pending update.
	if pod.UpdatePending(&running.ObjectMeta) && !g.roster.restartIsSafe() {
		return nil
	}
	err = g.pass.Delete(ctx, running, client.PropagationPolicy(metav1.DeletePropagationOrphan), client.Preconditions{UID: &running.UID})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("replacing StatefulSet %s, to change the size of new volumes: %w", running.Name, err)
	}
	return nil
}

func claimSizeOf(statefulSet *appsv1.StatefulSet) resource.Quantity {
	for _, template := range statefulSet.Spec.VolumeClaimTemplates {
		if template.Name == dataVolume {
			return *template.Spec.Resources.Requests.Storage()
		}
	}
	return resource.Quantity{}
}

// expand returns nil if a member's volume has the wanted size. Otherwise it asks for that size, and says what it waits for.
func (g *growth) expand(ctx context.Context, ordinal int) error {
	claim, wanted := g.roster.volumeClaims[ordinal].DeepCopy(), g.newClaimSize
	key := namesOf(g.pass).volumeClaimKey(ordinal)
	switch {
	case claim.Status.Phase != corev1.ClaimBound || claim.DeletionTimestamp != nil:
		return pipeline.Progress(reasonExpanding, "waiting for PersistentVolumeClaim %s to get a volume", key)
	case claim.Status.Capacity.Storage().Cmp(wanted) >= 0:
		return nil
	case !g.pass.Owns(resourceMembers, claim):
		return g.cannotExpand(key, "it lacks Tenon's labels, so the operator doesn't change it")
	}

	// Kubernetes lets a request be lowered after an expansion has failed, so the user can try a smaller size.
	order, failed := claim.Spec.Resources.Requests.Storage().Cmp(wanted), expansionFailed(claim)
	if order < 0 || order > 0 && failed {
		err := kube.Edit(ctx, g.pass, claim, func() { claim.Spec.Resources.Requests[corev1.ResourceStorage] = wanted })
		if kube.IsRefusal(err) {
			return g.cannotExpand(key, "the API server refuses that ("+err.Error()+")")
		} else if err != nil {
			return err
		}
	} else if failed && claim.Status.AllocatedResources.Storage().Cmp(wanted) <= 0 {
		return g.cannotExpand(key, "its storage driver has given up, and the claim's Events say why")
	}
	if hasCondition(claim, corev1.PersistentVolumeClaimFileSystemResizePending) {
		return pipeline.Progress(reasonExpanding,
			"waiting for the file system of PersistentVolumeClaim %s to grow: if its driver can't grow one that is in use, delete pod %s",
			key, namesOf(g.pass).member(ordinal))
	}
	return pipeline.Progress(reasonExpanding, "waiting for PersistentVolumeClaim %s to grow to %s", key, &wanted)
}

func (g *growth) cannotExpand(claim client.ObjectKey, cause string) error {
	return pipeline.StallAndContinue(reasonCannotExpand,
		"PersistentVolumeClaim %s can't grow to %s, because %s. etcd runs on with its present quota. "+
			"Growing needs a StorageClass with allowVolumeExpansion, and room for that size. To give up, set spec.managed.size back to %s",
		claim, &g.newClaimSize, cause, &g.Size)
}

func expansionFailed(claim *corev1.PersistentVolumeClaim) bool {
	status := claim.Status.AllocatedResourceStatuses[corev1.ResourceStorage]
	return status == corev1.PersistentVolumeClaimControllerResizeInfeasible || status == corev1.PersistentVolumeClaimNodeResizeInfeasible
}

func hasCondition(claim *corev1.PersistentVolumeClaim, kind corev1.PersistentVolumeClaimConditionType) bool {
	for _, condition := range claim.Status.Conditions {
		if condition.Type == kind {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return false
}
