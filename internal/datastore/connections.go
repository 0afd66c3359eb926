package datastore

import (
	"context"
	"fmt"
)

const (
	// KineConnections is how many connections kine may open in one pod. It holds one all the time to poll for changes,
	// so it needs at least two. With two, a compaction or a long list would hold up every other request.
	KineConnections = 4
	// KineConnectionsFlag is the name of the flag that sets that number.
	KineConnectionsFlag = "datastore-max-open-connections"

	// operatorConnections are kept free for the operator's two pools, and for its short connections to tenants' databases.
	operatorConnections = 10
	// toolConnections let a backup, a copy or the operator's check use a login beside the tenant's pods.
	toolConnections = 6
)

// ConnectionLimiter is a Store on a server that accepts only so many connections.
type ConnectionLimiter interface {
	// MaxConnections returns how many connections the server accepts from users who are not superusers.
	MaxConnections(ctx context.Context) (int, error)
	// ReserveConnections saves the record with a new value of Connections. It returns a NoConnectionsError instead,
	// if all schemas together would then need more than limit. Concurrent calls take turns.
	ReserveConnections(ctx context.Context, record *Record, connections, limit int) error
	// LoginLimit returns how many connections the server lets a login have, or zero if it sets no limit.
	LoginLimit(ctx context.Context, login string) (int, error)
	// LimitLogin sets that number. It ends no connection.
	LimitLogin(ctx context.Context, login string, connections int) error
}

// NoConnectionsError says that a server can't give a schema the connections that it asks for.
type NoConnectionsError struct{ Needed, Limit int }

func (e *NoConnectionsError) Error() string {
	return fmt.Sprintf("its tenants and the operator would need %d connections, but the limit is %d", e.Needed, e.Limit)
}

// ReservedConnections returns the connections that the server must keep for the schema. No pod runs on an old copy.
func (r *Record) ReservedConnections() int {
	if r.CopyState == CopyMigratedAway {
		return 0
	}
	return r.Connections
}

// LoginLimit returns the most connections that one login of the schema may have.
// A rollout can double the pods for a while, because old pods go on serving as they terminate.
func (r *Record) LoginLimit() int { return 2*max(r.Connections, KineConnections) + toolConnections }

// ConnectionsNeeded returns the limit that a server needs for these schemas. Each of them then gets its reserved connections,
// and the operator gets its own, even while any one schema opens all that its login may.
func ConnectionsNeeded(records []*Record) int {
	var reserved, largestExcess int
	for _, record := range records {
		if connections := record.ReservedConnections(); connections > 0 {
			reserved += connections
			largestExcess = max(largestExcess, record.LoginLimit()-connections)
		}
	}
	return operatorConnections + reserved + largestExcess
}
