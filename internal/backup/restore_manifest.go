package backup

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/backup/archive"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/tenantclaim"
	"tenon.dev/tenon/internal/utilities"
	"tenon.dev/tenon/internal/utilities/yamldoc"
)

// hubMetadata are the labels and annotations that tie a tenant to its pool, or to the member cluster that claimed or created it.
var hubMetadata = []string{
	v1alpha1.LabelPool, v1alpha1.AnnotationClaim, v1alpha1.AnnotationDescription,
	v1alpha1.LabelManagedBy, v1alpha1.LabelKind, v1alpha1.LabelName, v1alpha1.LabelResource,
}

// buildManifest returns the tenant to create under a key.
// It copies only chosen fields, so that an archive can't give the tenant finalizers, owner references or a status.
func buildManifest(
	archived *v1alpha1.TenantControlPlane, key client.ObjectKey, options RestoreOptions,
) (*v1alpha1.TenantControlPlane, error) {
	isCopy := key != client.ObjectKeyFromObject(archived)
	// A restored tenant has been used, so it must not go back into a TenantPool. Only a member can find its tenant again.
	standsAlone := isCopy || archived.Labels[v1alpha1.LabelKind] == resources.KindPool && !tenantclaim.IsHeldByMember(archived)
	tenant := &v1alpha1.TenantControlPlane{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   key.Namespace,
			Name:        key.Name,
			Labels:      restorableMetadata(archived.Labels, standsAlone),
			Annotations: restorableMetadata(archived.Annotations, standsAlone),
		},
		Spec: *archived.Spec.DeepCopy(),
	}
	tenant.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(resources.KindTenant))
	spec := &tenant.Spec
	if isCopy {
		spec.DataStoreSchema, spec.DataStoreUsername = "", ""
		spec.Certificates.CASecretRef, spec.Registration, spec.Backup = nil, nil, nil
	}
	if options.DataStore != "" {
		spec.DataStore, spec.DataStoreSelector, spec.DataStoreOverrides = options.DataStore, nil, nil
	}
	if options.Patch != "" {
		if err := patchSpec(spec, []byte(options.Patch)); err != nil {
			return nil, fmt.Errorf("--patch: %w", err)
		}
	}
	return tenant, nil
}

// restorableMetadata filters labels or annotations. It keeps the user's own.
// Of Tenon's, it keeps only hubMetadata, and only for a tenant that does not stand alone.
func restorableMetadata(archived map[string]string, standsAlone bool) map[string]string {
	kept := withoutRequests(archived)
	maps.DeleteFunc(kept, func(key, _ string) bool {
		if slices.Contains(hubMetadata, key) {
			return standsAlone
		}
		return strings.HasPrefix(key, v1alpha1.GroupVersion.Group+"/")
	})
	return kept
}

func patchSpec(spec *v1alpha1.TenantControlPlaneSpec, text []byte) error {
	documents, err := yamldoc.Split(text)
	if err != nil {
		return err
	}
	if len(documents) != 1 {
		return fmt.Errorf("expected one YAML document with fields of the tenant's spec, but found %d", len(documents))
	}
	// The patch is checked by itself, because only then can an error name the line.
	var patch v1alpha1.TenantControlPlaneSpec
	if err := yamldoc.Decode(documents[0], &patch); err != nil {
		return err
	}
	// A spec can have only one of these fields, so the patch's replaces the archive's.
	if patch.DataStore != "" {
		spec.DataStoreSelector = nil
	} else if patch.DataStoreSelector != nil {
		spec.DataStore = ""
	}
	original, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	patched, err := jsonpatch.MergePatch(original, documents[0].JSON)
	if err != nil {
		return err
	}
	*spec = v1alpha1.TenantControlPlaneSpec{}
	return json.Unmarshal(patched, spec)
}

// privilegedFieldsIn returns the paths of the privileged fields that a spec sets.
// A field is privileged if it chooses what runs in the management cluster, or what that code can read there.
func privilegedFieldsIn(spec v1alpha1.TenantControlPlaneSpec) sets.Set[string] {
	const deploymentPath, serverPath = "spec.controlPlane.deployment.", "spec.addons.konnectivity.server."
	deployment, server := spec.ControlPlane.Deployment, ptr.Deref(spec.Addons.Konnectivity, v1alpha1.KonnectivitySpec{}).Server
	isSet := map[string]bool{
		deploymentPath + "additionalContainers":         len(deployment.AdditionalContainers) > 0,
		deploymentPath + "additionalInitContainers":     len(deployment.AdditionalInitContainers) > 0,
		deploymentPath + "additionalVolumes":            len(deployment.AdditionalVolumes) > 0,
		deploymentPath + "automountServiceAccountToken": ptr.Deref(deployment.AutomountServiceAccountToken, false),
		deploymentPath + "containerSecurityContexts":    deployment.ContainerSecurityContexts != v1alpha1.ComponentSecurityContexts{},
		deploymentPath + "podSecurityContext":           deployment.PodSecurityContext != nil,
		deploymentPath + "registrySettings":             deployment.RegistrySettings != v1alpha1.RegistrySettings{},
		deploymentPath + "serviceAccountName":           deployment.ServiceAccountName != "",
		serverPath + "image":                            server.Image != "",
		serverPath + "securityContext":                  server.SecurityContext != nil,
	}
	maps.DeleteFunc(isSet, func(_ string, set bool) bool { return !set })
	return sets.KeySet(isSet)
}

// privilegedFieldsFromArchive returns the privileged fields that both specs set.
// The user needn't agree to a field that their own patch has added or removed.
func privilegedFieldsFromArchive(archived, restored v1alpha1.TenantControlPlaneSpec) []string {
	return sets.List(privilegedFieldsIn(archived).Intersection(privilegedFieldsIn(restored)))
}

// rootAnnotations are the only annotations that a root key's Secret takes from an archive.
// Any other annotation could ask some controller to copy the Secret elsewhere.
var rootAnnotations = []string{
	v1alpha1.AnnotationFormat, v1alpha1.AnnotationRotationStep, v1alpha1.AnnotationIssuingSince,
	v1alpha1.AnnotationRotatedAt, v1alpha1.AnnotationReason, v1alpha1.AnnotationAdopted,
}

// rootSecret returns the Secret of a root key. It is named after the tenant and a known handler, so an archive can't choose its name.
func (r *restore) rootSecret(handler string, root archive.Root) *corev1.Secret {
	key := secretKey(r.manifest, handler)
	rootLabels := labels.Set{v1alpha1.LabelResource: handler, v1alpha1.LabelSecret: v1alpha1.SecretRoot}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   key.Namespace,
			Name:        key.Name,
			Labels:      labels.Merge(utilities.OwnerLabels(resources.KindTenant, r.manifest.Name), rootLabels),
			Annotations: map[string]string{},
		},
		Data: root.Data,
	}
	for _, annotation := range rootAnnotations {
		if value, set := root.Annotations[annotation]; set {
			secret.Annotations[annotation] = value
		}
	}
	if r.isCopy {
		// An adopted Secret outlives its tenant, because a user supplied it. No user supplied the Secrets of a copy.
		delete(secret.Annotations, v1alpha1.AnnotationAdopted)
	}
	if handler == annotatedRoot {
		secret.Annotations[v1alpha1.AnnotationRestore] = r.source.ID
	}
	return secret
}
