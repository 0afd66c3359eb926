package datastore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"time"
)

const (
	// keysPerRead limits the memory that one read takes, because a value can have over a megabyte.
	keysPerRead = 64
	// A LiveCopy writes once it has read this many keys or bytes.
	keysPerWrite, bytesPerWrite = 512, 4 << 20
	// callTimeout ends a call to a datastore that hangs. A whole copy has no time limit.
	callTimeout = 5 * time.Minute
)

// ErrCopyDiffers means that the target of a LiveCopy doesn't have what was written to it.
var ErrCopyDiffers = errors.New("the copy differs from its source")

// LiveCopy copies a schema that is in use. Each call of CatchUp copies what has changed since the last one.
// A call that begins once nothing can write to the source makes the copy exact, in a time that depends only on those changes.
//
// It remembers a revision and a hash for each key. It isn't safe for concurrent use, and can't be used again after an error.
type LiveCopy struct {
	source, target SchemaKeyspace
	// copied has the last change of each key that the target has been given. It is nil until the target has been emptied.
	copied map[string]copiedKey
	// through is the source's revision up to which every change has been copied.
	through int64
	// emptyAt is the target's revision before the first key was copied.
	emptyAt int64
	seed    maphash.Seed
}

type copiedKey struct {
	revision        int64
	hash            uint64
	leased, deleted bool
}

// NewLiveCopy returns a copy that hasn't begun. Closing it closes both keyspaces.
func NewLiveCopy(source, target SchemaKeyspace) *LiveCopy {
	return &LiveCopy{source: source, target: target, seed: maphash.MakeSeed()}
}

// Close closes the connections.
func (c *LiveCopy) Close() {
	c.source.Close()
	c.target.Close()
}

// call makes a request that is safe to repeat. It tries again at once, because a pooled connection may have been ended,
// as Store.SetWritable does.
func call[T any](ctx context.Context, request func(context.Context) (T, error)) (T, error) {
	const attempts = 3
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for attempt := 1; ; attempt++ {
		answer, err := request(ctx)
		if err == nil || errors.Is(err, ErrCompacted) || ctx.Err() != nil || attempt == attempts {
			return answer, err
		}
	}
}

// CatchUp copies every change that the source had when it was called. The first call empties the target, and copies every key.
func (c *LiveCopy) CatchUp(ctx context.Context) error {
	if c.copied == nil {
		return c.begin(ctx)
	}
	changed, err := call(ctx, func(ctx context.Context) (Listing, error) { return c.source.ListSince(ctx, c.through) })
	switch {
	case errors.Is(err, ErrCompacted):
		return c.compareAllKeys(ctx)
	case err != nil:
		return fmt.Errorf("listing the source's changes: %w", err)
	case changed.Through < c.through:
		return errors.New("the source's revision has gone back, so it has lost writes that were copied")
	}
	return c.copyChanges(ctx, changed)
}

func (c *LiveCopy) begin(ctx context.Context) (err error) {
	c.emptyAt, err = call(ctx, func(ctx context.Context) (int64, error) {
		if err := c.target.Replace(ctx, EntriesOf()); err != nil {
			return 0, err
		}
		return c.target.Revision(ctx)
	})
	if err != nil {
		return fmt.Errorf("emptying the target: %w", err)
	}
	c.copied = map[string]copiedKey{}
	return c.compareAllKeys(ctx)
}

// compareAllKeys catches up without the source's history. It reads only the values that have changed.
func (c *LiveCopy) compareAllKeys(ctx context.Context) error {
	all, err := call(ctx, c.source.List)
	if err != nil {
		return fmt.Errorf("listing the source's keys: %w", err)
	}
	var gone []Change
	for key, copied := range c.copied {
		if _, listed := all.Revisions[key]; !listed && !copied.deleted {
			gone = append(gone, Change{Entry: Entry{Key: key}, Revision: copied.revision, Deleted: true})
		}
	}
	if err := c.write(ctx, gone); err != nil {
		return err
	}
	return c.copyChanges(ctx, all)
}

