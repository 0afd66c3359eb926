package controlplane

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/pki"
	"tenon.dev/tenon/internal/resources/pod"
	"tenon.dev/tenon/internal/resources/tenantdata"
	"tenon.dev/tenon/internal/storageproxy"
	"tenon.dev/tenon/internal/storageproxy/limits"
)

var storageSocketMount = corev1.VolumeMount{Name: "tenon-storage-sockets", MountPath: "/run/tenon-storage"}

// storageSocket returns the path on which the proxy serves one of the tenant's schemas. The main DataStore's has the index 0.
func storageSocket(index int) string {
	return fmt.Sprintf("%s/%d.sock", storageSocketMount.MountPath, index)
}

// datastoreFlags connect the API server to the storage proxy.
func (in Inputs) datastoreFlags(server *component) []string {
	login := in.Login.Value()
	server.VolumeMounts = append(server.VolumeMounts, storageSocketMount)
	flags := []string{"--etcd-servers=unix://" + storageSocket(0), "--etcd-prefix=" + login.Prefix}
	var overrides []string
	for i, schema := range login.Schemas {
		for _, resource := range schema.Resources {
			overrides = append(overrides, resource+"#unix://"+storageSocket(i))
		}
	}
	if len(overrides) > 0 {
		flags = append(flags, "--etcd-servers-overrides="+strings.Join(overrides, ","))
	}
	return flags
}

// storageProxy returns the container between the API server and its datastores. On etcd, it alone has the datastore login.
func (in Inputs) storageProxy(tenant tenant, apiServer *component) *component {
	spec := tenant.Spec.ControlPlane.Deployment
	// The tenant's imagePullPolicy doesn't apply. Tenon's image may have been loaded onto the nodes, and be in no registry.
	proxy := &component{
		Container: pod.Container(storageproxy.Name, in.SupervisorImage),
		files:     apiServer.files.ForAnotherContainer(storageproxy.Name+"-files", "/etc/tenon"),
		// Only the user that owns a Unix socket can use it, so the proxy runs as the API server's user.
		overrides: overrides{resources: spec.Resources.StorageProxy, securityContext: spec.ContainerSecurityContexts.APIServer},
	}
	proxy.Command = []string{storageproxy.PathInImage}
	proxy.Args = in.storageProxyConfig(tenant, proxy.files).Args()
	proxy.VolumeMounts = []corev1.VolumeMount{proxy.files.Mount(), storageSocketMount}
	// The proxy holds each response of the datastore whole, and so does the API server, which also decodes it.
	proxy.Resources = followAPIServer(pod.Requests("5m", "32Mi"), ptr.Deref(spec.Resources.APIServer, apiServer.Resources), halfTheLimit)
	proxy.Env = []corev1.EnvVar{{Name: "GOMEMLIMIT", ValueFrom: &corev1.EnvVarSource{
		ResourceFieldRef: &corev1.ResourceFieldSelector{Resource: "limits.memory", Divisor: resource.MustParse("1")},
	}}}
	proxy.installSupervisor()
	return proxy
}

func (in Inputs) storageProxyConfig(tenant tenant, files *pod.Files) storageproxy.Config {
	login := in.Login.Value()
	config := storageproxy.Config{
		Prefix:     login.Prefix,
		LimitsFile: files.AddReloadedConfigMap(tenant.Name+"-"+limits.Resource, limits.FileName),

		ProbeAddress:     fmt.Sprintf(":%d", probeRelayPort),
		APIServerAddress: fmt.Sprintf("127.0.0.1:%d", resources.APIServerPort),
	}
	for i, schema := range login.Schemas {
		config.Datastores = append(config.Datastores, storageproxy.Datastore{
			Socket: storageSocket(i), Endpoints: schema.Endpoints, Offset: schema.Revisions.Offset, First: schema.Revisions.First,
		})
	}
	if login.Driver.SQL() {
		config.Datastores[0].Endpoints = []string{kineSocket}
		return config
	}
	config.TLS = storageproxy.TLSFiles{
		CA:          files.Add(login.Secret, tenantdata.KeyCA, "datastore-ca.crt"),
		Certificate: files.Add(login.Secret, pki.TLSFiles.Certificate, "datastore.crt"),
		Key:         files.Add(login.Secret, pki.TLSFiles.Key, "datastore.key"),
	}
	return config
}
