package storageproxy

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"
	"google.golang.org/grpc/status"
)

const firstRedialDelay, maxRedialDelay = 5 * time.Millisecond, 2 * time.Second

// errRedialed has a code that makes etcd's client resume its watches.
var errRedialed = status.Error(codes.Unavailable, "the etcd member has stopped serving, so the storage proxy has connected again")

// redialer leaves an etcd member that doesn't serve. A managed etcd has one address, its Service, which gives each connection to
// any member. gRPC would keep the connection to a member that is being defragmented, and make every call wait for it.
//
// Reads and watches are moved to the new connection. A write is left to finish, because it may already be stored.
type redialer struct {
	resolver  *manual.Resolver
	endpoints resolver.State

	mutex sync.Mutex
	// current ends at the next redial.
	current context.Context
	end     context.CancelFunc
}

func newRedialer(endpoints resolver.State) *redialer {
	r := &redialer{resolver: manual.NewBuilderWithScheme("members"), endpoints: endpoints}
	r.resolver.InitialState(endpoints)
	r.current, r.end = context.WithCancel(context.Background())
	return r
}

// newClient returns a connection that is dialled again whenever it leads to no member that serves.
func (r *redialer) newClient(options ...grpc.DialOption) (*grpc.ClientConn, error) {
	connection, err := grpc.NewClient(r.resolver.Scheme()+":///etcd", append(options,
		grpc.WithResolvers(r.resolver),
		grpc.WithChainUnaryInterceptor(r.interceptCall),
		grpc.WithChainStreamInterceptor(r.interceptStream),
	)...)
	if err == nil {
		go r.run(connection)
	}
	return connection, err
}

// run returns when the connection is closed.
func (r *redialer) run(connection *grpc.ClientConn) {
	delay := firstRedialDelay
	for state := connection.GetState(); state != connectivity.Shutdown; state = connection.GetState() {
		if state == connectivity.Ready {
			delay = firstRedialDelay
		}
		if state != connectivity.TransientFailure {
			connection.WaitForStateChange(context.Background(), state)
			continue
		}
		ctx, cancel := context.WithTimeout(context.Background(), delay)
		if !connection.WaitForStateChange(ctx, state) {
			r.redial()
			delay = min(2*delay, maxRedialDelay)
		}
		cancel()
	}
}

func (r *redialer) redial() {
	// gRPC keeps its connection to an address for as long as the resolver lists that address.
	r.resolver.UpdateState(resolver.State{})
	r.mutex.Lock()
	r.end()
	r.current, r.end = context.WithCancel(context.Background())
	r.mutex.Unlock()
	r.resolver.UpdateState(r.endpoints)
}

// untilRedial returns a context that the next redial cancels with errRedialed.
func (r *redialer) untilRedial(parent context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(parent)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	stop := context.AfterFunc(r.current, func() { cancel(errRedialed) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

func wasRedialed(ctx context.Context, err error) bool {
	return status.Code(err) == codes.Canceled && errors.Is(context.Cause(ctx), errRedialed)
}

func (r *redialer) interceptCall(
	ctx context.Context, method string, request, response any, connection *grpc.ClientConn,
	invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	if method != etcdserverpb.KV_Range_FullMethodName {
		return invoke(ctx, method, request, response, connection, options...)
	}
	for {
		attempt, release := r.untilRedial(ctx)
		err := invoke(attempt, method, request, response, connection, options...)
		release()
		if !wasRedialed(attempt, err) {
			return err
		}
	}
}

func (r *redialer) interceptStream(
	ctx context.Context, description *grpc.StreamDesc, connection *grpc.ClientConn, method string,
	open grpc.Streamer, options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	for {
		attempt, release := r.untilRedial(ctx)
		stream, err := open(attempt, description, connection, method, options...)
		if err == nil {
			// The caller cancels its context when it is done with the stream.
			context.AfterFunc(attempt, release)
			return redialedStream{ClientStream: stream, ctx: attempt}, nil
		}
		release()
		if !wasRedialed(attempt, err) {
			return nil, err
		}
	}
}

// redialedStream is a stream that ends with errRedialed at the next redial.
type redialedStream struct {
	grpc.ClientStream
	ctx context.Context
}

func (s redialedStream) RecvMsg(message any) error {
	err := s.ClientStream.RecvMsg(message)
	if wasRedialed(s.ctx, err) {
		return errRedialed
	}
	return err
}
