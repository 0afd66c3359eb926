package migration

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/resources/schema"
	"tenon.dev/tenon/internal/resources/stores"
)

// transfer is between a tenant's schemas in two databases. Opening either shuts out every other login:
// a pod that has outlived its Pod can't write, and nor can an earlier leader's copy.
type transfer struct {
	pass             *pass
	source, target   stores.Access
	original, copied *datastore.Record
}

func (t transfer) open(ctx context.Context) (from, to datastore.Keyspace, err error) {
	if from, err = schema.Borrow(ctx, t.pass, t.source, t.original); err != nil {
		return nil, nil, err
	}
	t.copied.Copy, t.copied.Started = datastore.CopyIncomplete, false
	to, err = schema.Borrow(ctx, t.pass, t.target, t.copied)
	return from, to, err
}

func (t transfer) copy(ctx context.Context) error {
	from, to, err := t.open(ctx)
	if err != nil {
		return err
	}
	return to.Replace(ctx, from.Scan(ctx, ""))
}

func (t transfer) verify(ctx context.Context) error {
	from, to, err := t.open(ctx)
	if err != nil {
		return err
	}
	want, err := datastore.DigestOf(from.Scan(ctx, ""))
	if err != nil {
		return err
	}
	if want.Keys == 0 && t.original.Started {
		return errors.New("the source is empty, though the tenant has run")
	}
	if err := datastore.Verify(ctx, to, want); err != nil {
		return err
	}
	t.copied.Copy, t.copied.Started, t.copied.Kubernetes, t.copied.Overrides = "", t.original.Started, t.original.Kubernetes, t.original.Overrides
	return t.pass.Change(func() error { return t.target.Store.Revoke(ctx, t.copied) })
}

// watched ends work when either database has been silent for too long, since a request to one that hangs would keep the API down.
func (t transfer) watched(ctx context.Context, work func(context.Context) error) error {
	const interval, patience = 5 * time.Second, 30 * time.Second
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	heard := time.Now()
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := cmp.Or(t.source.Reach(ctx), t.target.Reach(ctx)); err == nil {
			heard = time.Now()
		} else if time.Since(heard) > patience {
			end(err)
		}
	}, interval)
	if err := work(ctx); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}
