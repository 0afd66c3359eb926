package addons

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/tenantclaim"
)

// DefaultServiceAccount returns the handler that keeps a TenantPool's tenant from being Ready, and so from being handed out,
// until its controller manager has created the ServiceAccount default/default. Before that, a job's first pod would be refused.
func DefaultServiceAccount(api *pipeline.Handle[API]) Handler {
	return &pipeline.Action[tenant, pipeline.None]{
		Base: pipeline.Named("default-service-account", api),
		Wanted: func(pass *pass) bool {
			return metav1.HasAnnotation(pass.Owner.ObjectMeta, v1alpha1.AnnotationPoolEntry) && !tenantclaim.IsClaimed(pass.Owner)
		},
		Inputs: func(*pass) (string, error) { return "", nil },
		Run: func(ctx context.Context, _ *pass) (none pipeline.None, _ error) {
			cluster, err := api.Value().Client()
			if err != nil {
				return none, err
			}
			account := client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: "default"}
			found, err := kube.Find(ctx, cluster, account, &corev1.ServiceAccount{})
			if !found && err == nil {
				err = pipeline.Wait("ControllersStarting", "waiting for the controller manager to create the default ServiceAccount")
			}
			return none, err
		},
	}
}
