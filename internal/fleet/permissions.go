package fleet

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	rschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
)

// Permission is one verb on one thing. The roles and the access reviews are both made from lists of these.
type Permission struct {
	// Purpose is what fails without it.
	Purpose                     string
	Verb, Group, Resource, Name string
	// Path stands in place of a resource.
	Path string
	// Namespace is empty for the whole cluster.
	Namespace string
}

// Permissions is a list of them.
type Permissions []Permission

const (
	forRegistration = "registration"
	forWork         = "work"
)

func (p Permission) with(verbs ...string) (list Permissions) {
	for _, p.Verb = range verbs {
		list = append(list, p)
	}
	return list
}

func (p Permission) String() string {
	text := p.Verb + " " + p.Path + rschema.GroupResource{Group: p.Group, Resource: p.Resource}.String()
	if p.Name != "" {
		text += "/" + p.Name
	}
	if p.Namespace != "" {
		text += " in " + p.Namespace
	}
	return text
}

// JoinPermissions are all that a bootstrap token has on the hub.
func JoinPermissions(namespace string) Permissions {
	return Permission{Purpose: forRegistration, Group: v1alpha1.GroupVersion.Group, Resource: "clusterregistrations", Namespace: namespace}.with("create", "get")
}

// HubPermissions are all that an agent has on the hub.
func HubPermissions(namespace string) Permissions {
	return slices.Concat(
		Permission{Purpose: forRegistration, Group: coordinationv1.GroupName, Resource: "leases", Name: HeartbeatName, Namespace: namespace}.with("patch"),
		Permission{Purpose: forRegistration, Resource: "configmaps", Name: ReportName, Namespace: namespace}.with("patch"),
		Permission{Purpose: forWork, Resource: "secrets", Namespace: namespace}.with("list", "watch"),
	)
}

// healthPermissions are what a Survey takes.
func healthPermissions() Permissions {
	list := slices.Concat(
		Permission{Purpose: forRegistration, Resource: "namespaces", Name: metav1.NamespaceSystem}.with("get"),
		Permission{Purpose: forRegistration, Resource: "nodes"}.with("list"),
	)
	for _, path := range []string{"/healthz", "/livez", "/readyz", "/version"} {
		list = append(list, Permission{Purpose: forRegistration, Verb: "get", Path: path})
	}
	return list
}

// everything is what Work takes, in one namespace or in all.
func everything(namespace string) Permissions {
	list := Permission{Purpose: forWork, Group: "*", Resource: "*", Namespace: namespace}.with("*")
	if namespace == "" {
		list = append(list, Permission{Purpose: forWork, Verb: "*", Path: "*"})
	}
	return list
}

// Rules has one for each permission in a namespace or, given none, for each that is in none.
func (ps Permissions) Rules(namespace string) (rules []rbacv1.PolicyRule) {
	for _, p := range ps {
		rule := rbacv1.PolicyRule{Verbs: []string{p.Verb}, APIGroups: []string{p.Group}, Resources: []string{p.Resource}}
		if p.Path != "" {
			rule = rbacv1.PolicyRule{Verbs: rule.Verbs, NonResourceURLs: []string{p.Path}}
		} else if p.Name != "" {
			rule.ResourceNames = []string{p.Name}
		}
		if p.Namespace == namespace {
			rules = append(rules, rule)
		}
	}
	return rules
}

// Review names every permission that the caller lacks or, if one is given, that ServiceAccount. Who starts the message.
func (ps Permissions) Review(ctx context.Context, cluster client.Client, who string, account *client.ObjectKey) error {
	missing := map[string][]string{}
	for _, p := range ps {
		allowed, err := p.allowed(ctx, cluster, account)
		if status, answered := errors.AsType[*apierrors.StatusError](err); answered && !apierrors.IsUnauthorized(err) {
			return Found(ReviewFailed, "the permissions of %s can't be checked: %v", who, status)
		} else if err != nil {
			return err
		}
		if !allowed {
			missing[p.Purpose] = append(missing[p.Purpose], p.String())
		}
	}
	var parts []string
	for _, purpose := range slices.Sorted(maps.Keys(missing)) {
		parts = append(parts, "for "+purpose+": "+strings.Join(missing[purpose], ", "))
	}
	if len(parts) == 0 {
		return nil
	}
	return Found(PermissionDenied, "%s must be granted, %s", who, strings.Join(parts, "; "))
}

func (p Permission) allowed(ctx context.Context, cluster client.Client, account *client.ObjectKey) (bool, error) {
	var asked authorizationv1.SelfSubjectAccessReviewSpec
	if p.Path != "" {
		asked.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: p.Verb, Path: p.Path}
	} else {
		asked.ResourceAttributes = &authorizationv1.ResourceAttributes{Verb: p.Verb, Group: p.Group, Resource: p.Resource, Name: p.Name, Namespace: p.Namespace}
	}
	if account == nil {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: asked}
		err := cluster.Create(ctx, review)
		return review.Status.Allowed, err
	}
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		ResourceAttributes: asked.ResourceAttributes, NonResourceAttributes: asked.NonResourceAttributes,
		User:   serviceaccount.MakeUsername(account.Namespace, account.Name),
		Groups: append(serviceaccount.MakeGroupNames(account.Namespace), "system:authenticated"),
	}}
	err := cluster.Create(ctx, review)
	return review.Status.Allowed, err
}

// Grant returns the role and the binding that give accounts the permissions in a namespace or, given none, in the cluster.
func (ps Permissions) Grant(namespace, name string, accounts ...client.ObjectKey) []client.Object {
	var subjects []rbacv1.Subject
	for _, account := range accounts {
		subjects = append(subjects, rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name})
	}
	named, role := metav1.ObjectMeta{Namespace: namespace, Name: name}, rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name}
	switch rules := ps.Rules(namespace); {
	case len(rules) == 0:
		return nil
	case namespace != "":
		return []client.Object{&rbacv1.Role{ObjectMeta: named, Rules: rules}, &rbacv1.RoleBinding{ObjectMeta: named, RoleRef: role, Subjects: subjects}}
	default:
		role.Kind = "ClusterRole"
		return []client.Object{&rbacv1.ClusterRole{ObjectMeta: named, Rules: rules}, &rbacv1.ClusterRoleBinding{ObjectMeta: named, RoleRef: role, Subjects: subjects}}
	}
}
