package controllers_test

import (
	"context"
	"encoding/json"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/datastore/drivers"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/tenant/keys"
	"tenon.dev/tenon/internal/resources/tenant/migration"
	"tenon.dev/tenon/internal/resources/tenant/storage"
	"tenon.dev/tenon/internal/resources/tenantdata"
	"tenon.dev/tenon/internal/testing/testenv"
	"tenon.dev/tenon/internal/utilities"
)

// staging requests a replacement and opens its staging schema, as `tenon restore --replace` does before it loads data.
func (o *owner) staging(ctx context.Context) datastore.Keyspace {
	GinkgoHelper()
	annotate(ctx, o.object, v1alpha1.AnnotationReplace, utilities.RandomHex(8))
	secret := o.settles(ctx).secret(ctx, v1alpha1.ResourceReplacement)
	staged := must(tenantdata.OpenReplacement(secret.Data, new(testenv.Network).Dial))
	DeferCleanup(staged.Close)
	return staged
}

// stages loads these entries and marks them as loaded, which is all that `tenon restore --replace` does.
func (o *owner) stages(ctx context.Context, entries datastore.Entries) *owner {
	GinkgoHelper()
	Expect(o.staging(ctx).Replace(ctx, entries)).To(Succeed())
	annotate(ctx, o.object, v1alpha1.AnnotationReplace, o.object.GetAnnotations()[v1alpha1.AnnotationReplace]+v1alpha1.ReplaceLoadedSuffix)
	return o
}

func (o *owner) withdrawsReplacement(ctx context.Context) *owner {
	GinkgoHelper()
	o.editTenant(ctx, func(t tenant) { delete(t.Annotations, v1alpha1.AnnotationReplace) })
	return o.settles(ctx)
}

func (o *owner) placement() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: o.named(o.object.GetName() + "-" + tenantdata.ResourcePlacement)}
}

func (o *owner) storedPlacement(ctx context.Context) (placement tenantdata.Placement) {
	GinkgoHelper()
	if exists(ctx, o.placement()) {
		Expect(json.Unmarshal([]byte(read(ctx, o.placement()).Data[tenantdata.ResourcePlacement]), &placement)).To(Succeed())
	}
	return placement
}

func (o *owner) replaceStep(ctx context.Context) tenantdata.ReplaceStep {
	GinkgoHelper()
	return o.storedPlacement(ctx).Replacement.Step
}

func (o *owner) reachesReplaceStep(ctx context.Context, step tenantdata.ReplaceStep) {
	GinkgoHelper()
	Eventually(ctx, func() tenantdata.ReplaceStep {
		o.pass(ctx)
		return o.replaceStep(ctx)
	}).Should(Equal(step))
}

// sideSchemas lists the schemas that hold a tenant's staged or replaced data in a DataStore, by their copy state.
func (o *owner) sideSchemas(ctx context.Context, store *owner) map[string][]string {
	GinkgoHelper()
	sides := map[string][]string{}
	for _, record := range must(store.database().Records(ctx)) {
		if record.Parent == o.schema() {
			sides[record.CopyState] = append(sides[record.CopyState], record.Schema)
		}
	}
	return sides
}

func hasOnlyReplaced(count int) OmegaMatcher {
	return And(HaveLen(1), HaveKeyWithValue(datastore.CopyReplaced, HaveLen(count)))
}