func (c *LiveCopy) copyChanges(ctx context.Context, listing Listing) error {
	var (
		pending []Change
		size    int
	)
	isNew := func(version Version) bool { return version.Revision > c.copied[version.Key].revision }
	for versions := range slices.Chunk(listing.versions(isNew), keysPerRead) {
		changes, err := call(ctx, func(ctx context.Context) ([]Change, error) { return c.source.Read(ctx, versions) })
		if err != nil {
			return fmt.Errorf("reading from the source: %w", err)
		}
		for _, change := range changes {
			pending, size = append(pending, change), size+len(change.Value)
		}
		if len(pending) >= keysPerWrite || size >= bytesPerWrite {
			if err := c.write(ctx, pending); err != nil {
				return err
			}
			pending, size = nil, 0
		}
	}
	c.through = listing.Through
	return c.write(ctx, pending)
}

// versions returns the versions that a filter accepts, sorted by key.
func (l Listing) versions(accept func(Version) bool) (versions []Version) {
	for key, revision := range l.Revisions {
		if version := (Version{Key: key, Revision: revision}); accept(version) {
			versions = append(versions, version)
		}
	}
	slices.SortFunc(versions, func(a, b Version) int { return cmp.Compare(a.Key, b.Key) })
	return versions
}

// write makes changes to the target. Each key may occur only once.
func (c *LiveCopy) write(ctx context.Context, changes []Change) error {
	var (
		deletions []string
		entries   []Entry
	)
	for _, change := range changes {
		if earlier, found := c.copied[change.Key]; found && !earlier.deleted {
			deletions = append(deletions, change.Key)
		}
		if !change.Deleted {
			entries = append(entries, change.Entry)
		}
		c.copied[change.Key] = copiedKey{
			revision: change.Revision, hash: maphash.Bytes(c.seed, change.Value), leased: change.TTL > 0, deleted: change.Deleted,
		}
	}
	if len(deletions)+len(entries) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := c.target.Apply(ctx, deletions, entries); err != nil {
		return fmt.Errorf("writing to the target: %w", err)
	}
	return nil
}

// Verify reads the whole target, and returns ErrCopyDiffers unless it has exactly what was read from the source.
// A key with a lease may be missing, because it may have expired.
func (c *LiveCopy) Verify(ctx context.Context) error {
	all, err := call(ctx, c.target.List)
	if err != nil {
		return fmt.Errorf("listing the target's keys: %w", err)
	}
	lasting := 0
	for versions := range slices.Chunk(all.versions(func(Version) bool { return true }), keysPerRead) {
		found, err := call(ctx, func(ctx context.Context) ([]Change, error) { return c.target.Read(ctx, versions) })
		if err != nil {
			return fmt.Errorf("reading from the target: %w", err)
		}
		for _, stored := range slices.DeleteFunc(found, func(change Change) bool { return change.Deleted }) {
			copied, known := c.copied[stored.Key]
			if !known || copied.deleted || copied.hash != maphash.Bytes(c.seed, stored.Value) {
				return fmt.Errorf("%w at the key %q", ErrCopyDiffers, stored.Key)
			}
			if !copied.leased {
				lasting++
			}
		}
	}
	if want := c.LastingKeys(); lasting != want {
		return fmt.Errorf("%w: it has %d keys without a lease, and the source has %d", ErrCopyDiffers, lasting, want)
	}
	return nil
}

// LastingKeys counts the keys that have been copied and have no lease.
func (c *LiveCopy) LastingKeys() (count int) {
	for _, copied := range c.copied {
		if !copied.deleted && !copied.leased {
			count++
		}
	}
	return count
}

// Finish catches up with a source that nothing can write to any more, and leaves the given keys out of the copy.
// inSource says how clients have seen the source's revisions. The result makes every revision of the copy higher than those.
func (c *LiveCopy) Finish(ctx context.Context, inSource Revisions, leaveOut ...string) (Revisions, error) {
	// Other tenants go on raising the revision of an etcd, and a client may see that until the old API servers have stopped.
	const margin = 100_000
	if err := c.CatchUp(ctx); err != nil {
		return Revisions{}, err
	}
	var deletions []Change
	for _, key := range leaveOut {
		deletions = append(deletions, Change{Entry: Entry{Key: key}, Deleted: true})
	}
	if err := c.write(ctx, deletions); err != nil {
		return Revisions{}, err
	}
	last, err := c.source.Revision(ctx)
	if err != nil {
		return Revisions{}, fmt.Errorf("reading the source's revision: %w", err)
	}
	current, err := c.target.Revision(ctx)
	if err != nil {
		return Revisions{}, fmt.Errorf("reading the target's revision: %w", err)
	}
	return Revisions{Offset: last + inSource.Offset + margin - c.emptyAt}.Raised(current, time.Now()), nil
}
