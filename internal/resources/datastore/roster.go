package datastore

import (
	"context"
	"maps"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/utilities"
)

// resourceRoster is the handler of the roster's ConfigMap.
const resourceRoster = "roster"

// The keys of the roster's ConfigMap.
const (
	// keyInitialCluster and keyInitialState are the etcd flags of the same names.
	// A member reads them when it starts, and ignores them unless its volume is empty.
	keyInitialCluster = "initial-cluster"
	keyInitialState   = "initial-cluster-state"
	// keyMembers is the number of members that may run.
	keyMembers = "members"
	// keyVolumes lists the UIDs of the PersistentVolumeClaims that the members were last seen to run on.
	keyVolumes = "volumes"
	// keyVolumeSize is a size that every member's volume has been seen to have. It never goes down.
	keyVolumeSize = "volume-size"
)

// Roster is the ConfigMap that says how many members of a managed etcd may run, together with their observed state.
//
// The ConfigMap also decides whether a member may start on an empty volume. It allows that only when the cluster is created,
// and while a new member is joining. At any other time, such a member would create an empty cluster, or vote without its log.
type Roster struct {
	configMap *corev1.ConfigMap

	// The arrays below are indexed by a member's ordinal. An object that doesn't exist is left empty.
	volumeClaims [maxMembers]corev1.PersistentVolumeClaim
	pods         [maxMembers]corev1.Pod
	// serving is set for a member that is ready on its current volume.
	serving [maxMembers]bool
	// crashing is set for a member that has exited and is not ready again.
	crashing [maxMembers]bool
}

// RosterConfigMap is the handler that creates the roster's ConfigMap, and reads it from then on.
// Only Membership and VolumeSize change it.
// This handler also maintains the members' PersistentVolumeClaims, because it runs even while etcd is down.
func RosterConfigMap() pipeline.Resource[dataStore, Roster] {
	return &pipeline.Action[dataStore, Roster]{
		Base:   pipeline.Named(resourceRoster),
		Wanted: isManaged,
		Run:    reconcileRoster,
		Remove: func(ctx context.Context, pass *pass) error {
			if err := clearReplaceableClaims(ctx, pass); err != nil {
				return err
			}
			return pipeline.DeleteOwned(ctx, pass, pass.Key(resourceRoster), &corev1.ConfigMap{})
		},
	}
}

func reconcileRoster(ctx context.Context, pass *pass) (Roster, error) {
	roster := Roster{configMap: &corev1.ConfigMap{}}
	found, err := pipeline.FindOwned(ctx, pass, pass.Key(resourceRoster), roster.configMap)
	if err != nil {
		return roster, err
	}
	if err := roster.observeMembers(ctx, pass); err != nil {
		return roster, err
	}
	if !found {
		roster.configMap = &corev1.ConfigMap{ObjectMeta: secrets.StoredMeta(pass, resourceRoster), Data: roster.initialData(pass)}
		return roster, kube.Save(ctx, pass, roster.configMap)
	}
	if roster.size() < 1 || roster.size() > maxMembers {
		return roster, pipeline.Stall("RosterCorrupt",
			"ConfigMap %s has no valid number of etcd members: annotate it with %s=true and delete it. The operator then creates it again",
			roster.configMap.Name, v1alpha1.AnnotationAllowDeletion)
	}
	if err := secrets.CheckFormat(roster.configMap); err != nil {
		return roster, err
	}
	if err := roster.annotateReplaceableClaims(ctx, pass); err != nil {
		return roster, err
	}
	return roster, roster.restartMemberWithDeletedClaim(ctx, pass)
}

// observeMembers reads the PersistentVolumeClaim and the Pod of each possible member.
func (r *Roster) observeMembers(ctx context.Context, pass *pass) error {
	names := namesOf(pass)
	for ordinal := range maxMembers {
		claim, member := &r.volumeClaims[ordinal], &r.pods[ordinal]
		if _, err := pass.Find(ctx, names.volumeClaimKey(ordinal), claim); err != nil {
			return err
		}
		if _, err := pass.Find(ctx, names.memberKey(ordinal), member); err != nil {
			return err
		}
		for _, status := range member.Status.ContainerStatuses {
			r.serving[ordinal] = status.Ready && member.DeletionTimestamp == nil && claim.UID != ""
			r.crashing[ordinal] = !status.Ready && (status.RestartCount > 0 || status.State.Terminated != nil)
		}
	}
	return nil
}

// initialData describes a new cluster. If an earlier DataStore of this name has left volumes, it describes their cluster instead.
func (r Roster) initialData(pass *pass) map[string]string {
	for ordinal := maxMembers - 1; ordinal >= 0; ordinal-- {
		if r.volumeClaims[ordinal].Spec.VolumeName != "" {
			return rosterData("existing", ordinal+1, nil)
		}
	}
	var peers []string
	for ordinal := range int(pass.Owner.Spec.Managed.Replicas) {
		peers = append(peers, namesOf(pass).initialClusterEntry(ordinal))
	}
	return rosterData("new", len(peers), peers)
}

// update saves the roster of a running cluster, if it has changed. peers must be nil unless a member is to start on an empty volume.
func (r Roster) update(ctx context.Context, pass *pass, size int, peers []string, volumes [maxMembers]string) error {
	updated := r.configMap.DeepCopy()
	maps.Copy(updated.Data, rosterData("existing", size, peers))
	updated.Data[keyVolumes] = strings.Join(volumes[:], ",")
	if maps.Equal(updated.Data, r.configMap.Data) {
		return nil
	}
	return kube.Save(ctx, pass, updated)
}

func rosterData(state string, size int, peers []string) map[string]string {
	return map[string]string{keyInitialState: state, keyMembers: strconv.Itoa(size), keyInitialCluster: strings.Join(peers, ",")}
}

// size is the number of members that may run.
func (r Roster) size() int {
	size, _ := strconv.Atoi(r.configMap.Data[keyMembers]) // reconcileRoster stalls if the number is invalid.
	return size
}

// servingCount is the number of members that are ready.
func (r Roster) servingCount() (count int) {
	for _, serving := range r.serving {
		if serving {
			count++
		}
	}
	return count
}

// restartIsSafe reports whether the members can be restarted without costing etcd a quorum that it has.
// A StatefulSet starts its rollout with the last member, even while another member is down.
func (r Roster) restartIsSafe() bool {
	serving := r.servingCount()
	return serving == r.size() || serving <= r.size()/2
}

// recordedVolumes returns the UID of the PersistentVolumeClaim that each member was last seen to run on.
func (r Roster) recordedVolumes() (claimUIDs [maxMembers]string) {
	copy(claimUIDs[:], strings.Split(r.configMap.Data[keyVolumes], ","))
	return claimUIDs
}

// hasLostVolume reports whether a member is crashing on a different volume from the one that it last ran on.
func (r Roster) hasLostVolume(ordinal int) bool {
	recorded, current := r.recordedVolumes()[ordinal], string(r.volumeClaims[ordinal].UID)
	return recorded != "" && current != "" && recorded != current && r.crashing[ordinal]
}

// checksum changes when the ConfigMap changes, or the observed state of any member.
func (r Roster) checksum() string {
	parts := []string{r.configMap.ResourceVersion}
	for ordinal, claim := range r.volumeClaims {
		parts = append(parts, string(claim.UID), strconv.FormatBool(r.serving[ordinal]), strconv.FormatBool(r.crashing[ordinal]))
	}
	return utilities.Checksum(parts...)
}
