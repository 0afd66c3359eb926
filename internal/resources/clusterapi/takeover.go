package clusterapi

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
)

// TakeOver returns the handler that claims the tenant and the Secrets which an earlier control plane of the same Cluster has made.
// After a restore, that control plane may have had another name.
func TakeOver(ofCluster *pipeline.Handle[cluster]) pipeline.Resource[controlPlane, pipeline.None] {
	return &pipeline.Action[controlPlane, pipeline.None]{
		Base: pipeline.Named("takeover", ofCluster),
		Run: func(ctx context.Context, pass *pass) (none pipeline.None, _ error) {
			existing := &v1alpha1.TenantControlPlane{}
			if err := relabel(ctx, pass, resourceTenant, tenantKey(pass), existing); err != nil {
				return none, err
			}
			for _, handler := range []string{resourceCA, resourceKubeconfig} {
				if err := relabel(ctx, pass, handler, pass.Key(handler), &corev1.Secret{}); err != nil {
					return none, err
				}
			}
			if !pass.Owns(resourceTenant, existing) || len(kube.AppliedFields(existing.ManagedFields)) > 0 {
				return none, nil
			}
			return none, releaseSpec(ctx, pass, existing)
		},
	}
}

// relabel reads an object, and gives it to one of the owner's handlers if its labels say that it was made for the owner's Cluster.
func relabel(ctx context.Context, pass *pass, handler string, key client.ObjectKey, object client.Object) error {
	if found, err := pass.Find(ctx, key, object); !found {
		return err
	}
	has := object.GetLabels()
	ofThisCluster := has[v1alpha1.LabelKind] == resources.KindControlPlane && has[clusterv1.ClusterNameLabel] == pass.Key("").Name
	if !ofThisCluster && !pass.Owns(handler, object) {
		return nil
	}
	return kube.Edit(ctx, pass, object, func() {
		object.SetLabels(labels.Merge(has, labels.Merge(pass.LabelsOf(handler), clusterLabel(pass))))
	})
}

// releaseSpec takes a restored tenant's spec away from the field manager that created the tenant. It changes no value.
// Otherwise that manager would share each field with the operator, and a field that is removed from spec.tenant would stay in the tenant.
func releaseSpec(ctx context.Context, pass *pass, restored tenant) error {
	// The cache doesn't hold other managers' fields.
	if err := pass.RequireLive(); err != nil {
		return err
	}
	entries := restored.DeepCopy().ManagedFields
	for _, entry := range entries {
		if entry.FieldsV1 == nil {
			continue
		}
		var fields map[string]json.RawMessage
		if err := json.NewDecoder(entry.FieldsV1.GetRawReader()).Decode(&fields); err != nil {
			return fmt.Errorf("reading the managed fields of tenant %s: %w", restored.Name, err)
		}
		if _, ownsSpec := fields["f:spec"]; !ownsSpec {
			continue
		}
		delete(fields, "f:spec")
		remaining, err := json.Marshal(fields)
		if err != nil {
			return err
		}
		entry.FieldsV1.SetRawBytes(remaining)
	}
	return kube.Edit(ctx, pass, restored, func() { restored.ManagedFields = entries })
}
