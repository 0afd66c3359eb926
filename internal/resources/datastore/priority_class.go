package datastore

import (
	"context"

	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
)

const (
	resourcePriorityClass = "priority-class"
	// defaultPriority is above that of ordinary workloads, and far below the classes of Kubernetes' own components.
	defaultPriority = 1_000_000
)

// Priority is the PriorityClass that the members should have.
type Priority struct {
	// className is empty if the members should name no class.
	className string
	missing   bool
}

// PriorityClass is the handler that checks that the members' PriorityClass exists, and creates the default class.
//
// The default class is not among the install manifests, because etcd outlives those: no member could restart after
// `helm uninstall`. All DataStores share it, so only `tenon uninstall` deletes it. The operator never edits it.
func PriorityClass() pipeline.Resource[dataStore, Priority] {
	return &pipeline.Action[dataStore, Priority]{
		Base:   pipeline.Named(resourcePriorityClass),
		Wanted: isManaged,
		Run: func(ctx context.Context, pass *pass) (Priority, error) {
			priority := Priority{className: ptr.Deref(pass.Owner.Spec.Managed.PriorityClassName, v1alpha1.DefaultEtcdPriorityClass)}
			if priority.className == "" {
				return priority, nil
			}
			found, err := pass.Find(ctx, client.ObjectKey{Name: priority.className}, &schedulingv1.PriorityClass{})
			if found || err != nil {
				return priority, err
			}
			priority.missing = true
			if priority.className != v1alpha1.DefaultEtcdPriorityClass {
				return priority, pipeline.StallAndContinue("PriorityClassMissing",
					"there is no PriorityClass %s: create it, or change spec.managed.priorityClassName", priority.className)
			}
			err = kube.ApplyIfChanged(ctx, pass, defaultPriorityClass(), &schedulingv1.PriorityClass{})
			if kube.IsRefusal(err) {
				return priority, pipeline.StallAndContinue("PriorityClassMissing",
					"the operator can't create PriorityClass %s (%v): create it, or set spec.managed.priorityClassName",
					priority.className, err)
			}
			priority.missing = false
			return priority, err
		},
	}
}

func defaultPriorityClass() *schedulingv1.PriorityClass {
	return &schedulingv1.PriorityClass{
		ObjectMeta: metav1.ObjectMeta{
			Name:   v1alpha1.DefaultEtcdPriorityClass,
			Labels: map[string]string{v1alpha1.LabelManagedBy: v1alpha1.ManagedBy, v1alpha1.LabelResource: resourcePriorityClass},
		},
		Value:       defaultPriority,
		Description: "The members of Tenon's managed etcd clusters, on which every tenant's API depends.",
	}
}
