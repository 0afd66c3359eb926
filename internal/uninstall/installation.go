package uninstall

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "tenon.dev/tenon/api/controlplane/v1alpha1"
	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/guard"
)

const (
	labelAppName = "app.kubernetes.io/name"
	// appName is the value of that label on everything that the manifests and the chart install. It also names the leader's Lease.
	appName = "tenon"
)

var (
	operatorPods = client.MatchingLabels{labelAppName: appName, "app.kubernetes.io/component": "manager"}

	// These are the kinds in the manifests and the chart, except for the Deployment, the Namespace and the CRDs.
	clusterKinds = slices.Concat(
		kinds("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "ClusterRole"),
		kinds("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", "ValidatingAdmissionPolicy"),
		kinds("flowcontrol.apiserver.k8s.io/v1", "FlowSchema", "PriorityLevelConfiguration"))
	// The ServiceAccount is last, because findOperatorNamespaces relies on it after an interrupted run.
	namespacedKinds = slices.Concat(
		kinds("coordination.k8s.io/v1", "Lease"),
		kinds("policy/v1", "PodDisruptionBudget"),
		kinds("monitoring.coreos.com/v1", "ServiceMonitor", "PrometheusRule"),
		kinds("rbac.authorization.k8s.io/v1", "RoleBinding", "Role"),
		kinds("v1", "Service", "ConfigMap", "ServiceAccount"))

	// installedNames are the names of those objects.
	installedNames = []string{
		appName, "tenon-agents", "tenon-metrics", "tenon-dashboard-fleet", "tenon-dashboard-pipeline",
		"tenon-viewer", "tenon-tenant-editor", "tenon-fleet-editor", "tenon-metrics-reader", "tenon-claimer",
		"tenon-cluster-api", "tenon-kubeadm-bootstrap",
	}
)

// isInstalled reports whether an object is part of the installation. The name must match as well as the label, because users
// put that label on their own objects too. The operator's Lease and its generated roles have no label.
func isInstalled(o object) bool {
	if o.Name == appName && slices.Contains([]string{"Lease", "Role", "ClusterRole"}, o.Kind) {
		return true
	}
	return o.Labels[labelAppName] == appName && slices.Contains(installedNames, o.Name)
}

// findOperatorNamespaces looks at several kinds of object, because an interrupted run may have left only one of them.
func (u *Uninstaller) findOperatorNamespaces(ctx context.Context) error {
	found := sets.New(v1alpha1.DefaultNamespace)
	operators, err := u.list(ctx, kinds("apps/v1", "Deployment"), operatorPods)
	if err != nil {
		return err
	}
	accounts, err := u.list(ctx, kinds("v1", "ServiceAccount"), client.MatchingLabels{labelAppName: appName})
	if err != nil {
		return err
	}
	for _, o := range slices.Concat(operators, only(accounts, isInstalled)) {
		found.Insert(o.Namespace)
	}
	namespaces, err := u.list(ctx, kinds("v1", "Namespace"))
	if err != nil {
		return err
	}
	for _, namespace := range namespaces {
		if namespace.Labels[labelAppName] == appName || metav1.HasAnnotation(namespace.ObjectMeta, v1alpha1.AnnotationInUse) {
			found.Insert(namespace.Name)
		}
	}
	crds, err := u.listCRDs(ctx)
	for _, crd := range crds {
		found.Insert(crd.Annotations["meta.helm.sh/release-namespace"])
	}
	u.namespaces = sets.List(found.Delete(""))
	return err
}

func (u *Uninstaller) stopOperator(ctx context.Context) error {
	operators, err := u.list(ctx, kinds("apps/v1", "Deployment"), operatorPods)
	if err != nil {
		return err
	}
	if err := u.remove(ctx, operators); err != nil {
		return err
	}
	pods, err := u.listInOperatorNamespaces(ctx, kinds("v1", "Pod"), operatorPods)
	if err != nil {
		return err
	}
	return u.waitForGone(ctx, pods)
}

func (u *Uninstaller) removeGuard(ctx context.Context) error {
	policyKinds := kinds("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", "ValidatingAdmissionPolicy")
	policies, err := u.list(ctx, policyKinds, guard.Labels)
	if err != nil {
		return err
	}
	for _, name := range u.namespaces {
		namespace := &corev1.Namespace{}
		err := u.Cluster.Get(ctx, client.ObjectKey{Name: name}, namespace)
		if err == nil {
			err = guard.Record(ctx, u.Cluster, namespace, guard.Usage{})
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return u.remove(ctx, policies)
}

// removeInstallation deletes what the manifests or the chart made, and the leader's Lease.
func (u *Uninstaller) removeInstallation(ctx context.Context) error {
	clusterWide, err := u.list(ctx, clusterKinds)
	if err != nil {
		return err
	}
	namespaced, err := u.listInOperatorNamespaces(ctx, namespacedKinds)
	if err != nil {
		return err
	}
	return u.remove(ctx, only(slices.Concat(clusterWide, namespaced), isInstalled))
}

func (u *Uninstaller) listCRDs(ctx context.Context) ([]object, error) {
	crds, err := u.list(ctx, kinds("apiextensions.k8s.io/v1", "CustomResourceDefinition"))
	return only(crds, func(crd object) bool {
		plural, group, _ := strings.Cut(crd.Name, ".")
		// Other providers of Cluster API have their CRDs in the same group as Tenon's provider.
		isProviders := group == controlplanev1.GroupVersion.Group &&
			(plural == "tenoncontrolplanes" || plural == "tenoncontrolplanetemplates")
		return group == v1alpha1.GroupVersion.Group || isProviders
	}), err
}

func (u *Uninstaller) removeCRDs(ctx context.Context) error {
	// The earlier steps may have taken minutes, and deleting a CRD would delete any object that was created meanwhile.
	if err := u.checkUsage(ctx, "the CRDs were kept, because Tenon came into use while it was being removed"); err != nil {
		return err
	}
	crds, err := u.listCRDs(ctx)
	if err != nil {
		return err
	}
	return u.remove(ctx, crds)
}
