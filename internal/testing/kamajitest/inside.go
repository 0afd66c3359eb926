package kamajitest

import (
	"context"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/testing/testenv"
)

// WriteGuard is the name of the webhook with which Kamaji enforces writePermissions inside a tenant.
const WriteGuard = "kamaji-write-permissions"

// Fill creates what Kamaji has inside the tenant: the objects of kubeadm's phases, kube-proxy, and an idle write guard.
func (t *Tenant) Fill(ctx context.Context, tenantAPI client.Client) {
	GinkgoHelper()
	tenantAPI = client.WithFieldOwner(tenantAPI, "kamaji")
	kubelet := testenv.Must(t.config.KubeletConfiguration("", []byte("[]")))
	for _, object := range slices.Concat(
		testenv.Must(kubeadm.AdminRBAC()),
		testenv.Must(kubeadm.BootstrapTokenRBAC()),
		testenv.Must(t.config.UploadConfiguration()),
		testenv.Must(t.config.UploadKubelet(kubelet)),
		testenv.Must(t.config.ClusterInfo(t.ca)),
	) {
		Expect(tenantAPI.Create(ctx, object)).To(Succeed())
	}
	writeGuard := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: WriteGuard}}
	Expect(tenantAPI.Create(ctx, writeGuard)).To(Succeed())
	if t.spec.Addons.KubeProxy != nil {
		t.createAddon(ctx, tenantAPI, testenv.Must(t.config.KubeProxy()))
	}
}

// createAddon labels an addon's objects, and makes its ClusterRoleBinding the owner of the others.
func (t *Tenant) createAddon(ctx context.Context, tenantAPI client.Client, objects []client.Object) {
	GinkgoHelper()
	i := slices.IndexFunc(objects, func(object client.Object) bool {
		_, isBinding := object.(*rbacv1.ClusterRoleBinding)
		return isBinding
	})
	objects[0], objects[i] = objects[i], objects[0]
	for _, object := range objects {
		object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{Group + "/project": "kamaji"}))
		if owner := objects[0]; object != owner {
			reference := metav1.NewControllerRef(owner, rbacv1.SchemeGroupVersion.WithKind("ClusterRoleBinding"))
			object.SetOwnerReferences([]metav1.OwnerReference{*reference})
		}
		if daemonSet, isDaemonSet := object.(*appsv1.DaemonSet); isDaemonSet {
			daemonSet.Spec.Template.Spec.Containers[0].Image = "registry.k8s.io/kube-proxy:" + t.config.Version
		}
		Expect(tenantAPI.Create(ctx, object)).To(Succeed())
	}
}
