package controllers_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/testing/testenv"
)

// mayAdopt lists the tenant in the spec.adopt of the world's DataStore.
func (o *owner) mayAdopt(ctx context.Context) {
	GinkgoHelper()
	o.editStore(ctx, func(spec *v1alpha1.DataStoreSpec) {
		spec.Adopt = []v1alpha1.Adoption{{Schema: o.schema(), Namespace: o.namespace, Name: o.object.GetName()}}
	})
}

// isRefused checks that a tenant stalls before it has pods or a login.
func (o *owner) isRefused(ctx context.Context, reason string) string {
	GinkgoHelper()
	message := o.stalls(ctx, reason)
	Expect(o.states(ctx)).To(HaveKeyWithValue(resources.ResourceDeployment, v1alpha1.StateBlocked))
	Expect(o.etcdContents(ctx)).NotTo(ContainElement("login"))
	return message
}

var _ = Describe("A tenant's schema", func() {
	var w *world
	BeforeEach(func(ctx context.Context) { w = newWorld(ctx) })

	It("is all that its login can reach", func(ctx context.Context) {
		a, b := w.tenant(ctx, "a", inSchema(w.namespace)).hasRun(ctx), w.tenant(ctx, "b", inSchema(w.namespace+"0")).hasRun(ctx)
		for _, key := range []string{b.dataKey(), "tenon.dev/schemas/" + a.schema()} {
			Expect(a.login(ctx).Get(ctx, key)).Error().To(MatchError(rpctypes.ErrPermissionDenied), key)
		}
	})

	It("is refused to a second tenant, whose deletion erases nothing", func(ctx context.Context) {
		first := w.tenant(ctx, "first").hasRun(ctx)
		second := w.tenant(ctx, "second", inSchema(first.schema()))
		Expect(second.isRefused(ctx, "SchemaTaken")).To(ContainSubstring("spec.adopt"))
		second.delete(ctx)
		first.readsItsData(ctx)
	})

	It("passes to another tenant by adoption, which revokes the last owner's access", func(ctx context.Context) {
		first := w.tenant(ctx, "first").hasRun(ctx)
		login, second := first.login(ctx), w.tenant(ctx, "second", inSchema(first.schema()))
		second.mayAdopt(ctx)
		second.isRefused(ctx, "RootMissing")
		first.readsItsData(ctx)

		for _, root := range first.secrets(ctx, v1alpha1.SecretRoot) {
			create(ctx, &corev1.Secret{ObjectMeta: w.named("second-" + handlerOf(root)), Data: root.Data})
		}
		second.readsItsData(ctx)
		Expect(login.Get(ctx, first.dataKey())).Error().To(MatchError(rpctypes.ErrPermissionDenied))

		w.advance(w.resync)
		first.stalls(ctx, "SchemaTaken")
		first.delete(ctx)
		second.readsItsData(ctx)
	})

	It("is refused while it holds data with no record, until the DataStore lists it", func(ctx context.Context) {
		o := w.tenant(ctx, "demo")
		must(etcd.Put(ctx, o.dataKey(), "precious"))
		o.isRefused(ctx, "SchemaTaken")
		o.delete(ctx)
		o = o.reapply(ctx)
		o.mayAdopt(ctx)
		o.readsItsData(ctx)
	})

	It("is not registry", func(ctx context.Context) {
		Expect(w.tenant(ctx, "demo", inSchema("registry")).isRefused(ctx, "SchemaTaken")).To(ContainSubstring("registry"))
	})

	It("has a username that is neither root nor another tenant's", func(ctx context.Context) {
		as := func(username string) func(tenant) { return func(t tenant) { t.Spec.DataStoreUsername = username } }
		w.tenant(ctx, "first", as(w.namespace)).settles(ctx)
		for _, username := range []string{datastore.RootUser, w.namespace} {
			o := w.tenant(ctx, "as-"+username, as(username))
			Expect(o.isRefused(ctx, "UsernameTaken")).To(ContainSubstring("spec.dataStoreUsername"))
		}
	})

	It("is neither used nor erased by a copy in another installation", func(ctx context.Context) {
		o := w.tenant(ctx, "demo").hasRun(ctx)
		record := must(etcd.Store.Record(ctx, o.schema()))
		record.Owner.Installation = "the original"
		Expect(etcd.Store.SaveRecord(ctx, record)).To(Succeed())
		traces := o.etcdContents(ctx)
		w.restart()
		o.stalls(ctx, "SchemaTaken")
		o.delete(ctx)
		Expect(o.etcdContents(ctx)).To(Equal(traces))
	})

	It("is not handed to a tenant of the same name that lacks the retained Secrets", func(ctx context.Context) {
		o := w.tenant(ctx, "demo", retained).hasRun(ctx)
		o.delete(ctx)
		for _, secret := range o.secrets(ctx) {
			remove(ctx, secret)
		}
		o.reapply(ctx).stalls(ctx, "SchemaTaken")
		Expect(o.etcdContents(ctx)).To(ContainElement("data"))
	})

	It("stays the recorded one when a retained tenant comes back", func(ctx context.Context) {
		o := w.tenant(ctx, "demo", retained, inSchema(w.namespace)).hasRun(ctx)
		o.delete(ctx)
		renamed := o.reapply(ctx, inSchema(w.namespace+"-other"))
		Expect(renamed.stalls(ctx, "SchemaMismatch")).To(ContainSubstring(w.namespace))
		renamed.delete(ctx)
		template := o.reapply(ctx, inSchema("")).settles(ctx).template(ctx)
		Expect(template.Spec.Containers).To(ContainElement(HaveField("Args", ContainElement("--etcd-prefix=/"+w.namespace))))
	})

	It("is not started anew in another DataStore, and the mistake costs no key", func(ctx context.Context) {
		o := w.tenant(ctx, "demo", retained).hasRun(ctx)
		o.delete(ctx)
		keys, spec := o.keys(ctx, v1alpha1.SecretRoot), otherEtcd.Spec()
		other := w.add(ctx, &v1alpha1.DataStore{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}, Spec: spec})
		astray := o.reapply(ctx, func(t tenant) {
			t.Spec.DataStore, t.Spec.DeletionPolicy = other.object.GetName(), v1alpha1.DeletionPolicyDelete
		})
		Expect(astray.stalls(ctx, "DataStoreMismatch")).To(ContainSubstring(w.store.object.GetName()))
		astray.delete(ctx)
		Expect(o.keys(ctx, v1alpha1.SecretRoot)).To(Equal(keys))
		o.reapply(ctx).readsItsData(ctx)
	})

	It("stalls a tenant whose Secrets were restored without their data, and the advice in the message works", func(ctx context.Context) {
		o := w.tenant(ctx, "demo", retained).hasRun(ctx)
		o.delete(ctx)
		Expect(etcd.Store.Erase(ctx, must(etcd.Store.Record(ctx, o.schema())))).To(Succeed())
		o = o.reapply(ctx)
		message := o.isRefused(ctx, "DataMissing")
		for _, handler := range []string{v1alpha1.ResourceDataStoreConfig, v1alpha1.ResourceDataStoreCertificate} {
			secret := o.secret(ctx, handler)
			Expect(message).To(ContainSubstring(secret.Name))
			remove(ctx, secret)
		}
		o.settles(ctx)
	})

	It("wakes no tenant that has run once it is empty", func(ctx context.Context) {
		o := w.tenant(ctx, "demo").hasRun(ctx)
		must(etcd.Delete(ctx, datastore.EtcdPrefix(v1alpha1.DriverEtcd, o.schema())+"/", clientv3.WithPrefix()))
		o.editTenant(ctx, replicas(1))
		o.stalls(ctx, "DataMissing")
		deployment, _ := o.workload(ctx)
		Expect(deployment).To(HaveField("Spec.Replicas", HaveValue(BeZero())))
	})

	It("is open only to the namespaces that the DataStore selects", func(ctx context.Context) {
		w.editStore(ctx, func(spec *v1alpha1.DataStoreSpec) {
			spec.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"tier": "gold"}}
		})
		o := w.tenant(ctx, "demo")
		Expect(o.isRefused(ctx, "NamespaceNotAllowed")).To(ContainSubstring("tier=gold"))
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}}
		edit(ctx, namespace, func(n *corev1.Namespace) { n.Labels["tier"] = "gold" })
		o.settles(ctx)
	})
})

