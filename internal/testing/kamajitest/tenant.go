package kamajitest

import (
	"cmp"
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/testing/testenv"
)

// Tenant is one of Kamaji's tenants. Set the exported fields, and call Create.
type Tenant struct {
	Namespace, Name string
	// Manifest is the spec in YAML. It needs no field that Kamaji gives a default.
	Manifest string
	// DataStore is the name of Kamaji's DataStore. Settings have the login that Kamaji has made there for the tenant.
	DataStore string
	Settings  datastore.Settings
	// Schema is also the name of that login.
	Schema string

	cluster  client.Client
	resource *unstructured.Unstructured
	spec     v1alpha1.TenantControlPlaneSpec
	config   kubeadm.Config
	ca       kubeadm.CA
}

// defaults are the values that Kamaji's CRD and its webhook fill in.
const defaults = `
kubernetes: {kubelet: {preferredAddressTypes: [InternalIP, ExternalIP, Hostname]}}
controlPlane:
  service: {serviceType: ClusterIP}
  deployment:
    replicas: 2
    serviceAccountName: default
    strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}}
networkProfile:
  port: 6443
  clusterDomain: cluster.local
  serviceCidr: 10.96.0.0/16
  podCidr: 10.244.0.0/16
  dnsServiceIPs: [10.96.0.10]
`

// Create creates the tenant and its objects in the management cluster, and returns Kamaji's TenantControlPlane.
// Its status says that the tenant is Ready, whether or not the pods run.
func (t *Tenant) Create(ctx context.Context, cluster client.Client) *unstructured.Unstructured {
	GinkgoHelper()
	t.cluster = client.WithFieldOwner(cluster, "kamaji")
	for _, layer := range []string{defaults, t.Manifest} {
		Expect(yaml.UnmarshalStrict([]byte(layer), &t.spec)).To(Succeed())
	}
	t.spec.DataStore, t.spec.DataStoreSchema, t.spec.DataStoreUsername = t.DataStore, t.Schema, t.Schema

	t.resource = Object("TenantControlPlane", t.Namespace, t.Name)
	t.resource.SetFinalizers([]string{ErasingFinalizer, ErasingFinalizer + "/soot"})
	t.resource.Object["spec"] = toFields(&t.spec)
	Expect(t.cluster.Create(ctx, t.resource)).To(Succeed())
	status := fmt.Sprintf(`{status: {observedGeneration: 1, kubernetesResources: {version: {status: Ready}},
		storage: {dataStoreName: %[1]q, setup: {schema: %[2]q, user: %[2]q}}}}`, t.DataStore, t.Schema)
	patch := client.RawPatch(client.Merge.Type(), testenv.Must(yaml.YAMLToJSON([]byte(status))))
	Expect(t.cluster.Status().Patch(ctx, t.resource, patch)).To(Succeed())

	service, network := t.service(), t.spec.NetworkProfile
	Expect(t.cluster.Create(ctx, service)).To(Succeed())
	host := cmp.Or(network.Address, service.Spec.ClusterIP)
	t.config = kubeadm.Config{
		ClusterName: t.Name, Version: t.spec.Kubernetes.Version,
		Host: host, Port: network.Port, ClusterIP: service.Spec.ClusterIP, ServicePort: network.Port,
		SANs:          []string{"localhost", "127.0.0.1", host},
		ClusterDomain: network.ClusterDomain, ServiceCIDR: string(network.ServiceCIDR), PodCIDR: string(network.PodCIDR),
		Validity: kubeadm.DefaultValidity,
	}
	configuration := &corev1.ConfigMap{ObjectMeta: t.child("kubeadmconfig"), Data: map[string]string{"InitConfiguration": "{}"}}
	for _, object := range append(t.secrets(), configuration, t.deployment()) {
		Expect(t.cluster.Create(ctx, object)).To(Succeed())
	}
	return t.resource
}

// child returns the metadata of the tenant's object for a component. The Service and the Deployment have the tenant's own name.
func (t *Tenant) child(component string) metav1.ObjectMeta {
	name := t.Name + "-" + component
	if component == "service" || component == "deployment" {
		name = t.Name
	}
	return metav1.ObjectMeta{
		Namespace: t.Namespace, Name: name,
		Labels:          map[string]string{Group + "/project": "kamaji", LabelName: t.Name, Group + "/component": component},
		Annotations:     map[string]string{Group + "/checksum": "0"},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(t.resource, t.resource.GroupVersionKind())},
	}
}

