package controllers_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/guard"
	"tenon.dev/tenon/internal/uninstall"
)

// runUninstall runs the uninstaller, and fails every deletion after the given number.
// It removes the finalizers of namespaces and claims, in place of Kubernetes' controllers.
func runUninstall(ctx context.Context, deletions int) (report string, _ error) {
	GinkgoHelper()
	admin := must(client.NewWithWatch(clusterConfig, client.Options{Scheme: cluster.Scheme(), Mapper: cluster.RESTMapper()}))
	intercepted := interceptor.NewClient(admin, interceptor.Funcs{
		Delete: func(ctx context.Context, next client.WithWatch, object client.Object, options ...client.DeleteOption) error {
			if deletions == 0 {
				return errInjected
			}
			kind, key := object.GetObjectKind().GroupVersionKind().Kind, client.ObjectKeyFromObject(object)
			if err := next.Delete(ctx, object, options...); err != nil {
				return err
			}
			switch deletions--; kind {
			case "Namespace":
				namespace := read(ctx, namespaceNamed(key.Name))
				namespace.Spec.Finalizers = nil
				return cluster.SubResource("finalize").Update(ctx, namespace)
			case "PersistentVolumeClaim":
				claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
				edit(ctx, claim, func(claim *corev1.PersistentVolumeClaim) { claim.Finalizers = nil })
			}
			return nil
		},
	})
	var output strings.Builder
	err := (&uninstall.Uninstaller{Cluster: intercepted, Config: clusterConfig, Report: &output}).Run(ctx)
	return output.String(), err
}

func helmRecord(namespace, release, chart string) *corev1.Secret {
	GinkgoHelper()
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	must(fmt.Fprintf(writer, `{"name": %q, "chart": {"metadata": {"name": %q}}}`, release, chart))
	Expect(writer.Close()).To(Succeed())
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "sh.helm.release.v1." + release + ".v1"},
		Type:       "helm.sh/release.v1", StringData: map[string]string{"release": base64.StdEncoding.EncodeToString(packed.Bytes())},
	}
}

