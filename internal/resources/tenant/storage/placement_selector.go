package storage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenantdata"
	"tenon.dev/tenon/internal/utilities"
)

// roomRecheck is how often a tenant that must leave its DataStore looks for room. No watch reports a change of room.
const roomRecheck = time.Minute

// placeBySelector places a tenant that has spec.dataStoreSelector, and stores each decision before anything acts on it.
func (p placer) placeBySelector(ctx context.Context, placement tenantdata.Placement) (tenantdata.Placement, error) {
	if placement.DataStore == "" {
		identity, err := readIdentity(ctx, p.pass)
		if err != nil {
			return placement, err
		}
		if placement.DataStore = string(identity.config[tenantdata.KeyDataStore]); placement.DataStore == "" {
			return p.placeNew(ctx, placement, identity)
		}
	}
	placement.Wanted = placement.DataStore
	isFixed, err := p.isTargetFixed(ctx, placement)
	if isFixed || err != nil {
		placement.Wanted = placement.Target
		return placement, err
	}

	selection, problem := p.review(ctx, placement)
	placement.Wanted = cmp.Or(selection.Next, placement.DataStore)
	if !utilities.SemanticallyEqual(selection, placement.Selection) {
		placement.Selection = selection
		if err := placement.Save(ctx, p.pass); err != nil {
			return placement, err
		}
	}
	return placement, problem
}

// placeNew places a tenant that has neither a stored placement nor a Secret that says where its data is.
func (p placer) placeNew(ctx context.Context, placement tenantdata.Placement, identity identity) (tenantdata.Placement, error) {
	stores, err := p.listDataStores(ctx)
	if err != nil {
		return placement, err
	}
	found, err := p.searchData(ctx, stores, identity)
	if err != nil {
		return placement, err
	}
	if found.dataStore != "" {
		// This is stored only once the tenant owns the data. Until then, the data may be erased,
		// and RecoverKeys may restore the placement that was retained with it.
		placement.DataStore, placement.Wanted = found.dataStore, found.dataStore
		return placement, nil
	}
	chosen, whyNone, err := p.choose(ctx, stores, found.taken)
	switch {
	case err != nil:
		return placement, err
	case chosen == "":
		return placement, pipeline.WaitForWatch(tenantdata.ReasonNoMatch, "%s", whyNone)
	}
	placement.DataStore, placement.Wanted = chosen, chosen
	placement.Selection.Selector = p.pass.Owner.Spec.DataStoreSelector
	return placement, placement.Save(ctx, p.pass)
}

// isTargetFixed reports whether a migration is under way. One that has failed is not.
// Nor is one whose target was closed before the tenant could claim a schema there.
func (p placer) isTargetFixed(ctx context.Context, placement tenantdata.Placement) (bool, error) {
	if placement.Step != tenantdata.StepPrepare || p.offline {
		return placement.Step != "" && placement.Step != tenantdata.StepFailed, nil
	}
	target, err := p.findDataStore(ctx, placement.Target)
	if err != nil || target == nil {
		return false, err
	}
	if storeaccess.WhyClosed(target) == "" && target.DeletionTimestamp == nil {
		return true, nil
	}
	// A target that is closed and doesn't answer is given up too. The migration then lists any copy there for release.
	record, _ := p.ownRecordIn(ctx, target.Name)
	return record != nil, nil
}

// review decides whether a placed tenant must leave its DataStore, and for which. The selection is valid even with an error.
func (p placer) review(ctx context.Context, placement tenantdata.Placement) (tenantdata.Selection, error) {
	selection, owner := placement.Selection, p.pass.Owner
	selector, err := p.selector()
	if err != nil {
		return selection, pipeline.StallAndContinue(reasonSelectorInvalid, "%v", err)
	}
	current, err := p.findDataStore(ctx, placement.DataStore)
	if current == nil {
		return selection, err // The handler that opens the DataStore reports that it is missing.
	}
	// A tenant that is created on retained data stays with that data. So only an edit of this very object asks for a migration.
	isEdited := owner.Generation > 1 && !utilities.SemanticallyEqual(selection.Selector, owner.Spec.DataStoreSelector)
	mismatches := isEdited && !selector.Matches(labels.Set(current.Labels))
	if !mismatches {
		selection.Selector = owner.Spec.DataStoreSelector
	}
	if !mismatches && !current.Spec.Draining {
		selection.Next = ""
		return selection, nil
	}

	if selection.Next != "" {
		if isValid, err := p.isCandidate(ctx, selection.Next); isValid || err != nil {
			return selection, err
		}
	}
	stores, err := p.listDataStores(ctx)
	if err != nil {
		return selection, err
	}
	taken, err := p.takenAmong(ctx, stores, selector)
	if err != nil {
		return selection, err
	}
	next, whyNone, err := p.choose(ctx, stores, taken)
	if err != nil {
		return selection, err
	}
	selection.Next = next
	switch {
	case next != "":
		return selection, nil
	case mismatches:
		return selection, pipeline.Progress(tenantdata.ReasonNoMatch, "the tenant stays on DataStore %s, because %s", current.Name, whyNone)
	}
	p.pass.WakeAt(p.pass.Now.Add(roomRecheck))
	return selection, pipeline.Hold(tenantdata.ReasonNoMatch,
		"the tenant stays on the draining DataStore %s, because %s", current.Name, whyNone)
}

