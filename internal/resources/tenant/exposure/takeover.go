package exposure

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"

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
