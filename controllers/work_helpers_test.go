package controllers_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/fleet/join"
	"tenon.dev/tenon/internal/fleet/work"
	"tenon.dev/tenon/internal/resources/enrollment"
)

// workFixture is one Work and the one member cluster that it selects. The management cluster also serves as that member.
type workFixture struct {
	*world
	member, work *owner
	// agent, if set, simulates the member's agent between the hub's passes.
	agent func(context.Context)
}

const workName = "app"

func newWorkFixture(ctx context.Context, m *owner) *workFixture {
	GinkgoHelper()
	edit(ctx, m.object.(member), func(m member) { m.Labels = map[string]string{"region": "north"} })
	return &workFixture{world: m.world, member: m.settles(ctx)}
}

// deliver sets the Work's manifests to exactly these objects. It creates the Work if there is none.
func (s *workFixture) deliver(ctx context.Context, objects ...*unstructured.Unstructured) *workFixture {
	GinkgoHelper()
	if s.work == nil {
		selector := metav1.LabelSelector{MatchLabels: map[string]string{"region": "north"}}
		s.work = s.add(ctx, &v1alpha1.Work{ObjectMeta: s.named(workName), Spec: v1alpha1.WorkSpec{ClusterSelector: selector}})
	}
	return s.change(ctx, func(spec *v1alpha1.WorkSpec) { spec.Manifests = manifestsOf(objects...) })
}

func (s *workFixture) change(ctx context.Context, change func(*v1alpha1.WorkSpec)) *workFixture {
	GinkgoHelper()
	s.work.editWork(ctx, change)
	return s
}

// run reconciles the Work and the member, and runs the agent, often enough for the longest exchange: that of an old agent.
func (s *workFixture) run(ctx context.Context) {
	GinkgoHelper()
	s.work.pass(ctx)
	s.member.pass(ctx)
	for i := 0; s.agent != nil && i < 2; i++ {
		s.agent(ctx)
		s.member.pass(ctx)
	}
	s.work.pass(ctx)
}

// yields calls run, checks that the Work's Ready condition has this reason, and returns the Work's status.
func (s *workFixture) yields(ctx context.Context, reason string) v1alpha1.WorkStatus {
	GinkgoHelper()
	s.run(ctx)
	ready := s.work.condition(ctx, v1alpha1.ConditionReady)
	Expect(ready.Reason).To(Equal(reason), ready.Message)
	return s.work.object.(*v1alpha1.Work).Status
}

func (s *workFixture) deleteWork(ctx context.Context) {
	GinkgoHelper()
	remove(ctx, s.work.object)
	s.run(ctx)
	Expect(exists(ctx, s.work.object)).To(BeFalse())
}

// eventMessages returns the messages of the Events with this reason.
func (s *workFixture) eventMessages(reason string) (messages []string) {
	for _, e := range s.operator.events {
		if e.Reason == reason {
			messages = append(messages, e.Message)
		}
	}
	return messages
}

// workRecord reads the ConfigMap in which the hub records the Works that it has sent to the member.
func (s *workFixture) workRecord(ctx context.Context) *corev1.ConfigMap {
	GinkgoHelper()
	return read(ctx, &corev1.ConfigMap{ObjectMeta: s.named("demo-work")})
}

func (s *workFixture) order(ctx context.Context) work.Order { return s.member.order(ctx) }

// order reads the order that the hub has stored for a member's agent. Its Action is empty if there is none.
func (o *owner) order(ctx context.Context) work.Order {
	GinkgoHelper()
	return ordersIn(ctx, o.privateNamespace(ctx))[workName]
}

func ordersIn(ctx context.Context, agentNamespace enrollment.PrivateNamespace) map[string]work.Order {
	GinkgoHelper()
	var secrets corev1.SecretList
	Expect(cluster.List(ctx, &secrets, client.InNamespace(agentNamespace.Namespace()))).To(Succeed())
	orders := map[string]work.Order{}
	for _, secret := range secrets.Items {
		if name, isOrder := strings.CutPrefix(secret.Name, work.OrderPrefix); isOrder {
			orders[name] = work.ParseOrder(secret.Data)
		}
	}
	return orders
}

