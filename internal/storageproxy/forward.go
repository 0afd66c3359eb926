package storageproxy

import (
	"context"
	"errors"
	"io"
	"math"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// method is one method of etcd's API.
type method struct {
	name              string
	streams           grpc.StreamDesc
	request, response protoreflect.MessageType
}

// etcdMethods returns every method of etcd's API, by its name in a gRPC call.
var etcdMethods = sync.OnceValue(func() map[string]method {
	typeOf := func(message protoreflect.MessageDescriptor) protoreflect.MessageType {
		messageType, _ := protoregistry.GlobalTypes.FindMessageByName(message.FullName()) // etcdserverpb registers all of its messages.
		return messageType
	}
	methods := map[string]method{}
	services := new(etcdserverpb.RangeRequest).ProtoReflect().Descriptor().ParentFile().Services()
	for i := range services.Len() {
		service := services.Get(i)
		for j := range service.Methods().Len() {
			described := service.Methods().Get(j)
			name := "/" + string(service.FullName()) + "/" + string(described.Name())
			streams := grpc.StreamDesc{ClientStreams: described.IsStreamingClient(), ServerStreams: described.IsStreamingServer()}
			methods[name] = method{name: name, streams: streams, request: typeOf(described.Input()), response: typeOf(described.Output())}
		}
	}
	return methods
})

// forwarder passes each of the API server's calls to one datastore, as one call.
// The datastore's errors come back unchanged, because etcd's client recognizes them by their text.
type forwarder struct {
	upstream  *grpc.ClientConn
	revisions revisions
	account   *account
	// compaction is nil if the API server may compact the datastore itself.
	compaction *localCompaction
}

// handle is a grpc.StreamHandler.
func (f forwarder) handle(_ any, client grpc.ServerStream) error {
	name, _ := grpc.MethodFromServerStream(client)
	method, found := etcdMethods()[name]
	if !found {
		return status.Errorf(codes.Unimplemented, "%s is not a method of etcd's API", name)
	}
	ctx := client.Context()
	for _, key := range []string{rpctypes.MetadataRequireLeaderKey, rpctypes.MetadataClientAPIVersionKey} {
		for _, value := range metadata.ValueFromIncomingContext(ctx, key) {
			ctx = metadata.AppendToOutgoingContext(ctx, key, value)
		}
	}
	if method.streams.ServerStreams {
		return f.forwardStream(ctx, method, client)
	}
	return f.forwardCall(ctx, method, client)
}

func (f forwarder) forwardCall(ctx context.Context, method method, client grpc.ServerStream) error {
	request, response := method.request.New().Interface(), method.response.New().Interface()
	if err := client.RecvMsg(request); err != nil {
		return err
	}
	if answered, err := f.compaction.intercept(request); err != nil {
		return err
	} else if answered {
		return client.SendMsg(response)
	}
	if err := f.revisions.toDatastore(request); err != nil {
		return err
	}
	reservation, err := f.account.admit(ctx, putsOf(request))
	if err != nil {
		return err
	}
	err = f.upstream.Invoke(ctx, method.name, request, response)
	f.account.settle(reservation, revisionWritten(response), time.Now())
	if err != nil {
		return err
	}
	f.revisions.toClient(response)
	return client.SendMsg(response)
}

// putsOf returns every key that a request may write.
func putsOf(request proto.Message) (puts []put) {
	switch request := request.(type) {
	case *etcdserverpb.PutRequest:
		return []put{{key: request.Key, valueSize: len(request.Value)}}
	case *etcdserverpb.TxnRequest:
		for _, operation := range operationsOf(request) {
			puts = append(puts, putsOf(operation)...)
		}
	}
	return puts
}

// revisionWritten returns the datastore's revision of a write, or zero if the response is not that of a successful write.
func revisionWritten(response proto.Message) int64 {
	switch response := response.(type) {
	case *etcdserverpb.PutResponse:
		return response.GetHeader().GetRevision()
	case *etcdserverpb.TxnResponse:
		if response.Succeeded {
			return response.GetHeader().GetRevision()
		}
	}
	return 0
}

// forwardStream passes messages in both directions, until the datastore or the client ends the stream.
func (f forwarder) forwardStream(ctx context.Context, method method, client grpc.ServerStream) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	datastore, err := f.upstream.NewStream(ctx, &method.streams, method.name)
	if err != nil {
		return err
	}
	stream := &stream{method: method, revisions: f.revisions, compaction: f.compaction, client: client, datastore: datastore}
	go func() {
		if err := stream.forwardRequests(); err != nil {
			cancel(err)
		}
	}()
	err = stream.forwardResponses()
	if cause := context.Cause(ctx); errors.Is(cause, rpctypes.ErrGRPCCompacted) {
		return cause
	}
	return err
}

type stream struct {
	method     method
	revisions  revisions
	compaction *localCompaction
	client     grpc.ServerStream
	datastore  grpc.ClientStream

	// sending is held while a message is sent to the client, which both directions may do.
	sending sync.Mutex
	// refusedWatches counts the watches that the proxy has answered by itself.
	refusedWatches int64
}

func (s *stream) forwardRequests() error {
	for {
		request := s.method.request.New().Interface()
		if err := s.client.RecvMsg(request); errors.Is(err, io.EOF) {
			return s.datastore.CloseSend()
		} else if err != nil {
			return err
		}
		if _, err := s.compaction.intercept(request); err != nil {
			return err
		}
		err := s.revisions.toDatastore(request)
		if _, isWatch := request.(*etcdserverpb.WatchRequest); isWatch && err != nil {
			err = s.cancelAsCompacted()
		} else if err == nil {
			err = s.datastore.SendMsg(request)
		}
		if errors.Is(err, io.EOF) {
			return nil // The datastore has ended the stream, and forwardResponses gets the reason.
		} else if err != nil {
			return err
		}
	}
}

func (s *stream) forwardResponses() error {
	for {
		response := s.method.response.New().Interface()
		if err := s.datastore.RecvMsg(response); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		s.revisions.toClient(response)
		if err := s.send(response); err != nil {
			return err
		}
	}
}

// cancelAsCompacted answers a request for a new watch as etcd answers one whose revision it has compacted: it creates the watch,
// and then cancels it. The stream's other watches go on. The datastore numbers its own watches upwards, so these count down.
func (s *stream) cancelAsCompacted() error {
	s.refusedWatches++
	id, first := math.MaxInt64-s.refusedWatches, s.revisions.earliest()
	header := &etcdserverpb.ResponseHeader{Revision: first}
	if err := s.send(&etcdserverpb.WatchResponse{Header: header, WatchId: id, Created: true}); err != nil {
		return err
	}
	return s.send(&etcdserverpb.WatchResponse{Header: header, WatchId: id, Canceled: true, CompactRevision: first})
}

func (s *stream) send(response proto.Message) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	return s.client.SendMsg(response)
}
