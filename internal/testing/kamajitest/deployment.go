package kamajitest

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"tenon.dev/tenon/api/v1alpha1"
)

const (
	keys         = "/etc/kubernetes/pki/"
	storageLogin = "/certs/"
)

// deployment has what makes Kamaji's pods hard to take over. They have no shutdown delay, no encryption and no storage proxy.
// Their API servers edit the endpoints of the Service "kubernetes", and kine stops at the same moment as they do.
func (t *Tenant) deployment() *appsv1.Deployment {
	settings := t.spec.ControlPlane.Deployment
	var projected corev1.ProjectedVolumeSource
	for _, component := range []string{
		"front-proxy-ca-certificate", "sa-certificate", "ca",
		"api-server-certificate", "api-server-kubelet-client-certificate", "front-proxy-client-certificate",
	} {
		source := &corev1.SecretProjection{LocalObjectReference: corev1.LocalObjectReference{Name: t.Name + "-" + component}}
		projected.Sources = append(projected.Sources, corev1.VolumeProjection{Secret: source})
	}
	pod := corev1.PodSpec{
		Containers: []corev1.Container{t.apiServer(), t.controllerManager(), t.scheduler()},
		// With a token, the controller manager would ask the management cluster to authenticate its callers.
		AutomountServiceAccountToken: new(false),
		Volumes: []corev1.Volume{
			{Name: "keys", VolumeSource: corev1.VolumeSource{Projected: &projected}},
			{Name: "kine-socket", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		},
	}
	for _, component := range []string{"controller-manager-kubeconfig", "scheduler-kubeconfig", "datastore-certificate"} {
		source := &corev1.SecretVolumeSource{SecretName: t.Name + "-" + component}
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: component, VolumeSource: corev1.VolumeSource{Secret: source}})
	}
	if t.Settings.Driver.SQL() {
		pod.Containers = append(pod.Containers, t.kine())
	}
	return &appsv1.Deployment{ObjectMeta: t.child("deployment"), Spec: appsv1.DeploymentSpec{
		Replicas: settings.Replicas,
		Strategy: settings.Strategy,
		Selector: &metav1.LabelSelector{MatchLabels: map[string]string{LabelName: t.Name}},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{LabelName: t.Name, Group + "/component": "deployment"}},
			Spec:       pod,
		},
	}}
}

var (
	keysMount    = corev1.VolumeMount{Name: "keys", MountPath: keys}
	storageMount = corev1.VolumeMount{Name: "datastore-certificate", MountPath: storageLogin}
	socketMount  = corev1.VolumeMount{Name: "kine-socket", MountPath: "/uds"}
)

// container returns one of Kubernetes' programs. The user's flag is left out if Kamaji has a flag of that name.
func (t *Tenant) container(
	name string, port int32, flags []string, extraArgs v1alpha1.Args, mounts ...corev1.VolumeMount,
) corev1.Container {
	ownFlags := slices.Clone(flags)
	for _, flag := range extraArgs {
		flagName, _, _ := strings.Cut(flag, "=")
		if !slices.ContainsFunc(ownFlags, func(own string) bool { return strings.HasPrefix(own, flagName+"=") }) {
			flags = append(flags, flag)
		}
	}
	probe := &corev1.HTTPGetAction{Scheme: corev1.URISchemeHTTPS, Port: intstr.FromInt32(port), Path: "/healthz"}
	return corev1.Container{
		Name: name, Image: "registry.k8s.io/" + name + ":" + t.config.Version, Command: []string{name}, Args: flags, VolumeMounts: mounts,
		ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: probe}, PeriodSeconds: 1, TimeoutSeconds: 5},
	}
}