// takenAmong lists the matching DataStores in which a placed tenant's schema holds anything but that tenant's own data.
func (p placer) takenAmong(ctx context.Context, stores []*v1alpha1.DataStore, selector labels.Selector) (taken []string, _ error) {
	identity, err := readIdentity(ctx, p.pass)
	if err != nil {
		return nil, err
	}
	for _, store := range stores {
		if !selector.Matches(labels.Set(store.Labels)) || storeaccess.WhyUnusable(store) != "" {
			continue
		}
		held, err := p.holdingOf(ctx, store, identity, false)
		if err != nil {
			return nil, err
		}
		if held == holdsNothing || held == mayHoldData {
			continue
		}
		own, err := p.ownRecordIn(ctx, store.Name)
		if err != nil {
			return nil, err
		}
		if own == nil {
			taken = append(taken, store.Name)
		}
	}
	return taken, nil
}

// choose returns the candidate with the most room. If there is none, whyNone says so, and what the user can do.
// taken lists the DataStores in which something else has the tenant's schema.
func (p placer) choose(ctx context.Context, stores []*v1alpha1.DataStore, taken []string) (chosen, whyNone string, _ error) {
	selector, err := p.selector()
	if err != nil {
		return "", "", pipeline.Stall(reasonSelectorInvalid, "%v", err)
	}
	var (
		candidates []*v1alpha1.DataStore
		refusals   []string
	)
	for _, store := range stores {
		if !selector.Matches(labels.Set(store.Labels)) {
			continue
		}
		refusal, err := p.whyRefused(ctx, store)
		switch {
		case err != nil:
			return "", "", err
		case refusal != "":
			refusals = append(refusals, store.Name+" "+refusal)
		case slices.Contains(taken, store.Name):
			refusals = append(refusals, store.Name+" already has the tenant's schema for other data")
		default:
			candidates = append(candidates, store)
		}
	}
	switch {
	case len(candidates) == 0 && len(refusals) == 0:
		return "", fmt.Sprintf("no DataStore matches spec.dataStoreSelector (%s): create or label one, or change the selector",
			selector), nil
	case len(candidates) == 0:
		return "", fmt.Sprintf("no DataStore that matches spec.dataStoreSelector (%s) can take the tenant: %s",
			selector, strings.Join(refusals, "; ")), nil
	}
	if err := p.pass.RequireLive(); err != nil {
		return "", "", err
	}
	chosen, err = p.destinations.assign(ctx, p.pass.Cache(), p.pass.Owner, candidates)
	return chosen, "", err
}

// isCandidate reports whether choose could return a DataStore.
func (p placer) isCandidate(ctx context.Context, name string) (bool, error) {
	store, err := p.findDataStore(ctx, name)
	if store == nil {
		return false, err
	}
	refusal, err := p.whyRefused(ctx, store)
	selector, invalid := p.selector()
	return refusal == "" && invalid == nil && selector.Matches(labels.Set(store.Labels)), err
}

func (p placer) whyRefused(ctx context.Context, store *v1alpha1.DataStore) (string, error) {
	namespace, err := tenantdata.ReadNamespace(ctx, p.pass, p.pass.Owner.Namespace)
	if err != nil {
		return "", err
	}
	return cmp.Or(storeaccess.WhyUnsuitable(store, p.pass.Owner, namespace), storeaccess.WhyUnusable(store)), nil
}

const reasonSelectorInvalid = "SelectorInvalid"

func (p placer) selector() (labels.Selector, error) {
	selector, err := metav1.LabelSelectorAsSelector(p.pass.Owner.Spec.DataStoreSelector)
	if err != nil {
		return nil, fmt.Errorf("spec.dataStoreSelector can't be used: %w", err)
	}
	return selector, nil
}

// listDataStores returns all DataStores, in the order of their names.
func (p placer) listDataStores(ctx context.Context) (stores []*v1alpha1.DataStore, _ error) {
	var list v1alpha1.DataStoreList
	if err := p.pass.List(ctx, &list); err != nil {
		return nil, fmt.Errorf("listing the DataStores: %w", err)
	}
	for i := range list.Items {
		stores = append(stores, &list.Items[i])
	}
	slices.SortFunc(stores, func(a, b *v1alpha1.DataStore) int { return cmp.Compare(a.Name, b.Name) })
	return stores, nil
}
