package controllers_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/testing/kamajitest"
)

func inTakeover(step v1alpha1.TakeoverStep) func(tenant) {
	return func(t tenant) { t.Annotations = map[string]string{v1alpha1.AnnotationTakeover: string(step)} }
}

// takenOver creates a tenant as `tenon adopt` does: with Kamaji's root keys, on a schema that has data and Kamaji's login.
// That login has the schema's name.
func (w *world) takenOver(ctx context.Context, changes ...func(tenant)) *owner {
	GinkgoHelper()
	schema := "kamaji_" + w.namespace
	kamajitest.GrantOnEtcd(ctx, etcd.Client, schema)
	donor := w.tenant(ctx, "donor").settles(ctx)
	for _, root := range []string{v1alpha1.ResourceCA, v1alpha1.ResourceFrontProxyCA, v1alpha1.ResourceServiceAccountKey} {
		secret := donor.secret(ctx, root)
		secret.Labels[v1alpha1.LabelName] = "demo"
		create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: "demo-" + root, Labels: secret.Labels}, Data: secret.Data,
		})
	}
	donor.delete(ctx)
	w.editStore(ctx, func(spec *v1alpha1.DataStoreSpec) {
		spec.Adopt = []v1alpha1.Adoption{{Schema: schema, Namespace: w.namespace, Name: "demo", PreviousLogin: schema}}
	})
	o := w.tenant(ctx, "demo", append([]func(tenant){inSchema(schema), inTakeover(v1alpha1.TakeoverStarting)}, changes...)...)
	must(etcd.Put(ctx, o.dataKey(), "precious"))
	return o
}

// The end-to-end tests cover the command and Kamaji's pods. These specs cover what the annotation makes the operator do.
var _ = Describe("A tenant that is being taken over", func() {
	var w *world
	BeforeEach(func(ctx context.Context) { w = newWorld(ctx) })
	kamajiReadsData := func(ctx context.Context, o *owner) {
		GinkgoHelper()
		Expect(etcd.Connect(etcd.Login(o.schema())).Get(ctx, o.dataKey())).To(HaveField("Kvs", HaveLen(1)))
	}

	It("stays readable for Kamaji until it finishes, and then has encrypted Secrets and only its own login", func(ctx context.Context) {
		o := w.runPods().takenOver(ctx, replicas(1), inTakeover(v1alpha1.TakeoverServing)).settles(ctx)
		stored := func() string {
			key := datastore.EtcdPrefix(v1alpha1.DriverEtcd, o.schema()) + "/secrets/default/"
			return string(must(etcd.Get(ctx, key, clientv3.WithPrefix())).Kvs[0].Value)
		}
		Expect(o.admin(ctx).Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "note"},
			StringData: map[string]string{"a": "plain text"},
		})).To(Succeed())
		Expect(o.condition(ctx, v1alpha1.ConditionTakingOver).Message).To(ContainSubstring("--finish"))

		By("asking for what Kamaji could not read")
		o.rotate(ctx, "", v1alpha1.ResourceEncryptionKey).isHeld(ctx, v1alpha1.ResourceEncryptionKey, "TakingOver")
		Expect(stored()).To(ContainSubstring("plain text"))
		kamajiReadsData(ctx, o)

		o.editTenant(ctx, inTakeover(v1alpha1.TakeoverFinishing))
		o.hasRotated(ctx, v1alpha1.ResourceEncryptionKey)
		Expect(read(ctx, o.object).GetAnnotations()).NotTo(HaveKey(v1alpha1.AnnotationTakeover))
		Expect(o.condition(ctx, v1alpha1.ConditionTakingOver)).To(BeZero())
		Expect(stored()).To(HavePrefix("k8s:enc:secretbox:"))
		Expect(etcd.Store.HasUser(ctx, o.schema())).To(BeFalse())
		Expect(o.secret(ctx, v1alpha1.ResourceEncryptionKey).Data).To(HaveLen(1))
		Expect(w.retainedKeys(ctx)).To(BeEmpty())
	})

	It("keeps its data, its keys and its address when it is deleted", func(ctx context.Context) {
		o := w.takenOver(ctx).settles(ctx)
		roots, address := o.keys(ctx, v1alpha1.SecretRoot), o.tenantStatus(ctx).ControlPlaneEndpoint
		o.delete(ctx)
		kamajiReadsData(ctx, o)
		Expect(read(ctx, &corev1.Service{ObjectMeta: o.named("demo")}).OwnerReferences).To(BeEmpty())

		next := o.reapply(ctx, inTakeover(v1alpha1.TakeoverStarting))
		next.readsItsData(ctx)
		Expect(next.keys(ctx, v1alpha1.SecretRoot)).To(Equal(roots))
		Expect(next.tenantStatus(ctx).ControlPlaneEndpoint).To(Equal(address))
	})

	It("keeps its data and its keys when its namespace is deleted", func(ctx context.Context) {
		o := w.team(ctx).takenOver(ctx).settles(ctx)
		o.losesItsNamespace(ctx)
		Expect(w.retainedData(ctx, w.store)).To(ConsistOf(isRetained(o, v1alpha1.RetainedWhole, true)))
	})

	It("doesn't migrate while Kamaji's pods may be writing", func(ctx context.Context) {
		o, target := w.runPods().takenOver(ctx).settles(ctx), w.storeOn(ctx, v1alpha1.DriverEtcd)
		o.editTenant(ctx, on(target))
		Expect(o.reaches(ctx, "TakingOver")).To(ContainSubstring("stopped Kamaji's pods"))
		o.editTenant(ctx, inTakeover(v1alpha1.TakeoverServing))
		o.runsUntil(ctx, migratedTo(target))
	})

	It("refuses a replacement of its data, and a step that it doesn't know", func(ctx context.Context) {
		o := w.takenOver(ctx).settles(ctx)
		annotate(ctx, o.object, v1alpha1.AnnotationReplace, "0123456789abcdef")
		Expect(o.stalls(ctx, "ReplaceRefused")).To(ContainSubstring("takeover"))
		o.editTenant(ctx, inTakeover("Done"))
		Expect(o.stalls(ctx, "TakeoverInvalid")).To(ContainSubstring(`"Done"`))
	})

	It("never takes the datastore's administrator for Kamaji's login", func(ctx context.Context) {
		o := w.takenOver(ctx)
		w.editStore(ctx, func(spec *v1alpha1.DataStoreSpec) { spec.Adopt[0].PreviousLogin = datastore.RootUser })
		Expect(o.isRefused(ctx, "PreviousLoginRefused")).To(ContainSubstring("administrator"))
	})

	It("erases nothing if the step Undoing is set on a tenant that Kamaji never had", func(ctx context.Context) {
		o := w.tenant(ctx, "demo").hasRun(ctx)
		o.editTenant(ctx, inTakeover(v1alpha1.TakeoverUndoing))
		roots := o.keys(ctx, v1alpha1.SecretRoot)
		remove(ctx, o.object)
		o.stalls(ctx, "TakeoverIrreversible")
		Expect(o.keys(ctx, v1alpha1.SecretRoot)).To(Equal(roots))
		Expect(o.etcdContents(ctx)).To(ContainElement("data"))
	})
})
