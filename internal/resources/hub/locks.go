package hub

import "k8s.io/utils/keymutex"

// Locks keep this operator's workers from racing for the same thing, while admissions that have nothing in common run side by side.
// They only save retries. WithClusterIDReserved and conditional writes protect against a second operator.
//
// Take the locks in the order of the fields.
type Locks struct {
	// Member is held from the look at a member's key until a key is stored in that member.
	Member KeyedLock
	// ClusterID is held from the search for a member with a cluster ID until that ID is stored in a member.
	ClusterID KeyedLock
	// JoinToken is held while a use of a JoinToken is counted.
	JoinToken KeyedLock
}

// NewLocks returns Locks that are all open.
func NewLocks() Locks {
	// Two keys that share a mutex only wait for each other.
	const mutexes = 256
	newLock := func() KeyedLock { return KeyedLock{keymutex.NewHashed(mutexes)} }
	return Locks{Member: newLock(), ClusterID: newLock(), JoinToken: newLock()}
}

// KeyedLock has a lock for each name in each namespace.
type KeyedLock struct{ mutexes keymutex.KeyMutex }

// Lock waits for a lock, and returns the function that releases it.
func (l KeyedLock) Lock(namespace, name string) (unlock func()) {
	key := namespace + "/" + name
	l.mutexes.LockKey(key)
	return func() { _ = l.mutexes.UnlockKey(key) } // It never fails.
}
