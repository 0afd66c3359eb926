package controllers_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/resources/pki"
	"tenon.dev/tenon/internal/resources/storeaccess"
)

// managedEtcd is a managed DataStore. It also plays the garbage collector and the storage driver.
type managedEtcd struct{ threeMembers }

func (w *world) managedEtcd(ctx context.Context, spec v1alpha1.ManagedEtcd) managedEtcd {
	GinkgoHelper()
	store := &v1alpha1.DataStore{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}, Spec: v1alpha1.DataStoreSpec{Managed: &spec}}
	return managedEtcd{threeMembers{w.add(ctx, store)}}
}

func (m managedEtcd) edit(ctx context.Context, change func(*v1alpha1.ManagedEtcd)) {
	GinkgoHelper()
	edit(ctx, m.object.(dataStore), func(store dataStore) { change(store.Spec.Managed) })
}

func (m managedEtcd) statefulSet(ctx context.Context) *appsv1.StatefulSet {
	GinkgoHelper()
	return read(ctx, &appsv1.StatefulSet{ObjectMeta: m.named("etcd-" + m.object.GetName())})
}

func (m managedEtcd) trySize(ctx context.Context, size string) error {
	patch := fmt.Appendf(nil, `{"spec": {"managed": {"size": %q}}}`, size)
	return cluster.Patch(ctx, m.object, client.RawPatch(types.MergePatchType, patch))
}

// resize sets the size, and waits until a new StatefulSet would create claims of that size.
func (m managedEtcd) resize(ctx context.Context, size string) {
	GinkgoHelper()
	Expect(m.trySize(ctx, size)).To(Succeed())
	m.pass(ctx)
	edit(ctx, m.statefulSet(ctx), func(old *appsv1.StatefulSet) {
		Expect(old.Finalizers).To(ConsistOf(metav1.FinalizerOrphanDependents), "its pods must keep running")
		old.Finalizers = nil
	})
	m.pass(ctx)
	Expect(m.statefulSet(ctx).Spec.VolumeClaimTemplates[0].Spec.Resources.Requests.Storage().String()).To(Equal(size))
}

func (m managedEtcd) setVolume(ctx context.Context, ordinal int, capacity string, failure ...corev1.ClaimResourceStatus) {
	GinkgoHelper()
	claim := read(ctx, m.claim(ordinal))
	claim.Status.Capacity = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(capacity)}
	claim.Status.AllocatedResourceStatuses = nil
	for _, status := range failure {
		claim.Status.AllocatedResources = claim.Spec.Resources.Requests
		claim.Status.AllocatedResourceStatuses = map[corev1.ResourceName]corev1.ClaimResourceStatus{corev1.ResourceStorage: status}
	}
	Expect(cluster.Status().Update(ctx, claim)).To(Succeed())
}

func (m managedEtcd) requested(ctx context.Context, ordinal int) string {
	return read(ctx, m.claim(ordinal)).Spec.Resources.Requests.Storage().String()
}

func (m managedEtcd) row(ctx context.Context, handler string) v1alpha1.ResourceStatus {
	return m.report(ctx).Resource(handler)
}

// root connects to a running managed etcd as the operator does.
func (m managedEtcd) root(ctx context.Context) *clientv3.Client {
	GinkgoHelper()
	admin := pki.TLSFiles.In(m.secret(ctx, storeaccess.ResourceAdminCertificate).Data)
	settings := datastore.Settings{
		Endpoints: []string{fmt.Sprintf("etcd-%s.%s.svc:2379", m.object.GetName(), m.namespace)},
		CA:        m.secret(ctx, storeaccess.ResourceCA).Data[pki.KeyBundle],
		Login:     datastore.Credential{Certificate: admin.Certificate, Key: admin.Key},
	}
	dial := func(ctx context.Context, address string) (net.Conn, error) {
		return m.network.Dial(ctx, "tcp", address)
	}
	connection := must(clientv3.New(clientv3.Config{
		Endpoints:   settings.EtcdURLs(),
		TLS:         must(settings.TLSConfig()),
		Logger:      zap.NewNop(),
		DialOptions: []grpc.DialOption{grpc.WithContextDialer(dial)},
	}))
	DeferCleanup(func() { _ = connection.Close() }) // It reports only that the client is now closed.
	return connection
}

