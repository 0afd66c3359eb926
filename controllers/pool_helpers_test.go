package controllers_test

import (
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/tenantclaim"
	"tenon.dev/tenon/internal/sandbox/binaries"
	"tenon.dev/tenon/internal/utilities"
	"tenon.dev/tenon/internal/utilities/sealing"
)

type (
	tenantPool  = *v1alpha1.TenantPool
	tenantClaim = *v1alpha1.TenantClaim
)

var (
	fullPool = subject{name: "a full TenantPool", childless: true, create: func(ctx context.Context, w *world) *owner {
		return w.pool(ctx, 1, 2).fills(ctx).owner
	}}
	boundClaim = subject{name: "a TenantClaim", rootless: true, create: func(ctx context.Context, w *world) *owner {
		longest := func(claim tenantClaim) { claim.Spec.TTL.Duration = tenantclaim.MaxTTL }
		return w.pool(ctx, 1, 2).fills(ctx).claim(ctx, "demo", longest).owner
	}}
	claimWithHeartbeat = subject{
		name: "a TenantClaim with a heartbeat", rootless: true, shortLived: true,
		create: func(ctx context.Context, w *world) *owner {
			return w.pool(ctx, 1, 2).fills(ctx).claim(ctx, "demo", withHeartbeat).owner
		},
	}
	pooledTenant = subject{name: "a pool's tenant", costly: true, create: func(ctx context.Context, w *world) *owner {
		o := w.runPods().tenant(ctx, "demo", replicas(1), func(t tenant) {
			t.Annotations = map[string]string{v1alpha1.AnnotationPoolEntry: "demo/checksum"}
		})
		o.reaches(ctx, "ControllersStarting")
		account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "default"}}
		Expect(o.admin(ctx).Create(ctx, account)).To(Succeed())
		return o
	}}
)

// poolFixture is a TenantPool whose tenants are never reconciled. The specs write their status and their kubeconfigs.
type poolFixture struct{ *owner }

// templateWith returns a pool's template, with more fields in YAML's flow style.
func templateWith(fields string) []byte {
	return must(yaml.YAMLToJSON(fmt.Appendf(nil, "{kubernetes: {version: %s}, %s}", binaries.DefaultKubernetes, fields)))
}

func (w *world) pool(ctx context.Context, size, limit int32) poolFixture {
	GinkgoHelper()
	pool := &v1alpha1.TenantPool{ObjectMeta: w.named("ci"), Spec: v1alpha1.TenantPoolSpec{Size: size, Max: limit}}
	pool.Spec.Template.Raw = templateWith("")
	p := poolFixture{w.add(ctx, pool)}
	DeferCleanup(func(ctx context.Context) {
		for _, t := range p.tenants(ctx) {
			forceDelete(ctx, t)
		}
	})
	return p
}

func (p poolFixture) edit(ctx context.Context, change func(*v1alpha1.TenantPoolSpec)) {
	GinkgoHelper()
	edit(ctx, p.object.(tenantPool), func(pool tenantPool) { change(&pool.Spec) })
}

func (p poolFixture) status(ctx context.Context) v1alpha1.TenantPoolStatus {
	GinkgoHelper()
	status := read(ctx, p.object.(tenantPool)).Status
	status.Report = v1alpha1.Report{}
	return status
}

func (p poolFixture) tenants(ctx context.Context) (tenants []tenant) {
	GinkgoHelper()
	for _, object := range listAll(ctx, cluster, []client.ObjectList{&v1alpha1.TenantControlPlaneList{}}, client.InNamespace(p.namespace)) {
		tenants = append(tenants, object.(tenant))
	}
	return tenants
}

func (p poolFixture) names(ctx context.Context) (names []string) {
	GinkgoHelper()
	for _, t := range p.tenants(ctx) {
		names = append(names, t.Name)
	}
	return names
}

// startTenants makes each of the pool's tenants Ready, with a kubeconfig that has the tenant's name in its address.
func (p poolFixture) startTenants(ctx context.Context) {
	GinkgoHelper()
	for _, t := range slices.DeleteFunc(p.tenants(ctx), func(t tenant) bool { return t.Status.Phase == v1alpha1.PhaseReady }) {
		login := ownLogin()
		login.Server = "https://" + t.Name + ".example.com"
		admin := &corev1.Secret{
			ObjectMeta: p.named(t.Name + "-" + v1alpha1.ResourceAdminKubeconfig),
			Data:       secrets.Data{v1alpha1.KeyAdminConf: must(login.Kubeconfig(t.Name))},
		}
		admin.Labels = labels.Merge(utilities.OwnerLabels(resources.KindTenant, t.Name),
			labels.Set{v1alpha1.LabelResource: v1alpha1.ResourceAdminKubeconfig})
		create(ctx, admin)
		t.Status.Phase = v1alpha1.PhaseReady
		Expect(cluster.Status().Update(ctx, t)).To(Succeed())
	}
}

// fills starts the pool's tenants as the pool creates them, until it is full.
func (p poolFixture) fills(ctx context.Context) poolFixture {
	GinkgoHelper()
	Eventually(ctx, func() string {
		p.pass(ctx)
		p.startTenants(ctx)
		return p.condition(ctx, v1alpha1.ConditionReady).Reason
	}).Should(Equal(reconciled))
	p.settles(ctx)
	return p
}

type claimFixture struct {
	*owner
	key *ecdh.PrivateKey
}

func withHeartbeat(claim tenantClaim) { claim.Labels = map[string]string{v1alpha1.LabelHeartbeat: "1"} }

func (p poolFixture) claim(ctx context.Context, name string, changes ...func(tenantClaim)) claimFixture {
	GinkgoHelper()
	key := must(ecdh.X25519().GenerateKey(rand.Reader))
	claim := &v1alpha1.TenantClaim{ObjectMeta: p.named(name), Spec: v1alpha1.TenantClaimSpec{
		Pool: p.object.GetName(), TTL: &metav1.Duration{Duration: day}, PublicKey: sealing.PublicKeyOf(key),
	}}
	for _, change := range changes {
		change(claim)
	}
	return claimFixture{p.add(ctx, claim), key}
}

func (c claimFixture) status(ctx context.Context) v1alpha1.TenantClaimStatus {
	GinkgoHelper()
	return read(ctx, c.object.(tenantClaim)).Status
}

// gets runs passes until the claim has a tenant, and returns that.
func (c claimFixture) gets(ctx context.Context) tenant {
	GinkgoHelper()
	c.settles(ctx)
	t := read(ctx, &v1alpha1.TenantControlPlane{ObjectMeta: c.named(c.status(ctx).Tenant)})
	Expect(sealing.Open(c.key, tenantclaim.KubeconfigPurpose, c.status(ctx).SealedKubeconfig)).To(ContainSubstring("//" + t.Name + "."))
	return t
}
