package controlplane

import (
	"cmp"
	"path"

	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/supervisor"
)

// supervisorFolder is where the containers share the supervisor's program.
const supervisorFolder = "/tenon-bin"

// installSupervisor makes a container of Tenon's image copy the supervisor into a shared volume, before it runs its own program.
//
// An init container would delay the API server by over a second, so this is a regular container, and the pod's first.
// The kubelet starts containers in order and waits for each postStart hook, so the copy exists before the next container starts.
// The hook only waits for the copy. A kubelet that restarts just after starting the container never runs the hook.
func (c *component) installSupervisor() {
	c.Command = append([]string{supervisor.PathInImage, supervisor.CommandInstall, supervisorFolder}, c.Command...)
	c.Lifecycle = &corev1.Lifecycle{PostStart: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{
		Command: []string{supervisor.PathInImage, supervisor.CommandAwait, supervisorFolder},
	}}}
	c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: supervisor.Name, MountPath: supervisorFolder})
}

// mountSupervisor gives a container the supervisor's program.
func (c *component) mountSupervisor() {
	c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: supervisor.Name, MountPath: supervisorFolder, ReadOnly: true})
}

// execThroughSupervisor has the supervisor prepare the container's process, and then replace itself with the container's program.
func (c *component) execThroughSupervisor() {
	c.mountSupervisor()
	c.Command = append([]string{path.Join(supervisorFolder, supervisor.Name), supervisor.CommandExec}, c.Command...)
}

// startThroughSupervisor makes the supervisor the container's entrypoint, and hands it the container's probes.
// A probe that failed in the kubelet would make the pod unready, and so take its API server out of the Service.
func (c *component) startThroughSupervisor() {
	config := supervisor.Config{
		Command:    c.Command,
		HealthPort: int(c.probePort),
		Startup:    checkOf(c.StartupProbe),
		Liveness:   checkOf(c.LivenessProbe),
		Readiness:  checkOf(c.ReadinessProbe),
	}
	c.Command = append([]string{path.Join(supervisorFolder, supervisor.Name), supervisor.CommandRun}, config.Args()...)
	c.StartupProbe, c.LivenessProbe, c.ReadinessProbe = nil, nil, nil
}

func checkOf(probe *corev1.Probe) *supervisor.Check {
	if probe == nil {
		return nil
	}
	return &supervisor.Check{
		InitialDelaySeconds: probe.InitialDelaySeconds,
		TimeoutSeconds:      probe.TimeoutSeconds,
		PeriodSeconds:       probe.PeriodSeconds,
		SuccessThreshold:    cmp.Or(probe.SuccessThreshold, 1),
		FailureThreshold:    probe.FailureThreshold,
	}
}

// supervisedProbes returns the user's timings for a supervised program, in the order in which they apply.
// The shared readiness timing is meant for the API server, so it counts only if the program has a readiness timing of its own.
func supervisedProbes(shared, own v1alpha1.ProbeSet) []v1alpha1.ProbeSet {
	if own.Readiness == nil {
		shared.Readiness = nil
	}
	return []v1alpha1.ProbeSet{shared, own}
}
