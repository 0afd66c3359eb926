package controllers_test

import (
	"context"
	"net/http"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"tenon.dev/tenon/api/v1alpha1"
)

// A subject is a way to make an owner. Between them, the subjects make every handler of every kind do its work.
// The rules find a subject's objects by their labels, so a new handler is tested with no change here.
type subject struct {
	name   string
	create func(context.Context, *world) *owner
	// costly marks a subject that is slow to start. It gets only the gentle rules.
	costly bool
	// childless marks a subject that has no objects of its own.
	childless bool
	// rootless marks a subject with no workload that reads root keys, because it has only tokens or is stopped.
	rootless bool
	// shortLived marks a subject that ends by itself before a resync is due.
	shortLived bool
}

var (
	unstartedTenant = subject{
		name: "a tenant whose pods don't start",
		create: func(ctx context.Context, w *world) *owner {
			return w.tenant(ctx, "demo", replicas(2)).resting("PodsStarting")
		},
	}
	sleepingTenant = subject{
		name: "a sleeping tenant",
		create: func(ctx context.Context, w *world) *owner {
			return w.tenant(ctx, "demo")
		},
	}
	equippedTenant = subject{
		name: "a sleeping tenant with every option and an Ingress",
		create: func(ctx context.Context, w *world) *owner {
			return w.tenant(ctx, "demo", w.everything(ctx), withIngress)
		},
	}
	routedTenant = subject{
		name: "a sleeping tenant with a Gateway, a CA of its own and backups",
		create: func(ctx context.Context, w *world) *owner {
			return w.tenant(ctx, "demo", withGateway, withBackup, w.supplying(ctx, intermediate(-1)))
		},
	}
	servingTenant = subject{
		name: "a serving tenant", costly: true,
		create: func(ctx context.Context, w *world) *owner {
			return w.runPods().tenant(ctx, "demo", replicas(2), w.everything(ctx), set("registration.mode", "Agent")).admitsAgent(ctx)
		},
	}
	restoredTenant = subject{
		name: "a tenant that is being restored", costly: true, rootless: true,
		create: func(ctx context.Context, w *world) *owner {
			return w.runPods().tenant(ctx, "demo", restoring).resting("Restoring")
		},
	}
	replacedTenant = subject{
		name: "a retained tenant with a staging schema", costly: true,
		create: func(ctx context.Context, w *world) *owner {
			return w.tenant(ctx, "demo", retained, func(t tenant) {
				t.Annotations = map[string]string{v1alpha1.AnnotationReplace: "0123456789abcdef"}
			})
		},
	}
	takenOverTenant = subject{
		name: "a tenant that is being taken over from Kamaji", costly: true,
		create: func(ctx context.Context, w *world) *owner {
			return w.runPods().takenOver(ctx, replicas(1))
		},
	}
	unstartedStore = subject{
		name: "a managed DataStore whose three members don't start",
		create: func(ctx context.Context, w *world) *owner {
			return w.managedStore(ctx, 3).resting("MembersStarting")
		},
	}
	servingStore = subject{
		name: "a managed DataStore of one member",
		create: func(ctx context.Context, w *world) *owner {
			return w.runPods().managedStore(ctx, 1)
		},
	}
	outsideStore = subject{
		name: "an outside DataStore", childless: true,
		create: func(_ context.Context, w *world) *owner {
			return w.store
		},
	}

	subjects = []subject{
		equippedTenant, routedTenant, servingTenant, restoredTenant, replacedTenant, takenOverTenant,
		unstartedStore, servingStore, outsideStore,
		joinToken, directMember, agentMember, hostedMember, answeredRegistration, unmatchedWork, unmatchedClusterWork,
		fullPool, boundClaim, claimWithHeartbeat, pooledTenant,
		sleepingControlPlane,
	}
)

func (s subject) settled(ctx context.Context) *owner {
	GinkgoHelper()
	return s.create(ctx, newWorld(ctx)).settles(ctx)
}

// A rule is checked on an owner that has settled.
type rule struct {
	name  string
	check func(context.Context, *owner)
	// gentle marks a rule that leaves the owner as it was, with its pods running. Such rules share one owner.
	gentle bool
	// onChildren marks a rule that would check nothing on an owner without objects.
	onChildren bool
	// onRoots marks a rule that needs root keys, or a workload that reads them.
	onRoots bool
	// untilResync marks a rule that advances the clock to the next resync.
	untilResync bool
}

func (r rule) checkOn(ctx context.Context, o *owner) {
	if r.onChildren {
		Expect(o.children(ctx)).NotTo(BeEmpty(), "the rule would check nothing")
	}
	r.check(ctx, o)
}

