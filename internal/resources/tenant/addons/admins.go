package addons

import (
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/internal/pipeline"
)

const resourceAdmins = "admins"

// Admins returns the handler that binds the users and groups in spec.admins to the ClusterRole cluster-admin.
func Admins(api *pipeline.Handle[API]) Handler {
	return optionalAddon(resourceAdmins, api, func(pass *pass) (desiredState, error) {
		binding := adminsBinding()
		for _, user := range pass.Owner.Spec.Admins.Users {
			binding.Subjects = append(binding.Subjects, rbacv1.Subject{Kind: rbacv1.UserKind, APIGroup: rbacv1.GroupName, Name: user})
		}
		for _, group := range pass.Owner.Spec.Admins.Groups {
			binding.Subjects = append(binding.Subjects, rbacv1.Subject{Kind: rbacv1.GroupKind, APIGroup: rbacv1.GroupName, Name: group})
		}
		return presentIf(len(binding.Subjects) > 0, objects{binding}), nil
	})
}

func adminsBinding() *rbacv1.ClusterRoleBinding {
	return &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: "tenon:admins"}, RoleRef: roleRef("ClusterRole", "cluster-admin")}
}

func roleRef(kind, name string) rbacv1.RoleRef {
	return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: name}
}
