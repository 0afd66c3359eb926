package adopt

import (
	"context"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/pod"
	"tenon.dev/tenon/internal/storageproxy"
	"tenon.dev/tenon/internal/utilities"
)

// The containers of Kamaji's pods.
const (
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	scheduler         = "kube-scheduler"
	kine              = "kine"
	konnectivity      = "konnectivity-server"
)

// annotationStopped marks one of Kamaji's pods whose API server has been stopped for good.
const annotationStopped = "tenon.dev/api-server-stopped"

// containerIn returns an empty container if the pod has none of that name.
func containerIn(spec *corev1.PodSpec, name string) *corev1.Container {
	if i := slices.IndexFunc(spec.Containers, func(container corev1.Container) bool { return container.Name == name }); i >= 0 {
		return &spec.Containers[i]
	}
	return &corev1.Container{}
}

// A workload is the ReplicaSets and the pods that one of the two operators has for the tenant.
type workload struct {
	replicaSets []appsv1.ReplicaSet
	pods        []corev1.Pod
}

func (t *Takeover) readWorkload(ctx context.Context, selector client.MatchingLabels) (workload, error) {
	var (
		replicaSets appsv1.ReplicaSetList
		pods        corev1.PodList
	)
	for _, list := range []client.ObjectList{&replicaSets, &pods} {
		if err := t.Cluster.List(ctx, list, client.InNamespace(t.Cluster.Namespace), selector); err != nil {
			return workload{}, fmt.Errorf("listing the tenant's ReplicaSets and pods: %w", err)
		}
	}
	return workload{replicaSets.Items, pods.Items}, nil
}

func (t *Takeover) kamajiWorkload(ctx context.Context) (workload, error) {
	found, err := t.readWorkload(ctx, client.MatchingLabels{labelTenant: t.Name, labelComponent: "deployment"})
	// A user may have given Kamaji's labels to Tenon's pods too, for the sake of a NetworkPolicy.
	found.replicaSets = slices.DeleteFunc(found.replicaSets, func(set appsv1.ReplicaSet) bool { return utilities.Managed(set.Labels) })
	found.pods = slices.DeleteFunc(found.pods, func(replica corev1.Pod) bool { return utilities.Managed(replica.Labels) })
	return found, err
}

func (t *Takeover) tenonWorkload(ctx context.Context) (workload, error) {
	return t.readWorkload(ctx, client.MatchingLabels(t.labelsOf(resources.ResourceDeployment)))
}

// freeDeploymentName deletes the tenant's Deployment if it is the given operator's. Its ReplicaSets stay, and keep their pods running.
// A Deployment can't change hands as the other objects do, because its selector is immutable.
func (t *Takeover) freeDeploymentName(ctx context.Context, ofTenon bool) (pending string, _ error) {
	deployment := &appsv1.Deployment{}
	found, err := kube.Find(ctx, t.Cluster, t.key(), deployment)
	if !found || t.isTenons(deployment) != ofTenon {
		return "", err
	}
	if deployment.DeletionTimestamp == nil {
		err = t.Cluster.Delete(ctx, deployment,
			client.Preconditions{UID: &deployment.UID}, client.PropagationPolicy(metav1.DeletePropagationOrphan))
	}
	return "waiting for the Deployment to release its pods", client.IgnoreNotFound(err)
}

func (t *Takeover) isTenons(deployment *appsv1.Deployment) bool {
	return utilities.BelongsTo(deployment, resources.KindTenant, t.Name, resources.ResourceDeployment)
}

// podKubeconfigs returns the saved Secrets through which the programs in Kamaji's pods reach their own API server.
// Tenon's versions of them name another port.
func (r *record) podKubeconfigs() map[string]*corev1.Secret {
	kubeconfigs := map[string]*corev1.Secret{}
	for _, handler := range []string{
		v1alpha1.ResourceControllerManagerKubeconfig, v1alpha1.ResourceSchedulerKubeconfig, v1alpha1.ResourceKonnectivityKubeconfig,
	} {
		if saved := r.Saved.secret(r.Tenant.Name + "-" + handler); saved != nil {
			kubeconfigs[saved.Name] = saved
		}
	}
	return kubeconfigs
}

// detachKamajiPods leaves Kamaji's pods to their ReplicaSet. A pod that it has to replace gets its kubeconfigs from the record.
func (t *Takeover) detachKamajiPods(ctx context.Context) (pending string, _ error) {
	if pending, err := t.freeDeploymentName(ctx, false); pending != "" || err != nil {
		return pending, err
	}
	return "", t.editKamajiVolumes(ctx, func(volume *corev1.Volume) {
		saved := t.record.podKubeconfigs()[volume.Secret.SecretName]
		if saved == nil {
			return
		}
		volume.Secret.SecretName = t.recordKey().Name
		if len(volume.Secret.Items) == 0 {
			for _, key := range slices.Sorted(maps.Keys(saved.Data)) {
				volume.Secret.Items = append(volume.Secret.Items, corev1.KeyToPath{Key: key, Path: key})
			}
		}
	})
}

