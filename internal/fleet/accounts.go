package fleet

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/utilities"
)

// TokenLifetime lets a holder whose token is renewed daily be away for 30 days.
const TokenLifetime = 31 * 24 * time.Hour

// HubID keeps apart what two hubs, or two members of one, make on a cluster.
func HubID(hub string, member client.ObjectKey) string {
	return utilities.Checksum(hub, member.Namespace, member.Name)[:12]
}

// Accounts are the two that a hub has on a member which it calls: its own, and that of the member's kubeconfig.
type Accounts struct {
	Hub string
	// Scope is the one namespace that they have rights in. Empty is the whole cluster.
	Scope string
}

// Namespace holds them.
func (a Accounts) Namespace() string { return cmp.Or(a.Scope, v1alpha1.DefaultNamespace) }

func (a Accounts) name() string { return "tenon-hub-" + a.Hub }

// Tokens are those of one of the handlers ResourceKubeconfig and ResourceCredential, or of an import.
func (a Accounts) Tokens(holder string) Tokens {
	account := client.ObjectKey{Namespace: a.Namespace(), Name: a.name()}
	if holder == v1alpha1.ResourceKubeconfig {
		account.Name = "tenon-user-" + a.Hub
	}
	return Tokens{account, holder}
}

// Permissions are theirs.
func (a Accounts) Permissions() Permissions {
	if a.Scope == "" {
		return everything("")
	}
	own := Permission{Purpose: forRegistration, Group: rbacv1.GroupName, Resource: "clusterroles", Name: a.name()}
	binding := own
	binding.Resource = "clusterrolebindings"
	return slices.Concat(healthPermissions(), own.with("get", "delete"), binding.with("get"), everything(a.Scope))
}

// Installation makes them.
func (a Accounts) Installation(adopt bool) Installation {
	accounts := []client.ObjectKey{a.Tokens(v1alpha1.ResourceCredential).Account, a.Tokens(v1alpha1.ResourceKubeconfig).Account}
	return Installation{Namespace: a.Namespace(), Hub: a.Hub, Adopt: adopt, Objects: a.Permissions().accounts(a.Namespace(), a.name(), accounts...)}
}

// accounts returns ServiceAccounts with all of the permissions, starting with the ClusterRole.
func (ps Permissions) accounts(namespace, name string, accounts ...client.ObjectKey) []client.Object {
	objects := slices.Concat(ps.Grant("", name, accounts...), ps.Grant(namespace, name, accounts...))
	for _, account := range accounts {
		objects = append(objects, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: account.Namespace, Name: account.Name}})
	}
	return objects
}

// ToInstall adds to the permissions what it takes to hand them out.
func (ps Permissions) ToInstall() Permissions {
	for _, roles := range []string{"clusterroles", "clusterrolebindings"} {
		ps = slices.Concat(ps, Permission{Purpose: forRegistration, Group: rbacv1.GroupName, Resource: roles}.with("create", "update", "delete"))
	}
	return ps
}
