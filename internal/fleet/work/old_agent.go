package work

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
)

// OldAgent is the hub's view of an agent of the first release, which deletes every object that leaves a Work, with no safeguards.
// The hub therefore sends it only those orders under which a current agent would delete the same objects.
type OldAgent struct {
	// Current is the order that the agent has. Its Action is empty if the agent has none.
	Current Order
	// LastResult is the last result that the agent reported.
	LastResult Result
	// Tracked is set if the agent's order lists every object that the agent may delete.
	Tracked bool
	// Namespace is the namespace for a manifest that names none.
	Namespace string
}

// NeedsCurrentAgent says why an agent of the first release can't execute an order as its manifests ask. It returns nil if it can.
func NeedsCurrentAgent(order Order) *Failure {
	manifests, _ := Unpack(order.Bundle) // An order to remove a Work has no manifests.
	objects, _ := decodeObjects(manifests, metav1.NamespaceDefault)
	for _, object := range objects {
		if object.mayBeRecreated() {
			return &Failure{Object: object.String(), Message: "the agent would ignore the annotation " + v1alpha1.AnnotationRecreate}
		}
	}
	return nil
}

// Next returns the order to send on the way to the wanted one, and the objects that the agent will then delete.
// If no order is safe, it returns a Failure that says why.
func (a OldAgent) Next(wanted Order) (next Order, deletes []string, withheld *Failure) {
	switch {
	case wanted.Action == ActionOrphan, wanted.Revision() == a.Current.Revision():
		return wanted, nil, nil
	case !a.Tracked:
		return Order{}, nil, &Failure{Object: wholeWork, Message: "the hub can't tell which objects the agent would delete"}
	case a.Current.Action != ActionApply:
		return wanted, nil, nil
	}
	next, deletes, withheld, err := a.nextAfterApply(wanted)
	if err != nil {
		return Order{}, nil, &Failure{Object: wholeWork, Message: fmt.Sprintf("the hub can't prepare a safe order for the agent (%v)", err)}
	}
	return next, deletes, withheld
}

// nextAfterApply is Next for an agent that already has manifests, and so has objects that it could delete.
func (a OldAgent) nextAfterApply(wanted Order) (next Order, deletes []string, withheld *Failure, _ error) {
	currentManifests, err := Unpack(a.Current.Bundle)
	if err != nil {
		return Order{}, nil, nil, err
	}
	var manifests []Manifest
	if wanted.Action == ActionApply {
		if manifests, err = Unpack(wanted.Bundle); err != nil {
			return Order{}, nil, nil, err
		}
	}
	desired, failures := decodeObjects(manifests, a.Namespace)
	current, _ := decodeObjects(currentManifests, a.Namespace)
	stale := slices.DeleteFunc(current, func(old desiredObject) bool {
		return slices.ContainsFunc(desired, func(object desiredObject) bool { return object.objectID == old.objectID })
	})
	for _, object := range stale {
		deletes = append(deletes, object.String())
	}

	firstUnsafe := slices.IndexFunc(stale, func(old desiredObject) bool {
		return old.isProtected(old.Prune) || old.Prune != "true" && mayOwnVolumeClaims(old) || mayDeleteAny(old.objectID, desired)
	})
	switch {
	case len(stale) == 0:
		return wanted, nil, nil, nil
	case len(failures) > 0:
		return Order{}, nil, wouldStillDelete(failures[0], deletes[0]), nil
	case firstUnsafe >= 0:
		return Order{}, nil, &Failure{Object: deletes[firstUnsafe], Message: "the agent would delete it"}, nil
	case wanted.Action == ActionDelete:
		return wanted, deletes, nil, nil
	case len(desired) == 0:
		return Order{}, nil, wouldStillDelete(Failure{Object: wholeWork, Message: errNoManifests.Error()}, deletes[0]), nil
	}

	// Only the member cluster can tell whether a manifest fails. So the agent first gets a trial order,
	// which has both the new manifests and the stale objects.
	trial := wanted
	if trial.Bundle, err = packWithStale(manifests, stale); err != nil {
		return Order{}, nil, nil, err
	}
	if a.Current.Revision() != trial.Revision() || a.LastResult.Revision != trial.Revision() {
		return trial, nil, nil, nil
	}
	for i, failure := range a.LastResult.Failures {
		// A stale object's failure doesn't matter. But a full list may have been cut before the failure of a new manifest.
		if !slices.Contains(deletes, failure.Object) || i+1 == MaxFailures {
			return Order{}, nil, wouldStillDelete(failure, deletes[0]), nil
		}
	}
	return wanted, deletes, nil, nil
}

func wouldStillDelete(failure Failure, object string) *Failure {
	return &Failure{Object: failure.Object, Message: fmt.Sprintf("%s; the agent would still delete %s", failure.Message, object)}
}

// mayOwnVolumeClaims judges by the manifest alone, because the hub can't see the member cluster's PersistentVolumeClaims.
// It is true for a StatefulSet that deletes its claims, and for every custom resource.
func mayOwnVolumeClaims(object desiredObject) bool {
	whenDeleted, _, _ := unstructured.NestedString(object.content.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
	return whenDeleted == "Delete" || !fleet.Scheme().IsGroupRegistered(object.Group)
}

// mayDeleteAny reports whether deleting the stale object may also delete a desired one. It may if it is that object's
// Namespace or CRD, or if it is the same object with its kind written in another case.
func mayDeleteAny(stale objectID, desired []desiredObject) bool {
	_, crdGroup, _ := strings.Cut(stale.Name, ".")
	return slices.ContainsFunc(desired, func(object desiredObject) bool {
		return stale.hasKind(namespaceKind) && object.Namespace == stale.Name ||
			stale.hasKind(crdKind) && object.Group == crdGroup ||
			stale.hasKind(object.content.GroupVersionKind().GroupKind()) && object.key() == stale.key()
	})
}

func packWithStale(manifests []Manifest, stale []desiredObject) ([]byte, error) {
	for _, object := range stale {
		encoded, err := object.content.MarshalJSON()
		if err != nil {
			return nil, err
		}
		manifest := Manifest{Origin: "an earlier version of the Work", Object: encoded, Confidential: object.confidential}
		manifests = append(manifests, manifest)
	}
	return Pack(manifests)
}