var _ = Describe("A tenant's login", func() {
	var o *owner
	BeforeEach(func(ctx context.Context) { o = newWorld(ctx).tenant(ctx, "demo").hasRun(ctx) })

	DescribeTable("is replaced, and the old one dropped",
		func(ctx context.Context, handlers ...string) {
			old := o.login(ctx)
			for _, handler := range handlers {
				remove(ctx, o.secret(ctx, handler))
			}
			o.readsItsData(ctx)
			Expect(old.Get(ctx, o.dataKey())).Error().To(MatchError(rpctypes.ErrPermissionDenied))
		},
		Entry("when its certificate is deleted", v1alpha1.ResourceDataStoreCertificate),
		Entry("when its configuration is deleted", v1alpha1.ResourceDataStoreConfig),
		Entry("when both are", v1alpha1.ResourceDataStoreCertificate, v1alpha1.ResourceDataStoreConfig),
	)

	It("outlives its rotation for as long as a pod has it", func(ctx context.Context) {
		old, pod := o.login(ctx), o.lingeringPod(ctx)
		annotate(ctx, o.secret(ctx, v1alpha1.ResourceDataStoreCertificate), v1alpha1.AnnotationRotate, "")
		o.readsItsData(ctx)
		Expect(old.Get(ctx, o.dataKey())).Error().NotTo(HaveOccurred())
		remove(ctx, pod)
		o.settles(ctx)
		Expect(old.Get(ctx, o.dataKey())).Error().To(MatchError(rpctypes.ErrPermissionDenied))
	})

	It("is granted again at a resync after somebody has removed it", func(ctx context.Context) {
		must(etcd.UserDelete(ctx, must(etcd.Store.Record(ctx, o.schema())).Logins[0]))
		o.advance(o.resync)
		o.readsItsData(ctx)
	})

	It("follows the DataStore's endpoints and certificates", func(ctx context.Context) {
		moved := testenv.EtcdAlias + ":2379"
		o.network.Route(moved, etcd.Endpoint)
		o.editStore(ctx, func(spec *v1alpha1.DataStoreSpec) {
			spec.Endpoints = []string{moved}
			spec.TLSConfig = &v1alpha1.TLSConfig{
				CertificateAuthority: etcd.NextSigner(),
				ClientCertificate:    testenv.Inline(etcd.Login(datastore.RootUser)),
			}
		})
		o.readsItsData(ctx)
		Expect(proxyConfigOf(view{ctx, o}).Datastores[0].Endpoints).To(ConsistOf(moved))
	})
})