var _ = Describe("Uninstalling", Ordered, func() {
	const unlimited = -1
	var (
		w *world
		// users are objects that uninstalling might take for Tenon's.
		users []client.Object
	)
	madeByOperator := func(ctx context.Context) map[string]string {
		kinds := append(childKinds(),
			&corev1.NamespaceList{}, &corev1.ServiceAccountList{}, &corev1.PodList{}, &corev1.PersistentVolumeClaimList{},
			&networkingv1.NetworkPolicyList{}, &schedulingv1.PriorityClassList{},
			&admissionv1.ValidatingAdmissionPolicyList{}, &admissionv1.ValidatingAdmissionPolicyBindingList{})
		return versionsOf(listAll(ctx, cluster, kinds, client.MatchingLabels{v1alpha1.LabelManagedBy: v1alpha1.ManagedBy}))
	}
	BeforeAll(func(ctx context.Context) {
		useOwnCluster(ctx)
		w = newWorldIn(ctx, v1alpha1.DefaultNamespace)
		install(ctx)
		store := threeMembers{w.managedStore(ctx, 3)}
		store.reaches(ctx, "MembersStarting")
		store.start(ctx, 0)
		token := joinToken.create(ctx, w).settles(ctx)
		// A TenonControlPlane whose tenant is gone still has its finalizer and its Secrets, which are named after its Cluster.
		installClusterAPI(ctx)
		hosted := w.workloadCluster(ctx, "workload", func(spec *clusterv1.ClusterSpec) { spec.ControlPlaneRef.Name = "workload-x7k2p" })
		remove(ctx, hosted.object)
		hosted.addControlPlane(ctx, "workload-x7k2p")
		hosted.starts(ctx).hosted.delete(ctx)
		forceDelete(ctx, hosted.cluster)

		copyOf := func(secret *corev1.Secret, namespace, name string) *corev1.Secret {
			secret = restored(secret)
			secret.Namespace, secret.Name = namespace, name
			return secret
		}
		ca := store.secret(ctx, "ca")
		users = []client.Object{
			copyOf(ca, w.namespace, "saved-ca"), copyOf(ca, metav1.NamespaceDefault, ca.Name),
			copyOf(token.secret(ctx, v1alpha1.ResourceBootstrap), metav1.NamespaceDefault, "demo-bootstrap"),
			helmRecord(w.namespace, "tenon", "platform"),
			&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{
				Name:   "tenon-on-call",
				Labels: map[string]string{"app.kubernetes.io/name": "tenon"},
			}},
		}
		for _, object := range users {
			create(ctx, object)
		}
	})

	It("lists what is in the way, and changes nothing", func(ctx context.Context) {
		w.tenant(ctx, "living")
		w.add(ctx, &v1alpha1.Work{ObjectMeta: w.named("work")})
		hosted := v1alpha1.MemberClusterSpec{Hosted: &v1alpha1.HostedSource{Name: "living"}}
		w.add(ctx, &v1alpha1.MemberCluster{ObjectMeta: w.named("member"), Spec: hosted})
		deleted := w.tenant(ctx, "deleted", retained).hasRun(ctx)
		deleted.delete(ctx)

		_, err := runUninstall(ctx, 0)
		Expect(err).To(MatchError(And(
			HavePrefix("nothing was removed"),
			ContainSubstring("Tenants: tenon-system/living\n"),
			ContainSubstring("Works: tenon-system/work\n"),
			ContainSubstring("Members: tenon-system/member\n"),
			ContainSubstring("Retained data: tenon-system/deleted\n"),
		)))
		deleted.reapply(ctx, func(t tenant) { t.Spec.DeletionPolicy = v1alpha1.DeletionPolicyDelete }).settles(ctx).delete(ctx)

		By("arming a guard that no operator will switch off")
		operator := must(client.New(asInstalledOperator(), client.Options{Scheme: cluster.Scheme()}))
		g := &guard.Guard{Client: operator, Live: operator, Namespace: w.namespace}
		Expect(g.EnableFor(ctx, &v1alpha1.Work{})).To(Succeed())
		Eventually(ctx, tryDeleting).WithArguments(crdOf("works")).Should(beRefused("tenon uninstall"))
	})

	It("removes all of Tenon's and nothing of a user's, however often it is interrupted", func(ctx context.Context) {
		release := create(ctx, helmRecord(w.namespace, "hosting", "tenon"))
		revocation := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "tenon-revoked-key-1"}}
		revocation.Labels = map[string]string{v1alpha1.LabelManagedBy: v1alpha1.ManagedBy, v1alpha1.LabelResource: "revocation"}
		create(ctx, revocation)
		var reports string
		for {
			report, err := runUninstall(ctx, 3)
			if reports += report; err == nil {
				break
			}
			Expect(err).To(MatchError(errInjected))
			Expect(report).To(ContainSubstring("deleted"))
		}
		Expect(reports).To(ContainSubstring(
			"kept Namespace tenon-system, because it holds objects that this installation didn't make: " +
				"Secret saved-ca, Secret sh.helm.release.v1.tenon.v1\n",
		))
		Expect(read(ctx, namespaceNamed(w.namespace)).Annotations).To(BeEmpty())
		for _, object := range manifests()[1:] {
			Expect(lookUp(ctx, object)).To(MatchError(apierrors.IsNotFound, "IsNotFound"), "%s %s", object.GetKind(), object.GetName())
		}
		Expect(exists(ctx, release)).To(BeFalse())
		Expect(exists(ctx, revocation)).To(BeFalse())
		Expect(exists(ctx, namespaceNamed(v1alpha1.AgentsNamespace))).To(BeFalse())
		for _, object := range users {
			remove(ctx, object)
		}
		// No garbage collector runs here to take the Secrets that a deleted ServiceAccount owned.
		Expect(cluster.DeleteAllOf(ctx, &corev1.Secret{}, client.InNamespace(v1alpha1.AgentsNamespace))).To(Succeed())
		Expect(madeByOperator(ctx)).To(BeEmpty())
	})

	It("deletes its namespace once that is empty, and then has nothing more to do", func(ctx context.Context) {
		Expect(runUninstall(ctx, unlimited)).To(Equal("deleted Namespace tenon-system\n"))
		Expect(runUninstall(ctx, unlimited)).To(BeEmpty())
	})

	It("finds an installation in a shared namespace, and keeps that namespace", func(ctx context.Context) {
		shared := create(ctx, namespaceNamed("shared"))
		var installed []client.Object
		for _, object := range manifests() {
			if object.GetNamespace() != "" {
				object.SetNamespace(shared.Name)
				installed = append(installed, create(ctx, object))
			}
		}
		create(ctx, helmRecord(shared.Name, "tenon", "tenon"))
		report := must(runUninstall(ctx, unlimited))
		Expect(strings.Count(report, " shared/")).To(Equal(len(installed)+1), report)
		Expect(read(ctx, shared).DeletionTimestamp).To(BeNil())
	})
})
