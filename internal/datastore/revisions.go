package datastore

import "time"

// Revisions says how a tenant's clients see the revisions of its datastore. A client resumes a watch from the last revision that it
// saw, so revisions must keep rising when the data is copied to a datastore whose own revision is lower. The storage proxy
// in the tenant's pods translates them. The zero value translates nothing.
type Revisions struct {
	// Offset is added to each of the datastore's revisions.
	Offset int64 `json:"offset,omitempty"`
	// First is the earliest revision, with the offset added, at which the data was complete.
	// A request for an earlier revision is answered as if that revision had been compacted.
	First int64 `json:"first,omitempty"`
}

// Raised returns the revisions for data that has just been written whole, while no API server ran. current is the datastore's revision.
//
// Clients then see that revision as the time in microseconds, or higher. No datastore takes a write each microsecond,
// so the result is above whatever a client has seen before, even from a datastore that no longer exists.
func (r Revisions) Raised(current int64, now time.Time) Revisions {
	offset := max(r.Offset, now.UnixMicro()-current, 0)
	return Revisions{Offset: offset, First: current + offset}
}