// editKamajiVolumes edits each Secret volume in the template of the ReplicaSet that has Kamaji's pods.
func (t *Takeover) editKamajiVolumes(ctx context.Context, change func(*corev1.Volume)) error {
	kamaji, err := t.kamajiWorkload(ctx)
	for _, set := range kamaji.replicaSets {
		if *set.Spec.Replicas == 0 || err != nil {
			continue
		}
		err = kube.Edit(ctx, t.Cluster, &set, func() {
			for i, volume := range set.Spec.Template.Spec.Volumes {
				if volume.Secret != nil {
					change(&set.Spec.Template.Spec.Volumes[i])
				}
			}
		})
	}
	return err
}

// stopKamajiAPIServers lets each of Kamaji's API servers finish its requests and send its clients on, while kine still runs.
// Deleting the pod would stop both at once, and so fail the requests that are under way.
//
// The kubelet stops a single container only if its image changes. Tenon's image has no API server, so none starts again.
func (t *Takeover) stopKamajiAPIServers(ctx context.Context) (pending string, _ error) {
	kamaji, err := t.kamajiWorkload(ctx)
	if err != nil {
		return "", err
	}
	deployment := &appsv1.Deployment{}
	if err := t.Cluster.Get(ctx, t.key(), deployment); err != nil {
		return "", fmt.Errorf("reading Deployment %s: %w", t.Name, err)
	}
	tenonImage := containerIn(&deployment.Spec.Template.Spec, storageproxy.Name).Image
	for _, replica := range kamaji.pods {
		if !serves(replica) {
			continue
		}
		pending = "waiting for their clients to move on, which can take 30 seconds"
		err := kube.Edit(ctx, t.Cluster, &replica, func() {
			containerIn(&replica.Spec, apiServer).Image = tenonImage
			annotate(&replica, annotationStopped, "true")
		})
		if client.IgnoreNotFound(err) != nil {
			return "", err
		}
	}
	return pending, nil
}

func serves(replica corev1.Pod) bool {
	_, ready := pod.ReadySince(replica)
	return ready && replica.DeletionTimestamp == nil
}

// removePods returns the poll that deletes a workload's ReplicaSets, and waits until their pods are gone.
func (t *Takeover) removePods(read func(context.Context) (workload, error)) func(context.Context) (string, error) {
	return func(ctx context.Context) (pending string, _ error) {
		found, err := read(ctx)
		if err != nil {
			return "", err
		}
		for _, set := range found.replicaSets {
			if err := kube.Delete(ctx, t.Cluster, &set); err != nil {
				return "", err
			}
		}
		if len(found.replicaSets)+len(found.pods) > 0 {
			return "waiting for the pods to stop", nil
		}
		return "", nil
	}
}

// startKamajiPods creates Kamaji's Deployment again, which takes up any ReplicaSet that is left, and waits until its pods serve.
func (t *Takeover) startKamajiPods(ctx context.Context) (pending string, _ error) {
	const waiting = "waiting for Kamaji's pods to be ready"
	saved, current := t.record.Saved.Deployment, &appsv1.Deployment{}
	if _, err := kube.Find(ctx, t.Cluster, t.key(), current); err != nil || current.DeletionTimestamp != nil {
		return waiting, err
	}
	// With the saved template, the Deployment sees no reason to replace the pods.
	err := t.editKamajiVolumes(ctx, func(volume *corev1.Volume) {
		for _, original := range saved.Spec.Template.Spec.Volumes {
			if original.Name == volume.Name && volume.Secret.SecretName == t.recordKey().Name {
				original.DeepCopyInto(volume)
			}
		}
	})
	if err != nil {
		return "", err
	}
	if err := t.restore(ctx, saved, withoutOwner); err != nil {
		return "", err
	}
	kamaji, err := t.kamajiWorkload(ctx)
	var serving int32
	for _, replica := range kamaji.pods {
		if metav1.HasAnnotation(replica.ObjectMeta, annotationStopped) && err == nil {
			err = kube.Delete(ctx, t.Cluster, &replica)
		} else if serves(replica) {
			serving++
		}
	}
	if serving < *saved.Spec.Replicas {
		return waiting, err
	}
	return "", err
}
