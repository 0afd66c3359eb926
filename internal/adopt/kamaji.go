package adopt

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/operations"
)

// Kamaji's own names.
const (
	kamajiDomain     = "kamaji.clastix.io"
	annotationPaused = kamajiDomain + "/paused"
	labelTenant      = kamajiDomain + "/name"
	labelComponent   = kamajiDomain + "/component"
)

// pausedByTakeover is the value of annotationPaused that tells this package's pause from a user's. Kamaji accepts any value.
const pausedByTakeover = "tenon-adopt"

var (
	kamajiAPI           = schema.GroupVersion{Group: kamajiDomain, Version: "v1alpha1"}
	kamajiTenantKind    = kamajiAPI.WithKind("TenantControlPlane")
	kamajiDataStoreKind = kamajiAPI.WithKind("DataStore")
)

// isKamajiName reports whether a label, an annotation or a finalizer is one of Kamaji's.
func isKamajiName(name string) bool {
	domain, _, _ := strings.Cut(name, "/")
	return strings.HasSuffix("."+domain, "."+kamajiDomain)
}

// kamajiResource has what a takeover reads of Kamaji's TenantControlPlane or DataStore.
type kamajiResource struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec   json.RawMessage `json:"spec"`
	Status struct {
		// ObservedGeneration is absent in early releases of Kamaji.
		ObservedGeneration int64 `json:"observedGeneration"`
		Kubernetes         struct {
			Version struct {
				Status string `json:"status"`
			} `json:"version"`
		} `json:"kubernetesResources"`
		Storage kamajiStorage `json:"storage"`
	} `json:"status"`
}

// kamajiStorage says where a tenant's data is. Kamaji trusts this part of status over the spec.
type kamajiStorage struct {
	DataStore string `json:"dataStoreName"`
	Setup     struct {
		Schema string `json:"schema"`
		User   string `json:"user"`
	} `json:"setup"`
}

func decodeKamaji(object *unstructured.Unstructured) (resource kamajiResource, _ error) {
	encoded, err := object.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(encoded, &resource)
	}
	if err != nil {
		return resource, fmt.Errorf("reading Kamaji's %s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return resource, nil
}

// findKamaji reads one of Kamaji's custom resources. It returns nil if that is absent, or if Kamaji isn't installed.
func (t *Takeover) findKamaji(ctx context.Context, kind schema.GroupVersionKind, key client.ObjectKey) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	switch err := t.Cluster.Get(ctx, key, object); {
	case apierrors.IsNotFound(err), meta.IsNoMatchError(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading Kamaji's %s %s: %w", kind.Kind, key.Name, err)
	}
	return object, nil
}

// findKamajiTenant returns nil if Kamaji has no such tenant, or only a later one than the record's.
func (t *Takeover) findKamajiTenant(ctx context.Context) (*unstructured.Unstructured, error) {
	original, err := t.findKamaji(ctx, kamajiTenantKind, t.key())
	if original == nil || t.record != nil && original.GetUID() != t.record.KamajiUID {
		return nil, err
	}
	return original, nil
}

// CheckNotKamajis fails if Kamaji has a tenant of this name. That tenant may run on data that Tenon has retained during a takeover.
func CheckNotKamajis(ctx context.Context, cluster *operations.Cluster, key client.ObjectKey) error {
	original, err := (&Takeover{Cluster: cluster}).findKamaji(ctx, kamajiTenantKind, key)
	if original == nil {
		return err
	}
	return fmt.Errorf("the Kamaji tenant %s may be using this data: take it over, or delete it first", key)
}

func isPausedByTakeover(original *unstructured.Unstructured) bool {
	return original.GetAnnotations()[annotationPaused] == pausedByTakeover
}

// pauseKamaji stops Kamaji's reconciler for the tenant. The same write removes Kamaji's finalizers, one of which erases the data.
// Kamaji adds that finalizer again when it is resumed.
func (t *Takeover) pauseKamaji(ctx context.Context, original *unstructured.Unstructured) error {
	return t.editKamaji(ctx, original, func() {
		annotate(original, annotationPaused, pausedByTakeover)
		original.SetFinalizers(slices.DeleteFunc(original.GetFinalizers(), isKamajiName))
	})
}

func (t *Takeover) keepKamajiPaused(ctx context.Context) error {
	original, err := t.findKamajiTenant(ctx)
	if original == nil {
		return err
	}
	return t.pauseKamaji(ctx, original)
}

func (t *Takeover) resumeKamaji(ctx context.Context) error {
	original, err := t.findKamajiTenant(ctx)
	if original == nil || !isPausedByTakeover(original) {
		return err
	}
	return t.editKamaji(ctx, original, func() {
		annotations := original.GetAnnotations()
		delete(annotations, annotationPaused)
		original.SetAnnotations(annotations)
	})
}

func (t *Takeover) editKamaji(ctx context.Context, original *unstructured.Unstructured, change func()) error {
	if err := kube.Edit(ctx, t.Cluster, original, change); err != nil {
		return fmt.Errorf("the TenantControlPlane of Kamaji can't be edited, which needs Kamaji's webhooks to be running: %w", err)
	}
	return nil
}

// deleteKamajiTenant deletes the very version of the tenant that has no finalizer of Kamaji's, and nothing that it owns.
func (t *Takeover) deleteKamajiTenant(ctx context.Context) (pending string, _ error) {
	original, err := t.findKamajiTenant(ctx)
	if original == nil {
		return "", err
	}
	if err := t.pauseKamaji(ctx, original); err != nil {
		return "waiting for Kamaji's TenantControlPlane to go", client.IgnoreNotFound(err)
	}
	if original.GetDeletionTimestamp() == nil {
		unchanged := client.Preconditions{UID: new(original.GetUID()), ResourceVersion: new(original.GetResourceVersion())}
		err = t.Cluster.Delete(ctx, original, unchanged, client.PropagationPolicy(metav1.DeletePropagationOrphan))
	}
	return "waiting for Kamaji's TenantControlPlane to go", client.IgnoreNotFound(err)
}
