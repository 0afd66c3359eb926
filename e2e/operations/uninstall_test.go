//go:build e2e

package operations

import (
	"context"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/guard"
	"tenon.dev/tenon/internal/testing/rig"
)

// deleteManifests runs `tenon install | kubectl delete -f -`. It expects the deletion to be refused, with a message
// that names the users that Tenon still has, such as "tenants". It returns once the unprotected objects are gone.
func deleteManifests(ctx context.Context, users string) {
	GinkgoHelper()
	const protected = 12
	manifests := run(ctx, "tenon", "install")
	_, err := rig.Run(ctx, manifests, "kubectl", "delete", "--filename=-", "--cascade=foreground")
	Expect(err).To(MatchError(And(ContainSubstring("it still has "+users), ContainSubstring("tenon uninstall"))))
	Expect(strings.Count(err.Error(), "denied request")).To(Equal(protected), "the namespace and eleven CRDs: %v", err)

	// After one refusal, kubectl waits for none of its deletions. An installation that started now would update
	// the terminating Deployment, and then lose it.
	Eventually(ctx, func() ([]string, error) {
		remaining, err := rig.Run(ctx, manifests, "kubectl", "get", "--filename=-", "--ignore-not-found", "--output=name")
		return strings.Fields(remaining), err
	}).Should(HaveLen(protected), "only the namespace and eleven CRDs should remain")
}

func expectUsualDeletionsRefused(ctx context.Context) {
	GinkgoHelper()
	for _, command := range []string{
		"--kustomize ../../config",
		"namespace tenon-system",
		"namespace tenon-agents",
		"crd tenantcontrolplanes.tenon.dev",
		// Argo CD deletes each object of an application like this.
		"crd datastores.tenon.dev --cascade=foreground",
		"pvc --all --namespace tenon-system",
	} {
		_, err := rig.Run(ctx, "", "kubectl", strings.Fields("delete --dry-run=server "+command)...)
		Expect(err).To(MatchError(ContainSubstring("tenon uninstall")), command)
	}
}

// emptyOperatorNamespace tries to delete everything in the operator's namespace. That may restart an etcd member, but
// must delete none of etcd's other objects.
func emptyOperatorNamespace(ctx context.Context) {
	GinkgoHelper()
	etcdObjects := func() string {
		return run(ctx, "kubectl", "get", "statefulsets,services,secrets,configmaps,pvc", "--namespace", v1alpha1.DefaultNamespace,
			"--selector", v1alpha1.LabelName+"="+v1alpha1.DefaultDataStore,
			"--output=custom-columns=:metadata.uid,:metadata.deletionTimestamp")
	}
	before := etcdObjects()
	Expect(strings.Count(before, "<none>")).To(Equal(12), before)
	_, err := rig.Run(ctx, "", "kubectl", "delete", "all,secrets,configmaps,pvc", "--all", "--namespace", v1alpha1.DefaultNamespace)
	Expect(err).To(MatchError(ContainSubstring("tenon uninstall")))
	Expect(etcdObjects()).To(Equal(before))
}

func expectEtcdOutlastsForegroundDeletion(ctx context.Context) {
	GinkgoHelper()
	store := cluster.DefaultDataStore()
	Expect(cluster.Delete(ctx, store.DataStore, client.PropagationPolicy(metav1.DeletePropagationForeground))).To(Succeed())
	Eventually(ctx, func(g Gomega) {
		g.Expect(cluster.Read(ctx, store.DataStore)).To(Succeed())
		g.Expect(store.Finalizers).To(ConsistOf(v1alpha1.Finalizer), "the garbage collector has yet to finish")
	}).Should(Succeed())
	tenant.WaitForMarkers(ctx, tenant.WriteMarker(ctx))
}

