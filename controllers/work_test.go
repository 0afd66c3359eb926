package controllers_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/controllers"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/fleet/join"
	"tenon.dev/tenon/internal/fleet/work"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/testing/testenv"
	"tenon.dev/tenon/internal/utilities"
)

func directFixture(ctx context.Context) *workFixture {
	return newWorkFixture(ctx, directMember.create(ctx, newWorld(ctx)))
}

func agentFixture(ctx context.Context) *workFixture {
	s := newWorkFixture(ctx, agentMember.create(ctx, newWorld(ctx)))
	s.simulateAgent(ctx, false)
	return s
}

var _ = DescribeTableSubtree("A Work's pruning", func(start func(context.Context) *workFixture) {
	var s *workFixture
	BeforeEach(func(ctx context.Context) { s = start(ctx) })

	It("spares what holds data unless its manifest allowed it, lists that, and emits one Event per deletion", func(ctx context.Context) {
		kept, plain, pinned := s.configMap("kept"), s.configMap("plain"), withPrune(s.configMap("pinned"), "false")
		s.deliver(ctx, append(s.dataHolders(), kept, plain, pinned)...).yields(ctx, reconciled)

		status := s.deliver(ctx, kept).yields(ctx, reconciled)
		Expect(existing(ctx, append(s.dataHolders(), pinned)...)).To(HaveLen(5))
		Expect(status.LeftBehind).To(And(HaveLen(5), HaveEach(leftBehind("", work.KeepProtected))))
		Expect(existing(ctx, plain)).To(BeEmpty())
		s.member.force(ctx)
		Expect(s.yields(ctx, reconciled).LeftBehind).To(HaveLen(5))
		Expect(s.eventMessages("Deleted")).To(ConsistOf(fmt.Sprintf("deleted ConfigMap %s/plain on demo", s.namespace)))
		Expect(s.eventMessages("LeftBehind")).To(HaveLen(5))
		var onMember corev1.EventList
		Expect(cluster.List(ctx, &onMember, client.MatchingFields{"reason": "Deleted"})).To(Succeed())
		Expect(onMember.Items).To(ContainElement(HaveField("Message", HaveSuffix(s.namespace+"/plain"))))

		By("deleting them once their manifests have had the annotation")
		allowed := []*unstructured.Unstructured{kept}
		for _, object := range s.dataHolders() {
			allowed = append(allowed, withPrune(object, "true"))
		}
		s.deliver(ctx, allowed...).yields(ctx, reconciled)
		remove(ctx, pinned)
		Expect(s.deliver(ctx, kept).yields(ctx, reconciled).LeftBehind).To(BeEmpty())
		Expect(existing(ctx, s.dataHolders()...)).To(BeEmpty())
		Expect(s.eventMessages("Deleted")).To(HaveLen(5))
	})

	It("spares what holds data when the Work is deleted, and a Namespace that would take it along", func(ctx context.Context) {
		claim := s.claim()
		claim.SetNamespace(s.shop().GetName())
		s.deliver(ctx, withPrune(s.shop(), "true"), claim, s.configMap("plain")).yields(ctx, reconciled)
		s.deleteWork(ctx)
		Expect(existing(ctx, s.shop(), claim, s.configMap("plain"))).To(ConsistOf(s.shop().GetName(), "data"))
		Expect(s.eventMessages("LeftBehind")).To(ConsistOf(HavePrefix("left Namespace"), HavePrefix("left PersistentVolumeClaim")))
		Expect(s.eventMessages("Deleted")).To(HaveLen(1))
	})

	It("deletes nothing for a mistyped selector or a changed label, until spec.removeFrom names the member", func(ctx context.Context) {
		objects := []*unstructured.Unstructured{s.shop(), s.configMap("plain")}
		choose := func(region string) *workFixture {
			return s.change(ctx, func(spec *v1alpha1.WorkSpec) { spec.ClusterSelector.MatchLabels["region"] = region })
		}
		s.deliver(ctx, objects...).yields(ctx, reconciled)
		Expect(choose("nroth").yields(ctx, "NotSelected").LeftBehind).To(ConsistOf(leftBehind("all objects", "NotSelected")))
		Expect(choose("north").yields(ctx, reconciled).LeftBehind).To(BeEmpty())
		edit(ctx, s.member.object.(member), func(m member) { m.Labels["region"] = "south" })
		s.yields(ctx, "NotSelected")

		By("naming a member that the selector still chooses")
		choose("south").change(ctx, func(spec *v1alpha1.WorkSpec) { spec.RemoveFrom = []string{"demo"} }).yields(ctx, "Invalid")
		Expect(existing(ctx, objects...)).To(HaveLen(2))
		Expect(s.eventMessages("Deleted")).To(BeEmpty())

		By("naming one that it does not")
		choose("north").yields(ctx, reconciled)
		s.member.force(ctx)
		Expect(s.yields(ctx, reconciled).LeftBehind).To(ConsistOf(leftBehind("-shop", work.KeepProtected)))
		Expect(existing(ctx, objects...)).To(ConsistOf(s.shop().GetName()))
		Expect(s.change(ctx, func(spec *v1alpha1.WorkSpec) { spec.RemoveFrom = nil }).yields(ctx, reconciled).LeftBehind).To(BeEmpty())
		Expect(s.workRecord(ctx).Data).To(BeEmpty())
	})

	It("keeps and reports what is newer than the backup from which the hub was restored", func(ctx context.Context) {
		first, second, newer := s.configMap("first"), s.configMap("second"), s.configMap("newer")
		s.deliver(ctx, first, second).yields(ctx, reconciled)
		backup := s.workRecord(ctx)
		s.deliver(ctx, first, second, newer).yields(ctx, reconciled)

		s.deliver(ctx, first, second).work.pass(ctx)
		remove(ctx, backup)
		create(ctx, restored(backup))
		if s.agent != nil {
			remove(ctx, &corev1.Secret{ObjectMeta: s.member.privateNamespace(ctx).ObjectMeta(work.OrderPrefix + workName)})
		}
		s.restart()
		Expect(s.yields(ctx, reconciled).LeftBehind).To(ConsistOf(leftBehind("newer", work.KeepUnknownToHub)))

		By("pruning as usual after a later edit, but still not that object")
		Expect(s.deliver(ctx, first).yields(ctx, reconciled).LeftBehind).To(HaveLen(1))
		Expect(existing(ctx, first, second, newer)).To(ConsistOf("first", "newer"))

		By("managing it again once its manifest is back")
		Expect(s.deliver(ctx, first, newer).yields(ctx, reconciled).LeftBehind).To(BeEmpty())
		s.deleteWork(ctx)
		Expect(existing(ctx, first, newer)).To(BeEmpty())
	})
},
	Entry("on a Direct member", directFixture),
	Entry("through an agent", agentFixture),
)

