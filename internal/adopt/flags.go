package adopt

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/resources/pod"
)

const extraArgsField = "controlPlane.deployment.extraArgs."

// kamajiFolders are where Kamaji's pods have its own files. Tenon's pods have other files, or none.
var kamajiFolders = []string{"/etc/kubernetes/", "/certs/"}

// runningFlag returns each value that a flag has in a container of Kamaji's pods.
func (i *Inspection) runningFlag(container, name string) (values []string) {
	for _, flag := range containerIn(&i.objects.Deployment.Spec.Template.Spec, container).Args {
		if found, value := pod.SplitFlag(flag); found == name {
			values = append(values, value)
		}
	}
	return values
}

func (i *Inspection) translateFlags() {
	deployment := &i.Tenant.Spec.ControlPlane.Deployment
	flags, mounts := &deployment.ExtraArgs, deployment.AdditionalVolumeMounts
	i.keepFlagsInEffect(extraArgsField+"apiServer", apiServer, &flags.APIServer, mounts.APIServer)
	i.keepFlagsInEffect(extraArgsField+"controllerManager", controllerManager, &flags.ControllerManager, mounts.ControllerManager)
	i.keepFlagsInEffect(extraArgsField+"scheduler", scheduler, &flags.Scheduler, mounts.Scheduler)
	i.keepFlagsInEffect(extraArgsField+"kine", kine, &flags.Kine, nil)
	if spec := i.Tenant.Spec.Addons.Konnectivity; spec != nil {
		i.keepFlagsInEffect("addons.konnectivity.server.extraArgs", konnectivity, &spec.Server.ExtraArgs, nil)
	}
	// The tenant's networkProfile has this flag's value.
	flags.ControllerManager = withoutFlag(flags.ControllerManager, "cluster-cidr")
	i.keepIssuers()
	i.checkDataFlags()
}

// keepFlagsInEffect drops the user's flags that Kamaji ignores, because Tenon would obey or refuse them.
func (i *Inspection) keepFlagsInEffect(field, container string, flags *v1alpha1.Args, mounts []corev1.VolumeMount) {
	*flags = slices.DeleteFunc(*flags, func(flag string) bool {
		name, value := pod.SplitFlag(flag)
		if !slices.Contains(i.runningFlag(container, name), value) {
			i.differs(field, "Kamaji's pods don't run with your --%s, so it is left out.", name)
			return true
		}
		inKamajiFolder := slices.ContainsFunc(kamajiFolders, func(folder string) bool { return strings.HasPrefix(value, folder) })
		isMounted := slices.ContainsFunc(mounts, func(mount corev1.VolumeMount) bool {
			return strings.HasPrefix(value+"/", path.Clean(mount.MountPath)+"/")
		})
		if inKamajiFolder && !isMounted {
			i.refuse(field, "--%s names the file %s, which only Kamaji's pods have. Mount the file with additionalVolumes.", name, value)
		}
		if strings.Contains(value, "$(") {
			i.refuse(field, "--%s has a variable, which Tenon doesn't expand. Write its value out.", name)
		}
		return false
	})
}

func withoutFlag(flags v1alpha1.Args, name string) v1alpha1.Args {
	return slices.DeleteFunc(flags, func(flag string) bool {
		found, _ := pod.SplitFlag(flag)
		return found == name
	})
}

// keepIssuers keeps the service-account tokens valid. Kamaji's issuer always ends in cluster.local, and Tenon's in the cluster's domain.
func (i *Inspection) keepIssuers() {
	const issuerFlag = "service-account-issuer"
	spec := &i.Tenant.Spec
	flags, issuers := &spec.ControlPlane.Deployment.ExtraArgs.APIServer, i.runningFlag(apiServer, issuerFlag)
	tenonIssuer := "https://kubernetes.default.svc." + spec.NetworkProfile.ClusterDomain
	if *flags = withoutFlag(*flags, issuerFlag); !slices.Equal(issuers, []string{tenonIssuer}) {
		for _, issuer := range issuers {
			*flags = append(*flags, "--"+issuerFlag+"="+issuer)
		}
	}
	if len(i.runningFlag(apiServer, "service-account-jwks-uri")) == 0 {
		i.differs(extraArgsField+"apiServer", "The OpenID discovery document names %s/openid/v1/jwks as the place of the keys. "+
			"If a system outside the tenant reads them, set --service-account-jwks-uri.", tenonIssuer)
	}
}

// checkDataFlags looks at the pods and not at the spec, because Kamaji keeps a flag that has been removed from the spec.
func (i *Inspection) checkDataFlags() {
	const field = extraArgsField + "apiServer"
	flags := &i.Tenant.Spec.ControlPlane.Deployment.ExtraArgs.APIServer
	if len(i.runningFlag(apiServer, "encryption-provider-config")) > 0 {
		i.refuse(field, "The data is encrypted with your --encryption-provider-config, which Tenon's pods can't use. "+
			"Decrypt the data and remove the flag. Tenon encrypts Secrets with a key of its own.")
	}
	driver := v1alpha1.DriverEtcd
	if containerIn(&i.objects.Deployment.Spec.Template.Spec, kine).Name != "" {
		driver = v1alpha1.DriverPostgreSQL // Every SQL driver has the same prefix.
	}
	tenonPrefix := datastore.EtcdPrefix(driver, i.Tenant.Spec.DataStoreSchema)
	for _, prefix := range i.runningFlag(apiServer, "etcd-prefix") {
		if path.Clean(prefix) != tenonPrefix {
			i.refuse(field, "The data is under --etcd-prefix=%s, but Tenon's pods would look under %s.", prefix, tenonPrefix)
		}
	}
	*flags = withoutFlag(withoutFlag(*flags, "etcd-prefix"), "encryption-provider-config")
}
