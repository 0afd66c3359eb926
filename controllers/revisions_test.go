package controllers_test

import (
	"context"
	"net/http"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/controllers"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/utilities"
)

// lastSeen writes to the tenant, and returns the resourceVersion from which a client that is now cut off would resume its watch.
func (o *owner) lastSeen(ctx context.Context) string {
	GinkgoHelper()
	written := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "seen-"}}
	Expect(o.admin(ctx).Create(ctx, written)).To(Succeed())
	return written.ResourceVersion
}

// tellsToListAgain checks that a watch from an earlier resourceVersion gets 410 Gone, that every object is newer than that,
// and that a watch from a new list gets the next event.
func (o *owner) tellsToListAgain(ctx context.Context, seen string) {
	GinkgoHelper()
	admin := o.admin(ctx)
	watchFrom := func(version string) <-chan watch.Event {
		options := &client.ListOptions{Namespace: "default", Raw: &metav1.ListOptions{ResourceVersion: version}}
		var watcher watch.Interface
		// The API server refuses a watch until its cache is filled.
		Eventually(ctx, func() (err error) {
			watcher, err = admin.Watch(ctx, &corev1.ConfigMapList{}, options)
			return err
		}).Should(Succeed())
		DeferCleanup(watcher.Stop)
		return watcher.ResultChan()
	}
	var first watch.Event
	Eventually(ctx, watchFrom(seen)).Should(Receive(&first))
	Expect(first).To(And(HaveField("Type", watch.Error), HaveField("Object.Code", BeEquivalentTo(http.StatusGone))))

	var list corev1.ConfigMapList
	Expect(admin.List(ctx, &list, client.InNamespace("default"))).To(Succeed())
	Expect(list.Items).NotTo(BeEmpty())
	for _, item := range list.Items {
		Expect(strconv.Atoi(item.ResourceVersion)).To(BeNumerically(">", must(strconv.Atoi(seen))))
	}
	events := watchFrom(list.ResourceVersion)
	Eventually(ctx, events).Should(Receive(HaveField("Object.ObjectMeta.ResourceVersion", o.lastSeen(ctx))))
}

var _ = It("A watch that was away for all of a migration, a replacement or a restore is told to list again", func(ctx context.Context) {
	w := newWorld(ctx).runPods()
	o := w.tenant(ctx, "demo", replicas(1)).settles(ctx)

	By("a migration to another etcd")
	seen := o.lastSeen(ctx)
	o.migratesTo(ctx, w.storeOn(ctx, v1alpha1.DriverEtcd)).tellsToListAgain(ctx, seen)

	By("keeping the pods as they are in a plan, and after a restart of the operator")
	forecasts := must(o.newOperator().Plan(ctx, cluster, read(ctx, o.object.(tenant))))
	Expect(controllers.Rolls(ctx, cluster, forecasts)).To(BeFalse())
	Expect(forecasts).To(ContainElement(And(HaveField("Handler", resources.ResourceDeployment), HaveField("Changed", false))))
	template := o.template(ctx)
	o.restart()
	Expect(utilities.SemanticallyEqual(o.settles(ctx).template(ctx), template)).To(BeTrue())

	By("a replacement")
	var archive []datastore.Entry
	for entry, err := range o.data(ctx).Scan(ctx, "configmaps/default/") {
		archive = append(archive, must(entry, err))
	}
	seen = o.lastSeen(ctx)
	o.stages(ctx, datastore.EntriesOf(archive...)).settles(ctx).tellsToListAgain(ctx, seen)

	By("a restore into the first etcd, which knows nothing of the later revisions")
	seen = o.lastSeen(ctx)
	o.delete(ctx)
	o = w.tenant(ctx, "restored", replicas(1), restoring)
	o.reaches(ctx, "Restoring")
	Expect(o.data(ctx).Replace(ctx, datastore.EntriesOf(archive...))).To(Succeed())
	annotate(ctx, o.object, v1alpha1.AnnotationRestore, v1alpha1.RestoreLoaded)
	o.settles(ctx).tellsToListAgain(ctx, seen)
})

var _ = It("A restore and a replacement raise the revisions of an override too", func(ctx context.Context) {
	w := newWorld(ctx)
	second := w.storeOn(ctx, v1alpha1.DriverEtcd)
	o := w.tenant(ctx, "demo", eventsIn(second), restoring)
	o.reaches(ctx, "Restoring")
	Expect(o.data(ctx).Replace(ctx, keysNamed("a", "events/a"))).To(Succeed())
	annotate(ctx, o.object, v1alpha1.AnnotationRestore, v1alpha1.RestoreLoaded)

	var earlier [2]int64
	expectRaised := func() {
		GinkgoHelper()
		var arguments []string
		for _, container := range o.settles(ctx).template(ctx).Spec.Containers {
			arguments = append(arguments, container.Args...)
		}
		for i, store := range []*owner{w.store, second} {
			first := must(store.database().Record(ctx, o.schema())).Revisions.First
			Expect(first).To(BeNumerically(">", earlier[i]))
			Expect(arguments).To(ContainElement(ContainSubstring(strconv.FormatInt(first, 10))))
			earlier[i] = first
		}
	}
	expectRaised()
	o.stages(ctx, keysNamed("b", "events/b"))
	expectRaised()
})