var rules = []rule{
	{name: "has a row for each handler, in order", check: hasEveryRow, gentle: true},
	{name: "rebuilds a lost status, and changes nothing else", check: rebuildsStatus, gentle: true},
	{name: "decides nothing by its status", check: ignoresForgedStatus, gentle: true},
	{name: "makes no request in a quiet pass", check: isQuiet, gentle: true},
	{name: "writes nothing after a restart, at a resync or when forced", check: staysStill, gentle: true, untilResync: true},
	{name: "looks again on a new value of tenon.dev/reconcile, once", check: obeysReconcile, gentle: true},
	{name: "exports its readiness, expiries and durations", check: exportsMetrics, gentle: true},
	{name: "keeps others' labels, annotations and keys", check: keepsForeignFields, onChildren: true},
	{name: "reports another's object as a Conflict, which blocks only dependents", check: reportsConflicts, gentle: true, onChildren: true},
	{name: "leaves another's objects behind when deleted", check: sparesForeignObjects, onChildren: true, onRoots: true},
	{name: "picks its objects up after a restore", check: survivesRestore, onChildren: true, onRoots: true},
	{name: "repairs edited and deleted objects", check: repairsDrift, onChildren: true, onRoots: true},
	{name: "writes only a condition while paused", check: obeysPause},
	{name: "gives each regeneration its reason", check: givesReasons, onChildren: true},
	{name: "reissues what a replaced CA had signed", check: followsSigners, onChildren: true, onRoots: true},
	{name: "renews at two thirds of the lifetime", check: renews, onChildren: true, onRoots: true},
	{name: "heeds only the values of tenon.dev/rotate that ask for something", check: readsRotateValues, onChildren: true},
	{name: "never replaces a root", check: keepsRoots, gentle: true, onChildren: true, onRoots: true},
	{name: "decides nothing by a stale cache", check: distrustsCache, onChildren: true},
	{name: "is deleted whatever its status says, and takes its series with it", check: dropsSeries},
}

var _ = Describe("The rules", func() {
	for _, s := range subjects {
		applicable := slices.DeleteFunc(slices.Clone(rules), func(r rule) bool {
			return s.costly && !r.gentle || s.childless && r.onChildren || s.rootless && r.onRoots || s.shortLived && r.untilResync
		})
		gentle := slices.DeleteFunc(slices.Clone(applicable), func(r rule) bool { return !r.gentle })
		Context(s.name, Ordered, ContinueOnFailure, func() {
			var o *owner
			BeforeAll(func(ctx context.Context) {
				o = s.settled(ctx)
				// Each rule starts after a restart, and so would miss a write that only the first restart causes.
				o.restart()
				o.pass(ctx)
				Expect(o.operator.writes()).To(BeEmpty(), "a restart has caused a write")
			})
			for _, r := range gentle {
				It(r.name, func(ctx context.Context) {
					o.restart()
					r.checkOn(ctx, o.settles(ctx))
				})
			}
		})
		Context(s.name, func() {
			for _, r := range applicable {
				if !r.gentle {
					It(r.name, func(ctx context.Context) { r.checkOn(ctx, s.settled(ctx)) })
				}
			}
		})
	}

	It("reach every handler, and every kind of object that one writes", func(ctx context.Context) {
		var resources []string
		for _, list := range slices.Concat(childKinds(), backupKinds(), dataStoreKinds()) {
			kind := must(cluster.GroupVersionKindFor(list))
			kind.Kind = kind.Kind[:len(kind.Kind)-len("List")]
			resources = append(resources, must(cluster.RESTMapper().RESTMapping(kind.GroupKind())).Resource.Resource)
		}
		idle := map[string][]string{}
		for _, s := range subjects {
			o := s.create(ctx, newWorld(ctx))
			o.operator.intercept = func(write request, send sender) (*http.Response, error) {
				const knownPaths = `^/apis/tenon\.dev/|/tenoncontrolplanes/|` +
					`/namespaces(/tenon-|$)|/priorityclasses/tenon-datastore$|/(%s)(/|$)`
				Expect(write.Path).To(MatchRegexp(knownPaths, strings.Join(resources, "|")), "add its kind to childKinds")
				return send()
			}
			states, kind := o.settles(ctx).states(ctx), kindOf(o.object)
			if _, known := idle[kind]; !known {
				// No tenant wants the handler relist, which only deletes what the first release may have left.
				idle[kind] = slices.DeleteFunc(slices.Clone(o.handlers()), func(handler string) bool { return handler == "relist" })
			}
			idle[kind] = slices.DeleteFunc(idle[kind], func(handler string) bool { return states[handler] == v1alpha1.StateReady })
		}
		Expect(idle).To(HaveLen(len(newWorld(ctx).operator.engines)), "add a subject of the new kind")
		Expect(idle).To(HaveEach(BeEmpty()), "add a subject that wants these handlers")
	})
})

func (o *owner) handlers() []string { return o.operator.engines[kindOf(o.object)].handlers }
