// Command schema trims the generated CRDs, and writes the API reference from them.
package main

import (
	"bytes"
	"flag"
	"log"
	"os"
	"path/filepath"
	"reflect"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"tenon.dev/tenon/api/v1alpha1"
)

var kinds = []struct {
	plural string
	goType reflect.Type
}{
	{"tenantcontrolplanes", reflect.TypeFor[v1alpha1.TenantControlPlane]()},
	{"datastores", reflect.TypeFor[v1alpha1.DataStore]()},
	{"memberclusters", reflect.TypeFor[v1alpha1.MemberCluster]()},
	{"jointokens", reflect.TypeFor[v1alpha1.JoinToken]()},
	{"clusterregistrations", reflect.TypeFor[v1alpha1.ClusterRegistration]()},
	{"works", reflect.TypeFor[v1alpha1.Work]()},
}

func main() {
	root := flag.String("root", ".", "The folder that holds config/crd, and gets docs/api.md")
	flag.Parse()
	if err := run(*root); err != nil {
		log.Fatal(err)
	}
}

func run(root string) error {
	reference := bytes.NewBufferString(preamble)
	for _, kind := range kinds {
		file := filepath.Join(root, "config", "crd", "tenon.dev_"+kind.plural+".yaml")
		encoded, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		var crd apiextensionsv1.CustomResourceDefinition
		if err := yaml.UnmarshalStrict(encoded, &crd); err != nil {
			return err
		}
		top := field{schema: crd.Spec.Versions[0].Schema.OpenAPIV3Schema, goType: kind.goType}
		top.trim()
		writeKind(reference, crd.Spec.Names.Kind, top)
		keepDecodable(top.schema)

		// The status is left out, which is the API server's to write.
		encoded, err = yaml.Marshal(struct {
			apiextensionsv1.CustomResourceDefinition `json:",inline"`
			Status                                   *struct{} `json:"status,omitempty"`
		}{CustomResourceDefinition: crd})
		if err != nil {
			return err
		}
		if err := os.WriteFile(file, append([]byte("---\n"), encoded...), 0o644); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Join(root, "docs"), 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(root, "docs", "api.md"), reference.Bytes(), 0o644)
}