var _ = Describe("A datastore that is down", func() {
	It("blocks only what needs it, and all recovers", func(ctx context.Context) {
		o := sleepingTenant.settled(ctx)
		o.store.settles(ctx)
		reconnect := o.network.Cut()
		o.advance(o.resync)
		o.store.reaches(ctx, "DataStoreUnreachable")
		Expect(o.store.condition(ctx, v1alpha1.ConditionAvailable).Status).To(Equal(metav1.ConditionFalse))

		admin := o.secret(ctx, v1alpha1.ResourceAdminKubeconfig)
		o.resting("DataStoreUnreachable").regenerates(ctx, "RotationRequested", []*corev1.Secret{admin}, func() {
			annotate(ctx, admin, v1alpha1.AnnotationRotate, "")
		})
		Expect(o.pass(ctx).RequeueAfter).To(BeNumerically(">", 0))

		reconnect()
		o.store.settles(ctx)
		o.reaches(ctx, reconciled)
	})
})

var _ = DescribeTable("A DataStore that can't be used names the field",
	func(ctx context.Context, reason, field string, change func(*v1alpha1.TLSConfig)) {
		w := newWorld(ctx)
		w.editStore(ctx, func(spec *v1alpha1.DataStoreSpec) { change(spec.TLSConfig) })
		Expect(w.store.stalls(ctx, reason)).To(ContainSubstring("spec.tlsConfig." + field))
	},
	Entry("with a garbled CA", "DataStoreInvalid", "certificateAuthority", func(tls *v1alpha1.TLSConfig) {
		tls.CertificateAuthority.Certificate.Content = []byte("garbage")
	}),
	Entry("with a Secret that is absent", "DataStoreInvalid", "clientCertificate.privateKey", func(tls *v1alpha1.TLSConfig) {
		absent := &v1alpha1.SecretReference{Namespace: "default", Name: "absent", KeyPath: "key"}
		tls.ClientCertificate.PrivateKey = v1alpha1.Value{SecretReference: absent}
	}),
	Entry("with a login that is no administrator", "NotAdministrator", "clientCertificate", func(tls *v1alpha1.TLSConfig) {
		tls.ClientCertificate = testenv.Inline(etcd.Login("nobody"))
	}),
)
