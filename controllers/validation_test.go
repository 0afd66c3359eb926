package controllers_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"tenon.dev/tenon/internal/utilities"
)

// A manifest is a valid object in YAML. Each table entry varies one of its fields.
type manifest string

const (
	tenantManifest manifest = `{kind: TenantControlPlane, metadata: {namespace: default}, spec: {kubernetes: {version: v1.34.3}}}`
	// namedStoreManifest is a tenant as the first release stored it.
	namedStoreManifest manifest = `{kind: TenantControlPlane, metadata: {namespace: default},
		spec: {kubernetes: {version: v1.34.3}, dataStore: default}}`
	selectorManifest manifest = `{kind: TenantControlPlane, metadata: {namespace: default},
		spec: {kubernetes: {version: v1.34.3}, dataStoreSelector: {}}}`
	// balancedManifest is behind a load balancer, and has konnectivity.
	balancedManifest manifest = `{kind: TenantControlPlane, metadata: {namespace: default}, spec: {kubernetes: {version: v1.34.3},
		controlPlane: {service: {serviceType: LoadBalancer}}, addons: {konnectivity: {}}}}`
	managedManifest manifest = `{kind: DataStore, metadata: {}, spec: {managed: {}}}`
	sqlManifest     manifest = `{kind: DataStore, metadata: {}, spec: {driver: MySQL, endpoints: ["db:3306"],
  basicAuth: {username: {content: YQ==}, password: {content: YQ==}}, tlsConfig: {certificateAuthority: {certificate: {content: YQ==}}}}}`
	externalManifest manifest = `{kind: DataStore, metadata: {}, spec: {endpoints: ["etcd:2379"], tlsConfig: {
		certificateAuthority: {certificate: {content: eA==}, privateKey: {content: eA==}},
		clientCertificate: {certificate: {content: eA==}, privateKey: {content: eA==}}}}}`
)

// with sets the field at a dotted path to a value in YAML. Null leaves it out.
func (m manifest) with(path, value string) *unstructured.Unstructured {
	GinkgoHelper()
	object := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal([]byte(strings.ReplaceAll(string(m), "\t", " ")), &object.Object)).To(Succeed())
	object.SetAPIVersion("tenon.dev/v1alpha1")
	object.SetName("v" + utilities.RandomHex(5))
	var field map[string]any
	Expect(yaml.Unmarshal([]byte("value: "+value), &field)).To(Succeed())
	Expect(unstructured.SetNestedField(object.Object, field["value"], strings.Split(path, ".")...)).To(Succeed())
	return object
}

func beInvalidAt(path string) OmegaMatcher {
	return And(MatchError(apierrors.IsInvalid, "IsInvalid"), MatchError(ContainSubstring(path)))
}

type values = []string

func long(length int) string { return strings.Repeat("x", length) }

