package controllers_test

import (
	"context"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/supervisor/exitreport"
)

// lastGood is how a message says that the tenant has gone back.
const lastGood = "keeps its last good configuration"

var badFlag = set("controlPlane.deployment.extraArgs.apiServer", `["--no-such-flag"]`)

// A podFault plays a kubelet that can't start a pod. It is given the time at which the pod was made.
type podFault func(made metav1.Time) corev1.PodStatus

func unready(made metav1.Time, container corev1.ContainerStatus) corev1.PodStatus {
	container.Name = "kube-apiserver"
	return corev1.PodStatus{
		Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: made}},
		ContainerStatuses: []corev1.ContainerStatus{container},
	}
}

func exiting(reason, log string) podFault {
	return func(made metav1.Time) corev1.PodStatus {
		last := &corev1.ContainerStateTerminated{ExitCode: 1, Reason: reason, Message: log, StartedAt: made, FinishedAt: made}
		return unready(made, corev1.ContainerStatus{RestartCount: 2, LastTerminationState: corev1.ContainerState{Terminated: last}})
	}
}

func waiting(reason, message string) podFault {
	return func(made metav1.Time) corev1.PodStatus {
		state := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
		return unready(made, corev1.ContainerStatus{Image: "localhost/missing:v1", State: state})
	}
}

func unschedulable(made metav1.Time) corev1.PodStatus {
	return corev1.PodStatus{Conditions: []corev1.PodCondition{{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, LastTransitionTime: made,
		Reason: corev1.PodReasonUnschedulable, Message: "0/3 nodes are available: 3 Insufficient memory",
	}}}
}

// readyPod is the status of a pod whose fault only its supervisor sees.
func readyPod(made metav1.Time) corev1.PodStatus {
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: made}
	return corev1.PodStatus{Conditions: []corev1.PodCondition{ready}}
}

// crashes makes the supervisors report that a program keeps exiting.
func (w *world) crashes(program, lastError string) {
	report := exitreport.Report{Program: program, Failures: 2, Status: "exit status 1", LastError: lastError}
	w.logs = map[string]string{program: report.String()}
}

var (
	crashing     = exiting("Error", "Usage: kube-apiserver [flags]\nError: unknown flag: --no-such-flag\n")
	missingImage = waiting("ImagePullBackOff", "")
)

// startFaultyPod lets the operator write the Deployment, and adds a pod of its template beside those that serve.
func (o *owner) startFaultyPod(ctx context.Context, fault podFault) *corev1.Pod {
	GinkgoHelper()
	o.pass(ctx)
	template := o.template(ctx)
	faulty := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	faulty.Namespace, faulty.Name = o.namespace, "faulty"
	create(ctx, faulty)
	faulty.Status = fault(metav1.NewTime(o.clock.Now()))
	Expect(cluster.Status().Update(ctx, faulty)).To(Succeed())
	return faulty
}

// fails plays a rollout that can't finish, until the operator gives it up. It returns the message of the stall.
func (o *owner) fails(ctx context.Context, fault podFault, after time.Duration, reason string) string {
	GinkgoHelper()
	faulty := o.startFaultyPod(ctx, fault)
	o.advance(after)
	o.pass(ctx)
	o.pass(ctx)
	remove(ctx, faulty)
	return o.stalls(ctx, reason)
}

// refusePods plays a ReplicaSet that the management cluster doesn't let create pods.
func (o *owner) refusePods(ctx context.Context, message string) {
	GinkgoHelper()
	deployment := read(ctx, &appsv1.Deployment{ObjectMeta: o.named(o.object.GetName())})
	deployment.Status.ObservedGeneration, deployment.Status.UpdatedReplicas = deployment.Generation, 0
	deployment.Status.Conditions = []appsv1.DeploymentCondition{{
		Type: appsv1.DeploymentReplicaFailure, Status: corev1.ConditionTrue, Message: message,
		LastUpdateTime: metav1.NewTime(o.clock.Now()),
	}}
	Expect(cluster.Status().Update(ctx, deployment)).To(Succeed())
}

// mountedFiles returns the content of each ConfigMap and Secret of the user's that the pod template reads, by key.
// It checks that each is a copy which can't be changed.
func (o *owner) mountedFiles(ctx context.Context) secrets.Data {
	GinkgoHelper()
	files, operatorsOwn := secrets.Data{}, []string{"demo-egress-selector", "demo-storage-limits"}
	for _, volume := range o.template(ctx).Spec.Volumes {
		var configMaps []string
		if volume.ConfigMap != nil {
			configMaps = append(configMaps, volume.ConfigMap.Name)
		}
		if volume.Projected != nil {
			for _, source := range volume.Projected.Sources {
				if source.ConfigMap != nil && !slices.Contains(operatorsOwn, source.ConfigMap.Name) {
					configMaps = append(configMaps, source.ConfigMap.Name)
				}
			}
		}
		for _, name := range configMaps {
			stored := read(ctx, &corev1.ConfigMap{ObjectMeta: o.named(name)})
			Expect(stored.Immutable).To(HaveValue(BeTrue()), name)
			for key, content := range stored.Data {
				files[key] = []byte(content)
			}
		}
		if volume.Secret != nil && volume.Secret.SecretName != "demo-"+v1alpha1.ResourceAdminKubeconfig {
			stored := read(ctx, &corev1.Secret{ObjectMeta: o.named(volume.Secret.SecretName)})
			Expect(stored.Immutable).To(HaveValue(BeTrue()), stored.Name)
			for key, content := range stored.Data {
				files[key] = content
			}
		}
	}
	return files
}