var _ = Describe("A Work deletes nothing", func() {
	It("for a Namespace that is retyped as `kind: namespace`, nor when that is corrected", func(ctx context.Context) {
		s := directFixture(ctx)
		shop, plain := withPrune(s.shop(), "true"), s.configMap("plain")
		s.deliver(ctx, shop, plain).yields(ctx, reconciled)

		s.deliver(ctx, withKind(shop.DeepCopy(), "namespace"), withKind(plain.DeepCopy(), "configmap"))
		status := s.yields(ctx, "ManifestFailed")
		Expect(status.Failures).To(ContainElement(HaveField("Object", "namespace "+shop.GetName())))
		Expect(status.LeftBehind).To(ConsistOf(
			leftBehind("-shop", work.KeepManifestFailed),
			leftBehind("plain", work.KeepManifestFailed),
		))

		Expect(s.deliver(ctx, shop, plain).yields(ctx, reconciled).LeftBehind).To(BeEmpty())
		Expect(existing(ctx, shop, plain)).To(HaveLen(2))
		Expect(s.eventMessages("Deleted")).To(BeEmpty())
	})

	It("that is protected in a Namespace that was retyped, when the Work is deleted", func(ctx context.Context) {
		s := directFixture(ctx)
		claim := s.claim()
		claim.SetNamespace(s.shop().GetName())
		s.deliver(ctx, withPrune(s.shop(), "true"), claim).yields(ctx, reconciled)
		s.deliver(ctx, withKind(withPrune(s.shop(), "true"), "namespace"), claim).yields(ctx, "ManifestFailed")
		s.deleteWork(ctx)
		Expect(existing(ctx, s.shop(), claim)).To(HaveLen(2))
	})

	It("of a protected object that another Work once applied", func(ctx context.Context) {
		s := directFixture(ctx)
		pinned := withPrune(s.configMap("pinned"), "false")
		pinned.Object["data"] = map[string]any{"key": "value"}
		s.deliver(ctx, pinned).yields(ctx, reconciled)
		former := s.configMap("pinned")
		former.SetLabels(map[string]string{"from": "former"})
		Expect(cluster.Apply(ctx, client.ApplyConfigurationFromUnstructured(former), client.FieldOwner("tenon-work-former"))).To(Succeed())
		status := s.deliver(ctx, s.configMap("other")).yields(ctx, reconciled)
		Expect(status.LeftBehind).To(ConsistOf(leftBehind("pinned", work.KeepProtected)))
		Expect(read(ctx, &corev1.ConfigMap{ObjectMeta: s.named("pinned")}).Data).To(HaveKey("key"))
	})

	It("that owns a claim, unless its manifest allowed it, with rights in only one namespace", func(ctx context.Context) {
		w := newWorld(ctx)
		s := &workFixture{world: w}
		account := client.ObjectKey{Namespace: w.namespace, Name: "agent"}
		permissions := join.Permissions{{Verb: "*", Group: "*", Resource: "*", Namespace: w.namespace}}
		for _, object := range permissions.Grant(w.namespace, "agent", account) {
			create(ctx, object)
		}
		config := asServiceAccount(account.Namespace, account.Name)
		applier := work.Applier{Cluster: must(fleet.OpenTrusted(config)), Namespace: w.namespace, Confined: true}
		apply := func(objects ...*unstructured.Unstructured) work.Result {
			var manifests []work.Manifest
			for _, object := range objects {
				manifests = append(manifests, work.Manifest{Object: must(object.MarshalJSON())})
			}
			order := work.Order{ID: "app", Action: work.ActionApply, Bundle: must(work.Pack(manifests))}
			return applier.Sync(ctx, order, work.Result{}, true)
		}
		ownedBy := func(object *unstructured.Unstructured, owners ...*unstructured.Unstructured) *unstructured.Unstructured {
			for _, owner := range owners {
				stored := owner.DeepCopy()
				Expect(cluster.Get(ctx, client.ObjectKeyFromObject(owner), stored)).To(Succeed())
				reference := metav1.OwnerReference{
					APIVersion: owner.GetAPIVersion(),
					Kind:       owner.GetKind(),
					Name:       owner.GetName(),
					UID:        stored.GetUID(),
				}
				object.SetOwnerReferences(append(object.GetOwnerReferences(), reference))
			}
			return create(ctx, object)
		}
		direct, indirect, plain, kept := s.statefulSet("db"), s.configMap("database"), s.configMap("plain"), s.configMap("kept")
		// The authorizer learns of the Role a moment after it is made.
		Eventually(ctx, func() []work.Failure { return apply(direct, indirect, plain, kept).Failures }).Should(BeEmpty())
		ownedBy(s.claim(), direct, ownedBy(s.statefulSet("between"), indirect), create(ctx, s.shop()))

		result := apply(kept)
		Expect(result.Failures).To(BeEmpty())
		Expect(result.LeftBehind).To(And(HaveLen(2), HaveEach(HaveField("Reason", work.KeepProtected))))
		Expect(existing(ctx, direct, indirect, plain)).To(ConsistOf("db", "database"))

		apply(withPrune(direct, "true"), kept)
		apply(kept)
		Expect(existing(ctx, direct, indirect)).To(ConsistOf("database"))
	})

	It("while the member refuses a manifest, or there is none", func(ctx context.Context) {
		s := directFixture(ctx)
		s.deliver(ctx, s.configMap("first")).yields(ctx, reconciled)
		s.deliver(ctx, s.configMap("Bad_Name")).yields(ctx, "ManifestFailed")
		status := s.deliver(ctx).yields(ctx, "ManifestFailed")
		Expect(status.Failures).To(ConsistOf(HaveField("Message", ContainSubstring("it has no manifests"))))
		Expect(existing(ctx, s.configMap("first"))).To(HaveLen(1))
		s.deliver(ctx, s.configMap("second")).yields(ctx, reconciled)
		Expect(existing(ctx, s.configMap("first"))).To(BeEmpty())
	})

	It("while a Secret in secretRefs, or one of its keys, is empty", func(ctx context.Context) {
		s := directFixture(ctx)
		other := must(s.configMap("other").MarshalJSON())
		source := create(ctx, &corev1.Secret{
			ObjectMeta: s.named("manifests"),
			Data:       secrets.Data{"a": must(s.configMap("first").MarshalJSON()), "b": other},
		})
		s.deliver(ctx, s.configMap("inline")).change(ctx, func(spec *v1alpha1.WorkSpec) {
			spec.SecretRefs = []v1alpha1.LocalSecret{{Name: source.Name}}
		}).yields(ctx, reconciled)

		for _, data := range []secrets.Data{
			nil,
			{"a": {}, "b": other},
			{"a": []byte("\ufeff---\r\n# nothing\r\n"), "b": other},
			{"a": []byte("{apiVersion: v1, kind: List, items: []}"), "b": other},
		} {
			edit(ctx, source, func(source *corev1.Secret) { source.Data = data })
			Expect(s.yields(ctx, "ManifestFailed").Failures).To(ConsistOf(And(
				HaveField("Object", HavePrefix("Secret manifests")),
				HaveField("Message", ContainSubstring("holds no manifest")),
			)))
			Expect(existing(ctx, s.configMap("first"), s.configMap("other"))).To(HaveLen(2))
		}
	})

	It("that only has a copy of a Work's annotation", func(ctx context.Context) {
		s := directFixture(ctx)
		original := s.configMap("original")
		s.deliver(ctx, original).yields(ctx, reconciled)
		export := func(name string) *unstructured.Unstructured {
			exported := s.configMap("original")
			Expect(cluster.Get(ctx, client.ObjectKeyFromObject(exported), exported)).To(Succeed())
			Expect(exported.GetAnnotations()).To(HaveKeyWithValue(v1alpha1.AnnotationWork, "created"))
			exported.SetName(name)
			exported.SetResourceVersion("")
			return exported
		}
		create(ctx, export("with-managed-fields"))
		fromFirstRelease := restored(export("from-first-release"))
		fromFirstRelease.SetAnnotations(map[string]string{v1alpha1.AnnotationWork: "created"})
		create(ctx, fromFirstRelease)
		// Here the Work's manifest has the annotation, and the object already exists.
		create(ctx, s.configMap("pasted"))
		pasted := export("pasted")
		pasted.SetAnnotations(map[string]string{v1alpha1.AnnotationWork: "created"})
		pasted.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "Secret", Name: "elsewhere", UID: "1"}})

		objects := []*unstructured.Unstructured{original, s.configMap("with-managed-fields"), s.configMap("from-first-release"), pasted}
		s.deliver(ctx, objects...).yields(ctx, reconciled)
		Expect(read(ctx, &corev1.ConfigMap{ObjectMeta: s.named("pasted")}).OwnerReferences).To(BeEmpty())
		s.member.force(ctx)
		s.run(ctx)
		s.deleteWork(ctx)
		Expect(existing(ctx, objects...)).To(ConsistOf("with-managed-fields", "from-first-release", "pasted"))
	})

	It("when the hub's namespace is deleted", func(ctx context.Context) {
		s := directFixture(ctx)
		delivered := manifestOf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: %s}}", s.namespace)
		s.deliver(ctx, delivered).yields(ctx, reconciled)
		// No namespace controller runs here. In a real cluster it may delete the Works before the members.
		remove(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}})
		remove(ctx, s.work.object)
		s.member.pass(ctx)
		s.work.goes(ctx)
		s.member.pass(ctx)
		Expect(existing(ctx, delivered)).To(HaveLen(1))
	})
})

