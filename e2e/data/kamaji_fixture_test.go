//go:build e2e

package data

import (
	"context"
	"net"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/testing/kamajitest"
	"tenon.dev/tenon/internal/testing/rig"
	"tenon.dev/tenon/internal/testing/testenv"
)

// kamajiAddons are the addons that the stand-in for Kamaji can install.
const kamajiAddons = "{kubeProxy: {}}"

// kamaji stands in for an installation of Kamaji, with one DataStore.
type kamaji struct {
	dataStore string
	// grant makes a tenant's schema and login.
	grant func(ctx context.Context, schema string) datastore.Settings
	// installed are the objects that uninstalling deletes, and stopEtcd stops the etcd of Kamaji's chart.
	installed []client.Object
	stopEtcd  func()
}

// installKamaji installs it as its Helm chart would. For etcd, the chart also runs the datastore. The other servers are the user's.
func installKamaji(ctx context.Context, driver v1alpha1.Driver) *kamaji {
	GinkgoHelper()
	release := kamajitest.Release{Namespace: newOpenNamespace(ctx), Name: "kamaji"}
	k := &kamaji{dataStore: release.Namespace, installed: kamajitest.InstallCRDs(ctx, cluster), stopEtcd: func() {}}
	k.install(ctx, release.Operator())
	DeferCleanup(k.uninstall)
	if !driver.SQL() {
		kamajitest.CreateDataStore(ctx, cluster, k.dataStore, k.startEtcd(ctx, release))
		return k
	}
	server := testenv.StartSQL(ctx, driver, cluster.NodeIP)
	k.grant = func(ctx context.Context, schema string) datastore.Settings {
		return kamajitest.GrantOnSQL(ctx, server, schema)
	}
	kamajitest.CreateDataStore(ctx, cluster, k.dataStore, server.Spec())
	return k
}

func (k *kamaji) install(ctx context.Context, object client.Object) {
	GinkgoHelper()
	Expect(cluster.Create(ctx, object)).To(Succeed())
	k.installed = append(k.installed, object)
}

func (k *kamaji) startEtcd(ctx context.Context, release kamajitest.Release) v1alpha1.DataStoreSpec {
	GinkgoHelper()
	keys, address := cluster.NewPKI(datastore.RootUser), cluster.FreeAddress()
	ca := kubeadm.CA{Pair: rig.Must(keys.CA.Parse())}
	keys.Server = rig.Must(ca.Issue(kubeadm.Server(time.Hour, "etcd", cluster.NodeIP, release.EtcdHost()), time.Now()))
	var root *clientv3.Client
	root, k.stopEtcd = cluster.StartExternalEtcd(ctx, address, keys)

	_, port, _ := net.SplitHostPort(address)
	settings := datastore.Settings{
		Driver: v1alpha1.DriverEtcd, Endpoints: []string{net.JoinHostPort(release.EtcdHost(), port)}, CA: keys.CA.Certificate,
	}
	k.grant = func(ctx context.Context, schema string) datastore.Settings {
		kamajitest.GrantOnEtcd(ctx, root, schema)
		login := rig.Must(ca.Issue(kubeadm.Client(time.Hour, schema), time.Now()))
		return settings.WithLogin(datastore.Credential{Certificate: login.Certificate, Key: login.Key})
	}

	k.install(ctx, release.EtcdService("etcd.sandbox.test"))
	inSecret := func(name string, pair kubeadm.PEM) v1alpha1.KeyPair {
		data := map[string][]byte{corev1.TLSCertKey: pair.Certificate, corev1.TLSPrivateKeyKey: pair.Key}
		k.install(ctx, &corev1.Secret{ObjectMeta: release.Meta("kamaji-etcd", name), Data: data})
		value := func(key string) v1alpha1.Value {
			return v1alpha1.Value{SecretReference: &v1alpha1.SecretReference{Namespace: release.Namespace, Name: name, KeyPath: key}}
		}
		return v1alpha1.KeyPair{Certificate: value(corev1.TLSCertKey), PrivateKey: value(corev1.TLSPrivateKeyKey)}
	}
	return v1alpha1.DataStoreSpec{Endpoints: settings.Endpoints, TLSConfig: &v1alpha1.TLSConfig{
		CertificateAuthority: inSecret("etcd-ca", keys.CA), ClientCertificate: inSecret("etcd-root", keys.Admin),
	}}
}

// createTenant returns once the tenant serves.
func (k *kamaji) createTenant(ctx context.Context, tenant *rig.Tenant, manifest string) {
	GinkgoHelper()
	schema := string(uuid.NewUUID())
	original := kamajitest.Tenant{
		Namespace: tenant.Namespace, Name: tenant.Name, Manifest: manifest,
		DataStore: k.dataStore, Schema: schema, Settings: k.grant(ctx, schema),
	}
	original.Create(ctx, cluster)
	waitForKamajiPods(ctx, tenant)
	original.Fill(ctx, rig.Must(client.New(tenant.Config(ctx, v1alpha1.KeyAdminConf), client.Options{})))
}

// uninstall deletes the release and Kamaji's CRDs. The stand-in has no controller, so a finalizer of Kamaji's would block that.
func (k *kamaji) uninstall(ctx context.Context) {
	GinkgoHelper()
	k.stopEtcd()
	for _, object := range k.installed {
		cluster.Remove(ctx, object)
		cluster.WaitForGone(ctx, object)
	}
}