// service has a target port that is a number, because Kamaji's API servers listen on the Service's own port.
func (t *Tenant) service() *corev1.Service {
	port, serviceType := t.spec.NetworkProfile.Port, t.spec.ControlPlane.Service.ServiceType
	service := &corev1.Service{ObjectMeta: t.child("service"), Spec: corev1.ServiceSpec{
		Type:     serviceType,
		Selector: map[string]string{LabelName: t.Name},
		Ports:    []corev1.ServicePort{{Name: "kube-apiserver", Port: port, TargetPort: intstr.FromInt32(port)}},
	}}
	if serviceType == corev1.ServiceTypeNodePort {
		service.Spec.Ports[0].NodePort = port
	}
	return service
}

func (t *Tenant) secrets() (secrets []client.Object) {
	GinkgoHelper()
	type data = map[string][]byte
	// The keys are backdated, because a spec's fake clock may be behind the real one.
	longAgo, now := time.Now().AddDate(-2, 0, 0), time.Now()
	root := testenv.Must(kubeadm.NewCA(kubeadm.CAProfile{CommonName: "kubernetes"}, longAgo))
	frontProxyRoot := testenv.Must(kubeadm.NewCA(kubeadm.CAProfile{CommonName: "front-proxy-ca"}, longAgo))
	t.ca = kubeadm.CA{Pair: testenv.Must(root.Parse()), Bundle: root.Certificate}
	frontProxyCA := kubeadm.CA{Pair: testenv.Must(frontProxyRoot.Parse())}
	signingKey := testenv.Must(kubeadm.NewServiceAccountKey())
	verifyingKey := testenv.Must(kubeadm.EncodePublicKey(testenv.Must(kubeadm.ParseKey(signingKey))))

	files := func(name string, pair kubeadm.PEM) data {
		return data{name + ".crt": pair.Certificate, name + ".key": pair.Key}
	}
	issue := func(name string, ca kubeadm.CA, profile kubeadm.Profile) data {
		return files(name, testenv.Must(ca.Issue(profile, now)))
	}
	kubeconfig := func(key, server string, user kubeadm.Profile) data {
		return data{key: testenv.Must(kubeadm.Kubeconfig(server, t.Name, user.CommonName, t.ca, testenv.Must(t.ca.Issue(user, now))))}
	}
	inPod, login := kubeadm.URL("127.0.0.1", t.config.Port), t.Settings.Login
	for component, content := range map[string]data{
		"ca":                         {"ca.crt": root.Certificate, "ca.key": root.Key, "tls.crt": root.Certificate, "tls.key": root.Key},
		"front-proxy-ca-certificate": files("front-proxy-ca", frontProxyRoot),
		"sa-certificate":             {"sa.key": signingKey, "sa.pub": verifyingKey},

		"api-server-certificate":                issue("apiserver", t.ca, testenv.Must(t.config.APIServer())),
		"api-server-kubelet-client-certificate": issue("apiserver-kubelet-client", t.ca, testenv.Must(t.config.KubeletClient())),
		"front-proxy-client-certificate":        issue("front-proxy-client", frontProxyCA, testenv.Must(t.config.FrontProxyClient())),

		"admin-kubeconfig":              kubeconfig("admin.conf", t.config.URL(), t.config.SuperAdmin()),
		"controller-manager-kubeconfig": kubeconfig("controller-manager.conf", inPod, t.config.ControllerManager()),
		"scheduler-kubeconfig":          kubeconfig("scheduler.conf", inPod, t.config.Scheduler()),

		"datastore-certificate": {"ca.crt": t.Settings.CA, "server.crt": login.Certificate, "server.key": login.Key},
		"datastore-config": {
			"DB_CONNECTION_STRING": []byte(t.Settings.Endpoints[0]), "DB_SCHEMA": []byte(t.Schema),
			"DB_USER": []byte(t.Schema), "DB_PASSWORD": []byte(login.Password),
		},
	} {
		secret := &corev1.Secret{ObjectMeta: t.child(component), Data: content}
		if component == "datastore-config" {
			secret.Finalizers = []string{ErasingFinalizer + "/datastore-secret"}
		}
		secrets = append(secrets, secret)
	}
	return secrets
}
