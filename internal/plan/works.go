package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/hub/works"
	"tenon.dev/tenon/internal/resources/tenant/config"
)

// planWorks predicts what each affected Work would do on its members. It pulls and renders charts on this machine.
func (p *Planner) planWorks(ctx context.Context, simulated *simulation, affected []works.Work) (plans []*WorkPlan, _ error) {
	// The file's Namespaces may change what a ClusterWork selects. Its Works are all applied first, because they may depend on each other.
	for id := range simulated.unread {
		if id.kind == kindNamespace && slices.ContainsFunc(affected, func(w works.Work) bool { return w.GetNamespace() == "" }) {
			if err := simulated.applyInput(ctx, id); err != nil {
				return nil, cmp.Or(simulated.refusal, err)
			}
		}
	}
	for i, manifest := range affected {
		applied, err := simulated.apply(ctx, manifest)
		if err != nil {
			return nil, fmt.Errorf("%s would be refused: %w", kube.Describe(manifest), err)
		}
		affected[i] = applied.(works.Work)
	}
	env := p.workEnvironment()
	for _, hubWork := range affected {
		plan := &WorkPlan{Work: kube.KindOf(hubWork) + " " + nameOf(hubWork)}
		plan.Paused = hubWork.GetAnnotations()[v1alpha1.AnnotationPaused] == "true"
		preview, err := env.Preview(ctx, simulated, hubWork)
		problem, stalls := errors.AsType[*pipeline.Problem](err)
		switch {
		case simulated.refusal != nil:
			return plans, simulated.refusal
		case stalls:
			plan.Reason, plan.Problem = problem.Reason, problem.Message
		case err != nil:
			return plans, fmt.Errorf("planning %s: %w", kube.Describe(hubWork), err)
		default:
			if err := plan.describe(preview); err != nil {
				return plans, err
			}
		}
		plans = append(plans, plan)
	}
	return plans, nil
}

func (p *Planner) workEnvironment() works.Environment {
	return works.NewEnvironment(p.settings.Namespace, p.DialRegistry, clock.RealClock{})
}

func nameOf(object client.Object) string {
	if object.GetNamespace() == "" {
		return object.GetName()
	}
	return client.ObjectKeyFromObject(object).String()
}

// affectedWorks returns the file's Works, and then the cluster's other Works that use one of the file's Secrets.
func (p *Planner) affectedWorks(ctx context.Context, file *File, inputs sets.Set[objectID]) (affected []works.Work, _ error) {
	indexOf := func(hubWork works.Work) int {
		return slices.IndexFunc(affected, func(listed works.Work) bool { return idOf(listed) == idOf(hubWork) })
	}
	for _, manifest := range file.works {
		hubWork := manifest.DeepCopyObject().(works.Work)
		hubWork.SetNamespace(cmp.Or(hubWork.GetNamespace(), p.cluster.Namespace))
		if _, isClusterWork := hubWork.(*v1alpha1.ClusterWork); isClusterWork {
			hubWork.SetNamespace("")
		}
		// If a file has a Work twice, applying it leaves the later version.
		if i := indexOf(hubWork); i >= 0 {
			affected[i] = hubWork
		} else {
			affected = append(affected, hubWork)
		}
	}
	namespaces := sets.New[string]()
	for id := range inputs {
		if id.kind == config.KindSecret {
			namespaces.Insert(id.key.Namespace)
		}
	}
	env := p.workEnvironment()
	for _, namespace := range sets.List(namespaces) {
		living, err := p.worksThatRead(ctx, namespace)
		if err != nil {
			return nil, err
		}
		for _, hubWork := range living {
			inFile := func(key client.ObjectKey) bool { return inputs.Has(objectID{config.KindSecret, key}) }
			if indexOf(hubWork) < 0 && slices.ContainsFunc(env.ReferencedSecrets(hubWork), inFile) {
				affected = append(affected, hubWork)
			}
		}
	}
	return affected, nil
}

// worksThatRead returns the Works whose Secrets are in a namespace. A user who plans only tenants needs no right to list them.
func (p *Planner) worksThatRead(ctx context.Context, namespace string) (living []works.Work, _ error) {
	var (
		namespaced  v1alpha1.WorkList
		clusterWide v1alpha1.ClusterWorkList
	)
	err := p.cluster.List(ctx, &namespaced, client.InNamespace(namespace))
	if err == nil && namespace == p.settings.Namespace {
		err = p.cluster.List(ctx, &clusterWide)
	}
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("listing the Works that may use the Secrets in namespace %s: %w", namespace, err)
	}
	for i := range namespaced.Items {
		living = append(living, &namespaced.Items[i])
	}
	for i := range clusterWide.Items {
		living = append(living, &clusterWide.Items[i])
	}
	return living, nil
}