func (t *Tenant) apiServer() corev1.Container {
	flags := []string{
		fmt.Sprint("--secure-port=", t.config.Port),
		"--advertise-address=" + t.config.Host,
		"--service-cluster-ip-range=" + t.config.ServiceCIDR,
		"--allow-privileged=true", "--authorization-mode=Node,RBAC", "--enable-bootstrap-token-auth=true",
		"--kubelet-preferred-address-types=InternalIP",
		"--client-ca-file=" + keys + "ca.crt",
		"--tls-cert-file=" + keys + "apiserver.crt", "--tls-private-key-file=" + keys + "apiserver.key",
		"--kubelet-client-certificate=" + keys + "apiserver-kubelet-client.crt",
		"--kubelet-client-key=" + keys + "apiserver-kubelet-client.key",
		"--requestheader-client-ca-file=" + keys + "front-proxy-ca.crt",
		"--service-account-issuer=https://kubernetes.default.svc.cluster.local",
		"--service-account-key-file=" + keys + "sa.pub", "--service-account-signing-key-file=" + keys + "sa.key",
	}
	if t.Settings.Driver.SQL() {
		flags = append(flags, "--etcd-servers=unix:///uds/kine")
	} else {
		flags = append(flags, "--etcd-servers="+strings.Join(t.Settings.EtcdURLs(), ","), "--etcd-prefix=/"+t.Schema,
			"--etcd-compaction-interval=0", "--etcd-cafile="+storageLogin+"ca.crt",
			"--etcd-certfile="+storageLogin+"server.crt", "--etcd-keyfile="+storageLogin+"server.key")
	}
	extraArgs := t.spec.ControlPlane.Deployment.ExtraArgs.APIServer
	return t.container("kube-apiserver", t.config.Port, flags, extraArgs, keysMount, storageMount, socketMount)
}

func (t *Tenant) controllerManager() corev1.Container {
	flags := []string{
		"--kubeconfig=/etc/kubeconfig/controller-manager.conf",
		"--controllers=*,bootstrapsigner,tokencleaner", "--use-service-account-credentials=true",
		"--allocate-node-cidrs=true", "--cluster-cidr=" + t.config.PodCIDR,
		"--root-ca-file=" + keys + "ca.crt", "--service-account-private-key-file=" + keys + "sa.key",
		"--cluster-signing-cert-file=" + keys + "ca.crt", "--cluster-signing-key-file=" + keys + "ca.key",
	}
	kubeconfig := corev1.VolumeMount{Name: "controller-manager-kubeconfig", MountPath: "/etc/kubeconfig"}
	extraArgs := t.spec.ControlPlane.Deployment.ExtraArgs.ControllerManager
	return t.container("kube-controller-manager", 10257, flags, extraArgs, keysMount, kubeconfig)
}

func (t *Tenant) scheduler() corev1.Container {
	flags := []string{"--kubeconfig=/etc/kubeconfig/scheduler.conf", "--leader-elect=true"}
	kubeconfig := corev1.VolumeMount{Name: "scheduler-kubeconfig", MountPath: "/etc/kubeconfig"}
	return t.container("kube-scheduler", 10259, flags, t.spec.ControlPlane.Deployment.ExtraArgs.Scheduler, kubeconfig)
}

func (t *Tenant) kine() corev1.Container {
	fromSecret := t.Settings
	fromSecret.Login.Username, fromSecret.Login.Password = "$(DB_USER)", "$(DB_PASSWORD)"
	flags := []string{
		"--listen-address=unix:///uds/kine", "--endpoint=" + fromSecret.KineEndpoint("$(DB_SCHEMA)"),
		"--ca-file=" + storageLogin + "ca.crt",
		"--datastore-max-open-connections=10",
	}
	if len(t.Settings.Login.Certificate) > 0 {
		flags = append(flags, "--cert-file="+storageLogin+"server.crt", "--key-file="+storageLogin+"server.key")
	}
	config := &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: t.Name + "-datastore-config"}}
	return corev1.Container{
		Name: "kine", Image: v1alpha1.DefaultKineImage, Command: []string{"/bin/kine"}, Args: flags,
		EnvFrom: []corev1.EnvFromSource{{SecretRef: config}}, VolumeMounts: []corev1.VolumeMount{storageMount, socketMount},
	}
}
