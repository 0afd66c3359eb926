package tenantdata

import (
	"time"
)

// Step is how far a migration has come.
type Step string

// The steps of a migration, in order. The tenant serves from the source until StepStop, and can return to it until StepResume.
const (
	// StepPrepare claims the schema in the target, and waits for the tenant's turn.
	StepPrepare Step = "Prepare"
	// StepCopy copies the data to the target.
	StepCopy Step = "Copy"
	// StepVerify checks the copy, and copies what the tenant has written meanwhile.
	StepVerify Step = "Verify"
	// StepStop stops the pods, makes the source read-only, and copies the last writes.
	StepStop Step = "Stop"
	// StepSwitch waits for a login to the target.
	StepSwitch Step = "Switch"
	// StepResume starts the pods on the target.
	StepResume Step = "Resume"
	// StepFailed runs the tenant on the source again, until the user asks for another attempt.
	StepFailed Step = "Failed"
)

// Migration is the state of a move between two DataStores. It is stored in the Placement.
type Migration struct {
	Source string `json:"source"`
	Target string `json:"target"`
	Step   Step   `json:"step"`
	// SourceReadOnly is set before the tenant loses the right to write to the source, and cleared after it has that right again.
	SourceReadOnly bool `json:"sourceReadOnly,omitempty"`
	// NeedsRevisions is set only by an earlier release, whose copy to etcd has no datastore.Revisions in its ownership record.
	NeedsRevisions bool `json:"relist,omitempty"`
	// StoppedAt is when the pods were told to stop.
	StoppedAt time.Time `json:"stoppedAt,omitzero"`
	// SwitchedAt is when StepSwitch began to wait.
	SwitchedAt time.Time `json:"switchedAt,omitzero"`
	// Losses counts how often a copy has failed, or was interrupted while the pods were stopped.
	Losses int `json:"losses,omitempty"`
	// Failure says why the migration failed.
	Failure string `json:"failure,omitempty"`
	// Attempt is a checksum of the tenant's AnnotationReconcile at the time of the failure. A new value starts another attempt.
	Attempt string `json:"attempt,omitempty"`
}

// Pausing reports whether the migration has stopped the tenant's API, and has yet to start it again.
func (m Migration) Pausing() bool { return m.Step == StepStop || m.Step == StepSwitch }
