package v1alpha1

// ConditionHealthy is true while every member of a Work has its current version, and kstatus judges all of the objects
// there to be current.
const ConditionHealthy = "Healthy"

// ReasonRolloutStopped says that a Work's new version has not become healthy on a batch, and so goes no further.
const ReasonRolloutStopped = "RolloutStopped"

// WorkStatus sums up what the member clusters last reported about a Work.
type WorkStatus struct {
	Report `json:",inline"`

	// Matched is the number of accepted members that `clusterSelector` selects.
	// +optional
	Matched int32 `json:"matched"`

	// Applied is the number of matched members that have applied all of the current manifests.
	// +optional
	Applied int32 `json:"applied"`

	// Healthy is the number of matched members that have the current version, and on which all objects are healthy.
	// +optional
	Healthy int32 `json:"healthy"`

	// Version identifies the current manifests, values and chart. It is empty while they can't be used.
	// +optional
	Version string `json:"version,omitempty"`

	// Members lists every matched member. Those with the same version, health and message share an entry.
	// +listType=atomic
	// +optional
	Members []WorkMembers `json:"members,omitempty"`

	// SkippedHooks lists the hooks of the Helm chart, none of which is run. It shows the first 20.
	// +listType=atomic
	// +optional
	SkippedHooks []string `json:"skippedHooks,omitempty"`

	// Failures lists the objects that a member could not apply or delete. It shows the first 20.
	// +listType=atomic
	// +optional
	Failures []WorkFailure `json:"failures,omitempty"`

	// LeftBehind lists the objects that the Work has stopped delivering, but has not deleted. It shows the first 50.
	// +listType=atomic
	// +optional
	LeftBehind []WorkLeftBehind `json:"leftBehind,omitempty"`
}

// WorkMembers says how a Work stands on one or more members.
type WorkMembers struct {
	// Names are the names of the MemberClusters. In a ClusterWork, each has the form NAMESPACE/NAME.
	// +listType=atomic
	Names []string `json:"names"`

	// Version is the version of the Work that these members have. It is empty if they have none.
	// +optional
	Version string `json:"version,omitempty"`

	// Health is Healthy, Unhealthy, Failed, Conflict, Pending, Offline, Asleep or Unknown.
	Health WorkHealth `json:"health"`

	// Object identifies the first object that is failing.
	// +optional
	Object string `json:"object,omitempty"`

	// Message says why that object is failing, or what these members wait for.
	// +optional
	Message string `json:"message,omitempty"`
}

// WorkHealth says how a Work stands on one member.
type WorkHealth string

const (
	// WorkHealthy means that all of the objects are applied and current.
	WorkHealthy WorkHealth = "Healthy"
	// WorkUnhealthy means that an object is applied, but is not current.
	WorkUnhealthy WorkHealth = "Unhealthy"
	// WorkFailed means that an object could not be applied.
	WorkFailed WorkHealth = "Failed"
	// WorkConflict means that an object was not applied, because another Work gives one of its fields another value.
	WorkConflict WorkHealth = "Conflict"
	// WorkPending means that the member has not been given the Work, or has not reported on the version that it was given.
	WorkPending WorkHealth = "Pending"
	// WorkOffline means that the hub can't deliver anything to the member.
	WorkOffline WorkHealth = "Offline"
	// WorkAsleep means that the member is a tenant that sleeps.
	WorkAsleep WorkHealth = "Asleep"
	// WorkHealthUnknown means that the member's agent is too old to report health, or to be given the Work.
	WorkHealthUnknown WorkHealth = "Unknown"
)

// WorkLeftBehind is an object that a Work has stopped delivering to a member, but has not deleted.
type WorkLeftBehind struct {
	// Cluster is the name of the MemberCluster that has the object.
	Cluster string `json:"cluster"`

	// Object identifies the object. For a member that has stopped matching the selector, it is "all objects".
	Object string `json:"object"`

	// Reason says in one word why the object stays: Protected, HoldsObjects, ManifestFailed, UnknownToHub or
	// NotSelected.
	Reason string `json:"reason"`

	// Message says why the object stays, and how to delete it.
	Message string `json:"message"`
}

// WorkFailure is an object that a member could not apply or delete.
type WorkFailure struct {
	// Cluster is the name of the MemberCluster on which the failure happened.
	Cluster string `json:"cluster"`

	// Object identifies the object.
	Object string `json:"object"`

	// Message says why it failed.
	Message string `json:"message"`
}
