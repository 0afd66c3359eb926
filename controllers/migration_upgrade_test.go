package controllers_test

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

var _ = DescribeTable("A migration that the last release began is finished, and its relist pod is removed",
	func(ctx context.Context, step tenantdata.Step) {
		w := newWorld(ctx).runPods()
		source, target := w.store, w.storeOn(ctx, v1alpha1.DriverEtcd)
		o := w.tenant(ctx, "demo").settles(ctx).writesKeys(ctx, source, "a")
		o.editTenant(ctx, on(target))
		current, reached := source, tenantdata.StepVerify
		if step == tenantdata.StepSwitch {
			current, reached = target, step
		}
		o.runsUntil(ctx, atStep(reached))
		o.restart()

		// That release stored no revisions, and revoked the tenant's login when it began to copy.
		record := must(target.database().Record(ctx, o.schema()))
		record.Revisions = datastore.Revisions{}
		Expect(target.database().SaveRecord(ctx, record)).To(Succeed())
		if step != tenantdata.StepPrepare && step != tenantdata.StepStop {
			Expect(source.database().Revoke(ctx, must(source.database().Record(ctx, o.schema())))).To(Succeed())
		}
		edit(ctx, &corev1.ConfigMap{ObjectMeta: o.named("demo-placement")}, func(stored *corev1.ConfigMap) {
			stored.Data[tenantdata.ResourcePlacement] = fmt.Sprintf(`{"dataStore": %q, "migration": {"source": %q, "target": %q,
				"step": %q, "relist": true, "stoppedAt": "2025-01-01T00:00:00Z", "divertedAt": "2025-01-01T00:00:01Z"}}`,
				current.object.GetName(), source.object.GetName(), target.object.GetName(), step)
		})
		own := read(ctx, &appsv1.Deployment{ObjectMeta: o.named("demo")})
		relist := &appsv1.Deployment{ObjectMeta: o.named("demo-relist"), Spec: own.Spec}
		relist.Labels, relist.OwnerReferences = own.Labels, own.OwnerReferences
		relist.Labels[v1alpha1.LabelResource] = "relist"
		create(ctx, relist)

		o.migratesTo(ctx, target).hasKeys(ctx, "a")
		Expect(exists(ctx, relist)).To(BeFalse())
		Expect(target.database().Record(ctx, o.schema())).To(HaveField("Revisions.Offset", BeNumerically(">", 0)))
	},
	Entry("from Prepare", tenantdata.StepPrepare),
	Entry("from Stop", tenantdata.StepStop),
	Entry("from Copy", tenantdata.StepCopy),
	Entry("from Verify", tenantdata.StepVerify),
	Entry("from Switch", tenantdata.StepSwitch),
)
