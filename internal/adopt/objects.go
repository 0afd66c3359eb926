package adopt

import (
	"context"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/utilities"
)

// The suffixes of the names of Kamaji's Secrets and ConfigMaps. All but egressConfigMap are also the names of Tenon's handlers.
var (
	rootSecrets = []string{v1alpha1.ResourceCA, v1alpha1.ResourceFrontProxyCA, v1alpha1.ResourceServiceAccountKey}
	leafSecrets = []string{
		v1alpha1.ResourceAPIServerCertificate, v1alpha1.ResourceKubeletClientCertificate, v1alpha1.ResourceFrontProxyClientCertificate,
		v1alpha1.ResourceAdminKubeconfig, v1alpha1.ResourceControllerManagerKubeconfig, v1alpha1.ResourceSchedulerKubeconfig,
		v1alpha1.ResourceKonnectivityCertificate, v1alpha1.ResourceKonnectivityKubeconfig,
		v1alpha1.ResourceDataStoreConfig, v1alpha1.ResourceDataStoreCertificate,
	}
	configMaps = []string{"kubeadmconfig", egressConfigMap}
)

const egressConfigMap = "konnectivity-egress-selector-configuration"

// kamajiObjects are the objects that Kamaji has made for a tenant in the management cluster. Those that it lacks are nil.
type kamajiObjects struct {
	Secrets    []*corev1.Secret      `json:"secrets"`
	ConfigMaps []*corev1.ConfigMap   `json:"configMaps"`
	Service    *corev1.Service       `json:"service"`
	Deployment *appsv1.Deployment    `json:"deployment"`
	Ingress    *networkingv1.Ingress `json:"ingress,omitempty"`
	TLSRoute   *gatewayv1.TLSRoute   `json:"tlsRoute,omitempty"`
}

// childReader reads the objects that one owner controls. It keeps its first error, after which it finds nothing.
type childReader struct {
	cluster client.Reader
	owner   metav1.Object
	err     error
}

// readChild returns nil if the owner controls no object with its own name and that suffix.
func readChild[T client.Object](ctx context.Context, r *childReader, suffix string) (none T) {
	if r.err != nil {
		return none
	}
	child := kube.Empty(none)
	found, err := kube.Find(ctx, r.cluster, client.ObjectKey{Namespace: r.owner.GetNamespace(), Name: r.owner.GetName() + suffix}, child)
	if !meta.IsNoMatchError(err) {
		r.err = err
	}
	if !found || !metav1.IsControlledBy(child, r.owner) {
		return none
	}
	// Kamaji keeps Tenon's marks if it is resumed in the middle of a takeover. They must not come back with an undo.
	if utilities.Managed(child.GetLabels()) {
		maps.DeleteFunc(child.GetLabels(), func(key, _ string) bool {
			return key == v1alpha1.LabelManagedBy || strings.HasPrefix(key, v1alpha1.GroupVersion.Group+"/")
		})
		delete(child.GetAnnotations(), v1alpha1.AnnotationRotate)
	}
	return child
}

func (t *Takeover) readKamajiObjects(ctx context.Context, original metav1.Object) (objects kamajiObjects, _ error) {
	reader := &childReader{cluster: t.Cluster, owner: original}
	for _, suffix := range slices.Concat(rootSecrets, leafSecrets) {
		if secret := readChild[*corev1.Secret](ctx, reader, "-"+suffix); secret != nil {
			objects.Secrets = append(objects.Secrets, secret)
		}
	}
	for _, suffix := range configMaps {
		if configMap := readChild[*corev1.ConfigMap](ctx, reader, "-"+suffix); configMap != nil {
			objects.ConfigMaps = append(objects.ConfigMaps, configMap)
		}
	}
	objects.Service = readChild[*corev1.Service](ctx, reader, "")
	objects.Deployment = readChild[*appsv1.Deployment](ctx, reader, "")
	objects.Ingress = readChild[*networkingv1.Ingress](ctx, reader, "")
	objects.TLSRoute = readChild[*gatewayv1.TLSRoute](ctx, reader, "")
	return objects, reader.err
}

// missing describes the objects that a takeover needs, and that Kamaji doesn't control.
func (o kamajiObjects) missing(name string) (missing []string) {
	if o.Service == nil {
		missing = append(missing, "Service "+name)
	}
	if o.Deployment == nil {
		missing = append(missing, "Deployment "+name)
	}
	for _, root := range rootSecrets {
		if o.secret(name+"-"+root) == nil {
			missing = append(missing, "Secret "+name+"-"+root)
		}
	}
	return missing
}

func (o kamajiObjects) secret(name string) *corev1.Secret {
	if i := slices.IndexFunc(o.Secrets, func(secret *corev1.Secret) bool { return secret.Name == name }); i >= 0 {
		return o.Secrets[i]
	}
	return nil
}

// files returns the objects that the pods mount.
func (o kamajiObjects) files() (objects []client.Object) {
	for _, secret := range o.Secrets {
		objects = append(objects, secret)
	}
	for _, configMap := range o.ConfigMaps {
		objects = append(objects, configMap)
	}
	return objects
}

// routes returns the objects that lead clients to the pods.
func (o kamajiObjects) routes() []client.Object {
	objects := []client.Object{o.Service}
	if o.Ingress != nil {
		objects = append(objects, o.Ingress)
	}
	if o.TLSRoute != nil {
		objects = append(objects, o.TLSRoute)
	}
	return objects
}

// handlerOf returns the name of Tenon's handler for one of the files or routes, or "" if Tenon has no use for the object.
func handlerOf(object client.Object, tenantName string) string {
	switch object.(type) {
	case *corev1.Service:
		return "service"
	case *networkingv1.Ingress:
		return "ingress"
	case *gatewayv1.TLSRoute:
		return "gateway"
	}
	if suffix := strings.TrimPrefix(object.GetName(), tenantName+"-"); suffix != egressConfigMap {
		return suffix
	}
	return ""
}
