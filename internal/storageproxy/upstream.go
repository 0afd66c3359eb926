package storageproxy

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"math"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	_ "google.golang.org/grpc/health" // It lets a client check the health of each server.
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/resolver"
)

// These are the API server's own settings for its connections to etcd.
const keepaliveTime, keepaliveTimeout = 30 * time.Second, 10 * time.Second

// With fixed windows for flow control, gRPC doesn't follow each message with a ping to estimate the bandwidth.
// A stream's window is also the most that the proxy buffers for a reader that has fallen behind.
const streamWindow, connectionWindow = 1 << 20, 16 << 20

// healthyMembers spreads calls over the members that report that they serve. A member doesn't while it is being defragmented.
const healthyMembers = `{"loadBalancingConfig": [{"round_robin": {}}], "healthCheckConfig": {"serviceName": ""}}`

// connect prepares a connection to etcd's members or to kine. Like etcd's own client, it makes calls wait while no server answers.
func connect(endpoints []string, files TLSFiles) (*grpc.ClientConn, error) {
	options := []grpc.DialOption{
		grpc.WithDefaultCallOptions(grpc.WaitForReady(true), grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: keepaliveTime, Timeout: keepaliveTimeout}),
		grpc.WithStaticStreamWindowSize(streamWindow),
		grpc.WithStaticConnWindowSize(connectionWindow),
		// With its default backoff, gRPC would take up to two minutes to notice that a server is back.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 2 * time.Second},
			MinConnectTimeout: keepaliveTimeout,
		}),
	}
	if files == (TLSFiles{}) {
		return grpc.NewClient(endpoints[0], append(options, grpc.WithTransportCredentials(overRawSockets{insecure.NewCredentials()}))...)
	}
	tlsConfig, err := files.config()
	if err != nil {
		return nil, err
	}
	var state resolver.State
	for _, endpoint := range endpoints {
		state.Addresses = append(state.Addresses, resolver.Address{Addr: endpoint, ServerName: endpoint})
	}
	return newRedialer(state).newClient(append(options,
		grpc.WithDefaultServiceConfig(healthyMembers),
		grpc.WithTransportCredentials(overRawSockets{credentials.NewTLS(tlsConfig)}),
	)...)
}

// config reads the client certificate again for each connection, so a pod that can't be replaced outlives its first certificate.
func (f TLSFiles) config() (*tls.Config, error) {
	bundle, err := os.ReadFile(f.CA)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	if !config.RootCAs.AppendCertsFromPEM(bundle) {
		return nil, fmt.Errorf("%s contains no certificate in PEM format", f.CA)
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		certificate, err := tls.LoadX509KeyPair(f.Certificate, f.Key)
		return &certificate, err
	}
	return config, nil
}
