//go:build e2e

package rig

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kubeadm"
)

// etcdTimeout limits one request. Without it, etcd's client would wait for a connection forever.
const etcdTimeout = 10 * time.Second

// DialEtcd connects with a client certificate.
func DialEtcd(endpoint string, ca []byte, login kubeadm.PEM) *clientv3.Client {
	GinkgoHelper()
	trusted := x509.NewCertPool()
	Expect(trusted.AppendCertsFromPEM(ca)).To(BeTrue())
	etcd := Must(clientv3.New(clientv3.Config{
		Endpoints: []string{"https://" + endpoint},
		TLS:       &tls.Config{RootCAs: trusted, Certificates: []tls.Certificate{Must(tls.X509KeyPair(login.Certificate, login.Key))}},
		Logger:    zap.NewNop(),
	}))
	DeferCleanup(func() { _ = etcd.Close() })
	return etcd
}

// StartExternalEtcd runs an etcd and enables its authentication, as the administrator of an external datastore would.
func (c *Cluster) StartExternalEtcd(ctx context.Context, endpoint string, keys PKI) (root *clientv3.Client, stop func()) {
	GinkgoHelper()
	stop = Start("etcd",
		"--data-dir="+GinkgoT().TempDir(),
		"--listen-client-urls=https://"+endpoint,
		"--advertise-client-urls=https://"+endpoint,
		"--listen-peer-urls=http://"+c.FreeAddress(),
		"--client-cert-auth",
		"--trusted-ca-file="+TempFile(keys.CA.Certificate),
		"--cert-file="+TempFile(keys.Server.Certificate),
		"--key-file="+TempFile(keys.Server.Key),
		"--enable-grpc-gateway=false",
	)
	etcd := DialEtcd(endpoint, keys.CA.Certificate, keys.Admin)
	Eventually(ctx, Keys).WithArguments(etcd, "").Should(BeEmpty())
	Must(etcd.UserAddWithOptions(ctx, "root", "", &clientv3.UserAddOptions{NoPassword: true}))
	Must(etcd.UserGrantRole(ctx, "root", "root"))
	Must(etcd.AuthEnable(ctx))
	return etcd, stop
}

// Keys lists the keys that start with a prefix.
func Keys(ctx context.Context, etcd *clientv3.Client, prefix string) (keys []string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, etcdTimeout)
	defer cancel()
	found, err := etcd.Get(ctx, prefix, clientv3.WithPrefix(), clientv3.WithKeysOnly())
	if err != nil {
		return nil, err
	}
	for _, pair := range found.Kvs {
		keys = append(keys, string(pair.Key))
	}
	return keys, nil
}

// Login is a snapshot of a tenant's datastore credential.
type Login struct {
	schema, username string
	ca               []byte
	pair             kubeadm.PEM
}

// Login reads the tenant's current datastore credential.
func (t *Tenant) Login(ctx context.Context) Login {
	GinkgoHelper()
	config, certificate := t.Secret(ctx, v1alpha1.ResourceDataStoreConfig), t.Secret(ctx, v1alpha1.ResourceDataStoreCertificate)
	return Login{string(config.Data["schema"]), string(config.Data["username"]), certificate.Data["ca.crt"], pairIn(certificate)}
}

// Prefix returns the prefix of all the tenant's keys in etcd.
func (l Login) Prefix() string { return "/" + l.schema + "/" }

// Dial connects as the tenant's API server does.
func (l Login) Dial(endpoint string) *clientv3.Client {
	GinkgoHelper()
	return DialEtcd(endpoint, l.ca, l.pair)
}

// EtcdEntries lists every key, user and role in an etcd whose name contains the tenant's schema or user name. It omits
// the record that the tenant's data was erased.
func (l Login) EtcdEntries(ctx context.Context, admin *clientv3.Client) (traces []string) {
	GinkgoHelper()
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	for _, names := range [][]string{Must(Keys(ctx, admin, "")), Must(admin.UserList(ctx)).Users, Must(admin.RoleList(ctx)).Roles} {
		for _, name := range names {
			if (strings.Contains(name, l.schema) || strings.Contains(name, l.username)) && !strings.HasPrefix(name, "tenon.dev/erased/") {
				traces = append(traces, name)
			}
		}
	}
	return traces
}
