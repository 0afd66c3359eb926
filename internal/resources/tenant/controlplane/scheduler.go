package controlplane

import (
	"tenon.dev/tenon/internal/resources/pod"
	"tenon.dev/tenon/internal/resources/tenant/keys"
)

const schedulerPort = 10259

func (in Inputs) scheduler(tenant tenant) *component {
	spec := tenant.Spec.ControlPlane.Deployment
	scheduler := in.newKubernetesComponent("kube-scheduler", spec.RegistrySettings.SchedulerImage, tenant, overrides{
		field:           "scheduler",
		extraArgs:       spec.ExtraArgs.Scheduler,
		resources:       spec.Resources.Scheduler,
		securityContext: spec.ContainerSecurityContexts.Scheduler,
		volumeMounts:    spec.AdditionalVolumeMounts.Scheduler,
		probes:          supervisedProbes(spec.Probes.ProbeSet, spec.Probes.Scheduler),
	})
	in.configureAPIClient(scheduler, scheduler.mountKey(in.Scheduler, keys.KeyScheduler), schedulerPort)
	scheduler.Resources = pod.Requests("2m", "32Mi")
	return scheduler
}
