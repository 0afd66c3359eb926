package controllers_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/resources"
)

var _ = Describe("The tenant of a TenonControlPlane", func() {
	var c *clusterFixture
	isLeftRunning := func(ctx context.Context) {
		GinkgoHelper()
		Expect(read(ctx, c.hosted.object).GetDeletionTimestamp()).To(BeNil())
		c.hosted.readsItsData(ctx)
	}
	BeforeEach(func(ctx context.Context) {
		c = newWorld(ctx).workloadCluster(ctx, "demo").starts(ctx)
		c.hosted.hasRun(ctx)
	})

	It("is erased with its Cluster, but only after the Machines", func(ctx context.Context) {
		machine := &clusterv1.Machine{ObjectMeta: c.named("worker"), Spec: clusterv1.MachineSpec{
			ClusterName:       "demo",
			Bootstrap:         clusterv1.Bootstrap{DataSecretName: new("data")},
			InfrastructureRef: clusterv1.ContractVersionedObjectReference{APIGroup: "example.com", Kind: "Server", Name: "worker"},
		}}
		machine.Labels = map[string]string{clusterv1.ClusterNameLabel: "demo"}
		create(ctx, machine)
		pool := &clusterv1.MachinePool{ObjectMeta: c.named("pool"), Spec: clusterv1.MachinePoolSpec{ClusterName: "demo"}}
		pool.Labels, pool.Spec.Template.Spec = machine.Labels, machine.Spec
		create(ctx, pool)
		remove(ctx, c.cluster)
		remove(ctx, c.object)
		Expect(c.pass(ctx).RequeueAfter).To(BeNumerically(">", 0), "no watch reports a Machine's deletion")
		Expect(c.condition(ctx, v1alpha1.ConditionReconciling).Reason).To(Equal("MachinesDeleting"))
		Expect(c.condition(ctx, clusterv1.DeletingCondition).Status).To(Equal(metav1.ConditionTrue))
		Expect(c.children(ctx)).To(HaveLen(2))
		isLeftRunning(ctx)

		remove(ctx, machine)
		c.advance(c.pass(ctx).RequeueAfter)
		c.pass(ctx)
		Expect(c.condition(ctx, v1alpha1.ConditionReconciling).Message).To(ContainSubstring("MachinePools"))
		isLeftRunning(ctx)

		remove(ctx, pool)
		c.isDeleted(ctx)
		Expect(c.hosted.etcdContents(ctx)).To(BeEmpty())
		Expect(listAll(ctx, cluster, []client.ObjectList{&corev1.SecretList{}}, client.InNamespace(c.namespace))).To(BeEmpty())
	})

	DescribeTable("keeps its data for the next Cluster", func(ctx context.Context, fields string) {
		c.setTenant(ctx, fields).isDeleted(ctx)
		Expect(c.hosted.etcdContents(ctx)).To(ContainElement("data"))
		c.workloadCluster(ctx, "demo").starts(ctx).hosted.readsItsData(ctx)
	},
		Entry("if Retain was set just before the deletion", "deletionPolicy: Retain"),
		Entry("if the policy's name has a typing mistake", "deletionPolcy: Retain"),
		Entry("if the policy's value has one", "deletionPolicy: retain"),
	)

	It("outlives a control plane that is deleted by mistake, and is taken back", func(ctx context.Context) {
		remove(ctx, c.object)
		c.settles(ctx)
		Expect(c.condition(ctx, v1alpha1.ConditionStalled).Reason).To(Equal("ClusterNotDeleted"))
		isLeftRunning(ctx)

		keys := c.keys(ctx)
		forceDelete(ctx, c.object)
		c.addControlPlane(ctx, "demo")
		Expect(c.starts(ctx).keys(ctx)).To(Equal(keys))
		isLeftRunning(ctx)
	})

	It("outlives a Cluster whose finalizer was removed", func(ctx context.Context) {
		forceDelete(ctx, c.cluster)
		c.delete(ctx)
		Expect(c.operator.events).To(ContainElement(HaveField("Reason", "LeftBehind")))
		isLeftRunning(ctx)
	})

	It("passes to the Cluster's next control plane, and isn't deleted with the earlier one", func(ctx context.Context) {
		earlier := c.owner
		c.addControlPlane(ctx, "demo-x7k2p")
		c.editCluster(ctx, func(spec *clusterv1.ClusterSpec) { spec.ControlPlaneRef.Name = "demo-x7k2p" })
		c.starts(ctx)
		earlier.delete(ctx)
		Expect(c.children(ctx)).To(HaveLen(2))
		isLeftRunning(ctx)
	})

	It("follows spec.tenant after a restore, even where a field is removed", func(ctx context.Context) {
		c.setTenant(ctx, "addons: {konnectivity: {}}").starts(ctx)
		archived := restored(read(ctx, c.hosted.object.(tenant)))
		// A restore drops this metadata. Its flag --patch can add a field that spec.tenant lacks.
		archived.Annotations, archived.Spec.Admins.Users = nil, []string{"ana"}
		delete(archived.Labels, v1alpha1.LabelNamespace)
		forceDelete(ctx, c.hosted.object)
		create(ctx, archived)

		c.starts(ctx).setTenant(ctx, "").starts(ctx)
		Expect(c.tenantSpec(ctx)).To(And(HaveField("Addons.Konnectivity", BeNil()), HaveField("Admins.Users", ConsistOf("ana"))))
		isLeftRunning(ctx)
	})

	It("keeps the archive's spec while it is being restored", func(ctx context.Context) {
		annotate(ctx, c.hosted.object, v1alpha1.AnnotationRestore, "0123456789abcdef")
		archived := c.tenantSpec(ctx)
		c.setTenant(ctx, "addons: {konnectivity: {}}").reaches(ctx, "TenantRestoring")
		Expect(c.tenantSpec(ctx)).To(Equal(archived))
	})

	It("is never a user's own tenant of that name, unless the user hands that over", func(ctx context.Context) {
		theirs := c.tenant(ctx, "other-cp").hasRun(ctx)
		other := c.workloadCluster(ctx, "other")
		Expect(other.stalls(ctx, "Conflict")).To(ContainSubstring("give it the labels"))
		remove(ctx, other.cluster)
		other.delete(ctx)
		forceDelete(ctx, other.cluster)
		Expect(read(ctx, theirs.object).GetDeletionTimestamp()).To(BeNil())

		theirs.editTenant(ctx, func(t tenant) {
			t.Labels = map[string]string{v1alpha1.LabelKind: resources.KindControlPlane, clusterv1.ClusterNameLabel: "other"}
		})
		c.workloadCluster(ctx, "other").starts(ctx).hosted.readsItsData(ctx)
	})
})