func haveQuotaFor(volumeBytes int64) OmegaMatcher {
	return HaveField("Spec.Containers", ConsistOf(HaveField("Args", ContainElement(fmt.Sprint("--quota-backend-bytes=", volumeBytes/5*2)))))
}

var _ = Describe("A managed etcd's size", func() {
	var w *world
	BeforeEach(func(ctx context.Context) { w = newWorld(ctx) })
	ofClass := func(ctx context.Context, members int32, expandable bool) managedEtcd {
		class := create(ctx, &storagev1.StorageClass{
			ObjectMeta: metav1.ObjectMeta{Name: w.namespace}, Provisioner: "example.com/disk", AllowVolumeExpansion: &expandable,
		})
		spec := v1alpha1.ManagedEtcd{Replicas: members, Size: new(resource.MustParse("1Gi")), StorageClassName: &class.Name}
		m := w.managedEtcd(ctx, spec)
		m.reaches(ctx, "MembersStarting")
		for ordinal := range int(members) {
			m.start(ctx, ordinal)
			edit(ctx, m.claim(ordinal), func(claim *corev1.PersistentVolumeClaim) { claim.Spec.StorageClassName = &class.Name })
			m.setVolume(ctx, ordinal, "1Gi")
		}
		return m
	}

	It("raises the quota only once every volume has grown and every member is ready", func(ctx context.Context) {
		m := ofClass(ctx, 3, true)
		before := m.template(ctx)
		m.resize(ctx, "2Gi")
		for ordinal := range 3 {
			Expect(m.requested(ctx, ordinal)).To(Equal("2Gi"))
			m.pass(ctx)
			Expect(m.row(ctx, "volumes").Message).To(ContainSubstring(m.claim(ordinal).Name))
			Expect(m.template(ctx)).To(Equal(before))
			m.setVolume(ctx, ordinal, "2Gi")
		}
		m.setReady(ctx, 0, corev1.ConditionFalse)
		m.pass(ctx)
		Expect(m.row(ctx, "volumes").Message).To(ContainSubstring("once all of them are ready"))
		Expect(m.template(ctx)).To(haveQuotaFor(1 << 30))

		m.setReady(ctx, 0, corev1.ConditionTrue)
		m.pass(ctx)
		Expect(m.template(ctx)).To(haveQuotaFor(2 << 30))
		Expect(m.trySize(ctx, "1536Mi")).To(MatchError(ContainSubstring("can't shrink")))
	})

	It("can be taken back if the StorageClass can't expand, and restarts nothing", func(ctx context.Context) {
		m := ofClass(ctx, 1, false)
		before := m.template(ctx)
		m.resize(ctx, "2Gi")
		Expect(m.condition(ctx, v1alpha1.ConditionStalled)).To(And(
			HaveField("Reason", "VolumeNotExpandable"),
			HaveField("Message", And(ContainSubstring("allowVolumeExpansion"), ContainSubstring("spec.managed.size back to 1Gi"))),
		))
		Expect(m.template(ctx)).To(Equal(before))

		m.resize(ctx, "1Gi")
		Expect(m.row(ctx, "volumes").State).To(Equal(v1alpha1.StateReady))
		Expect(m.template(ctx)).To(Equal(before))
	})

	It("can be lowered after the storage driver has given up", func(ctx context.Context) {
		m := ofClass(ctx, 1, true)
		m.resize(ctx, "2Ti")
		m.setVolume(ctx, 0, "1Gi", corev1.PersistentVolumeClaimControllerResizeInfeasible)
		Expect(m.stalls(ctx, "VolumeNotExpandable")).To(ContainSubstring("storage driver"))
		m.resize(ctx, "2Gi")
		Expect(m.requested(ctx, 0)).To(Equal("2Gi"))
		Expect(m.row(ctx, "volumes").Reason).To(Equal("VolumeExpanding"))
	})
})

