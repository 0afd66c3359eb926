package migration

import (
	"context"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/internal/datastore"
)

const (
	// MaxCopies is how many tenants migrate at once. It limits the load on the datastores, and the operator's memory.
	MaxCopies = 3
	// abandonedAfter is how long a copy may lie unused before another tenant takes its turn.
	// A tenant that is paused or stalled leaves such a copy.
	abandonedAfter = 5 * time.Minute
)

// Copies runs the copies of migrations in the background, so that none holds a reconcile worker. The zero value is ready for use.
//
// A copy exists only in memory. A migration whose copy is gone, as after a restart of the operator, starts over.
type Copies struct {
	mutex sync.Mutex
	jobs  map[client.ObjectKey]*copyJob
	// waiting has the tenants to wake when a turn ends.
	waiting map[client.ObjectKey]bool
	wake    func(client.ObjectKey)
}

// copyJob is one tenant's turn. Either a task or the tenant's pass uses its LiveCopy, never both.
type copyJob struct {
	// inputs is a checksum of what the connections were opened with.
	inputs string
	live   *datastore.LiveCopy

	// These are guarded by the mutex of Copies.
	task      *copyTask
	idleSince time.Time
	// size is how many bytes the copy brings to the DataStore target.
	target string
	size   int64
}

// copyTask is the background work of one step.
type copyTask struct {
	name   string
	cancel context.CancelFunc
	// done is closed once err is set.
	done chan struct{}
	err  error
}

func (t *copyTask) isRunning() bool {
	if t == nil {
		return false
	}
	select {
	case <-t.done:
		return false
	default:
		return true
	}
}

// Run calls wake for each tenant whose task has ended, or whose turn may have come. When the context ends, so does every copy.
func (c *Copies) Run(ctx context.Context, wake func(client.ObjectKey)) {
	c.mutex.Lock()
	c.wake = wake
	c.mutex.Unlock()
	<-ctx.Done()
	c.Close()
}

// Close ends every copy.
func (c *Copies) Close() {
	c.mutex.Lock()
	jobs := c.jobs
	c.jobs = nil
	c.mutex.Unlock()
	for _, job := range jobs {
		job.close()
	}
}

// close may be called only on a job that has been removed from Copies.
func (j *copyJob) close() {
	if j.task != nil {
		j.task.cancel()
		<-j.task.done
	}
	if j.live != nil {
		j.live.Close()
	}
}

// hasRoom reports whether a tenant could have a turn now. If not, the tenant is woken when one ends.
func (c *Copies) hasRoom(key client.ObjectKey) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.makeRoom(key)
}

func (c *Copies) makeRoom(key client.ObjectKey) bool {
	for other, job := range c.jobs {
		if len(c.jobs) >= MaxCopies && !job.task.isRunning() && time.Since(job.idleSince) > abandonedAfter {
			delete(c.jobs, other)
			job.close()
		}
	}
	if len(c.jobs) < MaxCopies || c.jobs[key] != nil {
		return true
	}
	if c.waiting == nil {
		c.waiting = map[client.ObjectKey]bool{}
	}
	c.waiting[key] = true
	return false
}

// takeTurn ends any earlier copy of the tenant, and begins a new one with the LiveCopy that open returns.
// It returns nil if it is not the tenant's turn.
func (c *Copies) takeTurn(key client.ObjectKey, inputs string, open func() (*datastore.LiveCopy, error)) (*copyJob, error) {
	job := &copyJob{inputs: inputs, idleSince: time.Now()}
	c.mutex.Lock()
	if !c.makeRoom(key) {
		c.mutex.Unlock()
		return nil, nil
	}
	if c.jobs == nil {
		c.jobs = map[client.ObjectKey]*copyJob{}
	}
	earlier := c.jobs[key]
	c.jobs[key] = job
	c.mutex.Unlock()
	if earlier != nil {
		earlier.close()
	}

	live, err := open()
	if err != nil {
		c.endTurn(key)
		return nil, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	job.live = live
	return job, nil
}

// announce records the size of a tenant's copy, and returns the size of all the copies that are under way to the same DataStore.
func (c *Copies) announce(key client.ObjectKey, target string, size int64) (arriving int64) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for other, job := range c.jobs {
		if other == key {
			job.target, job.size = target, size
		}
		if job.target == target {
			arriving += job.size
		}
	}
	return arriving
}

// endTurn cancels and forgets the tenant's copy, if it has one.
func (c *Copies) endTurn(key client.ObjectKey) {
	c.mutex.Lock()
	job := c.jobs[key]
	delete(c.jobs, key)
	delete(c.waiting, key)
	if job != nil {
		for next := range c.waiting {
			c.wakeTenant(next)
		}
		clear(c.waiting)
	}
	c.mutex.Unlock()
	if job != nil {
		job.close()
	}
}

func (c *Copies) wakeTenant(key client.ObjectKey) {
	if c.wake != nil {
		c.wake(key)
	}
}

// find returns the tenant's copy and its latest task. Either may be nil.
func (c *Copies) find(key client.ObjectKey) (*copyJob, *copyTask) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	job := c.jobs[key]
	if job == nil {
		return nil, nil
	}
	return job, job.task
}

// start runs a task in the background, and wakes the tenant when it ends. The job's earlier task must have ended.
func (c *Copies) start(key client.ObjectKey, job *copyJob, name string, work func(context.Context, *datastore.LiveCopy) error) {
	ctx, cancel := context.WithCancel(context.Background())
	task := &copyTask{name: name, cancel: cancel, done: make(chan struct{})}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	job.task = task
	go func() {
		defer cancel()
		err := work(ctx, job.live)
		c.mutex.Lock()
		defer c.mutex.Unlock()
		task.err, job.idleSince = err, time.Now()
		close(task.done)
		c.wakeTenant(key)
	}()
}
