// Package storageproxy is the program tenon-storage-proxy. It runs in each control plane pod, and serves etcd's API to the
// API server on a Unix socket. It forwards each call and each stream to the tenant's etcd, or to kine, and does three jobs:
//
//   - It holds the tenant to its quota and its write rate. meter.go measures, and account.go decides.
//   - It adds an offset to revisions, so that they keep rising after the data has moved. See revisions.go.
//   - It shares one connection to each etcd member. An API server opens one for each resource.
//
// It also relays the kubelet's probes to the API server, which makes them cheaper. See probes.go.
//
// The proxy is not a security boundary. The datastore itself confines the tenant's login to its schema.
//
// It is a separate program from the supervisor, because gRPC would double the size of each running copy of that.
package storageproxy

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"
)

const (
	// Name is the name of the program's file.
	Name = "tenon-storage-proxy"
	// PathInImage is where Tenon's image has the program.
	PathInImage = "/bin/" + Name
)

// Main runs the proxy that the process's arguments describe.
func Main() {
	// Each call passes through several goroutines. With more threads, waking them would take longer than the proxy's own work.
	// In exchange, a write can wait some milliseconds longer while the proxy forwards a large list.
	runtime.GOMAXPROCS(1)
	stopping, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	err := run(stopping, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(stopping context.Context, args []string) error {
	config, err := ParseArgs(args)
	if err != nil {
		return err
	}
	proxy, err := Start(config, slog.Default())
	if err != nil {
		return err
	}
	defer proxy.Stop()
	go releaseMemory(stopping)
	// The kubelet signals all of a pod's containers at once, and the API server then goes on serving for its shutdown delay.
	<-stopping.Done()
	proxy.clients.waitUntilNone()
	return nil
}

// releaseMemory keeps an idle proxy small. Go would keep 4 MiB for garbage, which a low GOGC would avoid only at a cost to each call.
func releaseMemory(ctx context.Context) {
	for sleep(ctx, 20*time.Second) {
		debug.FreeOSMemory()
	}
}

// Proxy is a running proxy for all of a tenant's datastores.
type Proxy struct {
	clients    connectionCount
	servers    []*grpc.Server
	upstreams  []*grpc.ClientConn
	probes     http.Server
	cancel     context.CancelFunc
	background sync.WaitGroup
}

// Start listens on the socket of each datastore. It doesn't wait for the datastores to answer.
func Start(config Config, log *slog.Logger) (*Proxy, error) {
	ctx, cancel := context.WithCancel(context.Background())
	proxy := &Proxy{cancel: cancel}
	file := limitsFile{path: config.LimitsFile, log: log}
	for range config.Datastores {
		file.accounts = append(file.accounts, newAccount(config.Prefix))
	}
	file.read()
	proxy.background.Go(func() { file.follow(ctx) })
	for i, datastore := range config.Datastores {
		if err := proxy.serve(ctx, config, datastore, file.accounts[i], log); err != nil {
			proxy.Stop()
			return nil, err
		}
	}
	if err := proxy.serveProbes(config); err != nil {
		proxy.Stop()
		return nil, err
	}
	return proxy, nil
}

func (p *Proxy) serveProbes(config Config) error {
	if config.ProbeAddress == "" {
		return nil
	}
	listener, err := net.Listen("tcp", config.ProbeAddress)
	if err != nil {
		return fmt.Errorf("listening for the kubelet's probes: %w", err)
	}
	p.probes.Handler, p.probes.ReadTimeout, p.probes.MaxHeaderBytes = newProbeRelay(config.APIServerAddress), time.Minute, 4<<10
	p.background.Go(func() { _ = p.probes.Serve(listener) }) // It retries temporary errors, and ends only when it is closed.
	return nil
}

func (p *Proxy) serve(ctx context.Context, config Config, datastore Datastore, account *account, log *slog.Logger) error {
	upstream, err := connect(datastore.Endpoints, config.TLS)
	if err != nil {
		return fmt.Errorf("preparing the connection to %v: %w", datastore.Endpoints, err)
	}
	p.upstreams = append(p.upstreams, upstream)
	listener, err := p.clients.listen(datastore.Socket)
	if err != nil {
		return err
	}
	forwarder := forwarder{upstream: upstream, revisions: revisions{offset: datastore.Offset, first: datastore.First}, account: account}
	meter := meter{upstream: upstream, account: account, log: log.With("endpoints", datastore.Endpoints)}
	if isEtcd := config.TLS != (TLSFiles{}); isEtcd {
		forwarder.compaction = newLocalCompaction(config.Prefix)
	} else {
		// kine scans its whole table for a page of keys. With 100,000 keys, that would delay the API server's start by seconds.
		meter.largeCountAfter = time.Now().Add(apiServerStartTime)
	}
	server := grpc.NewServer(
		grpc.UnknownServiceHandler(forwarder.handle),
		grpc.MaxRecvMsgSize(math.MaxInt32),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: keepaliveTime / 2, PermitWithoutStream: true}),
		grpc.StaticStreamWindowSize(streamWindow),
		grpc.StaticConnWindowSize(connectionWindow),
		// An API server opens about a hundred connections, most of which are idle. By default, each would keep a buffer of 32 KiB.
		grpc.ReadBufferSize(4<<10),
	)
	p.servers = append(p.servers, server)
	p.background.Go(func() { _ = server.Serve(listener) }) // It retries temporary errors, and a Unix socket has no others.
	p.background.Go(func() { meter.run(ctx) })
	return nil
}

// Stop ends every call at once, and closes the sockets.
func (p *Proxy) Stop() {
	p.cancel()
	_ = p.probes.Close() // A listener that fails to close serves no more either.
	for _, server := range p.servers {
		server.Stop()
	}
	p.background.Wait()
	for _, upstream := range p.upstreams {
		_ = upstream.Close() // It fails only if the connection is already closed.
	}
}
