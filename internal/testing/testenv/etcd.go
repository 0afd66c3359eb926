package testenv

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"os/exec"
	"path/filepath"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/datastore/etcd"
	"tenon.dev/tenon/internal/kubeadm"
)

// EtcdAlias is a DNS name in the serving certificate of every Etcd. To reach an Etcd by it, add a route to a Network.
const EtcdAlias = "etcd.test"

// Etcd is an external etcd, with TLS and authentication enabled.
type Etcd struct {
	// Client has the root role.
	*clientv3.Client
	// Store is the operator's driver, connected to this etcd.
	Store    *etcd.Store
	Settings datastore.Settings
	Endpoint string
	// CA has signed the server's certificate. The server accepts client certificates from both CA and NextCA.
	CA, NextCA Authority

	process *process
	launch  func(context.Context) *process
}

// StartEtcd runs an etcd with one member. The name determines its CAs, as in NewAuthority.
func StartEtcd(ctx context.Context, name string) *Etcd {
	GinkgoHelper()
	folder := GinkgoT().TempDir()
	e := &Etcd{Endpoint: LoopbackAddress(), CA: NewAuthority(name), NextCA: NewAuthority(name + "-next")}
	profile := kubeadm.Server(kubeadm.DefaultValidity, "etcd", EtcdAlias)
	profile.AltNames.IPs = []net.IP{net.IPv4(127, 0, 0, 1)}
	serving, peer, health := e.CA.Issue(profile), "http://"+LoopbackAddress(), "http://"+LoopbackAddress()
	args := []string{
		"--data-dir=" + filepath.Join(folder, "data"),
		"--listen-client-urls=https://" + e.Endpoint,
		"--advertise-client-urls=https://" + e.Endpoint,
		"--listen-peer-urls=" + peer,
		"--initial-advertise-peer-urls=" + peer,
		"--initial-cluster=default=" + peer,
		"--listen-metrics-urls=" + health,
		"--client-cert-auth",
		"--enable-grpc-gateway=false",
		"--trusted-ca-file=" + writeFile(folder, "ca.crt", slices.Concat(e.CA.Certificate, e.NextCA.Certificate)),
		"--cert-file=" + writeFile(folder, "tls.crt", serving.Certificate),
		"--key-file=" + writeFile(folder, "tls.key", serving.Key),
	}
	e.launch = func(ctx context.Context) *process {
		command := exec.Command(program(ctx, "etcd"), args...)
		command.Env = fastEtcdEnv
		return launch(ctx, command, folder, func() error { return probe(health + "/readyz") })
	}
	e.Start(ctx)
	DeferCleanup(e.Kill)

	root := e.Login(datastore.RootUser)
	e.Settings = datastore.Settings{
		Driver:    v1alpha1.DriverEtcd,
		Endpoints: []string{e.Endpoint},
		CA:        e.CA.Certificate,
		Login:     datastore.Credential{Certificate: root.Certificate, Key: root.Key},
	}
	e.Client, e.Store = e.Connect(root), Must(etcd.Open(e.Settings, new(Network).Dial))
	DeferCleanup(e.Store.Close)
	Expect(e.Store.Confine(ctx)).To(Succeed())
	return e
}

// Start runs the server again after Kill, with the same data. It does nothing while the server runs.
func (e *Etcd) Start(ctx context.Context) {
	GinkgoHelper()
	if e.process == nil || !e.process.alive() {
		e.process = e.launch(ctx)
	}
}

// Kill ends the server as a crash would.
func (e *Etcd) Kill() { e.process.stop() }

// RefuseWrites raises or clears the NOSPACE alarm, which etcd raises when it reaches its quota.
func (e *Etcd) RefuseWrites(ctx context.Context, refuse bool) {
	GinkgoHelper()
	request := &etcdserverpb.AlarmRequest{Action: etcdserverpb.AlarmRequest_DEACTIVATE, Alarm: etcdserverpb.AlarmType_NOSPACE}
	if request.MemberID = Must(e.MemberList(ctx)).Header.MemberId; refuse {
		request.Action = etcdserverpb.AlarmRequest_ACTIVATE
	}
	Must(etcdserverpb.NewMaintenanceClient(e.ActiveConnection()).Alarm(ctx, request))
}

// Login issues a client certificate for a user. The user need not exist in etcd.
func (e *Etcd) Login(user string) kubeadm.PEM {
	return e.CA.Issue(kubeadm.Client(kubeadm.DefaultValidity, user))
}

// Connect returns a client that logs in with the given certificate.
func (e *Etcd) Connect(login kubeadm.PEM) *clientv3.Client {
	GinkgoHelper()
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(e.CA.Certificate)
	client := Must(clientv3.New(clientv3.Config{
		Endpoints: []string{"https://" + e.Endpoint},
		TLS:       &tls.Config{RootCAs: trusted, Certificates: []tls.Certificate{Must(tls.X509KeyPair(login.Certificate, login.Key))}},
		Logger:    zap.NewNop(),
	}))
	DeferCleanup(func() { _ = client.Close() }) // It reports only that the client is now closed.
	return client
}

// Spec returns the spec of a DataStore for this etcd.
func (e *Etcd) Spec() v1alpha1.DataStoreSpec {
	return v1alpha1.DataStoreSpec{
		Endpoints: []string{e.Endpoint},
		TLSConfig: &v1alpha1.TLSConfig{CertificateAuthority: Inline(e.CA.PEM), ClientCertificate: Inline(e.Login(datastore.RootUser))},
	}
}

// NextSigner returns the certificateAuthority of a DataStore whose logins are signed by NextCA. The bundle includes CA
// too, so that it still verifies the server.
func (e *Etcd) NextSigner() v1alpha1.KeyPair {
	return Inline(kubeadm.PEM{Certificate: slices.Concat(e.NextCA.Certificate, e.CA.Certificate), Key: e.NextCA.Key})
}

// Inline returns a KeyPair that has the certificate and key in the spec itself, rather than in a Secret.
func Inline(pair kubeadm.PEM) v1alpha1.KeyPair {
	return v1alpha1.KeyPair{Certificate: v1alpha1.Value{Content: pair.Certificate}, PrivateKey: v1alpha1.Value{Content: pair.Key}}
}
