package adopt

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/resources/storeaccess"
)

// labelChart holds the name and the version of the Helm chart that an object comes from.
const labelChart = "helm.sh/chart"

var (
	kamajiChart     = regexp.MustCompile(`^kamaji-v?[0-9]`)
	kamajiEtcdChart = regexp.MustCompile(`^kamaji-etcd-v?[0-9]`)
)

// releaseOf returns the Helm release that an object belongs to. Its name is empty if there is none.
// Tools that only render a chart, as Argo CD does, leave Helm's annotations out.
func releaseOf(object metav1.Object) client.ObjectKey {
	return client.ObjectKey{
		Namespace: cmp.Or(object.GetAnnotations()["meta.helm.sh/release-namespace"], object.GetNamespace()),
		Name:      cmp.Or(object.GetAnnotations()["meta.helm.sh/release-name"], object.GetLabels()["app.kubernetes.io/instance"]),
	}
}

// ties are the parts of a datastore that come from Kamaji's charts.
type ties struct {
	// server names a Service of the datastore, and credentials name its Secrets, that uninstalling Kamaji would delete.
	server      string
	credentials []string
	// sharesPeerCA is set for an etcd from Kamaji's etcd chart, even if that is a release of its own.
	sharesPeerCA bool
}

func (t ties) none() bool { return t.server == "" && len(t.credentials) == 0 }

func (t *Takeover) tiesToKamaji(ctx context.Context, store *v1alpha1.DataStore) (found ties, _ error) {
	var (
		deployments appsv1.DeploymentList
		services    corev1.ServiceList
		releases    []client.ObjectKey
	)
	for _, list := range []client.ObjectList{&deployments, &services} {
		if err := t.Cluster.List(ctx, list, client.HasLabels{labelChart}); err != nil {
			return found, fmt.Errorf("looking for Kamaji's Helm release: %w", err)
		}
	}
	for _, deployment := range deployments.Items {
		if release := releaseOf(&deployment); release.Name != "" && kamajiChart.MatchString(deployment.Labels[labelChart]) {
			releases = append(releases, release)
		}
	}
	for _, service := range services.Items {
		if !slices.ContainsFunc(store.Spec.Endpoints, func(endpoint string) bool { return leadsTo(endpoint, &service) }) {
			continue
		}
		found.sharesPeerCA = found.sharesPeerCA || kamajiEtcdChart.MatchString(service.Labels[labelChart])
		if slices.Contains(releases, releaseOf(&service)) {
			found.server = "Service " + client.ObjectKeyFromObject(&service).String()
		}
	}
	ownedByKamaji := func(owner metav1.OwnerReference) bool { return isKamajiName(owner.APIVersion) }
	for _, key := range storeaccess.References(store) {
		secret, name := &corev1.Secret{}, "Secret "+key.String()
		if _, err := kube.Find(ctx, t.Cluster, key, secret); err != nil {
			return found, err
		}
		isKamajis := slices.Contains(releases, releaseOf(secret)) || slices.ContainsFunc(secret.OwnerReferences, ownedByKamaji)
		if isKamajis && !slices.Contains(found.credentials, name) {
			found.credentials = append(found.credentials, name)
		}
	}
	return found, nil
}

// leadsTo reports whether an endpoint names a Service, or one of the pods behind a headless Service.
func leadsTo(endpoint string, service *corev1.Service) bool {
	host, _, _ := net.SplitHostPort(endpoint) // The CRD admits only host:port.
	addresses := slices.Concat(service.Spec.ClusterIPs, service.Spec.ExternalIPs)
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		addresses = append(addresses, ingress.IP, ingress.Hostname)
	}
	name, dotted := "."+service.Name+"."+service.Namespace+".", "."+host+"."
	return slices.Contains(addresses, host) || strings.HasSuffix(dotted, name) || strings.Contains(dotted, name+"svc.")
}

func (t *Takeover) explainTies(found ties, dataStore string) string {
	if found.server != "" {
		return fmt.Sprintf("The data is behind %s, which belongs to Kamaji's Helm release, so uninstalling Kamaji would remove it. "+
			"Before --finish, %s", found.server, t.offerMove())
	}
	return fmt.Sprintf("Uninstalling Kamaji would delete the datastore's credentials in %s. "+
		"Before --finish, copy them to Secrets of your own, and name those in DataStore %s.",
		strings.Join(found.credentials, " and "), dataStore)
}

func (t *Takeover) offerMove() string {
	return fmt.Sprintf("move the data to another DataStore, such as with "+
		"`kubectl patch%s tenant %s --type merge -p '{\"spec\": {\"dataStore\": \"%s\"}}'`.",
		t.Cluster.Flags, t.Name, v1alpha1.DefaultDataStore)
}
