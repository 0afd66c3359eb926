package adopt

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/operations"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/tenant/controlplane"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

// UnderWay reports whether an earlier run has begun the takeover. Kamaji's tenant can then no longer be inspected.
func (t *Takeover) UnderWay(ctx context.Context) (bool, error) {
	err := t.loadRecord(ctx)
	return t.record != nil, err
}

// Start takes the tenant over, or continues to, even after an unfinished Undo. It returns when only Tenon's pods serve.
// If the takeover has yet to begin, Start inspects the tenant first, and passes the result to review.
func (t *Takeover) Start(ctx context.Context, review func(*Inspection)) error {
	underWay, err := t.UnderWay(ctx)
	if err == nil && !underWay {
		err = t.begin(ctx, review)
	}
	if err != nil {
		return err
	}
	adopted, err := t.findTenant(ctx)
	switch {
	case err != nil:
		return err
	case t.isBeingUndone(adopted):
		if err = t.abandonUndo(ctx, adopted); err == nil {
			err = t.replaceKamajiPods(ctx)
		}
	case adopted == nil || adopted.Takeover() == v1alpha1.TakeoverStarting:
		err = t.replaceKamajiPods(ctx)
	}
	if err == nil {
		err = t.run(ctx, step{"Waiting until the tenant is Ready", t.awaitTenant(isReady)})
	}
	if err != nil {
		return fmt.Errorf("%w\nThe takeover is not complete: run `%s` to go on, or `%s` to go back to Kamaji",
			err, t.Command(""), t.Command(" --undo"))
	}
	return nil
}

// begin changes nothing of Kamaji's until the operator has shown that it can manage the datastore.
func (t *Takeover) begin(ctx context.Context, review func(*Inspection)) error {
	inspection, err := t.Inspect(ctx)
	if err != nil {
		return err
	}
	review(inspection)
	if err := inspection.Err(); err != nil {
		return err
	}
	if err := t.provideDataStore(ctx, inspection); err != nil {
		return fmt.Errorf("%w\nKamaji's tenant is unchanged", err)
	}
	return t.run(ctx, step{"Pausing Kamaji, and saving its objects", once(func(ctx context.Context) error {
		return t.pauseAndSave(ctx, inspection)
	})})
}

func (t *Takeover) pauseAndSave(ctx context.Context, inspection *Inspection) error {
	original, err := t.findKamajiTenant(ctx)
	if err != nil {
		return err
	}
	if original == nil || original.GetUID() != inspection.original.UID || original.GetGeneration() != inspection.original.Generation {
		return fmt.Errorf("the Kamaji tenant %s has changed since it was inspected: run the command again", t.key())
	}
	// An outdated record must be gone before the pause, which would make it look current.
	if err := t.deleteRecord(ctx); err != nil {
		return err
	}
	if err := t.pauseKamaji(ctx, original); err != nil {
		return err
	}
	saved, err := t.readKamajiObjects(ctx, original)
	if err != nil {
		return err
	}
	if missing := saved.missing(t.Name); len(missing) > 0 {
		return fmt.Errorf("%s has just been deleted: run `%s`, so that Kamaji repairs the tenant", missing[0], t.Command(" --undo"))
	}
	return t.saveRecord(ctx, record{
		Version: recordVersion, KamajiUID: original.GetUID(), Tenant: inspection.Tenant, Adoption: inspection.adoption, Saved: saved,
	})
}

func (t *Takeover) replaceKamajiPods(ctx context.Context) error {
	takeObjects := once(func(ctx context.Context) error {
		if err := t.keepKamajiPaused(ctx); err != nil {
			return err
		}
		return t.handOver(ctx)
	})
	return t.run(ctx,
		step{"Handing Kamaji's objects to Tenon", takeObjects},
		step{"Detaching Kamaji's pods from their Deployment", t.detachKamajiPods},
		step{"Creating Tenon's tenant", once(t.provideTenant)},
		step{"Starting Tenon's pods, while Kamaji's serve", t.awaitSwitch},
		step{"The Service leads to Tenon's pods: waiting for proxies to follow", t.awaitProxies()},
		step{"Stopping Kamaji's API servers", t.stopKamajiAPIServers},
		step{"Removing Kamaji's pods", t.removePods(t.kamajiWorkload)},
		// A reconcile pass that Kamaji had begun before the pause may have put a finalizer or an owner reference back.
		step{"Checking that Kamaji owns nothing", takeObjects},
		step{"Recording that Tenon serves alone", once(t.markServing)},
	)
}

