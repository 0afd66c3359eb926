package controllers_test

import (
	"context"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/controllers"
	"tenon.dev/tenon/internal/datastore"
)

// readCounter counts the passes of each tenant, because every pass starts by reading its owner from the cache.
type readCounter struct {
	client.Client
	mutex sync.Mutex
	reads map[client.ObjectKey]int
}

func (c *readCounter) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	if _, isTenant := into.(tenant); isTenant {
		c.mutex.Lock()
		c.reads[key]++
		c.mutex.Unlock()
	}
	return c.Client.Get(ctx, key, into, options...)
}

func (c *readCounter) of(o *owner) int {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.reads[client.ObjectKeyFromObject(o.object)]
}

// runManager starts a real manager for this world, with its caches, watches and queues.
func (w *world) runManager(defaultDataStore bool) *readCounter {
	GinkgoHelper()
	counter, lead := w.standbyManager(defaultDataStore)
	lead()
	return counter
}

// standbyManager sets a manager up, like a replica that is not yet the leader. Calling lead starts its controllers.
func (w *world) standbyManager(defaultDataStore bool) (counter *readCounter, lead func()) {
	GinkgoHelper()
	ctx, stop := context.WithCancel(context.Background())
	counter = &readCounter{reads: map[client.ObjectKey]int{}}
	operator := controllers.New(controllers.Options{
		Namespace: w.namespace, Resync: day, Workers: 1, DefaultDataStore: defaultDataStore, Hub: hubSettings, Image: operatorImage,
		Clock: w.clock, Dial: w.network.Dial, Resolve: w.network.Resolve, Registry: prometheus.NewRegistry(),
	})
	mgr := must(operator.Manager(ctx, clusterConfig, manager.Options{
		Metrics:    server.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)},
		NewClient: func(config *rest.Config, options client.Options) (_ client.Client, err error) {
			counter.Client, err = client.New(config, options)
			return counter, err
		},
	}))
	return counter, func() {
		stopped := make(chan error, 1)
		go func() { stopped <- mgr.Start(ctx) }()
		DeferCleanup(func() {
			stop()
			Eventually(stopped).Should(Receive(Succeed()))
			operator.Close()
		})
	}
}

// becomes waits until a running manager has given the Ready condition this reason.
func (o *owner) becomes(ctx context.Context, reason string) {
	GinkgoHelper()
	Eventually(ctx, o.condition).WithArguments(v1alpha1.ConditionReady).Should(HaveField("Reason", reason))
}

