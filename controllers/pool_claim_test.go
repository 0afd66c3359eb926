package controllers_test

import (
	"context"
	"fmt"
	"math/rand"
	"net/http"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/resources/tenantclaim"
)

var _ = Describe("A TenantClaim", func() {
	var (
		w *world
		p poolFixture
	)
	BeforeEach(func(ctx context.Context) {
		w = newWorld(ctx)
		p = w.pool(ctx, 1, 60).fills(ctx)
	})

	It("goes with its tenant when its time runs out, which counts from when it got the tenant", func(ctx context.Context) {
		p.claim(ctx, "earlier").gets(ctx)
		claim := p.claim(ctx, "job")
		claim.reaches(ctx, "PoolEmpty")
		w.advance(2 * day)
		p.fills(ctx)
		t := claim.gets(ctx)
		Expect(claim.status(ctx).ExpiresAt.Time).To(BeTemporally("==", w.clock.Now().Add(day)))
		w.advance(day - time.Second)
		w.restart()
		Expect(claim.pass(ctx).RequeueAfter).To(Equal(time.Second))
		w.advance(time.Second)
		claim.goes(ctx)
		Expect(exists(ctx, t)).To(BeFalse())
		Expect(w.operator.events).To(ContainElement(HaveField("Reason", "Expired")))
	})

	It("goes with its tenant when its heartbeat stops, and gets a fresh start from a new operator", func(ctx context.Context) {
		const almost = tenantclaim.HeartbeatTimeout - time.Second
		claim := p.claim(ctx, "job", withHeartbeat)
		t := claim.gets(ctx)
		w.advance(almost)
		edit(ctx, claim.object.(tenantClaim), func(c tenantClaim) { c.Labels[v1alpha1.LabelHeartbeat] = "2" })
		claim.pass(ctx)
		Expect(w.operator.requests).To(BeEmpty())
		w.advance(almost)
		claim.settles(ctx)
		w.advance(time.Hour)
		w.restart()
		Expect(claim.settles(ctx).pass(ctx).RequeueAfter).To(Equal(tenantclaim.HeartbeatTimeout))
		w.advance(tenantclaim.HeartbeatTimeout)
		claim.goes(ctx)
		Expect(exists(ctx, t)).To(BeFalse())
	})

	It("whose job died while it waited takes no tenant", func(ctx context.Context) {
		p.claim(ctx, "earlier").gets(ctx)
		claim := p.claim(ctx, "job", withHeartbeat)
		claim.reaches(ctx, "PoolEmpty")
		p.fills(ctx)
		w.advance(tenantclaim.HeartbeatTimeout)
		claim.goes(ctx)
		Expect(p.tenants(ctx)).To(HaveLen(3))
	})

	It("ends when its tenant is deleted, and takes no other", func(ctx context.Context) {
		claim := p.claim(ctx, "job")
		t := claim.gets(ctx)
		p.fills(ctx)
		remove(ctx, t)
		claim.goes(ctx)
		Expect(p.tenants(ctx)).To(ConsistOf(Satisfy(tenantclaim.IsAvailable)))
	})

	It("waits for the claims before it, unless those could never take a tenant", func(ctx context.Context) {
		unusable := p.claim(ctx, "a", func(c tenantClaim) { c.Spec.PublicKey = v1alpha1.PublicKey(strings.Repeat("A", 43) + "=") })
		first, second := p.claim(ctx, "b"), p.claim(ctx, "c")
		unusable.stalls(ctx, "KeyInvalid")
		second.reaches(ctx, "PoolEmpty")
		first.gets(ctx)
	})

	It("can't get at another claim's tenant by naming it, and leaves a copy of its own tenant", func(ctx context.Context) {
		claim := p.claim(ctx, "job")
		t := claim.gets(ctx)
		imitation := p.claim(ctx, "imitation", func(c tenantClaim) { c.Annotations = read(ctx, claim.object).GetAnnotations() })
		imitation.goes(ctx)
		Expect(exists(ctx, t)).To(BeTrue())

		remove(ctx, t)
		copied := create(ctx, restored(t))
		claim.goes(ctx)
		Expect(exists(ctx, copied)).To(BeTrue())
	})

	It("deletes a tenant that has lost its pool's labels", func(ctx context.Context) {
		claim := p.claim(ctx, "job")
		t := claim.gets(ctx)
		edit(ctx, t, func(t tenant) { t.Labels = nil })
		claim.delete(ctx)
		Expect(exists(ctx, t)).To(BeFalse())
	})

	It("gets no tenant that was restored with its pool, because a job may have used that since the backup", func(ctx context.Context) {
		before := p.names(ctx)
		backup := restored(read(ctx, p.object.(tenantPool)))
		forceDelete(ctx, p.object)
		p = poolFixture{w.add(ctx, backup)}
		claim := p.claim(ctx, "job")
		claim.reaches(ctx, "PoolEmpty")
		p.fills(ctx)
		Expect(claim.gets(ctx).Name).NotTo(BeElementOf(before))
		Expect(p.names(ctx)).To(ContainElements(before))
	})

	It("stalls on a pool that doesn't exist", func(ctx context.Context) {
		Expect(p.claim(ctx, "job", func(c tenantClaim) { c.Spec.Pool = "typo" }).stalls(ctx, "PoolNotFound")).To(ContainSubstring("typo"))
	})

	It("among fifty on a pool of five gets a tenant of its own, from two operators that die at random", func(ctx context.Context) {
		p.edit(ctx, func(spec *v1alpha1.TenantPoolSpec) { spec.Size = 5 })
		p.fills(ctx)
		waiting := map[string]claimFixture{}
		for i := range 50 {
			name := fmt.Sprintf("job-%02d", i)
			waiting[name] = p.claim(ctx, name)
		}
		random := rand.New(rand.NewSource(GinkgoRandomSeed()))
		// runUntilKilled reconciles everything once, but dies just before or just after one of its writes.
		runUntilKilled := func(o *operator, writesLeft int) {
			defer GinkgoRecover()
			ctx, kill := context.WithCancel(ctx)
			defer kill()
			o.intercept = func(_ request, send sender) (*http.Response, error) {
				if writesLeft--; writesLeft > 1 {
					return send()
				}
				defer kill()
				if writesLeft == 1 {
					return send()
				}
				return nil, errInjected
			}
			// A pass may fail, because its operator dies or loses a race.
			_, _ = o.reconcile(ctx, p.object)
			for _, name := range sortedKeys(waiting) {
				_, _ = o.reconcile(ctx, waiting[name].object)
			}
		}

		given := sets.New[string]()
		Eventually(ctx, func() map[string]claimFixture {
			var operators sync.WaitGroup
			for range 2 {
				o, writes := w.newOperator(), 1+random.Intn(80)
				operators.Go(func() { runUntilKilled(o, writes) })
			}
			operators.Wait()
			p.startTenants(ctx)
			for name, claim := range waiting {
				if claim.status(ctx).SealedKubeconfig != nil {
					given.Insert(claim.gets(ctx).Name)
					delete(waiting, name)
				}
			}
			return waiting
		}).Should(BeEmpty())
		Expect(given).To(HaveLen(50))
	})
})