// provideTenant creates Tenon's tenant, or resumes the one that an abandoned undo has paused.
func (t *Takeover) provideTenant(ctx context.Context) error {
	firstStep := string(cmp.Or(t.record.Ending, v1alpha1.TakeoverStarting))
	switch adopted, err := t.findTenant(ctx); {
	case err != nil, adopted != nil && adopted.Takeover() != v1alpha1.TakeoverUndoing:
		return err
	case adopted != nil:
		return kube.Edit(ctx, t.Cluster, adopted, func() {
			annotate(adopted, v1alpha1.AnnotationTakeover, firstStep)
			delete(adopted.Annotations, v1alpha1.AnnotationPaused)
		})
	}
	manifest := t.record.Tenant.DeepCopy()
	annotate(manifest, v1alpha1.AnnotationTakeover, firstStep)
	// If the tenant was deleted by mistake, it finds its data again by its Secrets. That data may have moved meanwhile.
	dataStore, err := t.claimedDataStore(ctx)
	if dataStore != "" {
		manifest.Spec.DataStore = dataStore
	} else if err == nil {
		err = t.allowAdoption(ctx, true)
	}
	if err != nil {
		return err
	}
	return kube.Save(ctx, t.Cluster, manifest)
}

// claimedDataStore returns the DataStore in which the operator has claimed the tenant's data, or "" if it has yet to.
func (t *Takeover) claimedDataStore(ctx context.Context) (string, error) {
	config := &corev1.Secret{}
	_, err := kube.Find(ctx, t.Cluster, t.Cluster.Key(t.Name+"-"+v1alpha1.ResourceDataStoreConfig), config)
	return string(config.Data[tenantdata.KeyDataStore]), err
}

// awaitSwitch waits until the operator has pointed the Service at its own pods, and has prepared the tenant for the stop of Kamaji's.
func (t *Takeover) awaitSwitch(ctx context.Context) (pending string, _ error) {
	service := &corev1.Service{}
	if _, err := kube.Find(ctx, t.Cluster, t.key(), service); err != nil {
		return "", err
	}
	return t.awaitTenant(func(adopted tenant) bool {
		return maps.Equal(service.Spec.Selector, t.labelsOf(resources.ResourceDeployment)) &&
			!meta.IsStatusConditionTrue(adopted.Status.Conditions, v1alpha1.ConditionPaused) &&
			operations.TrueCondition(adopted, v1alpha1.ConditionAvailable) != nil &&
			adopted.Status.Resource(resources.ResourceKamajiObjects).State == v1alpha1.StateReady
	})(ctx)
}

// awaitProxies gives Kamaji's pods the shutdown delay that Tenon's have, because Kamaji's stop accepting connections at once.
func (t *Takeover) awaitProxies() operations.Poll {
	since := sync.OnceValue(time.Now)
	return func(ctx context.Context) (pending string, _ error) {
		adopted, err := t.Cluster.Tenant(ctx, t.Name)
		if err != nil {
			return "", err
		}
		kamaji, err := t.kamajiWorkload(ctx)
		mayGetConnections := slices.ContainsFunc(kamaji.pods, func(replica corev1.Pod) bool {
			return serves(replica) && !metav1.HasAnnotation(replica.ObjectMeta, annotationStopped)
		})
		if delay := controlplane.ShutdownDelay(adopted); mayGetConnections && time.Since(since()) < delay {
			return "that takes " + delay.String(), nil
		}
		return "", err
	}
}

// markServing also closes the entry in spec.adopt, through which any later tenant of this name could take the data.
func (t *Takeover) markServing(ctx context.Context) error {
	if err := t.allowAdoption(ctx, false); err != nil || t.record.Ending != "" {
		return err
	}
	return t.markTenant(ctx, v1alpha1.TakeoverServing)
}