// Each spec changes an owner that is Ready. No timer would requeue it before the spec times out, so only a watch can.
var _ = Describe("The manager", func() {
	var w *world
	BeforeEach(func(ctx context.Context) { w = newWorld(ctx) })

	It("wakes a tenant for each of its objects, and no other tenant", func(ctx context.Context) {
		w.store.settles(ctx)
		busy, idle := w.tenant(ctx, "busy", w.everything(ctx), withIngress).settles(ctx), w.tenant(ctx, "idle").settles(ctx)
		counter := w.runManager(false)
		rotate := func(leaf *corev1.Secret) {
			annotate(ctx, leaf, v1alpha1.AnnotationRotate, "")
			Eventually(ctx, func() map[string]string { return read(ctx, leaf).Annotations }).ShouldNot(HaveKey(v1alpha1.AnnotationRotate))
		}
		// The first measurement of its data is the last thing that wakes the idle tenant.
		Eventually(ctx, idle.dataStatus).ShouldNot(HaveField("Size", BeNil()))
		// With one worker, this is done only after the pass that is under way.
		rotate(busy.secret(ctx, v1alpha1.ResourceAdminKubeconfig))
		passes := counter.of(idle)

		for _, child := range busy.children(ctx) {
			if child.GetLabels()[v1alpha1.LabelSecret] != v1alpha1.SecretRoot {
				remove(ctx, child)
				Eventually(ctx, exists).WithArguments(child).Should(BeTrue(), describe(child))
			}
		}
		busy.editTenant(ctx, replicas(2))
		busy.becomes(ctx, "PodsStarting")
		rotate(busy.secret(ctx, v1alpha1.ResourceAdminKubeconfig))
		Expect(counter.of(idle)).To(Equal(passes))
	})

	It("wakes a tenant whose size has changed, and then its DataStore", func(ctx context.Context) {
		w.store.settles(ctx)
		o := w.tenant(ctx, "demo").settles(ctx)
		w.runManager(false)
		Eventually(ctx, o.dataStatus).ShouldNot(HaveField("Size", BeNil()))
		Expect(o.data(ctx).Replace(ctx, ballast(1))).To(Succeed())
		Eventually(ctx, func() string { return read(ctx, w.store.object.(dataStore)).Status.Used.String() }).Should(Equal("1Mi"))
	})

	It("rebuilds a lost status, and follows a namespace's labels and a DataStore's spec", func(ctx context.Context) {
		w.runManager(false)
		o := w.tenant(ctx, "demo")
		o.becomes(ctx, reconciled)
		Expect(cluster.Status().Patch(ctx, o.object, client.RawPatch(types.MergePatchType, []byte(`{"status":null}`)))).To(Succeed())
		o.becomes(ctx, reconciled)

		w.editStore(ctx, func(spec *v1alpha1.DataStoreSpec) {
			notBarred := []metav1.LabelSelectorRequirement{{Key: "barred", Operator: metav1.LabelSelectorOpDoesNotExist}}
			spec.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: notBarred}
			spec.TLSConfig.CertificateAuthority = etcd.NextSigner()
		})
		reason := func() string { return o.report(ctx).Resource(v1alpha1.ResourceDataStoreCertificate).Reason }
		Eventually(ctx, reason).Should(Equal("SignerChanged"))
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}}
		edit(ctx, namespace, func(n *corev1.Namespace) { n.Labels["barred"] = "" })
		o.becomes(ctx, "NamespaceNotAllowed")
	})

	It("propagates a change in a user's Secret to the DataStore and its tenants, and finishes deleting both", func(ctx context.Context) {
		login := etcd.Login(datastore.RootUser)
		secret := create(ctx, &corev1.Secret{ObjectMeta: w.named("login"), Data: map[string][]byte{"key": login.Key}})
		w.editStore(ctx, func(spec *v1alpha1.DataStoreSpec) {
			spec.TLSConfig.ClientCertificate = v1alpha1.KeyPair{
				Certificate: v1alpha1.Value{Content: login.Certificate},
				PrivateKey: v1alpha1.Value{
					SecretReference: &v1alpha1.SecretReference{Namespace: w.namespace, Name: secret.Name, KeyPath: "key"},
				},
			}
		})
		w.runManager(false)
		o := w.tenant(ctx, "demo")
		o.becomes(ctx, reconciled)
		w.store.becomes(ctx, reconciled)
		// The label decides which of the manager's caches holds the Secret.
		for _, managedBy := range []string{"", v1alpha1.ManagedBy, "another"} {
			edit(ctx, secret, func(secret *corev1.Secret) { secret.Labels = map[string]string{v1alpha1.LabelManagedBy: managedBy} })
			garble(ctx, secret, "key")
			w.store.becomes(ctx, "DataStoreInvalid")
			o.becomes(ctx, "DataStoreInvalid")
			edit(ctx, secret, func(secret *corev1.Secret) { secret.Data["key"] = login.Key })
			w.store.becomes(ctx, reconciled)
			o.becomes(ctx, reconciled)
		}

		remove(ctx, w.store.object)
		remove(ctx, o.object)
		Eventually(ctx, exists).WithArguments(w.store.object).Should(BeFalse())
		Expect(o.etcdContents(ctx)).To(BeEmpty())
	})

	It("wakes a JoinToken whose quota refuses every registration", func(ctx context.Context) {
		o := joinToken.create(ctx, w)
		w.runManager(false)
		o.becomes(ctx, reconciled)
		quota := read(ctx, &corev1.ResourceQuota{ObjectMeta: o.privateNamespace(ctx).ObjectMeta("registrations")})
		quota.Status.Hard = quota.Spec.Hard
		Expect(cluster.Status().Update(ctx, quota)).To(Succeed())
		Eventually(ctx, o.condition).WithArguments(v1alpha1.ConditionReconciling).Should(HaveField("Reason", "QuotaNotCounted"))
	})

	It("creates the default DataStore, managed", func(ctx context.Context) {
		store := &owner{world: w, object: &v1alpha1.DataStore{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.DefaultDataStore}}}
		DeferCleanup(func(ctx context.Context) { forceDelete(ctx, store.object) })
		w.runManager(true)
		Eventually(ctx, exists).WithArguments(store.object).Should(BeTrue())
		store.becomes(ctx, "MembersStarting")
		Expect(store.object).To(HaveField("Spec.Managed.Replicas", BeEquivalentTo(3)))
	})
})
