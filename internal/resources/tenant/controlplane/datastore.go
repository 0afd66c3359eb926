package controlplane

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/resources/pki"
	"tenon.dev/tenon/internal/resources/pod"
	"tenon.dev/tenon/internal/resources/tenant/storage"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

const kineSocket = "unix:///run/kine/kine.sock"

var kineSocketMount = corev1.VolumeMount{Name: "kine-socket", MountPath: "/run/kine"}

// datastoreFlags connect the API server to etcd or, for a SQL datastore, to the kine sidecar.
func (in Inputs) datastoreFlags(server *component) []string {
	login := in.Login.Value()
	if login.Driver.SQL() {
		return []string{"--etcd-servers=" + kineSocket, "--etcd-prefix=" + login.Prefix}
	}
	// The tenant's login is limited to its own prefix, so the API server can't compact etcd.
	server.flagRules.AllowedValues["etcd-compaction-interval"] = []string{"0", "0s"}
	servers, overrides := etcdServers(login)
	flags := []string{
		"--etcd-servers=" + strings.Join(servers, ","),
		"--etcd-prefix=" + login.Prefix,
		"--etcd-cafile=" + server.files.Add(login.Secret, tenantdata.KeyCA, "datastore-ca.crt"),
		"--etcd-certfile=" + server.files.Add(login.Secret, pki.TLSFiles.Certificate, "datastore.crt"),
		"--etcd-keyfile=" + server.files.Add(login.Secret, pki.TLSFiles.Key, "datastore.key"),
		"--etcd-compaction-interval=0",
	}
	if len(overrides) > 0 {
		flags = append(flags, "--etcd-servers-overrides="+strings.Join(overrides, ","))
	}
	return flags
}

// etcdServers returns the URLs of the main DataStore, and an entry with the URLs of each resource that is stored in another.
func etcdServers(login storage.Login) (servers, overrides []string) {
	urlsOf := func(schema storage.Schema) []string {
		return datastore.Settings{Endpoints: schema.Endpoints}.EtcdURLs()
	}
	for _, schema := range login.Schemas[1:] {
		for _, resource := range schema.Resources {
			overrides = append(overrides, resource+"#"+strings.Join(urlsOf(schema), ";"))
		}
	}
	return urlsOf(login.Schemas[0]), overrides
}

// kine returns the sidecar that serves etcd's API from a SQL datastore. As a native sidecar, it stops after the API server.
// It is the only container that has the datastore login.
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
