package controllers_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
)

var _ = Describe("Names", func() {
	It("that look alike get distinct schemas and logins", func(ctx context.Context) {
		long, digit := strings.Repeat("x", 59), newWorldIn(ctx, "1team")
		tenants := []*owner{
			newWorldIn(ctx, "a-b").tenant(ctx, "c"), newWorldIn(ctx, "a").tenant(ctx, "b-c"),
			digit.tenant(ctx, long+"a"), digit.tenant(ctx, long+"b"),
		}
		for _, key := range []string{"schema", "username"} {
			var seen []string
			for _, o := range tenants {
				name := string(o.settles(ctx).secret(ctx, v1alpha1.ResourceDataStoreConfig).Data[key])
				Expect(name).To(And(MatchRegexp(`^[a-z][a-z0-9_]{0,31}$`), Not(BeElementOf(seen))))
				seen = append(seen, name)
			}
		}
	})

	It("of the greatest length work for a tenant and its pods", func(ctx context.Context) {
		o := newWorldIn(ctx, strings.Repeat("n", 63)).tenant(ctx, strings.Repeat("x", 63), replicas(2))
		o.reaches(ctx, "PodsStarting")
		Expect(o.lingeringPod(ctx).UID).NotTo(BeEmpty())
	})

	It("of the greatest length work for a managed DataStore", func(ctx context.Context) {
		spec := v1alpha1.DataStoreSpec{Managed: &v1alpha1.ManagedEtcd{Replicas: 1}}
		o := newWorld(ctx).runPods().add(ctx, &v1alpha1.DataStore{ObjectMeta: metav1.ObjectMeta{Name: strings.Repeat("x", 47)}, Spec: spec})
		set, _ := o.settles(ctx).workload(ctx)
		Expect(len(set.GetName())).To(BeNumerically("<=", 52), "a StatefulSet's controller adds 11 characters, and makes that a label")
	})

	It("that collide are the later tenant's Conflict, and nothing is overwritten", func(ctx context.Context) {
		w := newWorld(ctx)
		first, second := w.tenant(ctx, "a").settles(ctx), w.tenant(ctx, "a-front-proxy")
		// No two handlers' suffixes overlap like this yet, so the spec makes the collision.
		taken := restored(first.secret(ctx, v1alpha1.ResourceCA))
		taken.Name = "a-front-proxy-ca"
		create(ctx, taken)
		versions := versionsOf(first.children(ctx))

		Expect(second.stalls(ctx, "Conflict")).To(ContainSubstring(taken.Name))
		second.delete(ctx)
		Expect(versionsOf(first.children(ctx))).To(Equal(versions))
	})
})