func (s *workFixture) simulateAgent(ctx context.Context, old bool) {
	GinkgoHelper()
	applier := work.Applier{Cluster: cluster, ClusterID: read(ctx, s.member.object.(member)).Spec.ClusterID, Namespace: s.namespace}
	report := join.Report{Version: 1, Credential: "first", Facts: fleet.Facts{ClusterID: applier.ClusterID}}
	s.agent = func(ctx context.Context) { answerOrders(ctx, applier, s.member.privateNamespace(ctx), &report, old) }
	s.agent(ctx)
}

// answerOrders answers the hub's orders as a real agent does. An old agent's report has no workVersion, and only failures.
func answerOrders(ctx context.Context, applier work.Applier, agentNamespace enrollment.PrivateNamespace, report *join.Report, old bool) {
	GinkgoHelper()
	report.Work = applier.SyncAll(ctx, ordersIn(ctx, agentNamespace), report.Work, true)
	encoded := must(report.Encode())
	if old {
		for name, result := range report.Work {
			report.Work[name] = work.Result{Revision: result.Revision, Failures: result.Failures}
		}
		encoded = string(must(json.Marshal(report)))
	}
	edit(ctx, &corev1.ConfigMap{ObjectMeta: agentNamespace.ObjectMeta(join.ReportName)}, func(stored *corev1.ConfigMap) {
		stored.Data = map[string]string{join.ReportName: encoded}
	})
}

func (s *workFixture) setReport(ctx context.Context, data map[string]string) {
	GinkgoHelper()
	report := &corev1.ConfigMap{ObjectMeta: s.member.privateNamespace(ctx).ObjectMeta(join.ReportName)}
	edit(ctx, report, func(stored *corev1.ConfigMap) { stored.Data = data })
}

func manifestOf(format string, args ...any) *unstructured.Unstructured {
	GinkgoHelper()
	object := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal(fmt.Appendf(nil, format, args...), object)).To(Succeed())
	return object
}

func (s *workFixture) configMap(name string) *unstructured.Unstructured {
	return manifestOf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: %s}}", s.namespace, name)
}

// shop returns the manifest of a Namespace.
func (s *workFixture) shop() *unstructured.Unstructured {
	return manifestOf("{apiVersion: v1, kind: Namespace, metadata: {name: %s-shop}}", s.namespace)
}

func (s *workFixture) claim() *unstructured.Unstructured {
	return manifestOf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: %s, name: data},
		spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`, s.namespace)
}

func (s *workFixture) statefulSet(name string) *unstructured.Unstructured {
	return manifestOf(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {namespace: %s, name: %s},
		spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}, selector: {matchLabels: {app: db}},
		template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}}}}`, s.namespace, name)
}

// dataHolders has one object of each of Kubernetes' kinds that hold data.
func (s *workFixture) dataHolders() []*unstructured.Unstructured {
	crd := manifestOf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.%[1]s.example.com},
		spec: {group: %[1]s.example.com, names: {kind: Widget, plural: widgets}, scope: Cluster,
		versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, s.namespace)
	volume := manifestOf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s},
		spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}}}`, s.namespace)
	return []*unstructured.Unstructured{s.shop(), crd, s.claim(), volume}
}

func withPrune(object *unstructured.Unstructured, value string) *unstructured.Unstructured {
	object.SetAnnotations(map[string]string{v1alpha1.AnnotationPrune: value})
	return object
}

func withKind(object *unstructured.Unstructured, kind string) *unstructured.Unstructured {
	object.SetKind(kind)
	return object
}

// existing returns the names of those objects that exist and are not being deleted.
func existing(ctx context.Context, objects ...*unstructured.Unstructured) (names []string) {
	GinkgoHelper()
	for _, object := range objects {
		found := object.DeepCopy()
		err := cluster.Get(ctx, client.ObjectKeyFromObject(object), found)
		Expect(client.IgnoreNotFound(err)).To(Succeed())
		if err == nil && found.GetDeletionTimestamp() == nil {
			names = append(names, found.GetName())
		}
	}
	return names
}

func leftBehind(name string, reason work.KeepReason) types.GomegaMatcher {
	return And(
		HaveField("Cluster", "demo"),
		HaveField("Object", HaveSuffix(name)),
		HaveField("Reason", string(reason)),
		HaveField("Message", Not(BeEmpty())),
	)
}
