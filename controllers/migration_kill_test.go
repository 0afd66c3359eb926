package controllers_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/resources/tenantdata"
	"tenon.dev/tenon/internal/testing/testenv"
)

// writer stands in for pods that never stop. It keeps creating keys and deleting every second one,
// with each login that the tenant's pods have been started with.
type writer struct {
	*owner
	logins sets.Set[string]

	mutex         sync.Mutex
	connections   []datastore.SchemaKeyspace
	kept, deleted []string
}

func (o *owner) startWriter(ctx context.Context) *writer {
	GinkgoHelper()
	w := &writer{owner: o, logins: sets.New[string]()}
	w.followPods(ctx)
	until, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	DeferCleanup(func() { stop(); running.Wait() })
	running.Go(func() {
		for i := 0; until.Err() == nil; i++ {
			w.write(until, i)
			time.Sleep(10 * time.Millisecond)
		}
	})
	return w
}

func (w *writer) write(ctx context.Context, round int) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for i, data := range w.connections {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		key, list := fmt.Sprint("written/", round, "-", i), &w.kept
		err := data.Apply(ctx, nil, []datastore.Entry{{Key: key, Value: []byte(key)}})
		if err == nil && round%2 == 1 {
			list, err = &w.deleted, data.Apply(ctx, []string{key}, nil)
		}
		cancel()
		if err == nil {
			*list = append(*list, key)
		}
	}
}

// followPods adds the tenant's current login, if pods may start with it.
func (w *writer) followPods(ctx context.Context) {
	GinkgoHelper()
	status := w.tenantStatus(ctx)
	config, login := w.secret(ctx, v1alpha1.ResourceDataStoreConfig), w.secret(ctx, v1alpha1.ResourceDataStoreCertificate)
	name, _ := tenantdata.ParseLogin(login.Data)
	paused := tenantdata.Migration{Step: tenantdata.Step(status.Data.Step)}.Pausing()
	if paused || w.logins.Has(name) || status.Data.DataStore != string(config.Data[tenantdata.KeyDataStore]) {
		return
	}
	w.logins.Insert(name)
	data := must(tenantdata.OpenData(config.Data, login.Data, new(testenv.Network).Dial)).(datastore.SplitKeyspace)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.connections = append(w.connections, data[0].Keyspace.(datastore.SchemaKeyspace))
	DeferCleanup(data.Close)
}

// getsThrough waits until two more writes have been acknowledged.
func (w *writer) getsThrough(ctx context.Context) {
	GinkgoHelper()
	w.followPods(ctx)
	count := func() int {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		return len(w.kept) + len(w.deleted)
	}
	Eventually(ctx, count).Should(BeNumerically(">=", count()+2), "the tenant should take writes")
}

// hasLostNothing checks that the tenant takes writes, and that its data shows each one that was acknowledged.
func (w *writer) hasLostNothing(ctx context.Context) {
	GinkgoHelper()
	w.getsThrough(ctx)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	found := sets.New[string]()
	for entry, err := range w.data(ctx).Scan(ctx, "") {
		found.Insert(must(entry, err).Key)
	}
	Expect(sets.New(w.kept...).Insert("precious").Difference(found)).To(BeEmpty(), "acknowledged writes are lost")
	Expect(sets.New(w.deleted...).Intersection(found)).To(BeEmpty(), "deleted keys are back")
}

type killable interface {
	Kill()
	Start(context.Context)
}

// serverOf returns the server behind the DataStores that storeOn creates. It runs again after the spec.
func serverOf(driver v1alpha1.Driver) (server killable) {
	server = otherEtcd
	if driver.SQL() {
		server = sqlServers[driver]
	}
	DeferCleanup(server.Start)
	return server
}

