package controllers_test

import (
	"context"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/controllers"
	"tenon.dev/tenon/internal/operations"
	"tenon.dev/tenon/internal/plan"
	"tenon.dev/tenon/internal/sandbox/binaries"
)

func (w *world) newPlanner(ctx context.Context) *plan.Planner {
	GinkgoHelper()
	operator := &appsv1.Deployment{ObjectMeta: w.named("tenon")}
	operator.Spec.Template.Labels = map[string]string{"app": "tenon"}
	operator.Spec.Selector = &metav1.LabelSelector{MatchLabels: operator.Spec.Template.Labels}
	operator.Spec.Template.Spec.Containers = []corev1.Container{{Name: "manager", Image: operatorImage}}
	Expect(client.IgnoreAlreadyExists(cluster.Create(ctx, operator))).To(Succeed())
	noFlags := func([]string) (controllers.Options, error) { return controllers.Options{}, nil }
	planner := must(plan.NewPlanner(ctx, &operations.Cluster{Client: cluster, Namespace: w.namespace}, w.namespace, noFlags))
	planner.DialRegistry = w.network.Dial
	return planner
}

func fileOf(manifests ...string) *plan.File {
	GinkgoHelper()
	return must(plan.ParseFile([]byte(strings.Join(manifests, "\n---\n")), "file"))
}

