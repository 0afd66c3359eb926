package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Owner is the Work or the ClusterWork that an order comes from. It decides who keeps a field that two of them set.
type Owner struct {
	Name        string    `json:"name"`
	ClusterWork bool      `json:"clusterWork,omitempty"`
	Created     time.Time `json:"created"`
}

// comparePrecedence sorts the owner that keeps a field first. That is a ClusterWork before any Work, because a namespace's users
// must not be able to override it. Otherwise it is the older one.
// Creation times are in whole seconds. The name settles a tie, because two Works could otherwise each wait for the other.
func comparePrecedence(a, b Owner) int {
	switch {
	case a.ClusterWork == b.ClusterWork:
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name))
	case a.ClusterWork:
		return -1
	}
	return 1
}

// ByPrecedence returns the keys of the orders, beginning with the order that wins every conflict.
func ByPrecedence(orders map[string]Order) []string {
	return slices.SortedFunc(maps.Keys(orders), func(a, b string) int {
		return cmp.Or(comparePrecedence(orders[a].Owner, orders[b].Owner), cmp.Compare(a, b))
	})
}

// conflictError says that another Work keeps a field.
type conflictError struct {
	field  string
	winner Owner
}

func (c conflictError) Error() string {
	winner := "the older Work " + c.winner.Name
	if c.winner.ClusterWork {
		winner = "ClusterWork " + c.winner.Name
	}
	return fmt.Sprintf("%s sets %s to another value, so this object was not applied: make the two agree, or remove the field from one",
		winner, c.field)
}

func isConflictWithWork(err error) bool {
	_, isConflict := errors.AsType[conflictError](err)
	return isConflict
}

// checkConflicts returns a conflictError if the apply would take a field from a Work that has precedence.
func (e *execution) checkConflicts(ctx context.Context, desired, current *unstructured.Unstructured) error {
	winners := map[string]Owner{}
	for _, fields := range current.GetManagedFields() {
		id, isWork := strings.CutPrefix(fields.Manager, workManagerPrefix)
		if owner, delivered := e.Owners[id]; isWork && delivered && comparePrecedence(owner, e.order.Owner) < 0 {
			winners[fields.Manager] = owner
		}
	}
	if len(winners) == 0 {
		return nil
	}
	// Without force, the API server lists each field that has another value and another manager.
	unforced := client.ApplyConfigurationFromUnstructured(desired.DeepCopy())
	err := e.Cluster.Apply(ctx, unforced, client.FieldOwner(e.fieldManager()), client.DryRunAll)
	refusal, refused := errors.AsType[*apierrors.StatusError](err)
	if !refused || !apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict) {
		if apierrors.IsInvalid(err) {
			return nil // The real apply follows a repair of the object's lists, and may succeed.
		}
		return err
	}
	causes := refusal.ErrStatus.Details.Causes
	slices.SortFunc(causes, func(a, b metav1.StatusCause) int { return cmp.Compare(a.Field, b.Field) })
	for _, cause := range causes {
		for _, manager := range slices.Sorted(maps.Keys(winners)) {
			if strings.Contains(cause.Message, strconv.Quote(manager)) {
				return conflictError{field: cause.Field, winner: winners[manager]}
			}
		}
	}
	return nil
}
