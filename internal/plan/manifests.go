package plan

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/hub/works"
	"tenon.dev/tenon/internal/utilities/yamldoc"
)

// A File is the part of a stream of manifests that matters to a plan.
type File struct {
	origin  string
	tenants []*v1alpha1.TenantControlPlane
	works   []works.Work
	// inputs are the Namespaces, ConfigMaps and Secrets.
	inputs []input
}

// An input is the manifest of an object that a tenant or a Work may read. It is decoded only if one does,
// so a mistake in an unrelated object doesn't fail a plan.
type input struct {
	id       objectID
	document yamldoc.Document
}

// inputKinds has an empty object of each kind that a file can supply to a tenant.
var inputKinds = map[schema.GroupVersionKind]client.Object{
	corev1.SchemeGroupVersion.WithKind("Namespace"): &corev1.Namespace{},
	corev1.SchemeGroupVersion.WithKind("ConfigMap"): &corev1.ConfigMap{},
	corev1.SchemeGroupVersion.WithKind("Secret"):    &corev1.Secret{},
}

// plannedKinds has an empty object of each of Tenon's kinds that gets a plan.
var plannedKinds = map[string]client.Object{
	resources.KindTenant:      &v1alpha1.TenantControlPlane{},
	resources.KindWork:        &v1alpha1.Work{},
	resources.KindClusterWork: &v1alpha1.ClusterWork{},
}

// ParseFile reads a stream of YAML or JSON manifests, including those inside a List. The origin names the stream in errors.
// It fails if a tenant or a Work has an unknown field or a value of the wrong type.
func ParseFile(stream []byte, origin string) (*File, error) {
	file := &File{origin: origin}
	documents, err := yamldoc.Split(stream)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", origin, err)
	}
	for _, document := range documents {
		if err := file.add(document); err != nil {
			return nil, fmt.Errorf("%s: %w", origin, err)
		}
	}
	if len(file.tenants) == 0 && len(file.works) == 0 && len(file.inputs) == 0 {
		return nil, file.nothingToPlan()
	}
	return file, nil
}

func (f *File) nothingToPlan() error {
	return fmt.Errorf("%s holds no %s of %s, no Work or ClusterWork, and no ConfigMap or Secret that one of those uses",
		f.origin, resources.KindTenant, v1alpha1.GroupVersion)
}

func (f *File) add(document yamldoc.Document) error {
	var header struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
		} `json:"metadata"`
		Items []json.RawMessage `json:"items"`
		// SOPS is set in a manifest whose values are encrypted. The cluster's version of that object is the only one that can be read.
		SOPS json.RawMessage `json:"sops"`
	}
	if err := yamldoc.DecodeKnownFields(document, &header); err != nil {
		return err
	}
	for i, item := range header.Items {
		if err := f.add(document.Item("items", i, item)); err != nil {
			return err
		}
	}
	kind := header.GroupVersionKind()
	if empty, isInput := inputKinds[kind]; isInput && header.SOPS == nil {
		f.inputs = append(f.inputs, input{objectID{kube.KindOf(empty), client.ObjectKey(header.Metadata)}, document})
	}
	empty, isPlanned := plannedKinds[kind.Kind]
	if kind.Group != v1alpha1.GroupVersion.Group || !isPlanned {
		return nil
	}
	if kind.Version != v1alpha1.GroupVersion.Version {
		return document.Errorf("apiVersion", "expected %s, but found %q", v1alpha1.GroupVersion, header.APIVersion)
	}
	object := kube.Empty(empty)
	if err := yamldoc.Decode(document, object); err != nil {
		return err
	}
	tenant, isTenant := object.(*v1alpha1.TenantControlPlane)
	switch {
	case object.GetName() == "" && isTenant:
		return document.Errorf("metadata.name", "expected the tenant's name, but found none")
	case object.GetName() == "":
		return document.Errorf("metadata.name", "expected the %s's name, but found none", kind.Kind)
	case isTenant:
		f.tenants = append(f.tenants, tenant)
	default:
		f.works = append(f.works, object.(works.Work))
	}
	return nil
}
