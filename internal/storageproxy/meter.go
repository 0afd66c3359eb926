package storageproxy

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

const (
	// keysPerPage is large, because both etcd and kine count all the remaining keys for each page.
	keysPerPage = 4096
	// valuesPerRead is small, because each value may have over a megabyte.
	valuesPerRead = 32
	// countingPause is how many times longer the meter rests after a read than the read took. The API server is starting meanwhile.
	countingPause = 4
	// apiServerStartTime is about how long after the proxy's start its API server has become ready.
	apiServerStartTime = 10 * time.Second
	// readTimeout makes an outage show in the log, with its cause.
	readTimeout = 30 * time.Second
)

var errWatchCanceled = errors.New("the datastore canceled the watch")

// meter keeps an account up to date. It reads each of the tenant's keys once, and watches for changes.
//
// It reads at the latest revision, because a long count could outlast a fixed one. One goroutine applies both reads and events.
// So a read is never older than an event before it, and the events after it end with the key's latest state.
type meter struct {
	upstream *grpc.ClientConn
	account  *account
	log      *slog.Logger
	// largeCountAfter is when a count of many keys may start, unless writes need it sooner.
	largeCountAfter time.Time
}

func (m meter) run(ctx context.Context) {
	// A member that has lost its leader would otherwise keep the watch open, and send nothing.
	ctx = metadata.AppendToOutgoingContext(ctx, rpctypes.MetadataRequireLeaderKey, rpctypes.MetadataHasLeader)
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 10*time.Second) {
		err := m.countAndFollow(ctx)
		if !sleep(ctx, pause) {
			return
		}
		m.log.Warn("Counting the tenant's keys again", "err", err)
	}
}

func (m meter) countAndFollow(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	start, _ := m.keyRange()
	current, err := m.read(ctx, &etcdserverpb.RangeRequest{Key: start})
	if err != nil {
		return err
	}
	events := make(chan []*mvccpb.Event)
	go func() { cancel(m.watch(ctx, current.Header.Revision+1, events)) }()

	m.account.startCount()
	if err := m.postponeLargeCount(ctx, current.Header.Revision, events); err != nil {
		return err
	}
	if err := m.count(ctx, events); err != nil {
		return err
	}
	m.account.finishCount(time.Now())
	return m.applyEvents(ctx, events, nil)
}

// postponeLargeCount waits until largeCountAfter if there may be many keys. kine's table has at most one key for each revision.
func (m meter) postponeLargeCount(ctx context.Context, revision int64, events <-chan []*mvccpb.Event) error {
	for revision > keysPerPage && time.Now().Before(m.largeCountAfter) && !m.account.countIsUrgent() {
		if err := m.applyEvents(ctx, events, time.After(100*time.Millisecond)); err != nil {
			return err
		}
	}
	return nil
}

// keyRange returns the range of all keys below the prefix. The character 0 follows the slash.
func (m meter) keyRange() (start, end []byte) {
	return slices.Concat(m.account.prefix, []byte("/")), slices.Concat(m.account.prefix, []byte("0"))
}

// count lists the keys in pages, and uses them to divide the key range into parts that are small enough to read with their values.
func (m meter) count(ctx context.Context, events <-chan []*mvccpb.Event) error {
	from, end := m.keyRange()
	countUpTo := func(to []byte) error {
		started := time.Now()
		part, err := m.read(ctx, &etcdserverpb.RangeRequest{Key: from, RangeEnd: to})
		if err != nil {
			return err
		}
		m.account.countKeys(part.Kvs)
		from = to
		pause := min(countingPause*time.Since(started), time.Second)
		if m.account.countIsUrgent() {
			pause = 0
		}
		return m.applyEvents(ctx, events, time.After(pause))
	}
	for {
		page, err := m.read(ctx, &etcdserverpb.RangeRequest{Key: from, RangeEnd: end, KeysOnly: true, Limit: keysPerPage})
		if err != nil {
			return err
		}
		for i := valuesPerRead; i < len(page.Kvs); i += valuesPerRead {
			if err := countUpTo(page.Kvs[i].Key); err != nil {
				return err
			}
		}
		if !page.More {
			return countUpTo(end)
		}
	}
}

func (m meter) read(ctx context.Context, request *etcdserverpb.RangeRequest) (*etcdserverpb.RangeResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return etcdserverpb.NewKVClient(m.upstream).Range(ctx, request)
}

// applyEvents passes events to the account until the timer fires. With a nil timer, it goes on until the watch ends.
func (m meter) applyEvents(ctx context.Context, events <-chan []*mvccpb.Event, timer <-chan time.Time) error {
	for {
		select {
		case batch := <-events:
			m.account.applyEvents(batch, time.Now())
		case <-timer:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// watch sends every event from a revision on. It resumes after a lost connection, and returns once events may have been missed.
func (m meter) watch(ctx context.Context, revision int64, events chan<- []*mvccpb.Event) error {
	for {
		err := m.watchOnce(ctx, &revision, events)
		if errors.Is(err, errWatchCanceled) || !sleep(ctx, time.Second) {
			return err
		}
		m.log.Warn("Resuming the watch of the tenant's keys", "err", err)
	}
}

func (m meter) watchOnce(ctx context.Context, next *int64, events chan<- []*mvccpb.Event) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := etcdserverpb.NewWatchClient(m.upstream).Watch(ctx)
	if err != nil {
		return err
	}
	create := &etcdserverpb.WatchCreateRequest{StartRevision: *next}
	create.Key, create.RangeEnd = m.keyRange()
	err = stream.Send(&etcdserverpb.WatchRequest{RequestUnion: &etcdserverpb.WatchRequest_CreateRequest{CreateRequest: create}})
	if err != nil {
		return err
	}
	for {
		response, err := stream.Recv()
		switch {
		case err != nil:
			return err
		case response.Canceled:
			return fmt.Errorf("%w at revision %d: %s", errWatchCanceled, *next, response.CancelReason)
		case len(response.Events) == 0:
			continue
		}
		*next = response.Events[len(response.Events)-1].Kv.ModRevision + 1
		select {
		case events <- response.Events:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
