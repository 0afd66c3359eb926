package controllers_test

import (
	"context"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"

	"tenon.dev/tenon/api/v1alpha1"
)

const foreign = "example.com/theirs"

func keepsForeignFields(ctx context.Context, o *owner) {
	children := o.children(ctx)
	for _, child := range children {
		edit(ctx, child, func(child client.Object) {
			child.SetLabels(labels.Merge(child.GetLabels(), labels.Set{foreign: "label"}))
			child.SetAnnotations(labels.Merge(child.GetAnnotations(), labels.Set{foreign: "annotation"}))
			switch child := child.(type) {
			case *corev1.Secret:
				child.Data["theirs"] = []byte("key")
			case *appsv1.Deployment:
				child.Spec.Template.Annotations["kubectl.kubernetes.io/restartedAt"] = "now"
			}
		})
	}
	o.pass(ctx)
	Expect(o.operator.writes()).To(Or(BeEmpty(), ConsistOf(Satisfy(request.isStatus))), "another's field is no drift")

	By("having each object written again")
	for _, child := range children {
		if _, set := child.GetAnnotations()[v1alpha1.AnnotationChecksum]; set {
			annotate(ctx, child, v1alpha1.AnnotationChecksum, "stale")
		}
	}
	o.settles(ctx)
	for _, child := range children {
		Expect(read(ctx, child).GetAnnotations()).NotTo(ContainElement("stale"), describe(child))
		Expect(child.GetAnnotations()).To(HaveKeyWithValue(foreign, "annotation"), describe(child))
		Expect(child.GetLabels()).To(HaveKeyWithValue(foreign, "label"), describe(child))
		switch child := child.(type) {
		case *corev1.Secret:
			Expect(child.Data).To(HaveKey("theirs"), child.Name)
		case *appsv1.Deployment:
			Expect(child.Spec.Template.Annotations).To(HaveKey("kubectl.kubernetes.io/restartedAt"))
		}
	}
}

// disown hands an object to another controller until giveBack is called.
func disown(ctx context.Context, child client.Object) (giveBack func()) {
	ours, owners := read(ctx, child).GetLabels(), child.GetOwnerReferences()
	edit(ctx, child, func(child client.Object) {
		child.SetLabels(nil)
		child.SetOwnerReferences([]metav1.OwnerReference{{
			APIVersion: "example.com/v1",
			Kind:       "Other",
			Name:       "other",
			UID:        "other",
			Controller: new(true),
		}})
	})
	return func() {
		edit(ctx, child, func(child client.Object) {
			child.SetLabels(ours)
			child.SetOwnerReferences(owners)
		})
	}
}

func reportsConflicts(ctx context.Context, o *owner) {
	before, keys, handlers := o.states(ctx), o.keys(ctx), o.handlers()
	for _, child := range o.children(ctx) {
		By(describe(child))
		handler := handlerOf(child)
		giveBack := disown(ctx, child)
		o.pass(ctx)
		Expect(o.operator.writes()).To(ConsistOf(Satisfy(request.isStatus)))
		Expect(o.condition(ctx, v1alpha1.ConditionStalled)).To(And(
			HaveField("Reason", "Conflict"),
			HaveField("Message", ContainSubstring(describe(child))),
		))

		for i, row := range o.report(ctx).Resources {
			switch position := slices.Index(handlers, handler); {
			case i == position:
				Expect(row.State).To(Equal(v1alpha1.StateStalled))
			case i < position:
				Expect(row.State).To(Equal(before[row.Name]), row.Name)
			case row.State != before[row.Name]:
				// A handler that reads the object without a handle is Waiting instead of Blocked.
				Expect(row.State).To(BeElementOf(v1alpha1.StateBlocked, v1alpha1.StateWaiting), row.Name)
			}
		}
		giveBack()
		o.settles(ctx)
	}
	Expect(o.keys(ctx)).To(Equal(keys))
}

func sparesForeignObjects(ctx context.Context, o *owner) {
	// Delete the workload first. If it were disowned, its pods would keep Tenon's labels, which a real foreign pod never has.
	if o.pods != nil {
		workload, _ := o.workload(ctx)
		remove(ctx, workload)
		o.pods.Sync(ctx)
	}
	children := o.children(ctx)
	for _, child := range children {
		disown(ctx, child)
	}
	versions := versionsOf(children)
	o.delete(ctx)
	for _, child := range children {
		read(ctx, child)
	}
	Expect(versionsOf(children)).To(Equal(versions))
}

