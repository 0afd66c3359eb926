package controllers_test

import (
	"context"
	"crypto/ecdsa"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/testing/testenv"
	"tenon.dev/tenon/internal/utilities"
)

func balancerShowcase() showcase {
	const inService = "controlPlane.service."
	service := func(s view) corev1.ServiceSpec { return s.service().Spec }
	ingress := func(s view) *networkingv1.Ingress {
		return read(s.ctx, &networkingv1.Ingress{ObjectMeta: s.o.named("demo")})
	}
	names := func(s view) []string { return s.o.servedNames(s.ctx) }
	fields := slices.Concat(
		metadataFields(inService+"additionalMetadata", view.service),
		metadataFields("controlPlane.ingress.additionalMetadata", ingress),
		probeFields(inDeployment+"probes", 20, apiServer, controllerManager, scheduler),
		[]field{
			gives(inService+"serviceType", "LoadBalancer", service, HaveField("Type", corev1.ServiceTypeLoadBalancer)),
			isCopied(inService+"allocateLoadBalancerNodePorts", "false", func(s view) *bool {
				return service(s).AllocateLoadBalancerNodePorts
			}),
			isCopied(inService+"additionalPorts", "[{name: own, protocol: UDP, appProtocol: dns, port: 53, targetPort: 5353}]",
				func(s view) []corev1.ServicePort { return last(service(s).Ports) }),
			isCopied("networkProfile.loadBalancerClass", "example.com/own", func(s view) *string { return service(s).LoadBalancerClass }),
			isCopied("networkProfile.loadBalancerSourceRanges", "[192.0.2.0/24]", func(s view) []string {
				return service(s).LoadBalancerSourceRanges
			}),
			isCopied("networkProfile.port", "7443", func(s view) int32 { return service(s).Ports[0].Port }),
			{"networkProfile.address", "192.0.2.1", func(s view) {
				Expect(service(s).LoadBalancerIP).To(Equal("192.0.2.1"))
				Expect(names(s)).To(ContainElement("192.0.2.1"))
				Expect(s.o.tenantStatus(s.ctx).AdvertisedEndpoint).To(Equal("192.0.2.1:7443"))
			}},
			gives("networkProfile.certSANs", "[Other.example.com, 192.0.2.2]", names, ContainElements("other.example.com", "192.0.2.2")),
			{"controlPlane.ingress.hostname", `"demo.example.com:8443"`, func(s view) {
				rule := ingress(s).Spec.Rules[0]
				Expect(rule.Host).To(Equal("demo.example.com"))
				Expect(rule.HTTP.Paths[0].Backend.Service).To(And(HaveField("Name", "demo"), HaveField("Port.Number", int32(7443))))
				s.o.hasAddress(s.ctx, "demo.example.com", "8443")
			}},
			isCopied("controlPlane.ingress.ingressClassName", "edge", func(s view) *string { return ingress(s).Spec.IngressClassName }),
		},
	)
	prepare := func(ctx context.Context, w *world) func(tenant) {
		// The tenant takes over this Service, to which a load balancer has already given its address.
		balanced := &corev1.Service{ObjectMeta: w.named("demo"), Spec: corev1.ServiceSpec{
			Type:              corev1.ServiceTypeLoadBalancer,
			LoadBalancerClass: new("example.com/own"),
			Ports:             []corev1.ServicePort{{Name: "kube-apiserver", Port: 7443}},
		}}
		balanced.Labels = utilities.OwnerLabels(resources.KindTenant, "demo")
		balanced.Labels[v1alpha1.LabelResource] = "service"
		create(ctx, balanced).Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: "192.0.2.1"}}
		Expect(cluster.Status().Update(ctx, balanced)).To(Succeed())
		return replicas(0)
	}
	return showcase{"behind a load balancer and an Ingress", reconciled, prepare, fields}
}

