package backup

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/testing/mangle"
	"tenon.dev/tenon/internal/utilities/yamlsize"
)

func TestRefusesAPatchWhoseAliasesExpandWithoutBound(t *testing.T) {
	_, err := buildManifest(&v1alpha1.TenantControlPlane{}, client.ObjectKey{}, RestoreOptions{Patch: "a: " + mangle.Aliases()})
	NewWithT(t).Expect(err).To(MatchError(yamlsize.ErrTooLarge))
}

func TestARestoredTenantHasEitherADataStoreOrASelector(t *testing.T) {
	g := NewWithT(t)
	named := v1alpha1.TenantControlPlaneSpec{DataStore: "a"}
	selecting := v1alpha1.TenantControlPlaneSpec{DataStoreSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"tier": "b"}}}
	restored := func(spec v1alpha1.TenantControlPlaneSpec, options RestoreOptions) (*v1alpha1.TenantControlPlane, error) {
		return buildManifest(&v1alpha1.TenantControlPlane{Spec: spec}, client.ObjectKey{}, options)
	}
	g.Expect(restored(selecting, RestoreOptions{})).To(HaveField("Spec", selecting))
	g.Expect(restored(selecting, RestoreOptions{DataStore: "a"})).To(HaveField("Spec", named))
	g.Expect(restored(selecting, RestoreOptions{Patch: "dataStore: a"})).To(HaveField("Spec", named))
	g.Expect(restored(named, RestoreOptions{Patch: "dataStoreSelector: {matchLabels: {tier: b}}"})).To(HaveField("Spec", selecting))
}

func TestARestoredTenantDoesNotGoBackIntoATenantPool(t *testing.T) {
	for claim, keptForMember := range map[string]bool{"": false, "TenantClaim:uid/uid": false, "member/random": true} {
		archived := &v1alpha1.TenantControlPlane{}
		archived.Labels = map[string]string{v1alpha1.LabelKind: "TenantPool", v1alpha1.LabelPool: "ci"}
		if claim != "" {
			archived.Annotations = map[string]string{v1alpha1.AnnotationClaim: claim}
		}
		tenant, err := buildManifest(archived, client.ObjectKey{}, RestoreOptions{})
		g := NewWithT(t)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(metav1.HasLabel(tenant.ObjectMeta, v1alpha1.LabelPool)).To(Equal(keptForMember), claim)
	}
}

// Neither an archive nor a patch can choose a restored tenant's name, finalizers, owners, status or requests to the operator.
func FuzzBuildManifest(f *testing.F) {
	const (
		validTenant = `{"metadata": {"namespace": "team", "name": "demo", "finalizers": ["example.com/forever"],
			"ownerReferences": [{"name": "gone"}], "annotations": {"tenon.dev/paused": "true", "team": "a"}},
			"spec": {"kubernetes": {"version": "v1.34.3"}, "backup": {"schedule": "@daily"}}, "status": {"version": "v1.34.3"}}`
		validPatch = "{backup: null, networkProfile: {address: 192.0.2.1}, controlPlane: {deployment: {additionalContainers: [{name: a}]}}}"
	)
	f.Add([]byte(validTenant), validPatch)
	for damaged := range mangle.Variants([]byte(validTenant), 100) {
		f.Add(damaged, validPatch)
	}
	for damaged := range mangle.Variants([]byte(validPatch), 100) {
		f.Add([]byte(validTenant), string(damaged))
	}
	f.Fuzz(func(t *testing.T, encodedTenant []byte, patch string) {
		archived, key := &v1alpha1.TenantControlPlane{}, client.ObjectKey{Namespace: "team", Name: "demo"}
		if json.Unmarshal(encodedTenant, archived) != nil {
			return
		}
		g := NewWithT(t)
		tenant, err := buildManifest(archived, key, RestoreOptions{Patch: patch})
		if err != nil {
			g.Expect(err).To(MatchError(HavePrefix("--patch: ")))
			return
		}
		g.Expect(tenant.Annotations).NotTo(HaveKey(v1alpha1.AnnotationPaused))
		g.Expect(tenant.Status).To(BeZero())
		tenant.Labels, tenant.Annotations = nil, nil
		g.Expect(tenant.ObjectMeta).To(Equal(metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}))
	})
}