var _ = DescribeTable("The API server takes good values, and names the field of a bad one",
	func(ctx context.Context, m manifest, path string, good, bad values) {
		for _, value := range good {
			Expect(cluster.Create(ctx, m.with(path, value), client.DryRunAll, client.FieldValidation("Strict"))).To(Succeed(), value)
		}
		for _, value := range bad {
			Expect(cluster.Create(ctx, m.with(path, value), client.DryRunAll)).To(beInvalidAt(path), value)
		}
	},
	func(_ manifest, path string, _, _ values) string { return path },
	Entry(nil, tenantManifest, "metadata.name", values{"a", "a-1", long(63)}, values{long(64), "1a", "a.b"}),
	Entry(nil, tenantManifest, "spec.kubernetes.version",
		values{"v1.33.0", "1.37.12"},
		values{"null", "v1.32.9", "v1.38.0", "v1.34", "latest", "v1.34.03", "v1.34.3-rc.1"}),
	Entry(nil, tenantManifest, "spec.controlPlane.deployment.replicas", values{"0", "32"}, values{"-1", "33", "two"}),
	Entry(nil, tenantManifest, "spec.controlPlane.deployment.shutdownDelay",
		values{"0s", "2m10s", "10m"}, values{"-1s", "10m1s", "1.5s", "30", "soon"}),
	Entry(nil, tenantManifest, "spec.dataStore", values{"a.b", long(63)}, values{`""`, "A", long(64)}),
	Entry(nil, tenantManifest, "spec.dataStoreSelector", values{"{}", "{matchLabels: {a: b}}"}, nil),
	Entry(nil, namedStoreManifest, "spec.dataStoreSelector", nil, values{"{}", "{matchLabels: {a: b}}"}),
	Entry(nil, selectorManifest, "spec.dataStoreOverrides", values{"[{resource: /events, dataStore: default}]"}, nil),
	Entry(nil, tenantManifest, "spec.dataStoreSchema", values{"a_B-1", long(63)}, values{`""`, "a/b", "/a", long(64)}),
	Entry(nil, tenantManifest, "spec.dataStoreUsername", values{"a_B-1", long(47)}, values{`""`, "a b", long(48)}),
	Entry(nil, tenantManifest, "spec.deletionPolicy", values{"Delete", "Retain"}, values{"retain", "Orphan"}),
	Entry(nil, tenantManifest, "spec.networkProfile.certSANs",
		values{`[a.example.com, "*.example.com", 192.0.2.1, "2001:db8::1"]`},
		values{`[""]`, `["https://a"]`, `["a:6443"]`, `[a_b]`, `["a.*.b"]`, `[a..b]`, "[" + long(64) + "]", `["fe80::1%eth0"]`}),
	Entry(nil, tenantManifest, "spec.networkProfile.clusterDomain", values{"example.internal"}, values{`""`, "a.", "A"}),
	Entry(nil, tenantManifest, "spec.networkProfile.serviceCidr",
		values{"10.96.0.0/12", "192.168.0.0/28"},
		values{"10.96.0.0", "10.96.0.1/16", "10.0.0.0/11", "10.96.0.0/29", "fd00::/48"}),
	Entry(nil, tenantManifest, "spec.networkProfile.podCidr",
		values{"11.0.0.0/8", "192.168.0.0/24"},
		values{"none", "192.168.0.0/25", "10.0.0.0/8", "10.96.1.0/24"}),
	Entry(nil, tenantManifest, "spec.networkProfile.address", values{"192.0.2.1", `"2001:db8::1"`, "API.example.com"},
		values{"0.0.0.0", `"::"`, "192.0.2.256", `"https://a"`, `"a:6443"`, `"[2001:db8::1]"`, "a_b"}),
	Entry(nil, tenantManifest, "spec.networkProfile.advertiseAddress",
		values{"192.0.2.1"},
		values{"a.example.com", "127.0.0.1", "224.0.0.1", `"2001:db8::1"`}),
	Entry(nil, tenantManifest, "spec.networkProfile.allowAddressAsExternalIP", values{"false"}, values{"true"}),
	Entry(nil, tenantManifest, "spec.networkProfile.port", values{"1", "8132", "65535"}, values{"0", "65536"}),
	Entry(nil, tenantManifest, "spec.networkProfile.dnsServiceIPs", values{`[10.96.0.53, "fd00::a"]`}, values{"[dns]", "[10.96.0.0/16]"}),
	Entry(nil, tenantManifest, "spec.networkProfile.loadBalancerClass", nil, values{"a"}),
	Entry(nil, tenantManifest, "spec.networkProfile.loadBalancerSourceRanges", values{"[]"}, values{"[192.0.2.0/24]"}),
	Entry(nil, balancedManifest, "spec.networkProfile.loadBalancerSourceRanges",
		values{`[192.0.2.0/24, "2001:db8::/32"]`},
		values{"[192.0.2.1]"}),
	Entry(nil, balancedManifest, "spec.networkProfile.port", values{"443"}, values{"8132"}),
	Entry(nil, tenantManifest, "spec.networkProfile.serviceCidrs",
		values{"[10.1.0.0/16]"},
		values{"[]", "[10.1.0.0/16, 10.2.0.0/16]", "[none]"}),
	Entry(nil, tenantManifest, "spec.networkProfile.podCidrs",
		values{`[10.1.0.0/16, "fd00::/56"]`},
		values{"[]", "[10.1.0.0/16, 10.2.0.0/16]", `[10.1.0.0/16, "fd00::/32"]`}),
	Entry(nil, tenantManifest, "spec.networkProfile", values{`{serviceCidr: "fd00:1::/112", podCidr: "fd00:2::/56"}`},
		values{`{serviceCidr: "fd00:1::/112"}`, `{serviceCidrs: [10.96.0.0/16, "fd00:1::/112"]}`, `{serviceCidrs: [10.244.0.0/24]}`}),
	Entry(nil, tenantManifest, "spec.controlPlane.ingress.hostname", values{"a.example.com", `"A.example.com:65535"`},
		values{"null", `""`, "192.0.2.1", `"https://a"`, `"a:0"`, `"a:65536"`, `"a:"`, `"*.example.com"`, `"[2001:db8::1]:443"`}),
	Entry(nil, tenantManifest, "spec.controlPlane.gateway",
		values{"{hostname: a, parentRefs: [{name: b}]}"},
		values{"{hostname: a}", "{hostname: a, parentRefs: []}"}),
	Entry(nil, tenantManifest, "spec.controlPlane",
		nil, values{"{ingress: {hostname: a}, gateway: {hostname: a, parentRefs: [{name: b}]}}"}),
	Entry(nil, tenantManifest, "spec.controlPlane.service.serviceType", values{"NodePort"}, values{"ExternalName"}),
	Entry(nil, tenantManifest, "spec.controlPlane.service.allocateLoadBalancerNodePorts", nil, values{"false"}),
	Entry(nil, balancedManifest, "spec.controlPlane.service.additionalPorts",
		values{"[{name: a, port: 6443, protocol: UDP}, {name: b, port: 80, targetPort: http}]"},
		values{
			"[{name: a, port: 6443}]",
			"[{name: a, port: 8132}]",
			"[{name: kube-apiserver, port: 1}]",
			"[{name: a, port: 1}, {name: b, port: 1}]",
			"[{name: a, port: 1, targetPort: 65536}]",
		}),
	Entry(nil, tenantManifest, "spec.controlPlane.deployment.extraArgs.apiServer",
		values{`["--v=2", "--profiling", "-v=2"]`},
		values{`["--v", "2"]`, `["--v 2"]`, `["--"]`}),
	Entry(nil, tenantManifest, "spec.controlPlane.deployment.probes.liveness.successThreshold", values{"1"}, values{"0", "2"}),
	Entry(nil, tenantManifest, "spec.controlPlane.deployment.probes.scheduler.startup.successThreshold", values{"1"}, values{"2"}),
	Entry(nil, tenantManifest, "spec.kubernetes.admissionControllers", values{"[AlwaysPullImages]"}, values{`["A,B"]`}),
	Entry(nil, tenantManifest, "spec.kubernetes.kubelet.configurationJSONPatches",
		values{"[{op: add, path: /maxPods, value: 1}]"},
		values{"[{op: set, path: /a}]", "[{op: add, path: a}]"}),
	Entry(nil, tenantManifest, "spec.addons.konnectivity.agent",
		values{"{replicas: 0}", "{mode: Deployment, replicas: 1}"},
		values{"{replicas: 1}", "{mode: Deployment, replicas: 0}"}),
	Entry(nil, tenantManifest, "spec.certificates.nodeValidity", values{"2m", "8760h"}, values{"1m", "1d"}),
	Entry(nil, tenantManifest, "spec.certificates.caValidity", values{"1h", "876000h"}, values{"59m", "876001h"}),
	Entry(nil, tenantManifest, "spec.storage.quota",
		values{"4Mi", "1G", "4194304", "1Ti"},
		values{"0", "-1Gi", "100m", "4M", "8Ei", "big"}),
	Entry(nil, tenantManifest, "spec.storage.writeBytesPerSecond", values{"64Ki", "5M", "1Gi"}, values{"0", "64k", "2Gi", "fast"}),
	Entry(nil, managedManifest, "spec.tenantQuota", values{"4Mi", "1G", "4194304", "1Ti"}, values{"0", "-1Gi", "100m", "4M", "8Ei", "big"}),
	Entry(nil, tenantManifest, "spec.certificates.keyAlgorithm", values{"RSA-4096"}, values{"RSA-1024"}),
	Entry(nil, tenantManifest, "spec.certificates.validity", values{"10m", "1h30m", "87600h"}, values{"9m", "87601h", "1d", "-1h", `""`}),

	Entry(nil, managedManifest, "metadata.name", values{long(47)}, values{long(48), "a.b"}),
	Entry(nil, managedManifest, "spec.driver", values{"etcd"}, values{"SQLite"}),
	Entry(nil, managedManifest, "spec.managed.replicas", values{"1", "3"}, values{"0", "2", "5"}),
	Entry(nil, managedManifest, "spec.managed.size", values{"1Gi", "2G", "1073741824"}, values{"1023Mi", "big", "-8Gi"}),
	Entry(nil, managedManifest, "spec.managed.priorityClassName", values{`""`, "a.b-c"}, values{"Gold", "a/b"}),
	Entry(nil, managedManifest, "spec.maxConnections", nil, values{"100"}),
	Entry(nil, managedManifest, "spec", values{"{managed: {}}"}, values{"{}", `{managed: {}, endpoints: ["a:1"]}`}),
	Entry(nil, managedManifest, "spec.adopt", values{"[{schema: s, namespace: a, name: b}]"},
		values{"[{schema: s}]", "[{schema: s, namespace: a, name: b}, {schema: s, namespace: a, name: c}]"}),
	Entry(nil, externalManifest, "metadata.name", values{"a.b", long(63)}, values{long(64)}),
	Entry(nil, externalManifest, "spec.endpoints", values{`["a.b:1", "192.0.2.1:65535", "[2001:db8::1]:2379"]`},
		values{"[]", "[a]", `["https://a:2379"]`, `["a:0"]`, `["a:65536"]`, `["2001:db8::1:2379"]`}),
	Entry(nil, externalManifest, "spec.basicAuth", nil, values{"{username: {content: YQ==}, password: {content: YQ==}}"}),
	Entry(nil, sqlManifest, "spec.basicAuth", nil, values{"null"}),
	Entry(nil, sqlManifest, "spec.endpoints", values{`["b:3306"]`}, values{`["a:1", "b:2"]`}),
	Entry(nil, tenantManifest, "spec.dataStoreOverrides", values{"[{resource: /events, dataStore: a}]"},
		values{
			"[{resource: events, dataStore: a}]",
			"[{resource: example.com/widgets, dataStore: a}]",
			"[{resource: /events, dataStore: default}]",
		}),
	Entry(nil, externalManifest, "spec.tlsConfig", nil, values{"null", "{}"}),
	Entry(nil, externalManifest, "spec.tlsConfig.clientCertificate.privateKey",
		values{"{secretReference: {namespace: a, name: b, keyPath: c}}"},
		values{"{}", "{secretReference: {name: b}}", "{content: eA==, secretReference: {namespace: a, name: b, keyPath: c}}"}),
)

