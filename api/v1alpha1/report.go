package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Condition types. Ready, Reconciling and Stalled follow kstatus.
const (
	// ConditionReady is true when this generation is fully in place.
	ConditionReady = "Ready"
	// ConditionReconciling is present while the operator is still working.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is present while a person must act.
	ConditionStalled = "Stalled"
	// ConditionAvailable is true while a tenant's API, or a datastore, is being served.
	ConditionAvailable = "Available"
	// ConditionPaused is present while the object has the annotation tenon.dev/paused=true.
	ConditionPaused = "Paused"
	// ConditionRotating is present while a root is being rotated, and says what that waits for.
	ConditionRotating = "Rotating"
	// ConditionRootExpiring is present while a CA, or a bridge to it, nears its end.
	ConditionRootExpiring = "RootExpiring"
	// ConditionUpdatePending is present while a tenant's pods are kept from a change that only the operator has made.
	ConditionUpdatePending = "UpdatePending"
	// ConditionBackupFailing is present while a tenant's last scheduled backup has failed.
	ConditionBackupFailing = "BackupFailing"
	// ConditionSourceKept is present while a DataStore that a tenant has left still holds its data as it was then.
	ConditionSourceKept = "SourceKept"
	// ConditionEarlierCA is present while a tenant's nodes and pods may still rely on an earlier CA.
	ConditionEarlierCA = "EarlierCA"
)

// ResourceState is how a handler's last run ended.
type ResourceState string

const (
	// StateReady means that the resource is as it should be.
	StateReady ResourceState = "Ready"
	// StateProgressing means that the resource is usable while a change to it is under way.
	StateProgressing ResourceState = "Progressing"
	// StateHeld means that the resource is usable, and that its next change waits for something that may take long.
	StateHeld ResourceState = "Held"
	// StateWaiting means that the handler waits for something that needs nobody's help.
	StateWaiting ResourceState = "Waiting"
	// StateBlocked means that a handler which this one depends on has not succeeded.
	StateBlocked ResourceState = "Blocked"
	// StateFailed means that the handler met an error, and is retried with backoff.
	StateFailed ResourceState = "Failed"
	// StateStalled means that a person must act.
	StateStalled ResourceState = "Stalled"
	// StateSkipped means that the resource is not wanted.
	StateSkipped ResourceState = "Skipped"
)

// Report is the part of status that every kind has. It is only ever a report: losing it loses nothing.
type Report struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, the kind's own and, while they hold, Reconciling, Stalled and Paused.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Resources has a row for each handler, in the order in which they run.
	// +listType=atomic
	// +optional
	Resources []ResourceStatus `json:"resources,omitempty"`
}

// Resource returns the row of the named handler, or an empty row.
func (r *Report) Resource(name string) ResourceStatus {
	for _, row := range r.Resources {
		if row.Name == name {
			return row
		}
	}
	return ResourceStatus{}
}

// ResourceStatus is one handler's row.
type ResourceStatus struct {
	// Name is the handler's name.
	Name string `json:"name"`

	// State is Ready, Progressing, Held, Waiting, Blocked, Failed, Stalled or Skipped.
	State ResourceState `json:"state"`

	// Reason is why the handler is not ready or, for a ready Secret, why its keys were last made.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Message says what is wrong and what to do about it.
	// +optional
	Message string `json:"message,omitempty"`

	// Checksum is the SHA-256 of the inputs of the handler's last success.
	// +optional
	Checksum string `json:"checksum,omitempty"`

	// LastUpdate is when this row last changed.
	LastUpdate metav1.Time `json:"lastUpdate"`

	// NotAfter is when the credential expires.
	// +optional
	NotAfter *metav1.Time `json:"notAfter,omitempty"`

	// RotationStep is Trust, Issue or Retire while a root is being rotated.
	// +optional
	RotationStep RotationStep `json:"rotationStep,omitempty"`
}

// RotationStep is how far the rotation of a root has come.
type RotationStep string

const (
	// StepTrust has both keys trusted, and the old one sign.
	StepTrust RotationStep = "Trust"
	// StepIssue has both keys trusted, and the new one sign.
	StepIssue RotationStep = "Issue"
	// StepRetire has only the new key, while the pods that know the old one stop.
	StepRetire RotationStep = "Retire"
)