// clearAwayEarlierSuites removes what other specs have left in this sandbox. It strips finalizers, which might never
// finish because the databases and member clusters of those specs have stopped.
func clearAwayEarlierSuites(ctx context.Context) {
	GinkgoHelper()
	abandon := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`))
	for _, kind := range []string{"Work", "MemberCluster", "TenantControlPlane"} {
		var left metav1.PartialObjectMetadataList
		left.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind + "List"))
		Expect(cluster.List(ctx, &left)).To(Succeed())
		for _, object := range left.Items {
			if object.Namespace != tenant.Namespace {
				cluster.Remove(ctx, &object)
				Expect(client.IgnoreNotFound(cluster.Patch(ctx, &object, abandon))).To(Succeed())
			}
		}
	}
	run(ctx, "kubectl", "delete", "datastores", "--field-selector=metadata.name!="+v1alpha1.DefaultDataStore)
	Eventually(ctx, func(g Gomega) {
		for line := range strings.Lines(run(ctx, "tenon", "datastore", "list")) {
			if columns := strings.Fields(line); columns[0] != "NAMESPACE" {
				g.Expect(rig.Run(ctx, "", "tenon", "datastore", "erase", columns[3], "--datastore", columns[2], "--yes")).
					Error().NotTo(HaveOccurred())
			}
		}
		g.Expect(rig.Must(guard.FindUsage(ctx, cluster)).Retained).To(BeEmpty())
	}).Should(Succeed())
}

// hubOfItself is a hub with no tenant. Its one member is the management cluster, to which a Work delivers a ConfigMap.
type hubOfItself struct {
	member    *v1alpha1.MemberCluster
	work      *v1alpha1.Work
	delivered *corev1.ConfigMap
}

func newHubOfItself(ctx context.Context) hubOfItself {
	GinkgoHelper()
	named := metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "itself"}
	kubeconfig := rig.Must(clientcmd.LoadFromFile(os.Getenv("KUBECONFIG")))
	Expect(clientcmdapi.FlattenConfig(kubeconfig)).To(Succeed())
	for _, server := range kubeconfig.Clusters {
		server.Server = "https://kubernetes.default.svc"
	}
	source := &corev1.Secret{ObjectMeta: named, Data: map[string][]byte{v1alpha1.KeyKubeconfig: rig.Must(clientcmd.Write(*kubeconfig))}}

	hub := hubOfItself{&v1alpha1.MemberCluster{ObjectMeta: named}, &v1alpha1.Work{ObjectMeta: named}, &corev1.ConfigMap{ObjectMeta: named}}
	hub.member.Spec.Imported = &v1alpha1.ImportedSource{Mode: v1alpha1.ModeDirect}
	hub.member.Spec.Imported.SecretRef.Name = source.Name
	hub.work.Spec.Manifests = []runtime.RawExtension{
		{Raw: []byte(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "default", "name": "itself"}}`)},
	}
	for _, object := range []client.Object{source, hub.member, hub.work} {
		Expect(cluster.Create(ctx, object)).To(Succeed())
	}
	Eventually(ctx, cluster.Read).WithArguments(hub.delivered).Should(Succeed())
	Eventually(ctx, func() string {
		return run(ctx, "kubectl", "get", "namespace", v1alpha1.DefaultNamespace,
			`--output=jsonpath={.metadata.annotations.tenon\.dev/in-use}`)
	}).Should(Equal("members and Works"))
	return hub
}

// expectNothingPruned asserts that the delivered ConfigMap was never deleted. It first waits for an edit to be
// delivered, which shows that the new operator has reconciled the Work.
func (h hubOfItself) expectNothingPruned(ctx context.Context) {
	GinkgoHelper()
	before := h.delivered.UID
	cluster.Edit(ctx, h.work, func() {
		h.work.Spec.Manifests[0].Raw = []byte(`{"apiVersion": "v1", "kind": "ConfigMap", ` +
			`"metadata": {"namespace": "default", "name": "itself"}, "data": {"edited": "yes"}}`)
	})
	Eventually(ctx, func(g Gomega) {
		g.Expect(cluster.Read(ctx, h.delivered)).To(Succeed())
		g.Expect(h.delivered.Data).To(HaveKey("edited"))
	}).Should(Succeed())
	Expect(h.delivered.UID).To(Equal(before))
}

func (h hubOfItself) remove(ctx context.Context) {
	GinkgoHelper()
	for _, object := range []client.Object{h.work, h.member} {
		cluster.Remove(ctx, object)
		cluster.WaitForGone(ctx, object)
	}
}

// tracesOfTenon lists the objects that have Tenon in their namespace, their name or their labels.
func tracesOfTenon(ctx context.Context) (traces []string) {
	GinkgoHelper()
	const kinds = "crds,namespaces,clusterroles,clusterrolebindings,flowschemas,prioritylevelconfigurations,validatingadmissionpolicies," +
		"priorityclasses,validatingadmissionpolicybindings,all,secrets,configmaps,serviceaccounts,roles,rolebindings,persistentvolumeclaims"
	objects := run(ctx, "kubectl", "get", kinds, "--all-namespaces",
		"--output=custom-columns=:kind,:metadata.namespace,:metadata.name,:metadata.labels")
	Expect(objects).To(ContainSubstring("cluster-admin"))
	for line := range strings.Lines(objects) {
		if strings.Contains(line, "tenon") {
			traces = append(traces, strings.Join(strings.Fields(line), " "))
		}
	}
	return traces
}