var _ = Describe("A Work", func() {
	It("goes on managing what the first release created and listed", func(ctx context.Context) {
		s := directFixture(ctx)
		id := utilities.Checksum(read(ctx, s.member.object).GetAnnotations()[v1alpha1.AnnotationHubID], workName)[:16]
		kept, dropped := s.configMap("kept"), s.configMap("dropped")
		for _, object := range []*unstructured.Unstructured{kept.DeepCopy(), dropped.DeepCopy(), s.shop()} {
			object.SetAnnotations(map[string]string{v1alpha1.AnnotationWork: "created"})
			Expect(cluster.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("tenon-work-"+id))).To(Succeed())
		}
		create(ctx, &corev1.ConfigMap{
			ObjectMeta: fleet.NewStateMeta(client.ObjectKey{Namespace: v1alpha1.DefaultNamespace, Name: "tenon-work-" + id}),
			Data: map[string]string{"objects": fmt.Sprintf(`[{"kind": "Namespace", "namespace": "default", "name": "%[1]s-shop"},
				{"kind": "ConfigMap", "namespace": %[1]q, "name": "dropped"}, {"kind": "ConfigMap", "namespace": %[1]q, "name": "kept"}]`,
				s.namespace)},
		})

		Expect(s.deliver(ctx, kept).yields(ctx, reconciled).LeftBehind).To(ConsistOf(leftBehind("-shop", work.KeepProtected)))
		Expect(existing(ctx, kept, dropped)).To(ConsistOf("kept"))
		stored := read(ctx, &corev1.ConfigMap{ObjectMeta: s.named("kept")})
		Expect(stored.Annotations).To(HaveKeyWithValue(v1alpha1.AnnotationWorkUID, string(stored.UID)))

		By("no longer listing an object whose annotation is removed")
		shop := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.shop().GetName()}}
		edit(ctx, shop, func(n *corev1.Namespace) { n.Annotations = nil })
		s.member.force(ctx)
		Expect(s.yields(ctx, reconciled).LeftBehind).To(BeEmpty())
		s.deleteWork(ctx)
		Expect(existing(ctx, kept)).To(BeEmpty())
	})

	It("reaches an agent only after it has reported its cluster ID, and no agent in another cluster applies it", func(ctx context.Context) {
		s := agentFixture(ctx)
		agent, plain := s.agent, s.configMap("plain")
		s.agent = nil
		s.setReport(ctx, nil)
		s.deliver(ctx, plain).yields(ctx, "Delivering")
		Expect(s.order(ctx).Action).To(BeEmpty())

		agent(ctx)
		s.member.pass(ctx)
		moved := work.Applier{Cluster: cluster, ClusterID: "another", Namespace: s.namespace}
		result := moved.Sync(ctx, s.order(ctx), work.Result{}, true)
		Expect(result.Failures).To(ConsistOf(HaveField("Message", ContainSubstring("meant for the cluster with the ID"))))
		Expect(existing(ctx, plain)).To(BeEmpty())
		s.agent = agent
		s.yields(ctx, reconciled)
	})
})

