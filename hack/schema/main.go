// Command schema finishes the CRDs that controller-gen has just written, and writes the API reference from them.
// It adds the validation rules of api/v1alpha1/rules, drops the descriptions that would make a CRD too large, and
// refuses values that Go can't decode. It edits the CRDs in place, so run it only through `make generate`.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"reflect"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	controlplanev1 "tenon.dev/tenon/api/controlplane/v1alpha1"
	"tenon.dev/tenon/api/v1alpha1"
)

// rulesFolder is source and not output, so it is relative to the working directory and not to --root.
const rulesFolder = "api/v1alpha1/rules"

// kinds are in the order of the API reference.
var kinds = []struct {
	// file is the name of the CRD's file, without its extension.
	file   string
	goType reflect.Type
}{
	{"tenon.dev_tenantcontrolplanes", reflect.TypeFor[v1alpha1.TenantControlPlane]()},
	{"tenon.dev_tenantpools", reflect.TypeFor[v1alpha1.TenantPool]()},
	{"tenon.dev_tenantclaims", reflect.TypeFor[v1alpha1.TenantClaim]()},
	{"tenon.dev_datastores", reflect.TypeFor[v1alpha1.DataStore]()},
	{"tenon.dev_memberclusters", reflect.TypeFor[v1alpha1.MemberCluster]()},
	{"tenon.dev_jointokens", reflect.TypeFor[v1alpha1.JoinToken]()},
	{"tenon.dev_clusterregistrations", reflect.TypeFor[v1alpha1.ClusterRegistration]()},
	{"tenon.dev_works", reflect.TypeFor[v1alpha1.Work]()},
	{"tenon.dev_clusterworks", reflect.TypeFor[v1alpha1.ClusterWork]()},
	{"controlplane.cluster.x-k8s.io_tenoncontrolplanes", reflect.TypeFor[controlplanev1.TenonControlPlane]()},
	{"controlplane.cluster.x-k8s.io_tenoncontrolplanetemplates", reflect.TypeFor[controlplanev1.TenonControlPlaneTemplate]()},
}

func main() {
	root := flag.String("root", ".", "The folder that holds config/crd, and gets docs/api.md")
	flag.Parse()
	if err := run(*root); err != nil {
		log.Fatal(err)
	}
}

func run(root string) error {
	rules, err := loadRules(os.DirFS(rulesFolder))
	if err != nil {
		return fmt.Errorf("reading the validation rules in %s: %w", rulesFolder, err)
	}
	var reference bytes.Buffer
	writeIntroduction(&reference)
	for _, kind := range kinds {
		file := filepath.Join(root, "config", "crd", kind.file+".yaml")
		crd, err := readCRD(file)
		if err != nil {
			return fmt.Errorf("reading %s: %w", file, err)
		}
		schema := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
		top := field{schema: schema, goType: kind.goType}

		rules.addTo(schema, kind.goType)
		dropKubernetesDescriptions(top)
		unwrapDescription(schema)
		editDescendants(schema, unwrapDescription)
		// The reference comes before the last step, whose limits would only distract a reader.
		writeKind(&reference, crd.Spec.Names.Kind, top)
		editDescendants(schema, refuseUndecodable)

		if err := writeCRD(file, crd); err != nil {
			return fmt.Errorf("writing %s: %w", file, err)
		}
	}
	if err := rules.checkAllUsed(); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(root, "docs"), 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(root, "docs", "api.md"), reference.Bytes(), 0o644)
}

func readCRD(file string) (apiextensionsv1.CustomResourceDefinition, error) {
	var crd apiextensionsv1.CustomResourceDefinition
	encoded, err := os.ReadFile(file)
	if err != nil {
		return crd, err
	}
	err = yaml.UnmarshalStrict(encoded, &crd)
	return crd, err
}

func writeCRD(file string, crd apiextensionsv1.CustomResourceDefinition) error {
	// The outer Status hides the CRD's own, which only the API server writes.
	encoded, err := yaml.Marshal(struct {
		apiextensionsv1.CustomResourceDefinition `json:",inline"`
		Status                                   *struct{} `json:"status,omitempty"`
	}{CustomResourceDefinition: crd})
	if err != nil {
		return err
	}
	return os.WriteFile(file, append([]byte("---\n"), encoded...), 0o644)
}
