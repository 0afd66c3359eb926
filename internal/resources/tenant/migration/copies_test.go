package migration

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/internal/datastore"
)

func TestFiftyTenantsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const tenants, copyTime = 50, time.Hour
		g, copies, woken := NewWithT(t), &Copies{}, make(chan client.ObjectKey, tenants*tenants)
		go copies.Run(t.Context(), func(key client.ObjectKey) { woken <- key })
		synctest.Wait()
		for i := range tenants {
			woken <- client.ObjectKey{Name: fmt.Sprint(i)}
		}

		// A tenant has a pass only when it is woken, so a wake-up that is missing leaves this loop blocked.
		start, moved := time.Now(), map[client.ObjectKey]bool{}
		for len(moved) < tenants {
			key := <-woken
			switch job, task := copies.find(key); {
			case moved[key], task.isRunning():
			case job != nil:
				g.Expect(task.err).NotTo(HaveOccurred())
				moved[key] = true
				copies.endTurn(key)
			default:
				if job := takeEmptyTurn(g, copies, key); job != nil {
					copies.start(key, job, "copy", func(ctx context.Context, _ *datastore.LiveCopy) error {
						time.Sleep(copyTime)
						return ctx.Err()
					})
				}
			}
		}
		g.Expect(time.Since(start)).To(Equal((tenants + MaxCopies - 1) / MaxCopies * copyTime))
	})
}

func TestAnUnusedTurnGoesToAnotherTenant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, copies, next := NewWithT(t), &Copies{}, client.ObjectKey{Name: "next"}
		for i := range MaxCopies {
			g.Expect(takeEmptyTurn(g, copies, client.ObjectKey{Name: fmt.Sprint(i)})).NotTo(BeNil())
		}
		time.Sleep(abandonedAfter)
		g.Expect(copies.hasRoom(next)).To(BeFalse())
		time.Sleep(time.Second)
		g.Expect(takeEmptyTurn(g, copies, next)).NotTo(BeNil())
	})
}

func takeEmptyTurn(g Gomega, copies *Copies, key client.ObjectKey) *copyJob {
	job, err := copies.takeTurn(key, "", func() (*datastore.LiveCopy, error) { return nil, nil })
	g.Expect(err).NotTo(HaveOccurred())
	return job
}
