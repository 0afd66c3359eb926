package controlplane

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/resources/pki"
	"tenon.dev/tenon/internal/resources/pod"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

const kineSocket = "unix:///run/kine/kine.sock"

var kineSocketMount = corev1.VolumeMount{Name: "kine-socket", MountPath: "/run/kine"}

// kine returns the sidecar that serves etcd's API from a SQL datastore. As a native sidecar, it stops after the API server.
// It is then the only container that has the datastore login.
func (in Inputs) kine(tenant tenant) *component {
	spec, login := tenant.Spec.ControlPlane.Deployment, in.Login.Value().Secret
	kine := newComponent("kine", cmp.Or(spec.RegistrySettings.KineImage, v1alpha1.DefaultKineImage), tenant)
	kine.overrides = overrides{extraArgs: spec.ExtraArgs.Kine, resources: spec.Resources.Kine}
	kine.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	kine.Command = []string{"/bin/kine"}
	kine.Env = []corev1.EnvVar{kine.files.AddEnvVar(login, tenantdata.KeyKineEndpoint, "KINE_ENDPOINT")}
	kine.Args = []string{
		"--listen-address=" + kineSocket,
		"--ca-file=" + kine.files.Add(login, tenantdata.KeyCA, "datastore-ca.crt"),
		"--metrics-bind-address=0",
	}
	kine.Args = append(kine.Args, datastore.KinePoolFlags()...)
	if len(login.Data[pki.TLSFiles.Certificate]) > 0 {
		kine.Args = append(kine.Args,
			"--cert-file="+kine.files.Add(login, pki.TLSFiles.Certificate, "datastore.crt"),
			"--key-file="+kine.files.Add(login, pki.TLSFiles.Key, "datastore.key"))
	}
	kine.flagRules = pod.FlagRules{Field: deploymentField + "extraArgs.kine", Reserved: []string{
		"listen-address", "endpoint", "ca-file", "cert-file", "key-file", "skip-verify", "server-cert-file", "server-key-file",
	}}
	kine.VolumeMounts = append(kine.VolumeMounts, kineSocketMount)
	kine.Resources = pod.Requests("20m", "48Mi")
	return kine
}
