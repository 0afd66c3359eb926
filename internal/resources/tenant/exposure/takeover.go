package exposure

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/resources/tenant/controlplane"
)

// stayOnKamajiPods makes the desired Service lead where the current one does, until Tenon's pods can take over from Kamaji's.
func stayOnKamajiPods(ctx context.Context, pass *pass, desired, current *corev1.Service) error {
	selectsOthers := len(current.Spec.Selector) > 0 && !maps.Equal(current.Spec.Selector, desired.Spec.Selector)
	if !pass.Owner.Takeover().SharesData() || !selectsOthers {
		return nil
	}
	pods, err := controlplane.Observe(ctx, pass)
	if err == nil && (!pods.Serving() || !pods.RolledOut()) {
		copyTargets(desired, current)
	}
	return err
}

// CleanUp implements pipeline.Resource. The Service outlives a tenant that is deleted during a takeover,
// because a new one could get another address.
func (h *serviceHandler) CleanUp(ctx context.Context, pass *pass) error {
	if !pass.Owner.Takeover().RetainsData() {
		return h.Object.CleanUp(ctx, pass)
	}
	service, err := findService(ctx, pass)
	if err != nil || !metav1.IsControlledBy(service, pass.Owner) {
		return err
	}
	return kube.Edit(ctx, pass, service, func() { service.OwnerReferences = nil })
}

// copyTargets makes a Service lead to the same pods as another. The target ports go with the selector, because other pods
// may listen on other ports.
func copyTargets(to, from *corev1.Service) {
	to.Spec.Selector = from.Spec.Selector
	for i, port := range to.Spec.Ports {
		for _, same := range from.Spec.Ports {
			if same.Name == port.Name {
				to.Spec.Ports[i].TargetPort = same.TargetPort
			}
		}
	}
}
