//go:build e2e

package fleet_test

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/testing/rig"
)

func workOf(name string, manifests ...runtime.RawExtension) *v1alpha1.Work {
	return &v1alpha1.Work{ObjectMeta: named(name), Spec: v1alpha1.WorkSpec{Manifests: manifests}}
}

func manifest(format string, args ...any) runtime.RawExtension {
	return runtime.RawExtension{Raw: rig.Must(yaml.YAMLToJSON(fmt.Appendf(nil, format, args...)))}
}

func configMap(namespace, name, value string) runtime.RawExtension {
	return manifest("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %q, name: %s}, data: {value: %q}}", namespace, name, value)
}

const widgets = `
{apiVersion: example.com/v1, kind: Widget, metadata: {name: first}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Cluster
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`

func workSpecs() {
	It("reaches a hosted, a Direct and an agent member, prunes, and fails one manifest alone", func(ctx context.Context) {
		hosted := create(ctx, hub, &v1alpha1.MemberCluster{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "hosted", Labels: map[string]string{"team": "blue"}},
			Spec: v1alpha1.MemberClusterSpec{Description: "For a test", Hosted: &v1alpha1.HostedSource{
				Template: new(manifest("{kubernetes: {version: %s}, controlPlane: {deployment: {replicas: 1}}}", hub.Version)),
			}},
		})
		direct := ready(ctx, importCluster(ctx, "direct", kubeconfigOf(capped.admin), v1alpha1.ImportedSource{}))
		made := &v1alpha1.TenantControlPlane{ObjectMeta: named(ready(ctx, hosted).Status.Tenant)}
		Expect(ready(ctx, made).ObjectMeta).To(And(
			HaveField("Labels", HaveKeyWithValue("team", "blue")),
			HaveField("Annotations", HaveKeyWithValue(v1alpha1.AnnotationDescription, "For a test")),
		))

		create(ctx, hub, &corev1.Secret{ObjectMeta: named("widgets"), StringData: map[string]string{"widgets.yaml": widgets}})
		namespaceManifest := manifest("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", namespace)
		w := workOf("app", configMap(namespace, "first", "1"), configMap(namespace, "second", "1"), namespaceManifest)
		w.Spec.SecretRefs = []v1alpha1.LocalSecret{{Name: "widgets"}}
		Expect(ready(ctx, create(ctx, hub, w)).Status.Applied).To(BeEquivalentTo(2))

		By("reaching a member that joins later")
		_, pulled := joined(ctx)
		clusters := []client.Client{open(loginIn(ctx, hosted, v1alpha1.ResourceKubeconfig)), capped, edge}
		expectEverywhere := func(want map[string]string, where ...client.Client) {
			GinkgoHelper()
			for _, cluster := range where {
				Eventually(ctx, func() map[string]string {
					var list corev1.ConfigMapList
					Expect(cluster.List(ctx, &list, client.InNamespace(namespace))).To(Succeed())
					values := map[string]string{}
					for _, item := range list.Items {
						values[item.Name] = item.Data["value"]
					}
					delete(values, "kube-root-ca.crt")
					return values
				}).Should(Equal(want))
			}
		}
		expectEverywhere(map[string]string{"first": "1", "second": "1"}, clusters...)
		Eventually(ctx, func() int32 { return ready(ctx, w).Status.Applied }).Should(BeEquivalentTo(3))

		By("editing it, with one bad manifest, which keeps it from pruning")
		hub.Edit(ctx, w, func() {
			w.Spec.Manifests = []runtime.RawExtension{
				namespaceManifest,
				configMap(namespace, "Bad_Name", "2"),
				configMap(namespace, "first", "2"),
			}
		})
		expectEverywhere(map[string]string{"first": "2", "second": "1"}, clusters...)
		Eventually(ctx, func() []v1alpha1.WorkFailure {
			waitForFalse(ctx, w, v1alpha1.ConditionReady, "ManifestFailed")
			return w.Status.Failures
		}).Should(And(
			HaveLen(3),
			HaveEach(And(HaveField("Object", HaveSuffix("Bad_Name")), HaveField("Message", ContainSubstring("RFC 1123")))),
		))
		ready(ctx, direct)

		By("pruning nothing while a manifest can't be identified")
		hub.Edit(ctx, w, func() {
			w.Spec.Manifests = []runtime.RawExtension{namespaceManifest, manifest("{kind: ConfigMap}"), configMap(namespace, "third", "3")}
		})
		expectEverywhere(map[string]string{"first": "2", "second": "1", "third": "3"}, clusters...)
		hub.Edit(ctx, w, func() {
			w.Spec.Manifests = []runtime.RawExtension{namespaceManifest, configMap(namespace, "third", "3")}
		})
		ready(ctx, w)
		for _, m := range []member{pulled, direct, hosted} {
			Eventually(ctx, func() []corev1.Event {
				var events corev1.EventList
				deletions := client.MatchingFields{"involvedObject.kind": "Work", "reason": "Deleted"}
				Expect(hub.List(ctx, &events, client.InNamespace(namespace), deletions)).To(Succeed())
				return events.Items
			}).Should(ContainElements(
				HaveField("Message", HaveSuffix("/first on "+m.Name)),
				HaveField("Message", HaveSuffix("/second on "+m.Name)),
			))
		}

		By("repairing drift long before the next resync")
		for _, r := range []remote{edge, capped} {
			r.Remove(ctx, &corev1.ConfigMap{ObjectMeta: named("third")})
		}
		expectEverywhere(map[string]string{"third": "3"}, clusters...)

		By("removing it from the members that no longer match when they are named, and orphaning the rest")
		hub.Edit(ctx, w, func() { w.Spec.ClusterSelector.MatchLabels = hosted.Labels })
		waitForFalse(ctx, w, v1alpha1.ConditionReady, "NotSelected")
		expectEverywhere(map[string]string{"third": "3"}, clusters...)
		hub.Edit(ctx, w, func() { w.Spec.RemoveFrom = []string{direct.Name, pulled.Name} })
		expectEverywhere(map[string]string{}, clusters[1:]...)
		Expect(ready(ctx, w).Status.Matched).To(BeEquivalentTo(1))
		Expect(w.Status.LeftBehind).To(And(
			HaveLen(4),
			HaveEach(HaveField("Object", BeElementOf("Namespace "+namespace, "CustomResourceDefinition widgets.example.com"))),
		))
		hub.Edit(ctx, w, func() { w.Spec.DeletionPolicy = v1alpha1.RemovalOrphan })
		hub.Remove(ctx, w)
		hub.WaitForGone(ctx, w)
		expectEverywhere(map[string]string{"third": "3"}, clusters[0])

		for _, m := range []member{pulled, direct, hosted} {
			leave(ctx, m)
		}
		Expect(exists(ctx, hub, made)).To(BeFalse())
	})

	It("prunes nothing for a misspelt kind, shares an object with another Work, and quotes no Secret", func(ctx context.Context) {
		a, _ := joined(ctx)
		shared := manifest("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: shared}}", a.Namespace)
		has := func(name string) bool { return exists(ctx, edge.Cluster, &corev1.ConfigMap{ObjectMeta: a.Named(name)}) }
		first := ready(ctx, create(ctx, hub, workOf("first", shared, configMap(a.Namespace, "own", "1"))))
		second := ready(ctx, create(ctx, hub, workOf("second", shared)))

		create(ctx, hub, &corev1.Secret{
			ObjectMeta: named("pin"),
			StringData: map[string]string{"pin": "{apiVersion: v1, kind: Secret, metadata: {name: pin}, stringData: {pin: 314159}}"},
		})
		hub.Edit(ctx, first, func() {
			first.Spec.Manifests[1] = manifest("{apiVersion: v1, kind: ConfigMpa, metadata: {namespace: %s, name: own}}", a.Namespace)
			first.Spec.SecretRefs = []v1alpha1.LocalSecret{{Name: "pin"}}
		})
		waitForFalse(ctx, first, v1alpha1.ConditionReady, "ManifestFailed")
		Expect(fmt.Sprint(first.Status.Failures)).To(And(
			ContainSubstring("ConfigMpa"),
			ContainSubstring(".stringData.pin"),
			Not(ContainSubstring("314159")),
		))
		Expect(has("own")).To(BeTrue())

		for _, w := range []*v1alpha1.Work{first, second} {
			Expect(has("shared")).To(BeTrue())
			hub.Remove(ctx, w)
			hub.WaitForGone(ctx, w)
		}
		Expect(has("shared") || has("own")).To(BeFalse())
	})

	It("never deletes an object that was there before it", func(ctx context.Context) {
		a, _ := joined(ctx)
		theirs := create(ctx, edge.Cluster, &corev1.ConfigMap{ObjectMeta: a.Named("theirs")})
		w := ready(ctx, create(ctx, hub, workOf("settings", configMap(a.Namespace, "theirs", "1"), configMap(a.Namespace, "ours", "1"))))
		hub.Remove(ctx, w)
		hub.WaitForGone(ctx, w)
		Expect(exists(ctx, edge.Cluster, theirs)).To(BeTrue())
		Expect(exists(ctx, edge.Cluster, &corev1.ConfigMap{ObjectMeta: a.Named("ours")})).To(BeFalse())
	})
}
