package controllers

import (
	"context"
	"errors"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/hub"
	"tenon.dev/tenon/internal/resources/hub/members"
	"tenon.dev/tenon/internal/resources/hub/works"
)

// +kubebuilder:rbac:groups=tenon.dev,resources=memberclusters;jointokens,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=tenon.dev,resources=memberclusters/status,verbs=update
// +kubebuilder:rbac:groups="",resources=namespaces;resourcequotas,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=update
// +kubebuilder:rbac:groups="",resources=serviceaccounts,verbs=get;list;watch;create;delete
// +kubebuilder:rbac:groups="",resources=serviceaccounts/token,verbs=create
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=roles;rolebindings,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=get;list;watch;create;patch

type member = *v1alpha1.MemberCluster

// MemberCluster is the kind, as the engine sees it.
func (o *Operator) MemberCluster() pipeline.Kind[member] {
	return pipeline.Kind[member]{
		Name:          resources.KindMember,
		KeyPrefix:     ownKey[member],
		Build:         o.memberPipeline,
		BeforeCleanUp: retainIfUninstalling[member],
		Forget:        o.watchedClusters.Forget,
	}
}

// memberPipeline has two ways to a member cluster: the hub calls the cluster, or the cluster's agent calls the hub.
// A member uses one of them, or both.
func (o *Operator) memberPipeline(p *pipeline.Pipeline[member]) pipeline.Summary[member] {
	handlers := members.Environment{
		Hub:           o.hub,
		Network:       fleet.Network{Dial: o.options.Dial},
		Works:         o.works,
		Watched:       &o.watchedClusters,
		AllowInsecure: o.options.AllowInsecureMembers,
	}
	var summary memberSummary

	identity := pipeline.Add(p, members.Identity())
	approval := pipeline.Add(p, members.Approval())

	summary.tenant = pipeline.Add(p, members.Tenant())
	summary.access = pipeline.Add(p, handlers.Connect(identity, summary.tenant))
	credential := pipeline.Add(p, handlers.Credential(summary.access))
	summary.kubeconfig = pipeline.Add(p, handlers.Kubeconfig(summary.access))
	pipeline.Add(p, handlers.TokenRevocation(summary.access, credential, summary.kubeconfig))

	joinToken := pipeline.Add(p, members.JoinToken())
	summary.agentNamespace = pipeline.Add(p, members.EnsureAgentNamespace())
	agentCredential := pipeline.Add(p, handlers.AgentCredential(summary.agentNamespace))
	summary.agent = pipeline.Add(p, handlers.Agent(identity, summary.access, joinToken, summary.agentNamespace))
	summary.heartbeat = pipeline.Add(p, members.Heartbeat(approval, summary.tenant, summary.agentNamespace, agentCredential))

	pipeline.Add(p, handlers.WorkDelivery(identity, approval, summary.access, summary.agentNamespace))
	return summary.summarize
}

func (w watcher) members(ctx context.Context, engine *pipeline.Engine[member], watched *members.WatchedClusters) error {
	kind := &v1alpha1.MemberCluster{}
	err := errors.Join(
		index(ctx, w, kind, hub.ByPublicKey, func(m member) []string { return []string{string(m.Spec.PublicKey)} }),
		index(ctx, w, kind, hub.ByClusterID, func(m member) []string { return []string{m.Spec.ClusterID} }),
		index(ctx, w, kind, byTenant, func(m member) []string { return []string{members.TenantName(m)} }),
		index(ctx, w, kind, bySecret, func(m member) []string { return indexKeys(members.ReferencedSecrets(m)) }),
	)
	if err != nil {
		return err
	}

	inNamespaceOf := func(ctx context.Context, object client.Object, selection ...client.ListOption) []reconcile.Request {
		return w.listRequests(ctx, &v1alpha1.MemberClusterList{}, append(selection, client.InNamespace(object.GetNamespace()))...)
	}
	ofTenant := func(ctx context.Context, t tenant) []reconcile.Request {
		requests := inNamespaceOf(ctx, t, client.MatchingFields{byTenant: t.Name})
		if metav1.HasLabel(t.ObjectMeta, v1alpha1.LabelPool) {
			requests = append(requests, inNamespaceOf(ctx, t, client.MatchingFields{byTenant: ""})...)
		}
		return requests
	}
	// A ClusterWork has no namespace, and so wakes all members.
	ofWork := enqueue(func(ctx context.Context, changed works.Work) []reconcile.Request { return inNamespaceOf(ctx, changed) })
	ofNamespace := func(ctx context.Context, namespace *corev1.Namespace) []reconcile.Request {
		return w.listRequests(ctx, &v1alpha1.MemberClusterList{}, client.InNamespace(namespace.Name))
	}
	children := append(privateNamespaceKinds(), &corev1.Secret{}, &corev1.ConfigMap{}, &coordinationv1.Lease{}, &v1alpha1.JoinToken{})
	return w.controller(kind, w.workers, namespacedOwner(resources.KindMember), children...).
		Watches(&v1alpha1.TenantControlPlane{}, enqueue(ofTenant)).
		Watches(&corev1.Secret{}, wakeReassignedMembers).
		Watches(&v1alpha1.Work{}, ofWork, builder.WithPredicates(updated(selectionChanged))).
		Watches(&v1alpha1.ClusterWork{}, ofWork, builder.WithPredicates(updated(selectionChanged))).
		Watches(&corev1.Namespace{}, enqueue(ofNamespace), builder.WithPredicates(relabelled)).
		WatchesRawSource(watched).
		WatchesRawSource(w.referencedBy(&corev1.Secret{}, &v1alpha1.MemberClusterList{}, bySecret)).
		Complete(engine)
}

// byTenant indexes members by the name of their tenant. A member that has yet to claim a tenant is under "".
const byTenant = "tenant"
