package controllers_test

import (
	"context"
	"fmt"
	"slices"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/internal/supervisor"
)

const inDeployment = "controlPlane.deployment."

func podShowcase() showcase {
	fields := slices.Concat(
		placementFields(), konnectivityServerFields(),
		componentFields("apiServer", apiServer, 100),
		componentFields("controllerManager", controllerManager, 200),
		componentFields("scheduler", scheduler, 300),
		metadataFields(inDeployment+"additionalMetadata", view.deployment),
		metadataFields(inDeployment+"podAdditionalMetadata", func(s view) *corev1.PodTemplateSpec {
			return &s.deployment().Spec.Template
		}),
		[]field{
			gives("kubernetes.version", "1.35.1", imageOf(apiServer), ContainSubstring(":v1.35.1")),
			gives(inDeployment+"registrySettings.registry", "registry.example.com/k8s", imageOf(scheduler),
				HavePrefix("registry.example.com/k8s/")),
			gives(inDeployment+"registrySettings.tagSuffix", "-fips", imageOf(controllerManager), HaveSuffix(":v1.35.1-fips")),
			gives(inDeployment+"imagePullPolicy", "Always", func(s view) []corev1.Container {
				return []corev1.Container{
					s.container(apiServer), s.container(controllerManager), s.container(scheduler), s.container(konnectivityServer),
				}
			},
				HaveEach(HaveField("ImagePullPolicy", corev1.PullAlways))),
			gives("kubernetes.admissionControllers", "[AlwaysPullImages]", argsOf(apiServer),
				ContainElement("--enable-admission-plugins=AlwaysPullImages,NodeRestriction")),
			gives("kubernetes.kubelet.preferredAddressTypes", "[Hostname, ExternalIP]", argsOf(apiServer),
				ContainElement("--kubelet-preferred-address-types=Hostname,ExternalIP")),
			gives("networkProfile.serviceCidr", "10.1.0.0/16", argsOf(apiServer), ContainElement("--service-cluster-ip-range=10.1.0.0/16")),
			gives("networkProfile.podCidr", "10.2.0.0/16", argsOf(controllerManager), ContainElement("--cluster-cidr=10.2.0.0/16")),
			gives("kubernetes.audit.configMapName", "files", argsOf(apiServer),
				ContainElements(HavePrefix("--audit-policy-file="), "--audit-log-path=-")),
			gives("kubernetes.audit.key", "first", mountedFile("audit.yaml"), Equal(auditPolicy)),
			gives("kubernetes.authentication.configMapName", "files", argsOf(apiServer),
				ContainElement(HavePrefix("--authentication-config="))),
			gives("kubernetes.authentication.key", "second", mountedFile("authentication.yaml"), Equal(authentication)),
		},
	)
	return showcase{"in the pods", "PodsStarting", func(ctx context.Context, w *world) func(tenant) {
		w.configMap(ctx, "files", map[string]string{"first": auditPolicy, "second": authentication})
		return func(tenant) {}
	}, fields}
}

func mountedFile(name string) func(view) string {
	return func(s view) string {
		for _, volume := range s.pod().Volumes {
			if volume.Projected == nil {
				continue
			}
			for _, source := range volume.Projected.Sources {
				if from := source.ConfigMap; from != nil && from.Items[0].Path == name {
					return read(s.ctx, &corev1.ConfigMap{ObjectMeta: s.o.named(from.Name)}).Data[from.Items[0].Key]
				}
			}
		}
		return ""
	}
}

func last[T any](list []T) []T { return list[max(len(list)-1, 0):] }

func placementFields() []field {
	return []field{
		isCopied(inDeployment+"replicas", "3", func(s view) *int32 { return s.deployment().Spec.Replicas }),
		isCopied(inDeployment+"strategy", "{type: Recreate}", func(s view) appsv1.DeploymentStrategy {
			return s.deployment().Spec.Strategy
		}),
		gives(inDeployment+"shutdownDelay", "40s", shutdownOf, Equal(shutdown{"40s", 65})),
		isCopied(inDeployment+"nodeSelector", "{pool: control}", func(s view) map[string]string { return s.pod().NodeSelector }),
		isCopied(inDeployment+"affinity", "{podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack}]}}",
			func(s view) *corev1.Affinity { return s.pod().Affinity }),
		isCopied(inDeployment+"tolerations", "[{key: control, operator: Exists}]", func(s view) []corev1.Toleration {
			return s.pod().Tolerations
		}),
		gives(inDeployment+"topologySpreadConstraints", "[{topologyKey: rack, maxSkew: 2, whenUnsatisfiable: DoNotSchedule}]",
			func(s view) []corev1.TopologySpreadConstraint { return s.pod().TopologySpreadConstraints },
			ConsistOf(And(
				HaveField("TopologyKey", "rack"),
				HaveField("LabelSelector.MatchLabels", HaveKeyWithValue("tenon.dev/name", "demo")),
			))),
		isCopied(inDeployment+"runtimeClassName", "sandboxed", func(s view) *string { return s.pod().RuntimeClassName }),
		isCopied(inDeployment+"serviceAccountName", "own", func(s view) string { return s.pod().ServiceAccountName }),
		isCopied(inDeployment+"automountServiceAccountToken", "true", func(s view) *bool { return s.pod().AutomountServiceAccountToken }),
		isCopied(inDeployment+"podSecurityContext", "{runAsUser: 1234}", func(s view) *corev1.PodSecurityContext {
			return s.pod().SecurityContext
		}),
		isCopied(inDeployment+"imagePullSecrets", "[{name: pull}]", func(s view) []corev1.LocalObjectReference {
			return s.pod().ImagePullSecrets
		}),
		isCopied(inDeployment+"additionalContainers", "[{name: beside, image: beside, ports: [{containerPort: 80}]}]",
			func(s view) []corev1.Container { return last(s.pod().Containers) }),
		isCopied(inDeployment+"additionalInitContainers", "[{name: before, image: before}]",
			func(s view) []corev1.Container { return last(s.pod().InitContainers) }),
		isCopied(inDeployment+"additionalVolumes", "[{name: own, emptyDir: {}}]",
			func(s view) []corev1.Volume { return last(s.pod().Volumes) }),
		isCopied(inDeployment+"resources.storageProxy", "{requests: {memory: 48Mi}}",
			func(s view) corev1.ResourceRequirements { return s.container("tenon-storage-proxy").Resources }),
	}
}

