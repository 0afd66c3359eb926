package v1alpha1

// AnnotationTakeover is on a tenant that `tenon adopt` is taking over from Kamaji. It holds a TakeoverStep.
// The operator removes it when the takeover has finished.
const AnnotationTakeover = "tenon.dev/takeover"

// TakeoverStep is the step that a takeover from Kamaji has reached.
type TakeoverStep string

const (
	// TakeoverStarting means that Kamaji's pods may still run on the tenant's data.
	TakeoverStarting TakeoverStep = "Starting"
	// TakeoverServing means that only Tenon's pods run, and that the tenant can still go back to Kamaji.
	TakeoverServing TakeoverStep = "Serving"
	// TakeoverFinishing means that the operator encrypts the tenant's Secrets, and deletes Kamaji's datastore login.
	TakeoverFinishing TakeoverStep = "Finishing"
	// TakeoverUndoing means that the tenant goes back to Kamaji. Deleting it then gives its data back to Kamaji's login.
	TakeoverUndoing TakeoverStep = "Undoing"
)

// Takeover returns the step of the tenant's takeover, or "" if none is under way.
func (t *TenantControlPlane) Takeover() TakeoverStep {
	return TakeoverStep(t.Annotations[AnnotationTakeover])
}

// Reversible reports whether Kamaji may need the tenant's data again, and so must remain able to read it.
func (s TakeoverStep) Reversible() bool { return s != "" && s != TakeoverFinishing }

// RetainsData reports whether deleting the tenant must keep its data and its keys, whatever its deletion policy is.
// Someone who deletes a tenant during a takeover may only want to go back to Kamaji.
func (s TakeoverStep) RetainsData() bool { return s != "" && s != TakeoverUndoing }

// SharesData reports whether Kamaji's pods may be writing to the tenant's data.
func (s TakeoverStep) SharesData() bool { return s == TakeoverStarting || s == TakeoverUndoing }