var _ = Describe("A full managed etcd", Ordered, func() {
	var (
		m    managedEtcd
		root *clientv3.Client
	)
	value := strings.Repeat("x", 200<<10)
	// spaceBecomes runs passes until the handler that watches etcd's space has this reason.
	spaceBecomes := func(ctx context.Context, reason string) {
		GinkgoHelper()
		m.advance(time.Minute)
		Eventually(ctx, func() v1alpha1.ResourceStatus {
			_ = m.step(ctx) // The row says how it went.
			return m.row(ctx, "space")
		}).Should(And(HaveField("Reason", reason), Not(HaveField("State", v1alpha1.StateBlocked))))
	}
	fill := func(ctx context.Context, key func(i int) string) {
		GinkgoHelper()
		var err error
		for i := 0; err == nil; i++ {
			_, err = root.Put(ctx, key(i), value)
		}
		Expect(err).To(MatchError(rpctypes.ErrNoSpace))
	}
	fillBelow := func(ctx context.Context, prefix string) {
		GinkgoHelper()
		fill(ctx, func(i int) string { return fmt.Sprint(prefix, i) })
		spaceBecomes(ctx, storeaccess.ReasonFull)
	}
	recovers := func(ctx context.Context) {
		GinkgoHelper()
		spaceBecomes(ctx, "")
		Expect(root.Put(ctx, "/probe", value)).Error().NotTo(HaveOccurred())
		Expect(must(root.Get(ctx, "/precious")).Kvs).To(HaveLen(1))
	}

	BeforeAll(func(ctx context.Context) {
		m = newWorld(ctx).runPods().managedEtcd(ctx, v1alpha1.ManagedEtcd{Replicas: 1})
		// The API allows no size that would be quick to fill, so the volume is one that has yet to grow from 40Mi.
		m.pass(ctx)
		edit(ctx, &corev1.ConfigMap{ObjectMeta: m.named("etcd-" + m.object.GetName() + "-roster")}, func(roster *corev1.ConfigMap) {
			roster.Data["volume-size"] = "40Mi"
		})
		spaceBecomes(ctx, "")
		m.setVolume(ctx, 0, "40Mi")
		root = m.root(ctx)
		must(root.Put(ctx, "/precious", "data"))
	})

	It("recovers by itself if only its history has filled it", func(ctx context.Context) {
		fill(ctx, func(int) string { return "/rewritten" })
		recovers(ctx)
	})

	It("recovers when the data is deleted", func(ctx context.Context) {
		fillBelow(ctx, "/big/")
		Expect(m.row(ctx, "space").Message).To(And(ContainSubstring("16 MiB"), ContainSubstring("spec.managed.size")))
		must(root.Delete(ctx, "/big/", clientv3.WithPrefix()))
		recovers(ctx)
	})

	It("recovers when a tenant is deleted", func(ctx context.Context) {
		o := m.tenant(ctx, "demo", on(m.owner)).settles(ctx)
		fillBelow(ctx, "/"+o.schema()+"/")
		o.delete(ctx)
		recovers(ctx)
	})

	It("drops the alarm of a member that has been replaced", func(ctx context.Context) {
		alarm := &etcdserverpb.AlarmRequest{Action: etcdserverpb.AlarmRequest_ACTIVATE, Alarm: etcdserverpb.AlarmType_NOSPACE, MemberID: 7}
		must(etcdserverpb.NewMaintenanceClient(root.ActiveConnection()).Alarm(ctx, alarm))
		recovers(ctx)
	})

	It("recovers when its volume has grown", func(ctx context.Context) {
		fillBelow(ctx, "/big/")
		m.setVolume(ctx, 0, "8Gi")
		recovers(ctx)
		Expect(m.settles(ctx).template(ctx)).To(haveQuotaFor(8 << 30))
	})
})

var _ = It("A tenant on a full etcd can delete an object, unless that has to change the object first", func(ctx context.Context) {
	w := newWorld(ctx).runPods()
	store := w.storeOn(ctx, v1alpha1.DriverEtcd)
	api := w.tenant(ctx, "demo", on(store), replicas(1)).settles(ctx).admin(ctx)
	plain := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "plain"}}
	held := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "held", Finalizers: []string{foreign}}}
	Expect(api.Create(ctx, plain)).To(Succeed())
	Expect(api.Create(ctx, held)).To(Succeed())

	store.fill(ctx)
	Expect(api.Delete(ctx, plain)).To(Succeed())
	Expect(api.Delete(ctx, held)).To(MatchError(ContainSubstring("database space exceeded")))
})
