package storageproxy

import (
	"slices"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/protobuf/proto"
)

// revisions translates between the datastore's revisions and those that the API server sees, which are higher by an offset.
// In etcd's API, a revision of zero means "none" or "the latest", so zero is never translated.
type revisions struct {
	offset int64
	// first is the revision, as the API server sees it, at which the data had been copied to this datastore in full.
	first int64
}

// earliest returns the lowest revision at which the API server may read the data or start a watch.
func (r revisions) earliest() int64 { return max(r.first, r.offset+1) }

// toDatastore rewrites a request. It returns etcd's error for a compacted revision if the request is for one before the earliest.
func (r revisions) toDatastore(request proto.Message) error {
	switch request := request.(type) {
	case *etcdserverpb.RangeRequest:
		r.subtract(&request.MinModRevision, &request.MaxModRevision, &request.MinCreateRevision, &request.MaxCreateRevision)
		return r.subtractUnlessTooEarly(&request.Revision)
	case *etcdserverpb.CompactionRequest:
		return r.subtractUnlessTooEarly(&request.Revision)
	case *etcdserverpb.WatchRequest:
		if create := request.GetCreateRequest(); create != nil {
			return r.subtractUnlessTooEarly(&create.StartRevision)
		}
	case *etcdserverpb.TxnRequest:
		for _, comparison := range request.Compare {
			switch target := comparison.TargetUnion.(type) {
			case *etcdserverpb.Compare_ModRevision:
				r.subtract(&target.ModRevision)
			case *etcdserverpb.Compare_CreateRevision:
				r.subtract(&target.CreateRevision)
			}
		}
		for _, operation := range operationsOf(request) {
			if err := r.toDatastore(operation); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r revisions) subtractUnlessTooEarly(revision *int64) error {
	if *revision > 0 && *revision < r.earliest() {
		return rpctypes.ErrGRPCCompacted
	}
	r.subtract(revision)
	return nil
}

// subtract turns a revision from an earlier datastore into -1. That is below every key's revision, and unlike zero it equals none.
func (r revisions) subtract(revisions ...*int64) {
	for _, revision := range revisions {
		if *revision > r.offset {
			*revision -= r.offset
		} else if *revision > 0 {
			*revision = -1
		}
	}
}

// toClient rewrites a response.
func (r revisions) toClient(response proto.Message) {
	if withHeader, ok := response.(interface {
		GetHeader() *etcdserverpb.ResponseHeader
	}); ok && withHeader.GetHeader() != nil {
		r.add(&withHeader.GetHeader().Revision)
	}
	switch response := response.(type) {
	case *etcdserverpb.RangeResponse:
		r.addToKeys(response.GetKvs()...)
	case *etcdserverpb.RangeStreamResponse:
		r.toClient(response.RangeResponse)
	case *etcdserverpb.PutResponse:
		r.addToKeys(response.GetPrevKv())
	case *etcdserverpb.DeleteRangeResponse:
		r.addToKeys(response.GetPrevKvs()...)
	case *etcdserverpb.TxnResponse:
		for _, result := range response.GetResponses() {
			// All but one of these are nil.
			r.toClient(result.GetResponseRange())
			r.toClient(result.GetResponsePut())
			r.toClient(result.GetResponseDeleteRange())
			r.toClient(result.GetResponseTxn())
		}
	case *etcdserverpb.WatchResponse:
		r.add(&response.CompactRevision)
		for _, event := range response.Events {
			r.addToKeys(event.Kv, event.PrevKv)
		}
	}
}

func (r revisions) addToKeys(keys ...*mvccpb.KeyValue) {
	for _, key := range keys {
		if key != nil {
			r.add(&key.CreateRevision)
			r.add(&key.ModRevision)
		}
	}
}

func (r revisions) add(revision *int64) {
	if *revision > 0 {
		*revision += r.offset
	}
}

// operationsOf returns the requests in both branches of a transaction.
func operationsOf(transaction *etcdserverpb.TxnRequest) (requests []proto.Message) {
	for _, operation := range slices.Concat(transaction.Success, transaction.Failure) {
		switch operation := operation.Request.(type) {
		case *etcdserverpb.RequestOp_RequestRange:
			requests = append(requests, operation.RequestRange)
		case *etcdserverpb.RequestOp_RequestPut:
			requests = append(requests, operation.RequestPut)
		case *etcdserverpb.RequestOp_RequestDeleteRange:
			requests = append(requests, operation.RequestDeleteRange)
		case *etcdserverpb.RequestOp_RequestTxn:
			requests = append(requests, operation.RequestTxn)
		}
	}
	return requests
}
