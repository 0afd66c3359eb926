package controllers_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/operations"
	"tenon.dev/tenon/internal/operations/claims"
)

var _ = Describe("A job with only the role tenon-claimer", Ordered, func() {
	var (
		p poolFixture
		// A sibling is another pod with the job's ServiceAccount. A stranger has another ServiceAccount.
		job, sibling, stranger *operations.Cluster
		claimed                *claims.Claim
		stored                 tenantClaim
	)
	newJob := func(account, pod string) *operations.Cluster {
		config := asServiceAccount(p.namespace, account)
		if pod != "" {
			config.Impersonate.Extra = map[string][]string{serviceaccount.PodUIDKey: {pod}}
		}
		return &operations.Cluster{Client: must(client.New(config, client.Options{Scheme: cluster.Scheme()})), Namespace: p.namespace}
	}
	patch := func(ctx context.Context, as client.Client, change string) error {
		return as.Patch(ctx, stored.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(change)))
	}
	belongsToAnother := MatchError(ContainSubstring("belongs to another job"))
	beForbidden := MatchError(apierrors.IsForbidden, "IsForbidden")

	BeforeAll(func(ctx context.Context) {
		useOwnCluster(ctx)
		install(ctx)
		p = newWorld(ctx).pool(ctx, 1, 5).fills(ctx)
		create(ctx, &rbacv1.RoleBinding{
			ObjectMeta: p.named("jobs"),
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "tenon-claimer"},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: serviceaccount.MakeNamespaceGroupName(p.namespace)}},
		})
		job, sibling, stranger = newJob("runner", "first"), newJob("runner", "second"), newJob("stranger", "")

		By("waiting until the API server has loaded the policy")
		forged := &v1alpha1.TenantClaim{ObjectMeta: p.named("forged"), Spec: v1alpha1.TenantClaimSpec{
			Pool: "ci", PublicKey: newAgentKey(), ClaimedBy: v1alpha1.Claimer{Username: "another"},
		}}
		Eventually(ctx, func() error { return job.Create(ctx, forged.DeepCopy(), client.DryRunAll) }).Should(belongsToAnother)
	})

	It("gets a kubeconfig, and keeps its tenant without heartbeats", func(ctx context.Context) {
		reconcileClaims := func(time.Duration, string) {
			stored = listAll(ctx, cluster, []client.ObjectList{&v1alpha1.TenantClaimList{}})[0].(tenantClaim)
			(&owner{world: p.world, object: stored, atRest: reconciled}).settles(ctx)
		}
		claimed = must(claims.Take(ctx, job, "ci", time.Hour, operations.Waiter{Progress: reconcileClaims}))
		Expect(claimed.Detach(ctx)).To(Succeed())
		Expect(claimed.Kubeconfig).To(ContainSubstring("https://" + claimed.Tenant + ".example.com"))
		Expect(claimed.Kubeconfig).To(ContainSubstring("namespace: default"))
		p.advance(time.Minute)
		(&owner{world: p.world, object: stored, atRest: reconciled}).settles(ctx)
	})

	It("can't read the keys of another job's tenant", func(ctx context.Context) {
		Expect(stranger.List(ctx, &corev1.SecretList{}, client.InNamespace(p.namespace))).To(beForbidden)
		Expect(stranger.Get(ctx, stranger.Key(claimed.Tenant+"-admin-kubeconfig"), &corev1.Secret{})).To(beForbidden)
		seen := &v1alpha1.TenantClaim{}
		Expect(stranger.Get(ctx, stranger.Key(stored.Name), seen)).To(Succeed())
		Expect(seen.Status.SealedKubeconfig).To(And(Not(BeEmpty()), Not(ContainSubstring("client-key-data"))))
		ownKey := `{"spec": {"publicKey": "` + string(newAgentKey()) + `"}}`
		Expect(patch(ctx, stranger, ownKey)).To(MatchError(ContainSubstring("can't change")))
	})

	It("can't release another job's tenant, even with the same ServiceAccount", func(ctx context.Context) {
		for _, other := range []*operations.Cluster{sibling, stranger} {
			Expect(claims.Release(ctx, other, claimed.Tenant)).To(belongsToAnother)
			Expect(patch(ctx, other, `{"metadata": {"labels": {"tenon.dev/heartbeat": "1"}}}`)).To(belongsToAnother)
			Expect(other.DeleteAllOf(ctx, &v1alpha1.TenantClaim{}, client.InNamespace(p.namespace))).To(beForbidden)
			Expect(other.Delete(ctx, &v1alpha1.TenantControlPlane{ObjectMeta: p.named(claimed.Tenant)})).To(beForbidden)
		}
	})

	It("can't keep its tenant for longer than its claim allows", func(ctx context.Context) {
		Expect(patch(ctx, job, `{"spec": {"ttl": "2h"}}`)).To(MatchError(ContainSubstring("can't change")))
		Expect(patch(ctx, job, `{"metadata": {"finalizers": null}}`)).To(beForbidden)
		Expect(patch(ctx, job, `{"metadata": {"annotations": {"tenon.dev/paused": "true"}}}`)).To(beForbidden)
	})

	It("releases its own tenant, even if another job's claim has that tenant's name", func(ctx context.Context) {
		namesake := p.claim(ctx, claimed.Tenant)
		Expect(claims.Release(ctx, job, claimed.Tenant)).To(Succeed())
		remove(ctx, namesake.object)
		(&owner{world: p.world, object: stored}).goes(ctx)
		Expect(p.tenants(ctx)).To(BeEmpty())
		Expect(claims.Release(ctx, job, claimed.Tenant)).To(MatchError(ContainSubstring("has already ended")))
	})

	It("leaves no claim behind when it gives up", func(ctx context.Context) {
		_, err := claims.Take(ctx, stranger, "ci", time.Hour, operations.Waiter{Timeout: time.Millisecond})
		Expect(err).To(MatchError(ContainSubstring("gave up on pool")))
		Expect(listAll(ctx, cluster, []client.ObjectList{&v1alpha1.TenantClaimList{}})).To(BeEmpty())
	})
})