func survivesRestore(ctx context.Context, o *owner) {
	keys, template, children := o.keys(ctx), o.template(ctx), o.children(ctx)
	backup := restored(read(ctx, o.object))
	forceDelete(ctx, o.object)
	for _, child := range children {
		remove(ctx, child)
		create(ctx, restored(child))
	}
	o.restart()
	again := o.add(ctx, backup).resting(o.atRest).settles(ctx)
	Expect(again.keys(ctx)).To(Equal(keys))
	Expect(again.template(ctx)).To(Equal(template))
	for _, child := range children {
		owners := len(child.GetOwnerReferences())
		Expect(read(ctx, child).GetOwnerReferences()).To(HaveLen(owners), describe(child))
		Expect(metav1.IsControlledBy(child, again.object)).To(Equal(owners > 0), describe(child))
	}
}

// driftEdits returns edits that the operator must undo on this object. They change a value, change a list or remove a field.
func driftEdits(child client.Object) []func() {
	inPod := func(pod *corev1.PodSpec) []func() {
		probed := func() *corev1.Container {
			return &pod.Containers[slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return c.LivenessProbe != nil })]
		}
		return []func(){
			func() { probed().Image = "localhost/other" },
			func() { probed().Args = append(probed().Args, "--v=9") },
			func() { probed().LivenessProbe = nil },
			func() { pod.SecurityContext.RunAsNonRoot = nil },
		}
	}
	switch child := child.(type) {
	case *appsv1.Deployment:
		return append(inPod(&child.Spec.Template.Spec), func() { child.Spec.Replicas = new(int32(7)) })
	case *appsv1.StatefulSet:
		return append(inPod(&child.Spec.Template.Spec), func() { child.Spec.Replicas = new(int32(7)) })
	case *corev1.Service:
		return []func(){
			func() { child.Spec.Selector = labels.Set{"app": "other"} },
			func() { child.Spec.Ports[0].TargetPort = intstr.FromInt32(1) },
		}
	case *corev1.ConfigMap:
		return []func(){func() { child.Data[sortedKeys(child.Data)[0]] = "other" }, func() { child.Data = nil }}
	case *networkingv1.Ingress:
		return []func(){func() { child.Spec.Rules[0].Host = "other.example.com" }, func() { child.Spec.Rules[0].HTTP = nil }}
	case *gatewayv1.TLSRoute:
		return []func(){func() { child.Spec.Hostnames[0] = "other.example.com" }, func() { child.Spec.ParentRefs = nil }}
	case *batchv1.CronJob:
		return []func(){
			func() { child.Spec.Schedule = "@yearly" },
			func() { child.Spec.JobTemplate.Spec.Template.Spec.Containers[0].Args = nil },
		}
	case *rbacv1.Role:
		return []func(){func() { child.Rules[1].ResourceNames = nil }}
	case *rbacv1.RoleBinding:
		return []func(){func() { child.Subjects[0].Name = "other" }}
	case *corev1.ServiceAccount:
		return nil
	case *networkingv1.NetworkPolicy:
		return []func(){func() { child.Spec.Ingress[0].From = nil }, func() { child.Spec.PodSelector = metav1.LabelSelector{} }}
	case *policyv1.PodDisruptionBudget:
		return []func(){func() { child.Spec.MaxUnavailable = new(intstr.FromInt32(9)) }}
	}
	Fail("add edits for a " + kindOf(child))
	return nil
}

// contentOf is an object without its metadata and status.
func contentOf(object client.Object) string {
	fields := must(runtime.DefaultUnstructuredConverter.ToUnstructured(object))
	for _, name := range []string{"apiVersion", "kind", "metadata", "status"} {
		delete(fields, name)
	}
	return string(must(yaml.Marshal(fields)))
}

func repairsDrift(ctx context.Context, o *owner) {
	rendered := slices.DeleteFunc(o.children(ctx), func(child client.Object) bool {
		return child.GetAnnotations()[v1alpha1.AnnotationFormat] != ""
	})
	Expect(rendered).NotTo(BeEmpty())
	for _, child := range rendered {
		By(describe(child))
		content := contentOf(read(ctx, child))
		for _, change := range driftEdits(child) {
			edit(ctx, child, func(client.Object) { change() })
			Expect(contentOf(child)).NotTo(Equal(content))
			o.pass(ctx)
			Expect(contentOf(read(ctx, child))).To(Equal(content))
		}
		remove(ctx, child)
		o.settles(ctx)
		Expect(exists(ctx, child)).To(BeTrue())
	}
}
