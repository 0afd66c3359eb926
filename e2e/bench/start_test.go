//go:build e2e

package bench

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/testing/rig"
)

const (
	pollInterval = 50 * time.Millisecond
	// A Service with no endpoints may drop a SYN, which the kernel would send again only a second later.
	dialTimeout = 100 * time.Millisecond
)

// waitForAnswer polls a path until a GET succeeds. It avoids client-go, which sleeps for a second before it retries.
func waitForAnswer(ctx context.Context, config *rest.Config, path string) {
	GinkgoHelper()
	plain := rig.NewPlainClient(config, dialTimeout)
	Eventually(ctx, plain.Do).WithArguments(http.MethodGet, path, "").WithPolling(pollInterval).Should(Succeed())
}

// bareStart times a plain kube-apiserver process on an empty etcd. Its keys, of the same kinds as a tenant's, are made beforehand.
func bareStart(ctx context.Context) time.Duration {
	etcd := "http://" + cluster.FreeAddress()
	stopEtcd := rig.Start("etcd", "--data-dir="+GinkgoT().TempDir(),
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd, "--listen-peer-urls=http://"+cluster.FreeAddress())
	defer stopEtcd()
	waitForAnswer(ctx, &rest.Config{Host: etcd}, "/readyz")

	flags, admin := bareAPIServer("--etcd-servers=" + etcd)
	start := time.Now()
	stop := rig.Start("kube-apiserver", flags...)
	defer stop()
	waitForAnswer(ctx, admin, "/readyz")
	return time.Since(start)
}

// bareAPIServer returns the flags of a plain kube-apiserver, and the configuration of its administrator.
func bareAPIServer(etcdFlags ...string) (flags []string, admin *rest.Config) {
	keys, signingKey := cluster.NewPKI("admin", "system:masters"), rig.TempFile(rig.Must(kubeadm.NewServiceAccountKey()))
	address := cluster.FreeAddress()
	host, port, err := net.SplitHostPort(address)
	Expect(err).NotTo(HaveOccurred())
	flags = []string{
		"--bind-address=" + host,
		"--secure-port=" + port,
		"--service-cluster-ip-range=10.96.0.0/16",
		"--authorization-mode=Node,RBAC",
		"--client-ca-file=" + rig.TempFile(keys.CA.Certificate),
		"--tls-cert-file=" + rig.TempFile(keys.Server.Certificate),
		"--tls-private-key-file=" + rig.TempFile(keys.Server.Key),
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + signingKey,
		"--service-account-signing-key-file=" + signingKey,
	}
	admin = &rest.Config{Host: "https://" + address, TLSClientConfig: rest.TLSClientConfig{
		CAData: keys.CA.Certificate, CertData: keys.Admin.Certificate, KeyData: keys.Admin.Key,
	}}
	return append(flags, etcdFlags...), admin
}

// tenantStart times a tenant with one replica, and leaves the machine idle again.
func tenantStart(ctx context.Context) time.Duration {
	namespace := newNamespace(ctx)
	start := time.Now()
	tenant := cluster.NewTenant(ctx, namespace, "timed", rig.Replicas(1), withAddons)
	kubeconfig := client.ObjectKey{Namespace: namespace, Name: tenant.SecretName(v1alpha1.ResourceAdminKubeconfig)}
	Eventually(func() error { return cluster.Get(ctx, kubeconfig, &corev1.Secret{}) }).WithPolling(pollInterval).Should(Succeed())
	waitForAnswer(ctx, tenant.Config(ctx, v1alpha1.KeyAdminConf), "/api/v1/namespaces/default/serviceaccounts/default")
	took := time.Since(start)

	tenant.Delete(ctx)
	return took
}

// measureWake times a tenant that is scaled from zero replicas to one, until its controller manager is at work again.
func measureWake(ctx context.Context) {
	tenant := cluster.NewTenant(ctx, newNamespace(ctx), "woken", rig.Replicas(1), withAddons)
	wake := func(ctx context.Context) time.Duration {
		tenant.WaitForReady(ctx)
		tenant.Set(ctx, rig.Replicas(0))
		tenant.WaitForReady(ctx)
		admin, name := tenant.Config(ctx, v1alpha1.KeyAdminConf), "new-"+rand.String(8)

		start := time.Now()
		tenant.Set(ctx, rig.Replicas(1))
		Eventually(ctx, rig.NewPlainClient(admin, dialTimeout).Do).
			WithArguments(http.MethodPost, "/api/v1/namespaces", fmt.Sprintf(`{"metadata": {"name": %q}}`, name)).
			WithPolling(pollInterval).Should(Succeed())
		waitForAnswer(ctx, admin, "/api/v1/namespaces/"+name+"/serviceaccounts/default")
		return time.Since(start)
	}
	what := fmt.Sprintf("From zero replicas, until a new namespace has its ServiceAccount (median of %d)", runs)
	recordTime(what, median(ctx, wake), "2 bare starts")
	tenant.Delete(ctx)
}

// measureClaim times the whole command, on a pool that is full.
func measureClaim(ctx context.Context) {
	pool := cluster.NewPool(ctx, newNamespace(ctx), 1, runs+1)
	claim := func(ctx context.Context) time.Duration {
		cluster.WaitForReady(ctx, pool)
		time.Sleep(quietPeriod)
		start := time.Now()
		rig.Must(rig.Run(ctx, "", "tenon", "claim", "--namespace", pool.Namespace, pool.Name))
		return time.Since(start)
	}
	recordTime(fmt.Sprintf("`tenon claim`, from start to exit (median of %d)", runs), median(ctx, claim), "1 s")
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: pool.Namespace}}
	cluster.Remove(ctx, namespace)
	cluster.WaitForGone(ctx, namespace)
}

// newNamespace creates a namespace and waits for its default ServiceAccount, without which no pod is admitted.
func newNamespace(ctx context.Context) string {
	GinkgoHelper()
	account := client.ObjectKey{Namespace: cluster.NewNamespace(ctx), Name: "default"}
	Eventually(func() error { return cluster.Get(ctx, account, &corev1.ServiceAccount{}) }).Should(Succeed())
	return account.Namespace
}