func gatewayShowcase() showcase {
	route := func(s view) *gatewayv1.TLSRoute {
		return read(s.ctx, &gatewayv1.TLSRoute{ObjectMeta: s.o.named("demo")})
	}
	stored := func(key string) func(view) string {
		return func(s view) string { return string(s.o.secret(s.ctx, v1alpha1.ResourceDataStoreConfig).Data[key]) }
	}
	fields := append(metadataFields("controlPlane.gateway.additionalMetadata", route),
		field{"controlPlane.gateway.hostname", "demo.example.com", func(s view) {
			Expect(route(s).Spec.Hostnames).To(ConsistOf(gatewayv1.Hostname("demo.example.com")))
			s.o.hasAddress(s.ctx, "demo.example.com", "9443")
		}},
		isCopied("controlPlane.gateway.parentRefs",
			"[{group: example.com, kind: Edge, namespace: edges, name: edge, sectionName: tls, port: 9443}]",
			func(s view) []gatewayv1.ParentReference { return route(s).Spec.ParentRefs }),
		gives("networkProfile.allowAddressAsExternalIP", "true", view.service, HaveField("Spec.ExternalIPs", ConsistOf("192.0.2.1"))),
		gives("certificates.validity", "8000h", func(s view) time.Duration {
			return s.o.report(s.ctx).Resource(v1alpha1.ResourceAdminKubeconfig).NotAfter.Sub(s.o.clock.Now())
		}, BeNumerically("~", 8000*time.Hour, time.Hour)),
		gives("certificates.caValidity", "20000h", func(s view) time.Duration {
			return s.o.report(s.ctx).Resource(frontProxyCA).NotAfter.Sub(s.o.clock.Now())
		}, BeNumerically("~", 20000*time.Hour, time.Hour)),
		gives("certificates.keyAlgorithm", "ECDSA-P384", func(s view) (curves []string) {
			for _, secret := range s.o.secrets(s.ctx) {
				for key, content := range secret.Data {
					if strings.HasSuffix(key, ".key") && handlerOf(secret) != accountKey && handlerOf(secret) != clusterCA {
						curves = append(curves, must(kubeadm.ParseKey(content)).(*ecdsa.PrivateKey).Params().Name)
					}
				}
			}
			return curves
		}, HaveEach("P-384")),
		gives("certificates.nodeValidity", "48h", argsOf(controllerManager), ContainElement("--cluster-signing-duration=48h0m0s")),
		gives("certificates.caSecretRef.name", "supplied", func(s view) string {
			return s.o.clusterCA(s.ctx).Certificate.Subject.CommonName
		}, Equal("intermediate")),
		gives("dataStore", "showcase", proxyConfigOf, HaveField("Datastores", ConsistOf(HaveField("Endpoints", ConsistOf(showcaseEtcd))))),
		gives("storage.quota", "1Gi", func(s view) []int64 { return s.o.quotas(s.ctx) }, ConsistOf(int64(1024))),
		gives("storage.writeBytesPerSecond", "1Mi", func(s view) int64 { return s.o.limits(s.ctx)[0].WriteBytesPerSecond },
			BeEquivalentTo(mebibyte)),
		gives("dataStoreSchema", "shown", argsOf(apiServer), ContainElement("--etcd-prefix=/shown")),
		gives("dataStoreUsername", "shower", stored("username"), Equal("shower")),
		// This field must come last, because its check deletes the tenant.
		field{"deletionPolicy", "Retain", func(s view) {
			keys := s.o.keys(s.ctx)
			s.o.delete(s.ctx)
			Expect(s.o.keys(s.ctx)).To(And(Equal(keys), Not(BeEmpty())))
		}},
	)
	return showcase{"behind a Gateway, on a DataStore of its choice", reconciled, func(ctx context.Context, w *world) func(tenant) {
		w.allowExternalIPs = true
		w.restart()
		w.network.Route(showcaseEtcd, etcd.Endpoint)
		store := &v1alpha1.DataStore{ObjectMeta: metav1.ObjectMeta{Name: "showcase"}, Spec: etcd.Spec()}
		store.Spec.Endpoints = []string{showcaseEtcd}
		w.add(ctx, store)
		w.supplying(ctx, intermediate(-1))
		return set("networkProfile.address", "192.0.2.1")
	}, fields}
}

const showcaseEtcd = testenv.EtcdAlias + ":2379"
