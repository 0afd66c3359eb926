package controllers_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/fleet/join"
	"tenon.dev/tenon/internal/fleet/work"
	"tenon.dev/tenon/internal/resources/enrollment"
	"tenon.dev/tenon/internal/resources/hub/works"
)

// fleetFixture is several members and their Works. Each member is one namespace of the management cluster, to which its simulated
// agent is confined.
type fleetFixture struct {
	*world
	members []*fleetMember
	works   []*owner
}

type fleetMember struct {
	*owner
	// home is the namespace that stands for the member cluster.
	home    string
	onHub   enrollment.PrivateNamespace
	report  join.Report
	offline bool
	// oldAgent makes the agent report as one of the first release does.
	oldAgent bool
}

// newFleet makes a member for each region. They are named m0, m1 and so on.
func newFleet(ctx context.Context, regions ...string) *fleetFixture {
	GinkgoHelper()
	f := &fleetFixture{world: newWorld(ctx)}
	for _, region := range regions {
		f.join(ctx, f.namespace, region)
	}
	return f
}

func (f *fleetFixture) join(ctx context.Context, hubNamespace, region string) *fleetMember {
	GinkgoHelper()
	name := fmt.Sprint("m", len(f.members))
	home := create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.namespace + "-" + name}}).Name
	object := &v1alpha1.MemberCluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: hubNamespace, Name: name, Labels: map[string]string{"region": region}},
		Spec:       v1alpha1.MemberClusterSpec{Agent: &v1alpha1.AgentSource{}, PublicKey: newAgentKey(), ClusterID: home},
	}
	m := &fleetMember{owner: f.add(ctx, object), home: home}
	m.pass(ctx)
	m.onHub = m.privateNamespace(ctx)
	m.report = join.Report{Version: 1, Credential: "first", Facts: fleet.Facts{ClusterID: home, Version: "v1.34.3", ConfinedTo: home}}
	m.comeOnline(ctx)
	f.members = append(f.members, m)
	return m
}

func (m *fleetMember) lease() *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: m.onHub.ObjectMeta(join.HeartbeatName)}
}

func (m *fleetMember) comeOnline(ctx context.Context) {
	GinkgoHelper()
	beat := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"holderIdentity": "agent"}}`))
	Expect(cluster.Patch(ctx, m.lease(), beat, client.FieldOwner(join.AgentName))).To(Succeed())
	m.offline = false
	m.runAgent(ctx)
	m.settles(ctx)
}

// goOffline stops the agent, and makes the hub notice at once.
func (m *fleetMember) goOffline(ctx context.Context) {
	GinkgoHelper()
	m.offline = true
	remove(ctx, m.lease())
	m.reaches(ctx, fleet.AwaitingAgent)
}

// runAgent does what a real agent does in one sync.
func (m *fleetMember) runAgent(ctx context.Context) {
	GinkgoHelper()
	if m.offline {
		return
	}
	applier := work.Applier{Cluster: cluster, ClusterID: m.home, Namespace: m.home, Confined: true}
	answerOrders(ctx, applier, m.onHub, &m.report, m.oldAgent)
}

// work creates a Work that selects every member of the fixture's namespace.
func (f *fleetFixture) work(ctx context.Context, name string, spec v1alpha1.WorkSpec) *owner {
	GinkgoHelper()
	f.works = append(f.works, f.add(ctx, &v1alpha1.Work{ObjectMeta: f.named(name), Spec: spec}))
	return f.works[len(f.works)-1]
}

// round lets the Works assign, the members deliver, the agents apply, the members record the results, and the Works sum those up.
// The members that a Work assigns to at the end get their orders in the next round.
func (f *fleetFixture) round(ctx context.Context) {
	GinkgoHelper()
	for _, w := range f.works {
		w.pass(ctx)
	}
	for _, m := range f.members {
		m.pass(ctx)
		m.runAgent(ctx)
		m.pass(ctx)
	}
	for _, w := range f.works {
		w.pass(ctx)
	}
}

// nextBatch is a round, after enough time for a healthy batch to have settled.
// Each heartbeat has the real time, and so is later than the fixture's clock.
func (f *fleetFixture) nextBatch(ctx context.Context) {
	GinkgoHelper()
	f.advance(11 * time.Second)
	for _, m := range f.members {
		m.pass(ctx)
	}
	f.round(ctx)
}

// having returns the names of the members on which the ConfigMap "settings" has this value.
func (f *fleetFixture) having(ctx context.Context, value string) (names []string) {
	GinkgoHelper()
	for _, m := range f.members {
		if m.settings(ctx, "settings")["value"] == value {
			names = append(names, m.object.GetName())
		}
	}
	return names
}

// settings returns the data of a ConfigMap on the member, or nil if there is none.
func (m *fleetMember) settings(ctx context.Context, name string) map[string]string {
	GinkgoHelper()
	configMap := &corev1.ConfigMap{}
	Expect(client.IgnoreNotFound(cluster.Get(ctx, client.ObjectKey{Namespace: m.home, Name: name}, configMap))).To(Succeed())
	return configMap.Data
}

func manifestsOf(objects ...*unstructured.Unstructured) (manifests []runtime.RawExtension) {
	for _, object := range objects {
		manifests = append(manifests, runtime.RawExtension{Raw: must(object.MarshalJSON())})
	}
	return manifests
}

func settingsManifest(value string) *unstructured.Unstructured {
	return manifestOf("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {value: %q}}", value)
}

// deploymentManifest returns a Deployment. No controller runs in the test cluster, so it is unhealthy until markAvailable is called.
func deploymentManifest(app string) *unstructured.Unstructured {
	return manifestOf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: %[1]s}},
		template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: main, image: web}]}}}}`, app)
}

func markAvailable(ctx context.Context, namespace string) {
	GinkgoHelper()
	deployment := read(ctx, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "web"}})
	deployment.Status = appsv1.DeploymentStatus{
		ObservedGeneration: deployment.Generation, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1,
		Conditions: []appsv1.DeploymentCondition{
			{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue},
			{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"},
		},
	}
	Expect(cluster.Status().Update(ctx, deployment)).To(Succeed())
}

func (o *owner) editWork(ctx context.Context, change func(*v1alpha1.WorkSpec)) {
	GinkgoHelper()
	edit(ctx, o.object.(works.Work), func(w works.Work) { change(w.WorkSpec()) })
}

func (o *owner) setManifests(ctx context.Context, objects ...*unstructured.Unstructured) {
	GinkgoHelper()
	o.editWork(ctx, func(spec *v1alpha1.WorkSpec) { spec.Manifests = manifestsOf(objects...) })
}

func (o *owner) workStatus(ctx context.Context) *v1alpha1.WorkStatus {
	GinkgoHelper()
	return read(ctx, o.object.(works.Work)).WorkStatus()
}

// entryOf returns the entry of status.members that names a member.
func (o *owner) entryOf(ctx context.Context, member string) v1alpha1.WorkMembers {
	GinkgoHelper()
	entries := o.workStatus(ctx).Members
	i := slices.IndexFunc(entries, func(entry v1alpha1.WorkMembers) bool { return slices.Contains(entry.Names, member) })
	Expect(i).NotTo(Equal(-1), "%s should be in %v", member, entries)
	return entries[i]
}

// says returns a condition's status, reason and message in one line.
func (o *owner) says(ctx context.Context, condition string) string {
	GinkgoHelper()
	found := o.condition(ctx, condition)
	return strings.Join([]string{string(found.Status), found.Reason, found.Message}, ": ")
}
