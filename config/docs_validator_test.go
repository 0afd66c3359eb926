package config

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	controlplanev1 "tenon.dev/tenon/api/controlplane/v1alpha1"
	"tenon.dev/tenon/api/v1alpha1"
)

// fragmentHeader is the first line of an example that shows only some fields of one of Tenon's kinds.
var fragmentHeader = regexp.MustCompile(`^# In a (\w+)\n`)

// minimalSpecs are the valid specs that a fragment is laid over.
var minimalSpecs = map[string]struct {
	spec string
	// excludedBy lists the fields that can't be combined with that spec. A fragment with one of them gets an empty spec.
	excludedBy []string
}{
	"TenantControlPlane": {spec: `{"kubernetes": {"version": "v1.34.3"}}`},
	"DataStore":          {spec: `{"managed": {}}`, excludedBy: []string{"endpoints"}},
	"MemberCluster":      {spec: `{"agent": {}}`, excludedBy: []string{"hosted", "referenced", "imported"}},
	"JoinToken":          {spec: `{}`},
	"Work":               {spec: `{"clusterSelector": {}}`},
}

// outline holds the top-level fields of an example that decide how it is checked.
type outline struct {
	metav1.TypeMeta `json:",inline"`

	Spec map[string]runtime.RawExtension `json:"spec"`
}

// A validator checks examples against an API server that has Tenon's CRDs.
type validator struct {
	cluster      client.Client
	servedGroups sets.Set[string]
	servedKinds  sets.Set[string]
	// dryRuns counts the objects that were sent to the API server.
	dryRuns int
}

func newValidator(server *rest.Config) (*validator, error) {
	cluster, err := client.New(server, client.Options{})
	if err != nil {
		return nil, err
	}
	groups, resourceLists, err := discovery.NewDiscoveryClientForConfigOrDie(server).ServerGroupsAndResources()
	if err != nil {
		return nil, err
	}
	v := &validator{cluster: cluster, servedGroups: sets.New[string](), servedKinds: sets.New[string]()}
	for _, group := range groups {
		v.servedGroups.Insert(group.Name)
	}
	for _, list := range resourceLists {
		for _, resource := range list.APIResources {
			v.servedKinds.Insert(resource.Kind)
		}
	}
	return v, nil
}

// checkPage returns an error, with its file and line, for each invalid example of a Markdown page.
func (v *validator) checkPage(ctx context.Context, file string, page []byte) []error {
	var failures []error
	for _, found := range yamlExamples(file, page) {
		if err := v.checkExample(ctx, found.text()); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", found.position(), err))
		}
	}
	return failures
}

func (v *validator) checkExample(ctx context.Context, source string) error {
	document, err := yaml.YAMLToJSONStrict([]byte(source))
	if err != nil {
		return err
	}
	if header := fragmentHeader.FindStringSubmatch(source); header != nil {
		return v.checkFragment(ctx, header[1], document)
	}
	// A list, or a document with nothing but comments, is no manifest.
	if !bytes.HasPrefix(document, []byte("{")) {
		return nil
	}
	return v.checkManifest(ctx, document)
}

func (v *validator) checkFragment(ctx context.Context, kind string, fragment []byte) error {
	minimal, known := minimalSpecs[kind]
	if !known {
		return fmt.Errorf("a fragment can't be of the kind %s: use one of %v", kind, sets.List(sets.KeySet(minimalSpecs)))
	}
	var top outline
	if err := json.Unmarshal(fragment, &top); err != nil {
		return fmt.Errorf("a fragment must start at the top level of its object: %w", err)
	}
	if slices.ContainsFunc(minimal.excludedBy, sets.KeySet(top.Spec).Has) {
		minimal.spec = "{}"
	}
	manifest, err := jsonpatch.MergePatch(manifestWithSpec(kind, minimal.spec), fragment)
	if err != nil {
		return err
	}
	return v.checkManifest(ctx, manifest)
}

func manifestWithSpec(kind, spec string) []byte {
	const format = `{"apiVersion": %q, "kind": %q, "metadata": {"name": "example"}, "spec": %s}`
	return fmt.Appendf(nil, format, v1alpha1.GroupVersion, kind, spec)
}

func (v *validator) checkManifest(ctx context.Context, manifest []byte) error {
	var top outline
	if err := json.Unmarshal(manifest, &top); err != nil {
		return err
	}
	kind := top.GroupVersionKind()
	switch {
	case top.APIVersion == "" && top.Kind == "" && top.Spec == nil:
		// This is another sort of file, such as Helm values.
		return nil
	case top.APIVersion == "" || top.Kind == "":
		return errors.New(`give the example an apiVersion and a kind, or a first line such as "# In a TenantControlPlane"`)
	case !v.servedGroups.Has(kind.Group) && !v.servedKinds.Has(top.Kind):
		// This is another project's kind. A kind that the server knows, in a group that it doesn't, is a typing mistake.
		return nil
	}
	if err := v.dryRun(ctx, manifest); err != nil {
		return err
	}
	return v.checkEmbedded(ctx, top.Kind, manifest)
}

func (v *validator) dryRun(ctx context.Context, manifest []byte) error {
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(manifest); err != nil {
		return err
	}
	if object.GetNamespace() == "" {
		object.SetNamespace(metav1.NamespaceDefault)
	}
	// Even a dry run needs the object's namespace to exist.
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: object.GetNamespace()}}
	if err := v.cluster.Create(ctx, namespace); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	v.dryRuns++
	// The API server validates an object before it finds that the name is taken.
	err := v.cluster.Create(ctx, object, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict))
	return client.IgnoreAlreadyExists(err)
}

// checkEmbedded checks a Work's manifests and the tenant specs inside other kinds, in which the CRDs accept any field.
func (v *validator) checkEmbedded(ctx context.Context, kind string, manifest []byte) error {
	switch kind {
	case "Work":
		var work v1alpha1.Work
		if err := json.Unmarshal(manifest, &work); err != nil {
			return err
		}
		for i, embedded := range work.Spec.Manifests {
			if err := v.checkManifest(ctx, embedded.Raw); err != nil {
				return fmt.Errorf("spec.manifests[%d]: %w", i, err)
			}
		}
	case "MemberCluster":
		var member v1alpha1.MemberCluster
		if err := json.Unmarshal(manifest, &member); err != nil {
			return err
		}
		if hosted := member.Spec.Hosted; hosted != nil && hosted.Template != nil {
			tenant := manifestWithSpec("TenantControlPlane", string(hosted.Template.Raw))
			if err := v.dryRun(ctx, tenant); err != nil {
				return fmt.Errorf("spec.hosted.template: %w", err)
			}
		}
	case "TenonControlPlane":
		var controlPlane controlplanev1.TenonControlPlane
		if err := json.Unmarshal(manifest, &controlPlane); err != nil {
			return err
		}
		return v.checkTenant(ctx, controlPlane.Spec.Tenant)
	case "TenonControlPlaneTemplate":
		var template controlplanev1.TenonControlPlaneTemplate
		if err := json.Unmarshal(manifest, &template); err != nil {
			return err
		}
		return v.checkTenant(ctx, template.Spec.Template.Spec.Tenant)
	}
	return nil
}

// checkTenant checks a tenant's spec that lacks its version.
func (v *validator) checkTenant(ctx context.Context, spec *runtime.RawExtension) error {
	if spec == nil {
		return nil
	}
	return v.checkFragment(ctx, "TenantControlPlane", fmt.Appendf(nil, `{"spec": %s}`, spec.Raw))
}