var _ = DescribeTable("The API server takes the edits that can work, and names the field of one that can't",
	func(ctx context.Context, m manifest, path, first string, good, bad values) {
		object := create(ctx, m.with(path, first))
		DeferCleanup(func(ctx context.Context) { remove(ctx, object) })
		change := func(value string) error {
			patch := client.RawPatch(types.MergePatchType, must(yaml.YAMLToJSON([]byte(nested(path, value)))))
			return cluster.Patch(ctx, object.DeepCopy(), patch, client.DryRunAll)
		}
		for _, value := range append(good, first) {
			Expect(change(value)).To(Succeed(), value)
		}
		for _, value := range bad {
			Expect(change(value)).To(beInvalidAt(path), value)
		}
	},
	func(_ manifest, path, first string, _, _ values) string { return path + " from " + first },
	Entry(nil, tenantManifest, "spec.kubernetes.version", "v1.34.3", values{"1.34.9", "v1.34.0", "v1.35.0"}, values{"v1.36.0"}),
	Entry(nil, tenantManifest, "spec.dataStore", "a", values{"b", "null"}, nil),
	Entry(nil, tenantManifest, "spec.dataStoreOverrides", "null", values{"[]"}, values{"[{resource: /events, dataStore: a}]"}),
	Entry(nil, tenantManifest, "spec.dataStoreOverrides", "[{resource: /events, dataStore: a}]",
		nil, values{"null", "[{resource: /events, dataStore: b}]"}),
	Entry(nil, tenantManifest, "spec.dataStoreSchema", "a", nil, values{"b", "null"}),
	Entry(nil, tenantManifest, "spec.dataStoreSchema", "null", nil, values{"a"}),
	Entry(nil, tenantManifest, "spec.dataStoreUsername", "a", nil, values{"b", "null"}),
	Entry(nil, tenantManifest, "spec.dataStoreUsername", "null", nil, values{"a"}),
	Entry(nil, tenantManifest, "spec.deletionPolicy", "Retain", values{"Delete"}, nil),
	Entry(nil, tenantManifest, "spec.networkProfile", "{clusterDomain: a}",
		values{"{certSANs: [a]}"},
		values{"null", "{clusterDomain: b}"}),
	Entry(nil, tenantManifest, "spec.networkProfile.serviceCidr", "10.1.0.0/16", nil, values{"10.2.0.0/16", "null"}),
	Entry(nil, tenantManifest, "spec.networkProfile.podCidr", "10.1.0.0/16", nil, values{"10.2.0.0/16", "null"}),
	Entry(nil, tenantManifest, "spec.networkProfile", "{podCidr: 10.1.0.0/16}",
		values{"{podCidrs: [10.1.0.0/16]}"},
		values{"{podCidrs: [10.2.0.0/16]}", "{serviceCidrs: [10.2.0.0/16]}"}),
	Entry(nil, tenantManifest, "spec.networkProfile.dnsServiceIPs", "[10.96.0.53]", nil, values{"[10.96.0.54]", "null"}),
	Entry(nil, tenantManifest, "spec.networkProfile.dnsServiceIPs", "null", values{"[]"}, values{"[10.96.0.53]"}),
	Entry(nil, balancedManifest, "spec.networkProfile.loadBalancerClass", "a", nil, values{"b", "null"}),
	Entry(nil, managedManifest, "spec.managed", "{}", nil, values{"null"}),
	Entry(nil, managedManifest, "spec.managed.replicas", "1", values{"3"}, nil),
	Entry(nil, managedManifest, "spec.managed.replicas", "3", nil, values{"1"}),
	Entry(nil, managedManifest, "spec.managed.size", "2Gi", values{"2048Mi", "3Gi", "null"}, values{"2047Mi", "1073741824"}),
	Entry(nil, managedManifest, "spec.managed.storageClassName", "a", nil, values{"b", "null"}),
	Entry(nil, managedManifest, "spec.managed.storageClassName", "null", nil, values{"a"}),
	Entry(nil, externalManifest, "spec.endpoints", `["a:1"]`, values{`["b:2", "c:3"]`}, nil),
)
