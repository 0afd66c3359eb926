package controllers_test

import (
	"context"
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/controllers"
	"tenon.dev/tenon/internal/guard"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/utilities"
)

// tryDeleting asks the API server whether an administrator may delete an object.
func tryDeleting(ctx context.Context, object client.Object) error {
	return cluster.Delete(ctx, object, client.DryRunAll)
}

func beRefused(advice string) OmegaMatcher {
	return MatchError(And(ContainSubstring("'tenon-guard-"), ContainSubstring(advice)))
}

// asKubernetesController returns a client with the identity of one of kube-controller-manager's controllers.
func asKubernetesController(serviceAccount string) client.Client {
	GinkgoHelper()
	return must(client.New(asServiceAccount(metav1.NamespaceSystem, serviceAccount), client.Options{}))
}

// threeMembers creates the pods and claims of a three-member managed etcd, in place of Kubernetes' controllers.
// No etcd process runs.
type threeMembers struct{ *owner }

func (t threeMembers) pod(ordinal int) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: t.named(fmt.Sprintf("etcd-%s-%d", t.object.GetName(), ordinal))}
}

func (t threeMembers) claim(ordinal int) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: t.named("data-" + t.pod(ordinal).Name)}
}

func (t threeMembers) start(ctx context.Context, ordinal int) {
	GinkgoHelper()
	template := t.template(ctx)
	claim, pod := t.claim(ordinal), t.pod(ordinal)
	claim.Labels, claim.Spec.AccessModes = template.Labels, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: *t.object.(dataStore).Spec.Managed.Size}
	create(ctx, claim).Status.Phase = corev1.ClaimBound
	Expect(cluster.Status().Update(ctx, claim)).To(Succeed())
	pod.Labels, pod.Spec = template.Labels, template.Spec
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "data"})
	create(ctx, pod)
	t.setReady(ctx, ordinal, corev1.ConditionTrue)
}

func (t threeMembers) setReady(ctx context.Context, ordinal int, ready corev1.ConditionStatus) {
	GinkgoHelper()
	pod := read(ctx, t.pod(ordinal))
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "etcd", Ready: ready == corev1.ConditionTrue}}
	Expect(cluster.Status().Update(ctx, pod)).To(Succeed())
}

// deletable lists the members whose claims an administrator may delete.
func (t threeMembers) deletable(ctx context.Context) (ordinals []int) {
	GinkgoHelper()
	for ordinal := range 3 {
		if err := tryDeleting(ctx, t.claim(ordinal)); err == nil {
			ordinals = append(ordinals, ordinal)
		} else {
			Expect(err).To(beRefused("One claim of three may be deleted at a time"))
		}
	}
	return ordinals
}

