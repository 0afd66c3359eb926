package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/operations"
	"tenon.dev/tenon/internal/utilities/yamldoc"
)

// applyInput applies the file's manifest of an object, if the file has one that hasn't been applied yet.
func (s *simulation) applyInput(ctx context.Context, id objectID) error {
	document, inFile := s.unread[id]
	if !inFile {
		return nil
	}
	delete(s.unread, id)
	manifest := kube.Empty(inputKinds[corev1.SchemeGroupVersion.WithKind(id.kind)])
	err := yamldoc.Decode(document, manifest)
	if err == nil {
		manifest.SetNamespace(id.key.Namespace)
		_, err = s.apply(ctx, manifest)
	}
	if err != nil {
		s.refusal = cmp.Or(s.refusal, fmt.Errorf("%s %s would be refused: %w", id.kind, id.key.Name, err))
	}
	return err
}

// apply has the API server validate a manifest and fill in its defaults, and adds the result to the simulation.
// For an object that exists, the manifest's spec or data replaces the stored one, and its labels and annotations are added.
func (s *simulation) apply(ctx context.Context, manifest client.Object) (client.Object, error) {
	if err := s.applyInput(ctx, objectID{kindNamespace, client.ObjectKey{Name: manifest.GetNamespace()}}); err != nil {
		return nil, err
	}
	before, after := kube.Empty(manifest), manifest.DeepCopyObject().(client.Object)
	err := s.Client.Get(ctx, client.ObjectKeyFromObject(manifest), before)
	switch {
	case meta.IsNoMatchError(err):
		return nil, operations.ErrNotInstalled
	case apierrors.IsNotFound(err):
		before = nil
		after.SetResourceVersion("")
		replaceContent(after, manifest)
		err = s.Create(ctx, after)
	case err == nil:
		after = before.DeepCopyObject().(client.Object)
		after.SetLabels(labels.Merge(before.GetLabels(), manifest.GetLabels()))
		after.SetAnnotations(labels.Merge(before.GetAnnotations(), manifest.GetAnnotations()))
		replaceContent(after, manifest)
		err = s.patchIfDifferent(ctx, before, after)
	}
	if err != nil {
		return nil, err
	}
	s.objects[idOf(after)] = after.DeepCopyObject().(client.Object)
	s.changes = append(s.changes, change{before, s.objects[idOf(after)]})
	return after, nil
}

// patchIfDifferent sends nothing for an unchanged object, so that the user needs no right to write it.
func (s *simulation) patchIfDifferent(ctx context.Context, before, after client.Object) error {
	patch := client.MergeFrom(before)
	body, err := patch.Data(after)
	if err != nil || string(body) == "{}" {
		return err
	}
	return s.Client.Patch(ctx, after, patch)
}

const kindNamespace = "Namespace"

// replaceContent gives an object the spec or the data of a manifest of the same kind.
func replaceContent(object, manifest client.Object) {
	switch manifest := manifest.DeepCopyObject().(type) {
	case *v1alpha1.TenantControlPlane:
		tenant := object.(*v1alpha1.TenantControlPlane)
		// A tenant may have "default" stored although its manifest names no DataStore. Applying the manifest leaves that value.
		if manifest.NamedDataStore() == tenant.Spec.DataStore {
			manifest.Spec.DataStore = tenant.Spec.DataStore
		}
		tenant.Spec = manifest.Spec
	case *v1alpha1.Work:
		object.(*v1alpha1.Work).Spec = manifest.Spec
	case *v1alpha1.ClusterWork:
		object.(*v1alpha1.ClusterWork).Spec = manifest.Spec
	case *corev1.ConfigMap:
		configMap := object.(*corev1.ConfigMap)
		configMap.Data, configMap.BinaryData = manifest.Data, manifest.BinaryData
		configMap.Immutable = cmp.Or(manifest.Immutable, configMap.Immutable)
	case *corev1.Secret:
		secret := object.(*corev1.Secret)
		secret.Type, secret.Immutable = cmp.Or(manifest.Type, secret.Type), cmp.Or(manifest.Immutable, secret.Immutable)
		secret.Data, secret.StringData = map[string][]byte{}, nil
		maps.Copy(secret.Data, manifest.Data)
		for key, text := range manifest.StringData {
			secret.Data[key] = []byte(text)
		}
	}
}
