package cli

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/testing/kamajitest"
	"tenon.dev/tenon/internal/testing/testenv"
)

// No pod and no operator runs here, so these specs cover what the command decides by itself. The end-to-end tests cover the takeover.
var _ = Describe("adopt", Ordered, ContinueOnFailure, func() {
	var (
		etcd      *testenv.Etcd
		storeSpec v1alpha1.DataStoreSpec
	)
	BeforeAll(func(ctx context.Context) {
		etcd = testenv.StartEtcd(ctx, "etcd")
		kamajitest.InstallCRDs(ctx, management)
	})
	BeforeEach(func(ctx context.Context) {
		storeSpec = etcd.Spec()
		storeSpec.Endpoints = []string{"etcd." + testNamespace + ".example:2379"}
		operator := &appsv1.Deployment{ObjectMeta: inNamespace("tenon")}
		operator.Spec.Template.Labels = map[string]string{"app": "tenon"}
		operator.Spec.Selector = &metav1.LabelSelector{MatchLabels: operator.Spec.Template.Labels}
		operator.Spec.Template.Spec.Containers = []corev1.Container{{Name: "manager", Image: "example.com/tenon"}}
		Expect(management.Create(ctx, operator)).To(Succeed())
	})

	createNamed := func(ctx context.Context, name, schema, manifest string) {
		original := kamajitest.Tenant{
			Namespace: testNamespace, Name: name, DataStore: testNamespace, Schema: schema, Settings: etcd.Settings,
			Manifest: manifest,
		}
		if !strings.Contains(manifest, "kubernetes:") {
			original.Manifest += "\nkubernetes: {version: v1.34.3}"
		}
		original.Create(ctx, management)
		deployment := &appsv1.Deployment{}
		Expect(management.Get(ctx, client.ObjectKey{Namespace: testNamespace, Name: name}, deployment)).To(Succeed())
		deployment.Status = appsv1.DeploymentStatus{
			ObservedGeneration: deployment.Generation, Replicas: 2, UpdatedReplicas: 2, ReadyReplicas: 2, AvailableReplicas: 2,
		}
		Expect(management.Status().Update(ctx, deployment)).To(Succeed())
	}
	create := func(ctx context.Context, manifest string) {
		kamajitest.CreateDataStore(ctx, management, testNamespace, storeSpec)
		createNamed(ctx, "demo", "schema", manifest)
	}
	patch := func(ctx context.Context, change string) {
		original := kamajitest.Object("TenantControlPlane", testNamespace, "demo")
		merge := client.RawPatch(client.Merge.Type(), testenv.Must(yaml.YAMLToJSON([]byte(change))))
		if strings.HasPrefix(change, "{status") {
			Expect(management.Status().Patch(ctx, original, merge)).To(Succeed())
		} else {
			Expect(management.Patch(ctx, original, merge)).To(Succeed())
		}
	}
	adopt := func(flags ...string) *invocation {
		return tenon(append([]string{"adopt", "demo", "--operator-namespace", testNamespace}, flags...)...)
	}
	dryRun := func() (findings string, tenant v1alpha1.TenantControlPlane) {
		findings, manifest, _ := strings.Cut(adopt("--dry-run").succeeds(), "\n---\n")
		Expect(yaml.UnmarshalStrict([]byte(manifest), &tenant)).To(Succeed())
		return findings, tenant
	}
	// refusals runs the real command, which must leave Kamaji's tenant as it is.
	refusals := func(ctx context.Context) string {
		output := adopt().fails()
		original := kamajitest.Object("TenantControlPlane", testNamespace, "demo")
		Expect(management.Get(ctx, client.ObjectKeyFromObject(original), original)).To(Succeed())
		Expect(original.GetFinalizers()).To(ContainElement(kamajitest.ErasingFinalizer))
		Expect(management.Get(ctx, client.ObjectKey{Name: "kamaji-" + testNamespace}, &v1alpha1.DataStore{})).NotTo(Succeed())
		_, refused, _ := strings.Cut(output, "What rules the takeover out:")
		return refused
	}
	withFlags := func(component string, flags ...string) string {
		return fmt.Sprintf("controlPlane: {deployment: {extraArgs: {%s: [%s]}}}", component, strings.Join(flags, ", "))
	}

	It("prints the differences, and a manifest with Kamaji's schema and a DataStore of its own", func(ctx context.Context) {
		create(ctx, "addons: {coreDNS: {}}\nwritePermissions: {blockUpdate: true}")
		findings, tenant := dryRun()
		Expect(findings).To(And(
			ContainSubstring("NodeRestriction is added"), ContainSubstring("CoreDNS rolls"), ContainSubstring("replaces Kamaji's webhook"),
			Not(ContainSubstring("kube-proxy")), ContainSubstring("would be created"),
		))
		Expect(tenant.Spec).To(And(
			HaveField("DataStore", "kamaji-"+testNamespace), HaveField("DataStoreSchema", "schema"), HaveField("DataStoreUsername", ""),
			HaveField("ControlPlane.Deployment.ExtraArgs.APIServer", BeEmpty()),
		))
	})

	It("uses a DataStore of Tenon's that has the same endpoints", func(ctx context.Context) {
		existing := &v1alpha1.DataStore{ObjectMeta: metav1.ObjectMeta{Name: "own-" + testNamespace}, Spec: storeSpec}
		Expect(management.Create(ctx, existing)).To(Succeed())
		DeferCleanup(func(ctx context.Context) { Expect(management.Delete(ctx, existing)).To(Succeed()) })
		create(ctx, "")
		_, tenant := dryRun()
		Expect(tenant.Spec.DataStore).To(Equal(existing.Name))
	})

	DescribeTable("keeps what Kamaji really does", func(ctx context.Context, manifest, field string, expected OmegaMatcher) {
		create(ctx, manifest)
		_, tenant := dryRun()
		Expect(tenant.Spec).To(HaveField(field, expected))
	},
		Entry("the issuer, in another cluster domain", "networkProfile: {clusterDomain: team.example}",
			"ControlPlane.Deployment.ExtraArgs.APIServer",
			ConsistOf("--service-account-issuer=https://kubernetes.default.svc.cluster.local")),
		Entry("the flags that it obeys", withFlags("apiServer", "--secure-port=1", "--event-ttl=2h"),
			"ControlPlane.Deployment.ExtraArgs.APIServer", ConsistOf("--event-ttl=2h")),
		Entry("leader election", withFlags("scheduler", "--leader-elect=false"), "ControlPlane.Deployment.ExtraArgs.Scheduler", BeEmpty()),
		Entry("the port of an Ingress's hostname", "controlPlane: {ingress: {hostname: demo.example.com}}",
			"ControlPlane.Ingress.Hostname", BeEquivalentTo("demo.example.com:6443")),
		Entry("a node port that its own Service has", "controlPlane: {service: {serviceType: NodePort}}\n"+
			"networkProfile: {address: 192.0.2.1, port: 31443}", "NetworkProfile.Port", BeEquivalentTo(31443)),
		Entry("the token of the user's containers", "controlPlane: {deployment: {additionalContainers: [{name: own, image: own}]}}",
			"ControlPlane.Deployment.AutomountServiceAccountToken", HaveValue(BeTrue())),
		Entry("konnectivity, at a version that Tenon can run", "addons: {konnectivity: {server: {port: 8132, version: v0.28.6}}}",
			"Addons.Konnectivity.Server.Version", BeEmpty()),
	)

	It("leaves out the labels by which a deployment tool would delete the tenant", func(ctx context.Context) {
		create(ctx, "")
		patch(ctx, "{metadata: {labels: {team: a, app.kubernetes.io/instance: platform, kustomize.toolkit.fluxcd.io/name: apps}}}")
		findings, tenant := dryRun()
		Expect(findings).To(ContainSubstring("Suspend that tool"))
		Expect(tenant.Labels).To(Equal(map[string]string{"team": "a"}))
	})

	DescribeTable("refuses a spec", func(ctx context.Context, manifest, cause string) {
		create(ctx, manifest)
		Expect(refusals(ctx)).To(ContainSubstring(cause))
	},
		Entry("with a version that Tenon can't run", "kubernetes: {version: v1.30.2}", "kubernetes.version"),
		Entry("with encryption of its own", withFlags("apiServer", "--encryption-provider-config=/own/file"), "Decrypt the data"),
		Entry("with a file of Kamaji's pods", withFlags("apiServer", "--kubelet-certificate-authority=/etc/kubernetes/pki/ca.crt"),
			"only Kamaji's pods have"),
		Entry("with a flag that Tenon reserves", withFlags("apiServer", "--anonymous-auth=false"), "FlagRefused"),
		Entry("that mounts a volume of Kamaji's",
			"controlPlane: {deployment: {additionalContainers: [{name: a, image: a, volumeMounts: [{name: keys, mountPath: /a}]}]}}",
			"keys"),
		Entry("with overrides", "dataStoreOverrides: [{resource: /events, dataStore: events}]", "handles only one"),
		Entry("with an address that its load balancer lacks",
			"controlPlane: {service: {serviceType: LoadBalancer}}\nnetworkProfile: {address: 192.0.2.1}", "has another address"),
		Entry("with konnectivity behind a Gateway",
			"controlPlane: {gateway: {hostname: a.example.com, parentRefs: [{name: edge}]}}\naddons: {konnectivity: {}}",
			"no way to reach"),
	)

	DescribeTable("refuses a tenant", func(ctx context.Context, change, cause string) {
		create(ctx, "")
		patch(ctx, change)
		if strings.HasPrefix(change, "{spec") {
			patch(ctx, "{status: {observedGeneration: 2}}")
		}
		Expect(refusals(ctx)).To(ContainSubstring(cause))
	},
		Entry("that Cluster API controls", "{metadata: {ownerReferences: [{apiVersion: controlplane.cluster.x-k8s.io/v1alpha1, "+
			"kind: KamajiControlPlane, name: demo, uid: a, controller: true}]}}", "KamajiControlPlane demo controls"),
		Entry("that its user has paused", "{metadata: {annotations: {kamaji.clastix.io/paused: ''}}}", "is paused"),
		Entry("that sleeps", "{status: {kubernetesResources: {version: {status: Sleeping}}}}", "Scale it up"),
		Entry("that migrates", "{status: {kubernetesResources: {version: {status: Migrating}}}}", `"Migrating"`),
		Entry("that is about to migrate", "{spec: {dataStore: other}}", "about to move"),
		Entry("with an edit that Kamaji hasn't seen", "{status: {observedGeneration: 7}}", "still applying"),
		Entry("with a field from a later Kamaji", "{spec: {controlPlane: {novelty: true}}}", `unknown field "controlPlane.novelty"`),
		Entry("whose pods use another prefix", "{status: {storage: {setup: {schema: other}}}}", "--etcd-prefix=/schema"),
	)

	DescribeTable("refuses a datastore", func(ctx context.Context, change func(*v1alpha1.DataStoreSpec), cause string) {
		change(&storeSpec)
		create(ctx, "")
		Expect(refusals(ctx)).To(ContainSubstring(cause))
	},
		Entry("on NATS", func(spec *v1alpha1.DataStoreSpec) { spec.Driver = "NATS" }, "The driver is NATS"),
		Entry("without TLS", func(spec *v1alpha1.DataStoreSpec) { spec.TLSConfig = nil }, "only with TLS"),
		Entry("with a URL", func(spec *v1alpha1.DataStoreSpec) { spec.Endpoints = []string{"https://etcd"} }, "must be host:port"),
	)

	It("refuses a schema that another tenant shares", func(ctx context.Context) {
		create(ctx, "")
		createNamed(ctx, "twin", "schema", "")
		Expect(refusals(ctx)).To(ContainSubstring("/twin uses the same schema"))
	})

	It("refuses a name that Tenon needs", func(ctx context.Context) {
		create(ctx, "")
		Expect(management.Create(ctx, &policyv1.PodDisruptionBudget{ObjectMeta: inNamespace("demo")})).To(Succeed())
		Expect(refusals(ctx)).To(ContainSubstring("PodDisruptionBudget demo"))
	})

	It("refuses a NetworkPolicy that would shut clients out, until there is one for Tenon's pods", func(ctx context.Context) {
		create(ctx, "networkProfile: {port: 7443}")
		allow := func(name string, port int32, selector map[string]string) {
			rule := networkingv1.NetworkPolicyIngressRule{Ports: []networkingv1.NetworkPolicyPort{{Port: new(intstr.FromInt32(port))}}}
			Expect(management.Create(ctx, &networkingv1.NetworkPolicy{ObjectMeta: inNamespace(name), Spec: networkingv1.NetworkPolicySpec{
				PodSelector: metav1.LabelSelector{MatchLabels: selector}, Ingress: []networkingv1.NetworkPolicyIngressRule{rule},
			}})).To(Succeed())
		}
		allow("by-label", 7443, map[string]string{kamajitest.LabelName: "demo"})
		allow("by-port", 7443, nil)
		allow("metrics", 10257, map[string]string{v1alpha1.LabelName: "demo"})
		Expect(refusals(ctx)).To(And(ContainSubstring("NetworkPolicy by-label"), ContainSubstring("NetworkPolicy by-port")))
		allow("tenon", 6443, map[string]string{v1alpha1.LabelName: "demo"})
		adopt("--dry-run").succeeds()
	})

	Context("with a datastore from Kamaji's charts", func() {
		var kamaji kamajitest.Release
		BeforeEach(func(ctx context.Context) {
			kamaji = kamajitest.Release{Namespace: testNamespace, Name: "kamaji"}
			Expect(management.Create(ctx, kamaji.Operator())).To(Succeed())
		})

		DescribeTable("warns of the shared CA, and offers a move", func(ctx context.Context, release string, isRemovedWithKamaji bool) {
			etcdRelease := kamajitest.Release{Namespace: testNamespace, Name: release}
			Expect(management.Create(ctx, etcdRelease.EtcdService("etcd.example"))).To(Succeed())
			storeSpec.Endpoints = []string{"kamaji-etcd-0." + etcdRelease.EtcdHost() + ":2379"}
			create(ctx, "")
			findings, _ := dryRun()
			Expect(findings).To(And(ContainSubstring("one CA for peers and for clients"), ContainSubstring(`"dataStore": "default"`)))
			Expect(strings.Contains(findings, "belongs to Kamaji's Helm release")).To(Equal(isRemovedWithKamaji))
		}, Entry("in Kamaji's own release", "kamaji", true), Entry("in a release of its own", "etcd", false))

		It("names the credentials that uninstalling would delete", func(ctx context.Context) {
			ca := &storeSpec.TLSConfig.CertificateAuthority.Certificate
			secret := &corev1.Secret{ObjectMeta: kamaji.Meta("kamaji", "root"), Data: map[string][]byte{"ca.crt": ca.Content}}
			Expect(management.Create(ctx, secret)).To(Succeed())
			*ca = v1alpha1.Value{SecretReference: &v1alpha1.SecretReference{Namespace: testNamespace, Name: "root", KeyPath: "ca.crt"}}
			create(ctx, "")
			findings, _ := dryRun()
			Expect(findings).To(ContainSubstring("credentials in Secret " + testNamespace + "/root"))
		})
	})

	It("says what to do when there is nothing to take over, to finish or to undo", func(ctx context.Context) {
		Expect(adopt().fails()).To(ContainSubstring("there is no Kamaji tenant"))
		Expect(adopt("--undo").fails()).To(ContainSubstring("there is no Kamaji tenant"))
		Expect(adopt("--undo", "--finish").fails()).To(ContainSubstring("none of the others"))
		create(ctx, "")
		Expect(adopt("--finish").fails()).To(ContainSubstring("has not been taken over"))
		Expect(adopt("--undo").succeeds()).To(ContainSubstring("is Kamaji's"))
	})
})
