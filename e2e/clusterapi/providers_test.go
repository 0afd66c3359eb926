//go:build e2e

package clusterapi

import (
	"context"
	"encoding/base64"
	"net"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"tenon.dev/tenon/internal/sandbox/binaries"
	"tenon.dev/tenon/internal/testing/rig"
)

// installProvider does the work of `clusterctl init` for one of Cluster API's own providers, and returns the URL of its metrics.
// The sandbox has no images for them or for cert-manager. So the manager runs as a process, with the provider's own ServiceAccount.
func installProvider(ctx context.Context, name string, flags ...string) (metrics string) {
	GinkgoHelper()
	keys, webhooks, diagnostics := management.NewPKI("unused"), management.FreeAddress(), management.FreeAddress()
	base := filepath.Join(rig.Must(binaries.ClusterAPIManifests(ctx, GinkgoWriter)), name, "default")
	var account client.Object
	for _, manifest := range rig.Must(krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), base)).Resources() {
		object := &unstructured.Unstructured{}
		Expect(object.UnmarshalJSON(rig.Must(manifest.MarshalJSON()))).To(Succeed())
		switch object.GetKind() {
		case "Deployment", "Service", "Certificate", "Issuer":
			continue
		case "ServiceAccount":
			account = object
		}
		object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{"clusterctl.cluster.x-k8s.io": ""}))
		redirectWebhooks(object, webhooks, keys.CA.Certificate)
		Expect(management.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("e2e"), client.ForceOwnership)).
			To(Succeed())
	}
	rig.WaitForCRDs(ctx)

	certificates, health := GinkgoT().TempDir(), management.FreeAddress()
	Expect(os.WriteFile(filepath.Join(certificates, "tls.crt"), keys.Server.Certificate, 0o600)).To(Succeed())
	Expect(os.WriteFile(filepath.Join(certificates, "tls.key"), keys.Server.Key, 0o600)).To(Succeed())
	_, port, _ := net.SplitHostPort(webhooks)
	rig.Start(filepath.Join(programs, name), append(flags, "--kubeconfig", kubeconfigOf(ctx, account), "--health-addr", health,
		"--webhook-port", port, "--webhook-cert-dir", certificates, "--diagnostics-address", diagnostics, "--insecure-diagnostics")...)
	Eventually(ctx, fetch).WithArguments("http://" + health + "/readyz").Should(Equal("ok"))
	return "http://" + diagnostics + "/metrics"
}

// redirectWebhooks points the admission webhooks or the conversion webhook of a manifest at an address, in place of a Service.
func redirectWebhooks(object *unstructured.Unstructured, address string, ca []byte) {
	GinkgoHelper()
	redirect := func(webhook map[string]any) {
		path, _, _ := unstructured.NestedString(webhook, "clientConfig", "service", "path")
		webhook["clientConfig"] = map[string]any{"url": "https://" + address + path, "caBundle": base64.StdEncoding.EncodeToString(ca)}
	}
	if conversion, found, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "conversion", "webhook"); found {
		redirect(conversion.(map[string]any))
	}
	webhooks, _ := object.Object["webhooks"].([]any)
	for _, webhook := range webhooks {
		redirect(webhook.(map[string]any))
	}
}

// kubeconfigOf returns the path of a kubeconfig for a ServiceAccount of the management cluster.
func kubeconfigOf(ctx context.Context, account client.Object) string {
	GinkgoHelper()
	token := rig.Kubectl(ctx, "create", "token", account.GetName(), "--namespace", account.GetNamespace(), "--duration=3h")
	config := rig.Must(clientcmd.LoadFromFile(os.Getenv("KUBECONFIG")))
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = &clientcmdapi.AuthInfo{Token: strings.TrimSpace(token)}
	return rig.TempFile(rig.Must(clientcmd.Write(*config)))
}
