package kubeadm

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	proxyv1alpha1 "k8s.io/kube-proxy/config/v1alpha1"
	kubeletv1beta1 "k8s.io/kubelet/config/v1beta1"
	kubeadmapi "k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm"
	"k8s.io/kubernetes/cmd/kubeadm/app/componentconfigs"
	"k8s.io/kubernetes/cmd/kubeadm/app/constants"
	"k8s.io/kubernetes/cmd/kubeadm/app/phases/kubelet"
	"sigs.k8s.io/controller-runtime/pkg/client"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

// NameServers are those that pods are given.
func (c Config) NameServers() []string {
	if len(c.DNSServiceIPs) > 0 {
		return c.DNSServiceIPs
	}
	address, err := constants.GetDNSIP(c.ServiceCIDR)
	if err != nil {
		return nil
	}
	return []string{address.String()}
}

// Kubelet is the KubeletConfiguration in YAML, after the patches of RFC 6902. An empty cgroup driver means kubeadm's.
func (c Config) Kubelet(cgroupDriver string, patches []byte) (string, error) {
	configuration, err := c.withComponents()
	if err != nil {
		return "", err
	}
	component := configuration.ComponentConfigs[componentconfigs.KubeletGroup]
	settings := component.Get().(*kubeletv1beta1.KubeletConfiguration)
	settings.ClusterDNS = c.NameServers()
	if cgroupDriver != "" {
		settings.CgroupDriver = cgroupDriver
	}
	encoded, err := chosen(component)
	if err != nil {
		return "", err
	}
	if encoded, err = patch(encoded, patches); err != nil {
		return "", err
	}
	var patched kubeletv1beta1.KubeletConfiguration
	faults, err := strictjson.UnmarshalStrict(encoded, &patched)
	if patched.GroupVersionKind() != kubeletv1beta1.SchemeGroupVersion.WithKind("KubeletConfiguration") {
		faults = append(faults, errors.New("its kind or apiVersion has changed"))
	}
	if err == nil && len(faults) > 0 {
		err = faults[0]
	}
	if err != nil {
		return "", fmt.Errorf("the result is no KubeletConfiguration: %w", err)
	}
	encoded, err = yaml.JSONToYAML(encoded)
	return string(encoded), err
}

// farIndex would have a list padded until memory runs out.
var farIndex = regexp.MustCompile(`/[-+]?[0-9]{4,}(/|$)`)

// patch is lenient about paths that are absent, as people write patches against a configuration with every default spelt out.
func patch(document, patches []byte) ([]byte, error) {
	operations, err := jsonpatch.DecodePatch(patches)
	if err != nil {
		return nil, err
	}
	options := jsonpatch.NewApplyOptions()
	options.AllowMissingPathOnRemove, options.EnsurePathExistsOnAdd, options.AccumulatedCopySizeLimit = true, true, 1<<16
	for i, operation := range operations {
		if path, _ := operation.Path(); farIndex.MatchString(path) {
			return nil, fmt.Errorf("item %d: no list is that long", i)
		}
		patched, err := jsonpatch.Patch{operation}.ApplyWithOptions(document, options)
		if err != nil && operation.Kind() == "replace" {
			operation["op"] = new(json.RawMessage(`"add"`))
			patched, err = jsonpatch.Patch{operation}.ApplyWithOptions(document, options)
		}
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", i, err)
		}
		document = patched
	}
	return document, nil
}

// UploadKubelet renders the ConfigMap that holds the result of Kubelet, and the right to read it.
func (c Config) UploadKubelet(encoded string) ([]client.Object, error) {
	configuration, err := c.withComponents()
	if err != nil {
		return nil, err
	}
	objects, err := render(func(cluster kubernetes.Interface) error {
		return kubelet.CreateConfigMap(&configuration.ClusterConfiguration, cluster)
	})
	for _, object := range objects {
		if configMap, ok := object.(*corev1.ConfigMap); ok {
			// kubeadm's signature would say that the configuration is its own default.
			configMap.Annotations, configMap.Data[constants.KubeletBaseConfigurationConfigMapKey] = nil, encoded
		}
	}
	return objects, err
}

func (c Config) withComponents() (*kubeadmapi.InitConfiguration, error) {
	configuration, err := c.internal()
	if err == nil {
		componentconfigs.Default(&configuration.ClusterConfiguration, &configuration.LocalAPIEndpoint, &configuration.NodeRegistration)
	}
	return configuration, err
}

// chosen is a component's configuration in JSON, with only the fields that kubeadm has set. The rest would come out as
// zero values, under names from the linked version, which an earlier kubelet refuses.
func chosen(component kubeadmapi.ComponentConfig) ([]byte, error) {
	zero := component.DeepCopy()
	switch zero.Get().(type) {
	case *kubeletv1beta1.KubeletConfiguration:
		zero.Set(&kubeletv1beta1.KubeletConfiguration{})
	default:
		zero.Set(&proxyv1alpha1.KubeProxyConfiguration{})
	}
	var documents [2][]byte
	for i, configuration := range []kubeadmapi.ComponentConfig{zero, component} {
		encoded, err := configuration.Marshal()
		if err != nil {
			return nil, err
		}
		if documents[i], err = yaml.YAMLToJSON(encoded); err != nil {
			return nil, err
		}
	}
	// The kind is in both, and must stay.
	without, err := jsonpatch.MergePatch(documents[0], []byte(`{"apiVersion": null, "kind": null}`))
	if err != nil {
		return nil, err
	}
	return jsonpatch.CreateMergePatch(without, documents[1])
}
