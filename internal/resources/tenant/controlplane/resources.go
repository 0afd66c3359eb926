package controlplane

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// leastLimits are enough for one of Tenon's own programs while it is idle.
var leastLimits = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("64Mi")}

// A limitRule derives a container's limit of CPU or memory from that of the API server.
type limitRule func(name corev1.ResourceName, apiServerLimit resource.Quantity) resource.Quantity

func leastLimit(name corev1.ResourceName, _ resource.Quantity) resource.Quantity {
	return leastLimits[name]
}

func halfTheLimit(name corev1.ResourceName, apiServerLimit resource.Quantity) resource.Quantity {
	half := resource.NewQuantity(apiServerLimit.Value()/2, apiServerLimit.Format)
	if name == corev1.ResourceCPU {
		half = resource.NewMilliQuantity(apiServerLimit.MilliValue()/2, apiServerLimit.Format)
	}
	if half.Cmp(leastLimits[name]) < 0 {
		return leastLimits[name]
	}
	return *half
}

// followAPIServer adds a limit wherever the API server has one, because a ResourceQuota may then demand one of every container.
// Where the API server's request equals its limit, a different pair would cost the pod its quality-of-service class Guaranteed.
func followAPIServer(resources, apiServer corev1.ResourceRequirements, limitFor limitRule) corev1.ResourceRequirements {
	resources.Limits = corev1.ResourceList{}
	for name := range leastLimits {
		apiServerLimit, limited := apiServer.Limits[name]
		if !limited {
			continue
		}
		resources.Limits[name] = limitFor(name, apiServerLimit)
		if request, requested := apiServer.Requests[name]; !requested || request.Equal(apiServerLimit) {
			resources.Requests[name] = resources.Limits[name]
		}
	}
	return resources
}