var _ = Describe("A migration loses no acknowledged write", func() {
	var (
		o, onEtcd, onSQL *owner
		writes           *writer
	)
	BeforeEach(func(ctx context.Context) {
		w := newWorld(ctx).runPods()
		onEtcd, onSQL = w.store, w.storeOn(ctx, postgreSQL)
		o = w.tenant(ctx, "demo").settles(ctx).writesKeys(ctx, onEtcd, "precious")
		writes = o.startWriter(ctx)
	})

	for _, driver := range []v1alpha1.Driver{v1alpha1.DriverEtcd, postgreSQL, mySQL} {
		Context("on "+string(driver), func() {
			var (
				killedStore *owner
				server      killable
			)
			BeforeEach(func(ctx context.Context) { killedStore, server = o.storeOn(ctx, driver), serverOf(driver) })

			It("when the target is killed at any step, and is back on the source meanwhile", func(ctx context.Context) {
				o.editTenant(ctx, on(killedStore))
				for _, step := range stepsBeforeResume {
					By(string(step))
					o.runsUntil(ctx, atStep(step))
					server.Kill()
					o.reaches(ctx, "DataStoreUnreachable")
					Expect(o.dataStatus(ctx)).To(And(atStep(tenantdata.StepPrepare), HaveField("DataStore", onEtcd.object.GetName())))
					writes.hasLostNothing(ctx)
					server.Start(ctx)
				}

				By("Resume, after which the target has the newer data")
				o.runsUntil(ctx, atStep(tenantdata.StepResume))
				writes.getsThrough(ctx)
				server.Kill()
				_ = o.step(ctx) // It may fail, or not need the target.
				server.Start(ctx)
				o.migratesTo(ctx, killedStore)
				writes.hasLostNothing(ctx)
			})

			It("when the source is killed at any step", func(ctx context.Context) {
				o.migratesTo(ctx, killedStore).editTenant(ctx, on(onEtcd))
				for _, step := range stepsBeforeResume[:slices.Index(stepsBeforeResume, tenantdata.StepSwitch)] {
					By(string(step))
					o.comesTo(ctx, step)
					server.Kill()
					o.reaches(ctx, "DataStoreUnreachable")
					Expect(o.dataStatus(ctx).DataStore).To(Equal(killedStore.object.GetName()))
					server.Start(ctx)
					o.pass(ctx)
					writes.getsThrough(ctx)
				}

				By("Switch and Resume, which don't need the source")
				o.runsUntil(ctx, atStep(tenantdata.StepSwitch))
				server.Kill()
				o.migratesTo(ctx, onEtcd)
				server.Start(ctx)
				writes.hasLostNothing(ctx)
			})
		})
	}

	// migratesDespite runs one operator after another, until the tenant has moved. arm says when the nth of them dies.
	// A new operator starts the copy over, so each must live longer than the last.
	migratesDespite := func(ctx context.Context, target *owner, arm fault) {
		GinkgoHelper()
		o.editTenant(ctx, on(target))
		diedAt := sets.New[tenantdata.Step]()
		for n, moved := 1, false; !moved; n++ {
			Expect(n).To(BeNumerically("<", 200), "it makes no progress")
			life, kill := context.WithCancel(ctx)
			arm(ctx, o, n, kill)
			var step tenantdata.Step
			Eventually(ctx, func() bool {
				_, _ = o.operator.reconcile(life, o.object) // It fails whenever it dies.
				o.pods.Sync(ctx)
				placement := o.storedPlacement(ctx)
				if step = placement.Step; step == tenantdata.StepFailed {
					o.force(ctx)
				}
				moved = step == "" && placement.DataStore == target.object.GetName()
				return moved || life.Err() != nil || step == tenantdata.StepSwitch && !diedAt.Has(step)
			}).Should(BeTrue())
			kill()
			o.restart()
			if step == tenantdata.StepSwitch && !diedAt.Has(step) {
				n = 0 // The steps from here on outlast a restart.
			}
			diedAt.Insert(step)
		}
		Expect(diedAt).To(And(HaveKey(tenantdata.StepCopy), HaveKey(tenantdata.StepStop), HaveKey(tenantdata.StepSwitch)))
		o.settles(ctx)
		writes.hasLostNothing(ctx)
	}

	It("when the operator dies before or after any of its writes", func(ctx context.Context) {
		migratesDespite(ctx, onSQL, crashAfterWrite)
		migratesDespite(ctx, onEtcd, atWrite(func(_ context.Context, _ *owner, _ sender, kill func()) (*http.Response, error) {
			kill()
			return nil, errInjected
		}))
	})

	It("when the operator dies between its requests to the databases", func(ctx context.Context) {
		o.editTenant(ctx, on(onSQL))
		// These are the steps at which a pass writes to a database.
		for _, step := range []tenantdata.Step{tenantdata.StepPrepare, tenantdata.StepStop, tenantdata.StepSwitch} {
			By(string(step))
			for allowed, deaths := int32(2), 0; ; allowed, deaths = 2*allowed, deaths+1 {
				o.comesTo(ctx, step)
				life, kill := context.WithCancel(ctx)
				var sent atomic.Int32
				o.network.BeforeSend(func() error {
					if sent.Add(1) > allowed {
						kill()
					}
					return life.Err()
				})
				_, _ = o.operator.reconcile(life, o.object) // It fails whenever it dies.
				o.network.BeforeSend(nil)
				died := life.Err() != nil
				kill()
				if died {
					o.restart()
				}
				if o.storedPlacement(ctx).Step != step || !died {
					Expect(deaths).To(BeNumerically(">", 1))
					break
				}
				if step == tenantdata.StepStop {
					o.runsUntil(ctx, Not(atStep(step)))
					o.force(ctx) // Too many of these deaths make the migration fail.
				}
			}
		}
		o.migratesTo(ctx, onSQL)
		writes.hasLostNothing(ctx)
	})
})