var _ = Describe("A Work, with a second cluster,", Ordered, func() {
	var (
		otherConfig *rest.Config
		other       client.Client
	)
	BeforeAll(func(ctx context.Context) {
		otherConfig = testenv.StartCluster(ctx, "../config/crd", testenv.TLSRouteCRD(ctx)).Config
		otherConfig.Wrap(func(next http.RoundTripper) http.RoundTripper { return invalidator{next} })
		other = must(client.New(otherConfig, client.Options{Scheme: controllers.Scheme(), FieldOwner: "somebody"}))
	})

	It("is not delivered to an address that has begun to lead to that cluster", func(ctx context.Context) {
		var backend atomic.Pointer[httputil.ReverseProxy]
		leadTo := func(config *rest.Config) {
			proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(config.Host)))
			proxy.Transport = must(rest.TransportFor(config))
			backend.Store(proxy)
		}
		leadTo(clusterConfig)
		address := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { backend.Load().ServeHTTP(w, r) }))
		DeferCleanup(address.Close)
		m := directMember.create(ctx, newWorld(ctx))
		ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: address.Certificate().Raw})
		login := fleet.Login{Server: address.URL, CA: ca, Token: "any"}
		edit(ctx, &corev1.Secret{ObjectMeta: m.named("source")}, func(source *corev1.Secret) {
			source.Data["value"] = must(login.Kubeconfig("own"))
		})
		s := newWorkFixture(ctx, m)
		Expect(other.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.DefaultNamespace}})).To(Succeed())

		leadTo(otherConfig)
		s.deliver(ctx, s.shop()).yields(ctx, "Delivering")
		Expect(m.states(ctx)).To(HaveKeyWithValue("access", v1alpha1.StateReady), "the health check should not be due yet")
		Expect(m.condition(ctx, v1alpha1.ConditionConnected).Reason).To(Equal(fleet.ClusterIDChanged))
		Expect(other.Get(ctx, client.ObjectKeyFromObject(s.shop()), s.shop())).To(MatchError(ContainSubstring("not found")))

		leadTo(clusterConfig)
		s.yields(ctx, reconciled)
	})

	It("deletes nothing when it goes with its CRD", func(ctx context.Context) {
		// The other specs need the CRD, so this one has the second cluster as its hub.
		shared, sharedConfig := cluster, clusterConfig
		cluster, clusterConfig = other, otherConfig
		DeferCleanup(func() { cluster, clusterConfig = shared, sharedConfig })
		s := directFixture(ctx)
		s.deliver(ctx, s.configMap("plain")).yields(ctx, reconciled)
		// A second Work keeps the CRD from going before the spec has cleaned up.
		s.add(ctx, &v1alpha1.Work{
			ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "last", Finalizers: []string{"example.com/hold"}},
		})

		remove(ctx, manifestOf("{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: works.tenon.dev}}"))
		Eventually(ctx, func() *metav1.Time { return read(ctx, s.work.object).GetDeletionTimestamp() }).ShouldNot(BeNil())
		cachedReads.invalidate("")
		s.member.pass(ctx)
		s.work.goes(ctx)
		s.member.pass(ctx)
		Expect(existing(ctx, s.configMap("plain"))).To(HaveLen(1))
	})
})
