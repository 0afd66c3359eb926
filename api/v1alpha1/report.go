package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Condition types. Ready, Reconciling and Stalled follow the kstatus conventions, which GitOps tools understand.
const (
	// ConditionReady is true when the current generation of the spec is fully in place.
	ConditionReady = "Ready"
	// ConditionReconciling is present while the operator is still working towards the spec.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is present while the operator can't go on until a person acts.
	ConditionStalled = "Stalled"
	// ConditionAvailable is true while a tenant's API server, or a datastore, serves requests.
	ConditionAvailable = "Available"
	// ConditionPaused is present while the object has the annotation tenon.dev/paused=true.
	ConditionPaused = "Paused"
	// ConditionRotating is present while a root key is being rotated. Its message says what the rotation is waiting
	// for.
	ConditionRotating = "Rotating"
	// ConditionRootExpiring is present while a CA or a bridge certificate is close to its expiry.
	ConditionRootExpiring = "RootExpiring"
	// ConditionUpdatePending is present while a change to a tenant's pods waits for their next rollout. That happens
	// when the change comes from the operator alone, as after an upgrade of Tenon.
	ConditionUpdatePending = "UpdatePending"
	// ConditionBackupFailing is present from the failure of a tenant's scheduled backup until a backup succeeds.
	ConditionBackupFailing = "BackupFailing"
	// ConditionSourceKept is present while a DataStore still holds a tenant's data from before a migration or a
	// replacement.
	ConditionSourceKept = "SourceKept"
	// ConditionStorageFull is present while a tenant stores as much as its quota allows.
	ConditionStorageFull = "StorageFull"
	// ConditionDrained is present while a DataStore has spec.draining. It is true once no tenant runs on the DataStore.
	ConditionDrained = "Drained"
	// ConditionTakingOver is present until a tenant's takeover from Kamaji has finished. Its reason is the TakeoverStep.
	ConditionTakingOver = "TakingOver"
	// ConditionEarlierCA is present while a tenant's nodes and pods may still rely on an earlier CA.
	ConditionEarlierCA = "EarlierCA"
)

// ReasonSleeping says that a tenant has zero replicas. It is a reason of ConditionAvailable, and of a rotation that must wait.
const ReasonSleeping = "Sleeping"

// ResourceState is the outcome of a handler's last run. A handler is the step of a reconcile pass that manages one
// resource, such as a Secret or a Deployment.
type ResourceState string

const (
	// StateReady means that the resource is as it should be.
	StateReady ResourceState = "Ready"
	// StateProgressing means that the resource is usable while a change to it is under way.
	StateProgressing ResourceState = "Progressing"
	// StateHeld means that the resource is usable, and that its next change waits for something that may take a long
	// time.
	StateHeld ResourceState = "Held"
	// StateWaiting means that the handler waits for something that will happen without anyone's help.
	StateWaiting ResourceState = "Waiting"
	// StateBlocked means that a handler which this one depends on has not succeeded.
	StateBlocked ResourceState = "Blocked"
	// StateFailed means that the handler returned an error, and is retried with backoff.
	StateFailed ResourceState = "Failed"
	// StateStalled means that the handler can't go on until a person acts.
	StateStalled ResourceState = "Stalled"
	// StateSkipped means that the spec does not ask for the resource.
	StateSkipped ResourceState = "Skipped"
)

// Report is the part of status that every kind has. It holds no state that the operator needs, so losing it does no
// harm.
type Report struct {
	// ObservedGeneration is the `metadata.generation` that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions describe the object's state. Ready is true when the spec is fully in place. Reconciling is present
	// while the operator is still working, Stalled while a person must act, and Paused while the object is paused. A
	// kind may add conditions of its own.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Resources has an entry for each handler, in the order in which the handlers run. A handler is the step of the
	// operator that manages one thing, such as a Secret or a Deployment.
	// +listType=atomic
	// +optional
	Resources []ResourceStatus `json:"resources,omitempty"`
}

// Resource returns the status of the named handler, or the zero value if the report has none.
func (r *Report) Resource(name string) ResourceStatus {
	for _, row := range r.Resources {
		if row.Name == name {
			return row
		}
	}
	return ResourceStatus{}
}

// ResourceStatus is the status of one handler.
type ResourceStatus struct {
	// Name is the name of the handler.
	Name string `json:"name"`

	// State is the outcome of the handler's last run. Ready is done, and Skipped is not asked for. Progressing is
	// usable while a change is under way. Held is usable while a change waits, perhaps for long. Waiting needs nobody's
	// help. Blocked waits for another handler. Failed is being retried. Stalled needs a person to act.
	State ResourceState `json:"state"`

	// Reason says why the handler is not ready. For a Secret that is ready, it says why its keys were last generated.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Message says what is wrong and what to do about it.
	// +optional
	Message string `json:"message,omitempty"`

	// Checksum is the SHA-256 of the inputs that the handler had when it last succeeded.
	// +optional
	Checksum string `json:"checksum,omitempty"`

	// LastUpdate is when this entry last changed.
	LastUpdate metav1.Time `json:"lastUpdate"`

	// NotAfter is when the handler's credential expires, if it manages one.
	// +optional
	NotAfter *metav1.Time `json:"notAfter,omitempty"`

	// RotationStep is Trust, Issue or Retire while the handler's root key is being rotated. A root key is a CA, the
	// service-account key or the encryption key.
	// +optional
	RotationStep RotationStep `json:"rotationStep,omitempty"`
}

// RotationStep is the step that the rotation of a root key has reached.
type RotationStep string

const (
	// StepTrust trusts both keys, and still signs with the old one.
	StepTrust RotationStep = "Trust"
	// StepIssue trusts both keys, and signs with the new one.
	StepIssue RotationStep = "Issue"
	// StepRetire trusts only the new key. It lasts until the pods that have the old key have stopped.
	StepRetire RotationStep = "Retire"
)