// These specs run in order on one installation. An operator runs only in the specs that start one.
var _ = Describe("The deletion guard", Ordered, func() {
	var (
		w       *world
		members threeMembers
		user    = &v1alpha1.Work{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "user"}}
	)
	installation := func() []client.Object {
		objects := []client.Object{namespaceNamed(v1alpha1.DefaultNamespace), namespaceNamed(v1alpha1.AgentsNamespace)}
		for _, object := range manifests() {
			if object.GetKind() == "CustomResourceDefinition" {
				objects = append(objects, object)
			}
		}
		return objects
	}
	retainedKeys := func(dataStore string) *corev1.Secret {
		secret := &corev1.Secret{ObjectMeta: w.named("retained-1"), StringData: map[string]string{"dataStore": dataStore}}
		secret.Labels = utilities.OwnerLabels("TenantControlPlane", "deleted")
		secret.Labels[v1alpha1.LabelResource] = v1alpha1.ResourceRetainedKeys
		return secret
	}
	var asOperator client.Client
	BeforeAll(func(ctx context.Context) {
		useOwnCluster(ctx)
		w = newWorldIn(ctx, v1alpha1.DefaultNamespace)
		install(ctx)
		create(ctx, namespaceNamed(v1alpha1.AgentsNamespace))
		asOperator = must(client.New(asInstalledOperator(), client.Options{Scheme: cluster.Scheme()}))
		members = threeMembers{w.managedStore(ctx, 3)}
		members.reaches(ctx, "MembersStarting")
		for ordinal := range 3 {
			members.start(ctx, ordinal)
		}
	})

	It("is armed before anything is made for the first tenant", func(ctx context.Context) {
		g := &guard.Guard{Client: asOperator, Live: asOperator, Namespace: "Not_a_name"}
		shared := w.operator.Runtime(w.operator.cache, cluster, metadataCache{}, w.operator)
		shared.BeforeFinalizer = controllers.EnableGuard(g, w.operator)
		addEngine(w.operator, shared, w.operator.TenantControlPlane())
		defer w.restart()

		o := w.tenant(ctx, "first")
		Expect(o.operator.reconcile(ctx, o.object)).Error().To(MatchError(ContainSubstring("the operator's namespace")))
		Expect(o.children(ctx)).To(BeEmpty())
		Expect(w.operator.events).To(ContainElement(HaveField("Reason", "GuardNotArmed")))

		By("finding the annotation set, though no policy has been applied")
		g.Namespace = w.namespace
		Expect(g.RecordUsage(ctx)).To(Succeed())
		Eventually(ctx, o.step).Should(Succeed())
		Expect(o.children(ctx)).NotTo(BeEmpty())
		Eventually(ctx, tryDeleting).WithArguments(crdOf("works")).Should(beRefused("it still has tenants"))
		o.delete(ctx)
	})

	It("is on while a tenant, retained data, a member or a Work exists, and off otherwise", func(ctx context.Context) {
		w.runInstalledManager()
		paused := metav1.ObjectMeta{
			Namespace:   metav1.NamespaceDefault,
			Name:        "demo",
			Annotations: map[string]string{v1alpha1.AnnotationPaused: "true"},
		}
		t := &v1alpha1.TenantControlPlane{ObjectMeta: paused}
		t.Spec.Kubernetes.Version = "v1.34.0"
		leftBehind := retainedKeys("")
		leftBehind.Namespace, leftBehind.Name = metav1.NamespaceDefault, "deleted-datastore-config"
		leftBehind.Labels[v1alpha1.LabelResource] = v1alpha1.ResourceDataStoreConfig
		hosted := v1alpha1.MemberClusterSpec{Hosted: &v1alpha1.HostedSource{Name: "host"}}
		for object, what := range map[client.Object]string{
			t: "tenants", retainedKeys(""): "retained data", leftBehind: "retained data", &v1alpha1.Work{ObjectMeta: paused}: "Works",
			&v1alpha1.MemberCluster{ObjectMeta: paused, Spec: hosted}: "members",
		} {
			Eventually(ctx, tryDeleting).WithArguments(crdOf("works")).Should(Succeed())
			create(ctx, object)
			advice := "it still has " + what + ". To remove Tenon, run `tenon uninstall`"
			Eventually(ctx, tryDeleting).WithArguments(crdOf("works")).Should(beRefused(advice))
			if _, isOwner := object.(pipeline.Owner); isOwner {
				remove(ctx, object)
			} else {
				Expect(asOperator.Delete(ctx, object)).To(Succeed())
			}
		}
		for _, object := range slices.Concat(installation(), members.children(ctx), []client.Object{members.claim(0)}) {
			Eventually(ctx, tryDeleting).WithArguments(object).Should(Succeed(), object.GetName())
		}
	})

	It("is put back when someone deletes or edits it", func(ctx context.Context) {
		w.runInstalledManager()
		create(ctx, user)
		annotations := func() map[string]string { return read(ctx, namespaceNamed(w.namespace)).Annotations }
		Eventually(ctx, annotations).Should(HaveKey(v1alpha1.AnnotationInUse))
		edit(ctx, namespaceNamed(w.namespace), func(namespace *corev1.Namespace) { namespace.Annotations = nil })
		Eventually(ctx, annotations).Should(HaveKey(v1alpha1.AnnotationInUse))

		binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: metav1.ObjectMeta{Name: "tenon-guard-data"}}
		remove(ctx, binding)
		Eventually(ctx, exists).WithArguments(binding).Should(BeTrue())
		edit(ctx, binding, func(binding *admissionv1.ValidatingAdmissionPolicyBinding) { binding.Spec.PolicyName = "another" })
		Eventually(ctx, func() string { return read(ctx, binding).Spec.PolicyName }).Should(Equal(binding.Name))
		Expect(binding.OwnerReferences).To(ConsistOf(HaveField("Name", crdOf("tenantcontrolplanes").GetName())))
		Eventually(ctx, members.deletable).Should(HaveLen(3))
	})

	It("protects the CRDs, the namespaces and all of a managed etcd while no operator runs, and nothing else", func(ctx context.Context) {
		for _, object := range installation() {
			Expect(tryDeleting(ctx, object)).To(beRefused("tenon uninstall"), object.GetName())
		}
		children := members.children(ctx)
		Expect(children).To(HaveLen(11))
		for _, child := range children {
			Eventually(ctx, tryDeleting).WithArguments(child).Should(beRefused(child.GetName() + " tenon.dev/allow-deletion=true"))
		}
		for _, kind := range []client.Object{crdOf("any"), &corev1.Secret{}, &corev1.PersistentVolumeClaim{}} {
			err := cluster.DeleteAllOf(ctx, kind, client.InNamespace(w.namespace), client.DryRunAll)
			Expect(err).To(beRefused("tenon uninstall"), "%T", kind)
		}

		annotate(ctx, children[0], v1alpha1.AnnotationAllowDeletion, "true")
		for _, object := range []client.Object{
			children[0], members.pod(0), create(ctx, &corev1.Secret{ObjectMeta: w.named("users")}), create(ctx, namespaceNamed("users")),
			byName("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "tlsroutes.gateway.networking.k8s.io"),
		} {
			Expect(tryDeleting(ctx, object)).To(Succeed(), object.GetName())
		}
	})

	It("keeps a managed etcd from being scaled down, and an operator from starting in another namespace", func(ctx context.Context) {
		set, _ := members.workload(ctx)
		lower := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"replicas": 0}}`))
		Eventually(ctx, func() error { return cluster.Patch(ctx, set, lower, client.DryRunAll) }).Should(beRefused("tenon uninstall"))
		scale := client.WithSubResourceBody(&autoscalingv1.Scale{})
		Expect(cluster.SubResource("scale").Patch(ctx, set, lower, client.DryRunAll, scale)).To(beRefused("tenon uninstall"))
		annotate(ctx, set, v1alpha1.AnnotationAllowDeletion, "true")
		Expect(cluster.Patch(ctx, set, lower, client.DryRunAll)).To(Succeed())

		Expect(guard.CheckNamespace(ctx, asOperator, w.namespace)).To(Succeed())
		Expect(guard.CheckNamespace(ctx, asOperator, "hosting")).To(MatchError(ContainSubstring("install it in tenon-system again")))
	})

	It("lets no claim go once the operator is uninstalled", func(ctx context.Context) {
		remove(ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: "tenon"}})
		Eventually(ctx, members.deletable).Should(BeEmpty())
		install(ctx)
		Eventually(ctx, members.deletable).Should(HaveLen(3))
	})

	It("lets one claim or pod go only while the other two members are healthy, even before a reconcile pass", func(ctx context.Context) {
		members.setReady(ctx, 1, corev1.ConditionFalse)
		Eventually(ctx, members.deletable).Should(ConsistOf(1))
		Expect(tryDeleting(ctx, members.pod(0))).To(beRefused("needs this pod for its quorum"))
		Expect(tryDeleting(ctx, members.pod(1))).To(Succeed())
		Expect(asKubernetesController("statefulset-controller").Delete(ctx, members.pod(0), client.DryRunAll)).To(Succeed())
		members.setReady(ctx, 1, corev1.ConditionTrue)
		Eventually(ctx, members.deletable).Should(HaveLen(3))

		remove(ctx, members.claim(2))
		Eventually(ctx, members.deletable).Should(ConsistOf(2))
	})

	// The members' pods are ready but run no etcd, so the DataStore comes to rest as unreachable.
	It("has the operator replace the members of deleted claims one at a time", func(ctx context.Context) {
		annotate(ctx, members.claim(0), v1alpha1.AnnotationAllowDeletion, "true")
		remove(ctx, members.claim(0))
		members.setReady(ctx, 0, corev1.ConditionFalse)
		for _, replaced := range []int{0, 2} {
			members.reaches(ctx, "DataStoreUnreachable")
			for ordinal := range 3 {
				Expect(exists(ctx, members.pod(ordinal))).To(Equal(ordinal != replaced), "the pod of member %d", ordinal)
			}
			Expect(tryDeleting(ctx, members.claim(1))).To(beRefused("the other two members are healthy"))
			edit(ctx, members.claim(replaced), func(claim *corev1.PersistentVolumeClaim) { claim.Finalizers = nil })
			members.start(ctx, replaced)
		}
		members.reaches(ctx, "DataStoreUnreachable")
		Eventually(ctx, members.deletable).Should(HaveLen(3))
	})

	It("leaves the etcd of a DataStore in use alone, when that is deleted in the foreground", func(ctx context.Context) {
		w.tenant(ctx, "demo", func(t tenant) { t.Spec.DataStore = members.object.GetName() })
		before := members.children(ctx)
		remove(ctx, members.object, client.PropagationPolicy(metav1.DeletePropagationForeground))
		members.reaches(ctx, "DataStoreUnreachable")
		Expect(before).To(HaveEach(WithTransform(client.Object.GetOwnerReferences, BeEmpty())), "the garbage collector would take these")
		Expect(versionsOf(members.children(ctx))).To(Equal(versionsOf(before)))
	})

	It("protects the volumes of a deleted DataStore, and retained keys, only while data is retained there", func(ctx context.Context) {
		keys := create(ctx, retainedKeys(members.object.GetName()))

		By("deleting the pods as the garbage collector, because an administrator is refused once one member is down")
		members.setReady(ctx, 0, corev1.ConditionFalse)
		Eventually(ctx, tryDeleting).WithArguments(members.pod(1)).Should(beRefused("needs this pod for its quorum"))
		garbageCollector := asKubernetesController("generic-garbage-collector")
		for _, ordinal := range []int{2, 1, 0} {
			Expect(garbageCollector.Delete(ctx, members.pod(ordinal))).To(Succeed())
		}
		edit(ctx, members.object, func(object pipeline.Owner) { object.SetFinalizers([]string{v1alpha1.Finalizer}) })
		w.runInstalledManager()
		Eventually(ctx, exists).WithArguments(members.object).Should(BeFalse())
		// Deleting the Work changes the guard's message, which proves that the operator has checked again.
		forceDelete(ctx, user)
		Eventually(ctx, tryDeleting).WithArguments(crdOf("works")).Should(beRefused("it still has retained data."))
		Expect(members.deletable(ctx)).To(BeEmpty())
		annotate(ctx, keys, v1alpha1.AnnotationAllowDeletion, "true")
		Expect(tryDeleting(ctx, keys)).To(beRefused("tenon datastore erase"))
		annotate(ctx, keys, v1alpha1.AnnotationErase, "1")
		Expect(tryDeleting(ctx, keys)).To(Succeed())

		edit(ctx, keys, func(keys *corev1.Secret) { keys.Data["dataStore"] = []byte("another") })
		Eventually(ctx, members.deletable).Should(HaveLen(3))
		Expect(tryDeleting(ctx, crdOf("works"))).To(beRefused("retained data"))
	})
})