var _ = Describe("A plan of a file", func() {
	var (
		w       *world
		planner *plan.Planner
	)
	BeforeEach(func(ctx context.Context) {
		w = newWorld(ctx)
		// A planner reads the real clock.
		w.clock.SetTime(time.Now().Truncate(time.Second))
		planner = w.newPlanner(ctx)
	})

	tryPlan := func(ctx context.Context, manifests ...string) ([]*plan.Plan, error) {
		plans, err := planner.Plan(ctx, fileOf(manifests...))
		return plans.Tenants, err
	}
	plansOf := func(ctx context.Context, manifests ...string) []*plan.Plan {
		GinkgoHelper()
		return must(tryPlan(ctx, manifests...))
	}
	manifestIn := func(namespace, name string, changes ...func(tenant)) string {
		t := &v1alpha1.TenantControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
		t.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("TenantControlPlane"))
		t.Spec.Kubernetes.Version, t.Spec.DataStore = binaries.DefaultKubernetes, w.store.object.GetName()
		replicas(0)(t)
		for _, change := range changes {
			change(t)
		}
		return string(must(yaml.Marshal(t)))
	}
	manifest := func(name string, changes ...func(tenant)) string { return manifestIn("", name, changes...) }
	configMap := func(namespace, name, content string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %q, name: %s}, data: {file: %q}}",
			namespace, name, content)
	}
	stallsWith := func(reason string) types.GomegaMatcher {
		return HaveField("Steps", ContainElement(And(HaveField("Stalls", true), HaveField("Reason", reason))))
	}
	succeeds := HaveField("Steps", And(Not(ContainElement(HaveField("Stalls", true))), ContainElement(HaveField("Handler", "deployment"))))
	audited := set("kubernetes.audit", "{configMapName: audit}")

	It("uses the file's new ConfigMap", func(ctx context.Context) {
		Expect(plansOf(ctx, manifest("demo", audited))).To(HaveExactElements(stallsWith("ConfigInvalid")))
		Expect(plansOf(ctx, manifest("demo", audited), configMap("", "audit", auditPolicy))).To(HaveExactElements(succeeds))
		Expect(exists(ctx, &corev1.ConfigMap{ObjectMeta: w.named("audit")})).To(BeFalse())
	})

	It("shows no change for a stored default DataStore, and says why a selector finds none", func(ctx context.Context) {
		store := w.add(ctx, &v1alpha1.DataStore{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.DefaultDataStore}, Spec: etcd.Spec()})
		w.tenant(ctx, "demo", on(store)).settles(ctx)
		Expect(plansOf(ctx, manifest("demo", func(t tenant) { t.Spec.DataStore = "" }))).To(HaveExactElements(HaveField("Diff", "")))
		Expect(plansOf(ctx, manifest("demo", selecting("absent")))).To(HaveExactElements(
			HaveField("Steps", ContainElement(And(HaveField("Waits", true), HaveField("Reason", "NoDataStoreMatches"))))))
	})

	It("with only a ConfigMap covers the living tenants that use it", func(ctx context.Context) {
		w.configMap(ctx, "audit", map[string]string{"file": auditPolicy})
		w.tenant(ctx, "other").settles(ctx)
		o := w.tenant(ctx, "demo", audited).settles(ctx)
		Expect(plansOf(ctx, configMap("", "audit", auditPolicy))).
			To(HaveExactElements(And(HaveField("Tenant.Name", "demo"), HaveField("Diff", ""), HaveField("Steps", BeEmpty()))))

		changed := strings.Replace(auditPolicy, "None", "Metadata", 1)
		Expect(plansOf(ctx, configMap("", "audit", changed))).To(HaveExactElements(And(succeeds, HaveField("Diff", And(
			ContainSubstring("-    rules: [{level: None}]\n+    rules: [{level: Metadata}]\n"),
			ContainSubstring("+++ planned/Deployment/"),
		)))))

		misspelled := strings.Replace(auditPolicy, "}", ", verb: [get]}", 1)
		Expect(plansOf(ctx, configMap("", "audit", misspelled))).To(HaveExactElements(stallsWith("ConfigInvalid")))
		stored := read(ctx, &corev1.ConfigMap{ObjectMeta: w.named("audit")})
		Expect(stored.Data).To(HaveKeyWithValue("file", auditPolicy))
		edit(ctx, stored, func(c *corev1.ConfigMap) { c.Data["file"], c.Immutable = misspelled, new(true) })
		Expect(o.stalls(ctx, "ConfigInvalid")).To(ContainSubstring("line 3: rules[0].verb: unknown field"))

		Expect(tryPlan(ctx, configMap("", "audit", changed))).Error().To(MatchError(MatchRegexp("audit would be refused: .*immutable")))
	})

	It("uses the file's Secret", func(ctx context.Context) {
		ca := w.tenant(ctx, "other").settles(ctx).secret(ctx, v1alpha1.ResourceCA).Data
		supplied := manifest("demo", set("certificates.caSecretRef", "{name: company}"))
		const secret = "{apiVersion: v1, kind: Secret, metadata: {name: company}, stringData: {tls.crt: %q, tls.key: %q}}"
		Expect(plansOf(ctx, supplied, fmt.Sprintf(secret, ca["ca.crt"], ca["ca.key"]))).To(HaveExactElements(succeeds))
		Expect(plansOf(ctx, supplied, fmt.Sprintf(secret, ca["ca.crt"], "no key"))).To(HaveExactElements(stallsWith("CAInvalid")))
	})

	It("covers a namespace that the file creates, with its labels", func(ctx context.Context) {
		name := w.namespace + "-new"
		namespace := "{apiVersion: v1, kind: Namespace, metadata: {name: " + name + ", labels: {team: %s}}}"
		w.editStore(ctx, func(spec *v1alpha1.DataStoreSpec) {
			spec.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"team": "a"}}
		})
		demo, policy := manifestIn(name, "demo", audited), configMap(name, "audit", auditPolicy)
		Expect(plansOf(ctx, demo, policy, fmt.Sprintf(namespace, "a"))).To(HaveExactElements(And(succeeds, HaveField("Diff", And(
			ContainSubstring("+++ planned/Namespace/"+name+"\n"),
			ContainSubstring("+++ planned/Service/"+name+"/demo\n"),
			Not(ContainSubstring("namespace: "+w.namespace+"\n")),
		)))))
		Expect(plansOf(ctx, demo, policy, fmt.Sprintf(namespace, "b"))).To(HaveExactElements(stallsWith("NamespaceNotAllowed")))
		Expect(tryPlan(ctx, demo, policy)).Error().To(MatchError(ContainSubstring("not found")))
		Expect(exists(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})).To(BeFalse())
	})

	It("covers the namespace that the operator would create for an agent", func(ctx context.Context) {
		Expect(plansOf(ctx, manifest("demo", set("registration", "{mode: Agent}")))).To(HaveExactElements(succeeds))
	})

	DescribeTable("finds what two tenants can't share, whether the first is in the file or in the cluster",
		func(ctx context.Context, reason string, changes ...func(tenant)) {
			first, second := manifest("first", changes...), manifest("second", changes...)
			Expect(plansOf(ctx, first, second)).To(HaveExactElements(succeeds, stallsWith(reason)))

			w.tenant(ctx, "first", changes...).settles(ctx)
			Expect(plansOf(ctx, first, second)).To(HaveExactElements(HaveField("Diff", ""), stallsWith(reason)))

			applied := w.tenant(ctx, "second", changes...)
			if reason == "NodePortInvalid" {
				applied.stallsOnInvalidWrite(ctx, reason)
			} else {
				applied.stalls(ctx, reason)
			}
		},
		// Ports this low in the range are given out last, so no other spec's load balancer has them.
		Entry("a node port", "NodePortInvalid",
			set("controlPlane.service.serviceType", "NodePort"), set("networkProfile", "{address: 192.0.2.1, port: 30041}")),
		Entry("a hostname", "Conflict", set("controlPlane.ingress", "{hostname: planned.example.com}")),
		Entry("a schema", "SchemaTaken", inSchema("planned")),
		Entry("a datastore user", "UsernameTaken", set("dataStoreUsername", "planned_user")),
	)

	It("finds an object's name that is taken, also behind a load balancer that has no address yet", func(ctx context.Context) {
		taken := configMap("", "demo-kubeadmconfig", "the user's own")
		Expect(plansOf(ctx, manifest("demo"), taken)).To(HaveExactElements(stallsWith("Conflict")))

		balanced := set("controlPlane.service.serviceType", "LoadBalancer")
		Expect(plansOf(ctx, manifest("demo", balanced))).
			To(HaveExactElements(And(succeeds, HaveField("Notes", ContainElement(ContainSubstring("wait for its load balancer"))))))
		// The operator's Deployment has this name.
		Expect(plansOf(ctx, manifest("tenon", balanced))).To(HaveExactElements(stallsWith("Conflict")))
	})
})
