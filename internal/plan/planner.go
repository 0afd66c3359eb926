// Package plan predicts what the operator would do if a file of manifests were applied.
// It runs the operator's own handlers on the user's machine, and turns each of their writes into a dry run.
package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/controllers"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/fleet/join"
	"tenon.dev/tenon/internal/operations"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
)

// A Planner makes plans with the settings of a cluster's operator.
type Planner struct {
	// DialRegistry opens the connections with which the chart of a Work is pulled.
	DialRegistry func(ctx context.Context, network, address string) (net.Conn, error)

	cluster  *operations.Cluster
	settings controllers.Options
}

// An ArgsParser turns the arguments of the operator's container into the operator's settings.
type ArgsParser func(args []string) (controllers.Options, error)

// NewPlanner reads the operator's settings from its Deployment, because some of them affect what is rendered for a tenant.
func NewPlanner(ctx context.Context, c *operations.Cluster, operatorNamespace string, parse ArgsParser) (*Planner, error) {
	deployment := &appsv1.Deployment{}
	if err := c.Get(ctx, client.ObjectKey{Namespace: operatorNamespace, Name: "tenon"}, deployment); err != nil {
		return nil, fmt.Errorf("reading the operator's flags (see --operator-namespace): %w", err)
	}
	manager := operations.ManagerContainer(deployment.Spec.Template.Spec)
	settings, err := parse(manager.Args)
	if err != nil {
		return nil, err
	}
	settings.Namespace = operatorNamespace
	settings.Image = manager.Image
	settings.Hub.AgentImage = cmp.Or(settings.Hub.AgentImage, manager.Image)
	return &Planner{DialRegistry: (&net.Dialer{}).DialContext, cluster: c, settings: settings}, nil
}

// Plans has a plan for each tenant and each Work that applying a file affects.
type Plans struct {
	Tenants []*Plan
	Works   []*WorkPlan
}

// Plan predicts the first reconcile pass of each affected tenant, and the rollout of each affected Work. It changes nothing.
// A tenant's plan sees what the earlier ones would write, so two tenants of one file can't both get a name or a port.
// With an error, it returns the plans that it has finished.
//
// The kubeadm code that the handlers call prints to os.Stdout, which the caller may want to redirect.
func (p *Planner) Plan(ctx context.Context, file *File) (plans Plans, _ error) {
	simulated := newSimulation(p.cluster, p.settings.Namespace)
	for _, input := range file.inputs {
		if input.id.kind == kindNamespace {
			input.id.key.Namespace = ""
		} else {
			input.id.key.Namespace = cmp.Or(input.id.key.Namespace, p.cluster.Namespace)
		}
		simulated.unread[input.id] = input.document
	}
	tenants, err := p.affectedTenants(ctx, file, sets.KeySet(simulated.unread))
	if err != nil {
		return plans, err
	}
	affectedWorks, err := p.affectedWorks(ctx, file, sets.KeySet(simulated.unread))
	if err != nil {
		return plans, err
	}
	if len(tenants) == 0 && len(affectedWorks) == 0 {
		return plans, file.nothingToPlan()
	}
	for _, manifest := range tenants {
		simulated.tenantState = tenantState{}
		plan, err := p.planTenant(ctx, simulated, manifest)
		if err := cmp.Or(simulated.refusal, err); err != nil {
			return plans, err
		}
		plans.Tenants = append(plans.Tenants, plan)
	}
	plans.Works, err = p.planWorks(ctx, simulated, affectedWorks)
	return plans, err
}

// PlanNew predicts the first reconcile pass of a tenant, as if its DataStore were the given one.
func (p *Planner) PlanNew(ctx context.Context, tenant *v1alpha1.TenantControlPlane, store *v1alpha1.DataStore) (*Plan, error) {
	simulated := newSimulation(p.cluster, p.settings.Namespace)
	simulated.objects[idOf(store)] = store
	return p.planTenant(ctx, simulated, tenant)
}

func (p *Planner) planTenant(ctx context.Context, simulated *simulation, manifest *v1alpha1.TenantControlPlane) (*Plan, error) {
	applied, err := simulated.apply(ctx, manifest)
	if err != nil {
		return nil, fmt.Errorf("tenant %s would be refused: %w", manifest.Name, err)
	}
	tenant := applied.(*v1alpha1.TenantControlPlane)
	for _, reference := range referencesOf(tenant) {
		if err := simulated.applyInput(ctx, reference); err != nil {
			return nil, err
		}
	}
	outcomes, err := p.runHandlers(ctx, simulated, tenant)
	if err == nil && slices.ContainsFunc(outcomes, waitsForNewLoadBalancer) {
		// Most handlers need the address. Without one, the plan would miss their writes and their conflicts.
		simulated.assumeLoadBalancer = true
		outcomes, err = p.runHandlers(ctx, simulated, tenant)
	}
	if err != nil {
		return nil, err
	}
	rolls, err := controllers.Rolls(ctx, p.cluster, outcomes)
	if err != nil {
		return nil, err
	}
	if err := simulated.store(ctx, outcomes); err != nil {
		return nil, err
	}
	plan := summarize(tenant, outcomes, rolls)
	plan.Notes = simulated.notes
	for _, change := range simulated.changes {
		diff, err := change.unifiedDiff()
		if err != nil {
			return nil, err
		}
		plan.Diff += diff
	}
	return plan, nil
}

func waitsForNewLoadBalancer(outcome pipeline.Outcome) bool {
	return outcome.Reason == "LoadBalancerPending" && len(outcome.Writes) > 0
}

func (p *Planner) runHandlers(ctx context.Context, cluster client.Client, tenant *v1alpha1.TenantControlPlane) ([]pipeline.Outcome, error) {
	settings := p.settings
	settings.Clock = clock.RealClock{}
	settings.Registry = prometheus.NewRegistry()
	settings.Resolve = net.DefaultResolver.LookupNetIP
	settings.Dial = func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("a plan does not connect to tenants or datastores")
	}
	// Only the operator's pod knows the hub's address. A plan assumes that it is still the one in the tenant's bootstrap Secret.
	settings.Hub.Address = func() (fleet.Login, error) {
		key := client.ObjectKeyFromObject(tenant)
		secret, err := resources.HandlerSecret(ctx, p.cluster, resources.KindTenant, key, v1alpha1.ResourceAgentBootstrap)
		last, _ := join.ParseBootstrap(secret.Data, secret.Name) // A tenant without that Secret gets an empty address.
		return last.Login.WithToken(""), err
	}
	settings.Hub.IssueToken = func() (join.Token, error) { return join.Token{ID: "planned", Value: "planned"}, nil }

	operator := controllers.New(settings)
	defer operator.Close()
	operator.TLSRoutes.Mapper = p.cluster.RESTMapper()
	if _, err := operator.TLSRoutes.Watch(); err != nil {
		return nil, err
	}
	return operator.Plan(ctx, cluster, tenant)
}
