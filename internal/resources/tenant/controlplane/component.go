package controlplane

import (
	"cmp"
	"path"

	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/resources/pki"
	"tenon.dev/tenon/internal/resources/pod"
)

const keysDirectory = "/etc/kubernetes/pki"

// component is one container of the control plane's pod while it is being rendered.
type component struct {
	// Container has Tenon's defaults. The method withOverrides adds the user's settings.
	corev1.Container
	// files are the keys and configuration files that the container mounts.
	files *pod.Files
	// probePort is the port that serves the container's health checks.
	probePort int32
	// supervised is true if the program runs as a child of the supervisor.
	supervised bool
	flagRules  pod.FlagRules
	overrides  overrides
}

func newComponent(name, image string, tenant tenant) *component {
	c := &component{Container: pod.Container(name, image), files: pod.NewFiles(name+"-keys", keysDirectory)}
	c.ImagePullPolicy = cmp.Or(tenant.Spec.ControlPlane.Deployment.ImagePullPolicy, c.ImagePullPolicy)
	c.VolumeMounts = []corev1.VolumeMount{c.files.Mount()}
	return c
}

// newKubernetesComponent returns a component with what the API server, the controller manager and the scheduler have in common.
func (in Inputs) newKubernetesComponent(name string, image v1alpha1.ImageName, tenant tenant, userSettings overrides) *component {
	registry := tenant.Spec.ControlPlane.Deployment.RegistrySettings
	repository := path.Join(cmp.Or(string(registry.Registry), "registry.k8s.io"), cmp.Or(string(image), name))
	c := newComponent(name, repository+":"+in.Version.Value()+string(registry.TagSuffix), tenant)
	c.Command = []string{name}
	c.overrides = userSettings
	c.Env = goRuntimeSettings(userSettings)
	c.flagRules = pod.FlagRules{
		Field:         deploymentField + "extraArgs." + userSettings.field,
		Reserved:      []string{"secure-port", "client-ca-file", "requestheader-client-ca-file"},
		AllowedValues: map[string][]string{"bind-address": {"0.0.0.0", "::"}},
	}
	return c
}

// configureAPIClient sets what the controller manager and the scheduler have in common.
// Both run under the supervisor, so that their failures leave the pod's API server in the Service.
func (in Inputs) configureAPIClient(c *component, kubeconfigPath string, port int32) {
	c.Args = append([]string{
		"--kubeconfig=" + kubeconfigPath,
		"--leader-elect=true",
		"--profiling=false",
		"--authentication-kubeconfig=" + kubeconfigPath,
		"--authorization-kubeconfig=" + kubeconfigPath,
		// The look-up fails while the API server is still starting, and the process would then exit.
		"--authentication-skip-lookup=true",
		"--client-ca-file=" + in.mountCABundle(c),
	}, in.requestHeaderFlags(c)...)
	c.flagRules.Reserved = append(c.flagRules.Reserved, "kubeconfig", "master", "authentication-kubeconfig", "authorization-kubeconfig")
	c.supervised = true
	c.mountSupervisor()
	c.probePort = port
	c.LivenessProbe = pod.Probe(corev1.URISchemeHTTPS, port, "/healthz", 10, 8)
	c.LivenessProbe.InitialDelaySeconds = 10
}

// mountKey mounts one key of a Secret as a file of the same name, and returns the file's path.
func (c *component) mountKey(secret secretHandle, key string) string {
	return c.files.Add(secret.Value(), key, key)
}

// mountCABundle mounts the certificates of all trusted cluster CAs, and returns the file's path.
func (in Inputs) mountCABundle(c *component) string {
	return c.files.Add(in.CA.Value().Secret, pki.KeyBundle, "bundle.crt")
}

// requestHeaderFlags make a component believe the user that a request's headers name, if the request has the front-proxy certificate.
func (in Inputs) requestHeaderFlags(c *component) []string {
	return []string{
		"--requestheader-client-ca-file=" + c.files.Add(in.FrontProxyCA.Value().Secret, pki.KeyBundle, "front-proxy-bundle.crt"),
		"--requestheader-allowed-names=front-proxy-client",
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
	}
}

// memoryVolume returns an in-memory volume, through which containers share a Unix socket or a program.
func memoryVolume(name string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
		EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory},
	}}
}