// In most specs the tenant sleeps, so that a step takes no time.
var _ = Describe("A replacement", func() {
	for _, driver := range []v1alpha1.Driver{v1alpha1.DriverEtcd, postgreSQL, mySQL} {
		It("on "+string(driver)+" changes no key, and keeps the old data until that is released", func(ctx context.Context) {
			w := newWorld(ctx)
			store := w.storeOn(ctx, driver)
			o := w.tenant(ctx, "demo", on(store)).settles(ctx).writesKeys(ctx, store, "a", "b")
			keys := o.keys(ctx)
			for _, key := range []string{"c", "d"} {
				o.stages(ctx, keysNamed("a", key)).settles(ctx).hasKeys(ctx, "a", key)
			}
			Expect(o.object.GetAnnotations()).NotTo(HaveKey(v1alpha1.AnnotationReplace))
			Expect(o.keys(ctx)).To(Equal(keys))
			Expect(o.sideSchemas(ctx, store)).To(hasOnlyReplaced(2))
			Expect(o.condition(ctx, v1alpha1.ConditionSourceKept).Message).To(ContainSubstring(store.object.GetName()))
			staysStill(ctx, o)

			annotate(ctx, o.object, v1alpha1.AnnotationReleaseSource, store.object.GetName())
			o.settles(ctx).hasKeys(ctx, "a", "d")
			Expect(o.sideSchemas(ctx, store)).To(BeEmpty())
			Expect(o.condition(ctx, v1alpha1.ConditionSourceKept)).To(BeZero())
		})
	}

	It("covers the resources in an override's DataStore", func(ctx context.Context) {
		w := newWorld(ctx)
		second := w.storeOn(ctx, v1alpha1.DriverEtcd)
		o := w.tenant(ctx, "demo", eventsIn(second)).settles(ctx).writesKeys(ctx, w.store, "a", "events/old")
		o.stages(ctx, keysNamed("b", "events/new")).settles(ctx).hasKeys(ctx, "b", "events/new")
		Expect(o.sideSchemas(ctx, second)).To(hasOnlyReplaced(1))
		o.delete(ctx)
		Expect(o.sideSchemas(ctx, second)).To(BeEmpty())
		Expect(o.sideSchemas(ctx, w.store)).To(BeEmpty())
	})

	It("stops a serving tenant, and puts Tenon's objects back inside it without waiting for the resync", func(ctx context.Context) {
		o := newWorld(ctx).runPods().tenant(ctx, "demo", replicas(1)).settles(ctx)
		var archived []datastore.Entry
		for entry, err := range o.data(ctx).Scan(ctx, "") {
			archived = append(archived, must(entry, err))
		}
		o.editTenant(ctx, set("admins.users", "[ada]"))
		later := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "later"}}
		Expect(o.settles(ctx).admin(ctx).Create(ctx, later)).To(Succeed())

		api := o.stages(ctx, func(yield func(datastore.Entry, error) bool) {
			for _, entry := range archived {
				if !yield(entry, nil) {
					return
				}
			}
		}).settles(ctx).admin(ctx)
		Expect(api.Get(ctx, client.ObjectKeyFromObject(later), later)).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
		Expect(api.Get(ctx, client.ObjectKey{Name: "tenon:admins"}, &rbacv1.ClusterRoleBinding{})).To(Succeed())
	})

	Context("that is disturbed", func() {
		var o *owner
		BeforeEach(func(ctx context.Context) {
			w := newWorld(ctx)
			o = w.tenant(ctx, "demo", retained).settles(ctx).writesKeys(ctx, w.store, "a", "b")
		})
		keptData := func(ctx context.Context) (keys []string) {
			GinkgoHelper()
			sides := o.sideSchemas(ctx, o.store)
			Expect(sides).To(hasOnlyReplaced(1))
			kept := must(drivers.OpenKeyspace(etcd.Settings, sides[datastore.CopyReplaced][0], new(testenv.Network).Dial))
			defer kept.Close()
			for entry, err := range kept.Scan(ctx, "") {
				keys = append(keys, must(entry, err).Key)
			}
			return keys
		}

		It("leaves the old data if the command dies while it loads, and revokes that run's login", func(ctx context.Context) {
			first := o.staging(ctx)
			Expect(first.Replace(ctx, keysNamed("part"))).To(Succeed())
			o.settles(ctx).hasKeys(ctx, "a", "b")

			o.staging(ctx)
			Expect(first.Replace(ctx, keysNamed("late"))).To(testenv.BeLockedOut())
			Expect(o.sideSchemas(ctx, o.store)).To(HaveKeyWithValue(datastore.CopyStaged, HaveLen(1)))

			o.advance(storage.StagingPeriod)
			o.settles(ctx).hasKeys(ctx, "a", "b")
			Expect(o.object.GetAnnotations()).NotTo(HaveKey(v1alpha1.AnnotationReplace))
			Expect(o.sideSchemas(ctx, o.store)).To(BeEmpty())
		})

		It("stops nothing for a request with no staged data, or one that was typed by hand", func(ctx context.Context) {
			annotate(ctx, o.object, v1alpha1.AnnotationReplace, "0123456789abcdef"+v1alpha1.ReplaceLoadedSuffix)
			Expect(o.stalls(ctx, "ReplaceFailed")).To(ContainSubstring("staged data is missing"))
			annotate(ctx, o.object, v1alpha1.AnnotationReplace, "true")
			o.stalls(ctx, "ReplaceRefused")
			Expect(exists(ctx, o.placement())).To(BeFalse())
			o.withdrawsReplacement(ctx).hasKeys(ctx, "a", "b")
		})

		It("copies nothing while a pod is left, keeps that pod's last write, and holds a migration back", func(ctx context.Context) {
			o.stages(ctx, keysNamed("c"))
			login, pod := o.data(ctx), o.lingeringPod(ctx)
			target := o.storeOn(ctx, postgreSQL)
			o.editTenant(ctx, on(target))
			o.reaches(ctx, tenantdata.ReasonReplacing)
			Expect(o.replaceStep(ctx)).To(Equal(tenantdata.ReplaceStop))
			Expect(o.dataStatus(ctx)).To(atStep(""))
			Expect(login.Replace(ctx, keysNamed("last"))).To(Succeed())
			remove(ctx, pod)
			o.reachesReplaceStep(ctx, tenantdata.ReplaceLoad)
			Expect(login.Replace(ctx, keysNamed("too late"))).To(testenv.BeLockedOut())
			o.migratesTo(ctx, target).hasKeys(ctx, "c")
			Expect(keptData(ctx)).To(ConsistOf("last"))

			annotate(ctx, o.object, v1alpha1.AnnotationReleaseSource, o.store.object.GetName())
			Expect(o.settles(ctx).sideSchemas(ctx, o.store)).To(BeEmpty())
		})

		It("is refused if the encryption key has changed since the Secrets were staged", func(ctx context.Context) {
			key := o.secret(ctx, v1alpha1.ResourceEncryptionKey)
			secretUnder := func(mark []byte) datastore.Entries {
				return func(yield func(datastore.Entry, error) bool) {
					yield(datastore.Entry{Key: "secrets/default/a", Value: mark}, nil)
				}
			}
			o.stages(ctx, secretUnder([]byte("k8s:enc:secretbox:v1:retired:")))
			Expect(o.stalls(ctx, "ReplaceFailed")).To(ContainSubstring("encryption key was rotated"))
			o.hasKeys(ctx, "a", "b")
			Expect(o.sideSchemas(ctx, o.store)).To(BeEmpty())

			o.stages(ctx, secretUnder(keys.EncryptedValuePrefix(secrets.Secret{Data: key.Data}))).settles(ctx)
			Expect(keptData(ctx)).To(ConsistOf("a", "b"))
		})

		It("fails instead of waiting for pods that don't stop, or for room", func(ctx context.Context) {
			o.stages(ctx, keysNamed("c"))
			pod := o.lingeringPod(ctx)
			o.reachesReplaceStep(ctx, tenantdata.ReplaceStop)
			o.advance(migration.ReplaceStopTimeout)
			Expect(o.stalls(ctx, "ReplaceFailed")).To(ContainSubstring("had not stopped"))
			remove(ctx, pod)

			o.stages(ctx, keysNamed("c"))
			etcd.RefuseWrites(ctx, true)
			DeferCleanup(etcd.RefuseWrites, false)
			Expect(o.stalls(ctx, "ReplaceFailed")).To(ContainSubstring("needs room"))
			etcd.RefuseWrites(ctx, false)
			o.stalls(ctx, "ReplaceFailed")
			o.hasKeys(ctx, "a", "b")
		})

		It("repairs a tenant whose data is gone, and starts no pod before that", func(ctx context.Context) {
			Expect(o.data(ctx).Replace(ctx, keysNamed())).To(Succeed())
			o.editTenant(ctx, replicas(1))
			o.stalls(ctx, "DataMissing")
			o.resting("DataMissing").stages(ctx, keysNamed("c"))
			Expect(view{ctx, o}.deployment().Spec.Replicas).To(HaveValue(BeZero()))
			o.reaches(ctx, "PodsStarting")
			o.hasKeys(ctx, "c")
		})

		It("puts the old data back if the staged data can't be loaded", func(ctx context.Context) {
			o.stages(ctx, keysNamed("c")).reachesReplaceStep(ctx, tenantdata.ReplaceLoad)
			must(etcd.Put(ctx, o.dataKey(), "part of the staged data"))
			Expect(etcd.Store.Erase(ctx, must(etcd.Store.Record(ctx, o.sideSchemas(ctx, o.store)[datastore.CopyStaged][0])))).To(Succeed())
			o.stalls(ctx, "ReplaceFailed")
			o.hasKeys(ctx, "a", "b")
			Expect(o.withdrawsReplacement(ctx).sideSchemas(ctx, o.store)).To(BeEmpty())
			Expect(o.dataStatus(ctx).LastReplacement).To(BeEmpty())
		})

		It("loses no data though the operator crashes before and after each write", func(ctx context.Context) {
			o.stages(ctx, keysNamed("c"))
			Eventually(ctx, func() map[string]string {
				o.crashesTwice(ctx)
				return read(ctx, o.object).GetAnnotations()
			}).ShouldNot(HaveKey(v1alpha1.AnnotationReplace))
			o.settles(ctx).hasKeys(ctx, "c")
			Expect(keptData(ctx)).To(ConsistOf("a", "b"))
		})

		It("starts no pod on mixed data after a crash mid-copy, even in a recreated tenant with no placement", func(ctx context.Context) {
			o.stages(ctx, keysNamed("c")).reachesReplaceStep(ctx, tenantdata.ReplaceLoad)
			life, kill := context.WithCancel(ctx)
			var emptied atomic.Bool
			o.network.BeforeSend(func() error {
				if hasData, err := etcd.Store.HasData(ctx, o.schema()); err == nil && !hasData {
					emptied.Store(true)
					kill()
				}
				return life.Err()
			})
			_, _ = o.operator.reconcile(life, o.object) // It fails, as it dies.
			kill()
			o.network.BeforeSend(nil)
			Expect(emptied.Load()).To(BeTrue())
			o.restart()
			o.delete(ctx)
			remove(ctx, o.placement())

			o = o.reapply(ctx, replicas(1))
			o.reachesReplaceStep(ctx, tenantdata.ReplaceLoad)
			Expect(o.states(ctx)).To(HaveKeyWithValue(resources.ResourceDeployment, v1alpha1.StateBlocked))
			o.reaches(ctx, "PodsStarting")
			o.hasKeys(ctx, "c")
			Expect(keptData(ctx)).To(ConsistOf("a", "b"))
		})
	})
})