// componentFields returns the fields of one control plane component.
// Their values contain the number, so a value that reaches the wrong container fails the check.
func componentFields(component, name string, number int) []field {
	value := func(format string) string { return fmt.Sprintf(format, number) }
	return append(probeFields(inDeployment+"probes."+component, number, name),
		gives(inDeployment+"extraArgs."+component, value(`["--v=%d", "--profiling=true"]`), argsOf(name),
			And(ContainElements(value("--v=%d"), "--profiling=true"), Not(ContainElement("--profiling=false")))),
		gives(inDeployment+"registrySettings."+component+"Image", value("image%d"), imageOf(name), ContainSubstring(value("/image%d:"))),
		isCopied(inDeployment+"resources."+component, value("{limits: {memory: %dMi}}"), func(s view) corev1.ResourceRequirements {
			return s.container(name).Resources
		}),
		isCopied(inDeployment+"containerSecurityContexts."+component, value("{runAsUser: %d}"), func(s view) *corev1.SecurityContext {
			return s.container(name).SecurityContext
		}),
		isCopied(inDeployment+"additionalVolumeMounts."+component, value("[{name: own, mountPath: /own%d}]"),
			func(s view) []corev1.VolumeMount { return last(s.container(name).VolumeMounts) }),
	)
}

// probeFields returns a field for each timing of each probe. Their values count up from the number.
// Each value must reach all of the containers, except that a shared readiness timing reaches only the first.
func probeFields(path string, number int, containers ...string) (fields []field) {
	probes := map[string]string{"liveness": "Liveness", "readiness": "Readiness", "startup": "Startup"}
	timings := map[string]string{
		"initialDelaySeconds": "InitialDelaySeconds", "timeoutSeconds": "TimeoutSeconds", "periodSeconds": "PeriodSeconds",
		"successThreshold": "SuccessThreshold", "failureThreshold": "FailureThreshold",
	}
	for _, probe := range sortedKeys(probes) {
		for _, timing := range sortedKeys(timings) {
			number++
			value := number
			if timing == "successThreshold" && probe != "readiness" {
				value = 1 // Kubernetes allows no other.
			}
			fields = append(fields, field{path + "." + probe + "." + timing, fmt.Sprint(value), func(s view) {
				for i, name := range containers {
					want := HaveField(probes[probe]+"."+timings[timing], int32(value))
					if probe == "readiness" && i > 0 {
						want = HaveField(probes[probe], BeNil())
					}
					if name == apiServer {
						Expect(kubeletProbesOf(s.container(name))).To(want)
					} else {
						Expect(supervisorConfigOf(s.container(name))).To(want, name)
					}
				}
			}})
		}
	}
	return fields
}

type kubeletProbes struct{ Startup, Liveness, Readiness *corev1.Probe }

func kubeletProbesOf(c corev1.Container) kubeletProbes {
	return kubeletProbes{Startup: c.StartupProbe, Liveness: c.LivenessProbe, Readiness: c.ReadinessProbe}
}

// supervisorConfigOf returns what a container asks of its supervisor. The kubelet must have no probe for such a container.
func supervisorConfigOf(c corev1.Container) supervisor.Config {
	Expect(kubeletProbesOf(c)).To(BeZero())
	Expect(c.Command[:2]).To(HaveExactElements(HaveSuffix("/"+supervisor.Name), supervisor.CommandRun))
	return must(supervisor.ParseArgs(slices.Concat(c.Command[2:], c.Args)))
}

func konnectivityServerFields() []field {
	const server = "addons.konnectivity.server."
	return []field{
		gives(server+"port", "9132", func(s view) []corev1.ServicePort { return s.service().Spec.Ports },
			ContainElement(And(HaveField("Name", konnectivityServer), HaveField("Port", int32(9132))))),
		gives(server+"image", "example.com/server", imageOf(konnectivityServer), HavePrefix("example.com/server:")),
		gives(server+"version", "v0.33.0", imageOf(konnectivityServer), HaveSuffix(":v0.33.0")),
		gives(server+"extraArgs", `["--kubeconfig-qps=7"]`, argsOf(konnectivityServer),
			And(ContainElement("--kubeconfig-qps=7"), Not(ContainElement("--kubeconfig-qps=100")))),
		isCopied(server+"resources", "{limits: {memory: 40Mi}}", func(s view) corev1.ResourceRequirements {
			return s.container(konnectivityServer).Resources
		}),
		isCopied(inDeployment+"resources.konnectivityGate", "{requests: {memory: 24Mi}}", func(s view) corev1.ResourceRequirements {
			return s.container("konnectivity-gate").Resources
		}),
		isCopied(server+"securityContext", "{runAsUser: 400}", func(s view) *corev1.SecurityContext {
			return s.container(konnectivityServer).SecurityContext
		}),
	}
}
