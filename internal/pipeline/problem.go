package pipeline

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"tenon.dev/tenon/api/v1alpha1"
)

// Problem is an error that says what should happen next. Any other error is retried with backoff.
// Its message goes to status, so it names the object and the next step, and holds nothing that changes by itself.
type Problem struct {
	State   v1alpha1.ResourceState
	Reason  string
	Message string
	// watched is set when a watch announces the end of a wait.
	watched bool
}

func (p *Problem) Error() string { return p.Message }

// Wait holds back a handler's dependents until something that needs nobody's help has happened.
func Wait(reason, format string, args ...any) error {
	return &Problem{State: v1alpha1.StateWaiting, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Await is Wait for something that a watch announces, so the handler is seldom asked again.
func Await(reason, format string, args ...any) error {
	return &Problem{State: v1alpha1.StateWaiting, Reason: reason, Message: fmt.Sprintf(format, args...), watched: true}
}

// Stall holds back a handler's dependents until a person acts.
func Stall(reason, format string, args ...any) error {
	return &Problem{State: v1alpha1.StateStalled, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Progress goes with a usable value while a change is under way. Dependents run, and an owner that is Ready stays so.
func Progress(reason, format string, args ...any) error {
	return &Problem{State: v1alpha1.StateProgressing, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Hold goes with a usable value whose next change waits for something that may take days. It leaves the owner Ready.
// Nothing asks again by itself: the handler says when.
func Hold(reason, format string, args ...any) error {
	return &Problem{State: v1alpha1.StateHeld, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Skipped is the outcome of a handler that is not wanted, and has cleaned up.
var Skipped = &Problem{State: v1alpha1.StateSkipped}

// errNeedLive ends a pass on the cache, so that it starts over against the API server.
var errNeedLive = errors.New("the pass must read from the API server")

// outdated reports whether an error means only that what the pass read no longer holds.
func outdated(err error) bool {
	return errors.Is(err, errNeedLive) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
}

// classify gives any error its meaning. Nil is the state Ready.
func classify(err error) Problem {
	if err == nil {
		return Problem{State: v1alpha1.StateReady}
	}
	if problem, ok := errors.AsType[*Problem](err); ok {
		return *problem
	}
	if apierrors.IsInvalid(err) {
		return Problem{State: v1alpha1.StateStalled, Reason: "Invalid", Message: err.Error()}
	}
	return Problem{State: v1alpha1.StateFailed, Reason: "Error", Message: err.Error()}
}
