package testenv

import (
	"context"
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Pods simulates the workload controllers and the kubelet for one namespace. It acts only when Sync is called. It runs
// a workload's first container as a single process, however many replicas the workload has. For a control plane, it
// also runs the storage proxy.
type Pods struct {
	Client    client.Client
	Network   *Network
	Namespace string
	// NoLeaders keeps the controller manager and the scheduler of a tenant's new pods from taking their Leases.
	NoLeaders bool

	running map[string]*container
	// volumes has the directory of each volume. A directory is kept when the pods that use it stop.
	volumes map[string]string
}

// workload is what a Deployment and a StatefulSet have in common.
type workload struct {
	name     string
	replicas int32
	template corev1.PodTemplateSpec
	claims   []corev1.PersistentVolumeClaim
}

func (w workload) pod(ordinal int32) string { return fmt.Sprintf("%s-%d", w.name, ordinal) }

// Sync completes every rollout, and stops the pods of workloads that are gone. It reports whether it wrote anything.
func (p *Pods) Sync(ctx context.Context) (changed bool) {
	GinkgoHelper()
	if p.running == nil {
		p.running, p.volumes = map[string]*container{}, map[string]string{}
	}
	var (
		deployments appsv1.DeploymentList
		sets        appsv1.StatefulSetList
		present     []string
	)
	Expect(p.Client.List(ctx, &deployments, client.InNamespace(p.Namespace))).To(Succeed())
	Expect(p.Client.List(ctx, &sets, client.InNamespace(p.Namespace))).To(Succeed())
	roll := func(object client.Object, w workload, reported bool) {
		present = append(present, w.name)
		changed = p.rollOut(ctx, w) || changed || !reported
		if !reported {
			Expect(p.Client.Status().Update(ctx, object)).To(Succeed())
		}
	}
	for _, d := range deployments.Items {
		n, reported := *d.Spec.Replicas, d.Status.ObservedGeneration == d.Generation
		d.Status = appsv1.DeploymentStatus{
			ObservedGeneration: d.Generation,
			Replicas:           n,
			UpdatedReplicas:    n,
			ReadyReplicas:      n,
			AvailableReplicas:  n,
		}
		roll(&d, workload{d.Name, n, d.Spec.Template, nil}, reported)
	}
	for _, s := range sets.Items {
		n, reported := *s.Spec.Replicas, s.Status.ObservedGeneration == s.Generation
		Expect(n).To(BeNumerically("<=", 1), "members find each other by DNS, which plain processes lack")
		s.Status = appsv1.StatefulSetStatus{
			ObservedGeneration: s.Generation,
			Replicas:           n,
			UpdatedReplicas:    n,
			ReadyReplicas:      n,
			AvailableReplicas:  n,
		}
		roll(&s, workload{s.Name, n, s.Spec.Template, s.Spec.VolumeClaimTemplates}, reported)
	}
	for name := range p.running {
		if !slices.Contains(present, name) {
			p.stop(ctx, name)
			changed = true
		}
	}
	return changed
}

func (p *Pods) rollOut(ctx context.Context, w workload) (changed bool) {
	old := p.running[w.name]
	// A process is stopped when the spec that started it ends. If a later spec uses the same workload, it needs a new one.
	alive := old != nil && (old.process == nil || old.process.alive())
	if alive && old.replicas == w.replicas && equality.Semantic.DeepEqual(old.template, w.template) {
		p.project(ctx, w)
		p.route(ctx, old)
		return false
	}
	if old != nil {
		p.stop(ctx, w.name)
	}
	if w.replicas == 0 {
		return old != nil
	}
	p.bindClaims(ctx, w)
	p.project(ctx, w)
	p.running[w.name] = p.run(ctx, w)
	p.route(ctx, p.running[w.name])
	for ordinal := range w.replicas {
		p.createReadyPod(ctx, w, ordinal)
	}
	p.takeLeases(ctx, p.running[w.name])
	return true
}

func (p *Pods) stop(ctx context.Context, name string) {
	c := p.running[name]
	delete(p.running, name)
	if c.process != nil {
		c.process.stop()
	}
	if c.storageProxy != nil {
		c.storageProxy.Stop()
	}
	for ordinal := range c.replicas {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: c.pod(ordinal)}}
		Expect(client.IgnoreNotFound(p.Client.Delete(ctx, pod))).To(Succeed())
	}
}

func (p *Pods) bindClaims(ctx context.Context, w workload) {
	for _, template := range w.claims {
		claim := &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: template.Name + "-" + w.pod(0), Labels: w.template.Labels},
			Spec:       template.Spec,
		}
		claim.Spec.VolumeName = claim.Name
		if err := p.Client.Create(ctx, claim); err != nil {
			Expect(client.IgnoreAlreadyExists(err)).To(Succeed())
			continue
		}
		claim.Status.Phase = corev1.ClaimBound
		Expect(p.Client.Status().Update(ctx, claim)).To(Succeed())
	}
}

// createReadyPod creates the Pod object of one replica. That also checks the template against the namespace's admission
// rules.
func (p *Pods) createReadyPod(ctx context.Context, w workload, ordinal int32) {
	template := w.template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name = p.Namespace, w.pod(ordinal)
	for _, claim := range w.claims {
		source := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name + "-" + pod.Name}
		volume := corev1.Volume{Name: claim.Name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: source}}
		pod.Spec.Volumes = append(pod.Spec.Volumes, volume)
	}
	Expect(p.Client.Create(ctx, pod)).To(Succeed())
	pod.Status.Phase = corev1.PodRunning
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{Name: container.Name, Ready: true})
	}
	Expect(p.Client.Status().Update(ctx, pod)).To(Succeed())
}
