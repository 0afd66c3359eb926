package controllers_test

import (
	"context"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/resources/tenant/migration"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

var _ = It("Tenants that migrate at once take turns, hold no worker, and keep serving meanwhile", func(ctx context.Context) {
	w := newWorld(ctx).runPods()
	source, woken := w.storeOn(ctx, mySQL), make(chan client.ObjectKey, 1000)
	go w.operator.Copies.Run(ctx, func(key client.ObjectKey) { woken <- key })
	var (
		tenants []*owner
		tables  []string
	)
	for i := range migration.MaxCopies + 2 {
		o := w.tenant(ctx, fmt.Sprint("t", i), on(source)).settles(ctx).writesKeys(ctx, source, "a")
		o.editTenant(ctx, on(w.store))
		o.runsUntil(ctx, atStep(tenantdata.StepPrepare))
		tenants, tables = append(tenants, o), append(tables, o.schema()+".kine WRITE")
	}
	copying, waiting := tenants[:migration.MaxCopies], tenants[migration.MaxCopies:]

	By("making the first copies last, with a lock on their tables")
	lock := must(sqlServers[mySQL].Root.Conn(ctx))
	DeferCleanup(func() { _ = lock.Close() }) // It may be closed already.
	must(lock.ExecContext(ctx, "LOCK TABLES "+strings.Join(tables[:migration.MaxCopies], ", ")))
	for _, o := range copying {
		o.reaches(ctx, "Migrating")
		Expect(o.dataStatus(ctx)).To(atStep(tenantdata.StepCopy))
	}
	for _, o := range waiting {
		Expect(o.reaches(ctx, "Migrating")).To(ContainSubstring("waits for its turn"))
		o.writesKeys(ctx, source, "a", "b")
	}
	for _, o := range tenants {
		o.pass(ctx)
		Expect(o.operator.requests).To(BeEmpty())
		Expect(o.report(ctx).Resource("deployment").State).To(Equal(v1alpha1.StateReady))
	}

	By("passing on the turn of a tenant that is deleted")
	remove(ctx, copying[0].object)
	Expect(lock.Close()).To(Succeed())
	copying[0].goes(ctx)
	Eventually(woken).Should(Receive(Equal(client.ObjectKeyFromObject(waiting[0].object))))
	waiting[0].migratesTo(ctx, w.store).hasKeys(ctx, "a", "b")
	for _, o := range slices.Concat(copying[1:], waiting[1:]) {
		o.migratesTo(ctx, w.store)
	}
})
