package pipeline

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"k8s.io/apimachinery/pkg/runtime"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"tenon.dev/tenon/internal/kube"
)

// RemoteClient returns a client of another cluster whose writes go through Change, as those of the pass itself do.
func (p *Pass[O]) RemoteClient(cluster client.Client) client.Client {
	return guardedClient{Client: cluster, change: p.Change, record: func(Write) {}}
}

// Get implements client.Reader.
func (p *Pass[O]) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	return p.reader().Get(ctx, key, into, options...)
}

// List implements client.Reader.
func (p *Pass[O]) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	return p.reader().List(ctx, into, options...)
}

// Cache reads from the cache even in a live pass. It is for an estimate over many objects, which may be slightly stale.
func (p *Pass[O]) Cache() client.Reader { return p.engine.Client }

func (p *Pass[O]) reader() client.Reader {
	if p.live {
		return p.engine.Live
	}
	return p.engine.Client
}

// record notes a write to the owner's cluster, which the cache must show before the next pass.
func (p *Pass[O]) record(write Write) {
	if running := p.pipeline.running; running != nil {
		running.Writes = append(running.Writes, write)
	}
	object := write.Object
	written := identity{kube.KindOf(object), client.ObjectKeyFromObject(object)}
	delete(p.absent, written)
	p.unseen[written] = object
	if write.Deletes {
		delete(p.unseen, written)
	}
}

// guardedClient sends every write through Pass.Change, and records those that concern one typed object.
type guardedClient struct {
	client.Client
	change func(send func() error) error
	record func(Write)
}

func (c guardedClient) write(write Write, send func() error) error {
	err := c.change(send)
	if err == nil || write.Deletes && apierrors.IsNotFound(err) {
		c.record(write)
	}
	return err
}

func (c guardedClient) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	return c.write(Write{Object: object}, func() error { return c.Client.Create(ctx, object, options...) })
}

func (c guardedClient) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	return c.write(Write{Object: object}, func() error { return c.Client.Update(ctx, object, options...) })
}

func (c guardedClient) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	return c.write(Write{Object: object}, func() error { return c.Client.Patch(ctx, object, patch, options...) })
}

func (c guardedClient) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	return c.write(Write{Object: object, Deletes: true}, func() error { return c.Client.Delete(ctx, object, options...) })
}

func (c guardedClient) DeleteAllOf(ctx context.Context, kind client.Object, options ...client.DeleteAllOfOption) error {
	return c.change(func() error { return c.Client.DeleteAllOf(ctx, kind, options...) })
}

func (c guardedClient) Apply(ctx context.Context, object runtime.ApplyConfiguration, options ...client.ApplyOption) error {
	return c.change(func() error { return c.Client.Apply(ctx, object, options...) })
}

func (c guardedClient) Status() client.SubResourceWriter { return c.SubResource("status") }

func (c guardedClient) SubResource(name string) client.SubResourceClient {
	return guardedSubresource{c.Client.SubResource(name), c.change}
}

type guardedSubresource struct {
	client.SubResourceClient
	change func(send func() error) error
}

func (c guardedSubresource) Create(ctx context.Context, object, body client.Object, opts ...client.SubResourceCreateOption) error {
	return c.change(func() error { return c.SubResourceClient.Create(ctx, object, body, opts...) })
}

func (c guardedSubresource) Update(ctx context.Context, object client.Object, opts ...client.SubResourceUpdateOption) error {
	return c.change(func() error { return c.SubResourceClient.Update(ctx, object, opts...) })
}

func (c guardedSubresource) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	return c.change(func() error { return c.SubResourceClient.Patch(ctx, obj, patch, opts...) })
}

func (c guardedSubresource) Apply(ctx context.Context, object runtime.ApplyConfiguration, opts ...client.SubResourceApplyOption) error {
	return c.change(func() error { return c.SubResourceClient.Apply(ctx, object, opts...) })
}
