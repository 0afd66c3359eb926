package storage

import (
	"context"
	"errors"
	"strconv"

	"k8s.io/utils/ptr"

	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/pod"
	"tenon.dev/tenon/internal/resources/storeaccess"
)

const reasonNoConnections = "NoConnectionsLeft"

// unlimitedKineConnections is what is reserved for a pod whose flags take kine's limit away.
const unlimitedKineConnections = 16

// connectionsOf returns how many connections the tenant's pods can open to a SQL server. A sleeping tenant counts as one pod.
func connectionsOf(tenant tenant) int {
	return connectionsPerPod(tenant) * max(int(ptr.Deref(tenant.Spec.ControlPlane.Deployment.Replicas, 1)), 1)
}

func connectionsPerPod(tenant tenant) int {
	perPod := datastore.KineConnections
	for _, flag := range tenant.Spec.ControlPlane.Deployment.ExtraArgs.Kine {
		if name, value := pod.SplitFlag(flag); name == datastore.KineConnectionsFlag {
			perPod = unlimitedKineConnections
			if number, err := strconv.ParseInt(value, 0, 16); err == nil && number > 0 {
				perPod = int(number)
			}
		}
	}
	return perPod
}

// reserveConnections stalls unless a SQL server has room for the tenant's pods. It runs before those pods start,
// and only ever raises the tenant's share.
func reserveConnections(ctx context.Context, pass *pass, access storeaccess.Access, record *datastore.Record) error {
	server, isLimited := access.Store.(datastore.ConnectionLimiter)
	if !isLimited {
		return nil
	}
	if wanted := connectionsOf(pass.Owner); wanted > record.ReservedConnections() {
		err := pass.Change(func() error { return saveReservation(ctx, access, server, record, wanted) })
		if full, ok := errors.AsType[*datastore.NoConnectionsError](err); ok {
			return pipeline.Stall(reasonNoConnections,
				"DataStore %s has no room for the %d connections of this tenant's pods: %v. Raise the server's max_connections, "+
					"or the DataStore's spec.maxConnections if it is set. Otherwise run fewer replicas, or use another DataStore",
				access.DataStore.Name, wanted, full)
		} else if err != nil {
			return err
		}
	}
	// A login that has no limit yet is left to trimConnections.
	return limitLogins(ctx, pass, server, record, func(current int) bool { return current > 0 && current < record.LoginLimit() })
}

func saveReservation(
	ctx context.Context, access storeaccess.Access, server datastore.ConnectionLimiter, record *datastore.Record, connections int,
) (err error) {
	// A tenant that has a login but no reservation is from before there were any. It is already running, and is never refused.
	if record.Connections == 0 && len(record.Logins) > 0 && record.CopyState == "" {
		// It may be asleep, and must be able to wake with the default of two replicas.
		record.Connections = max(connections, 2*datastore.KineConnections)
		return access.Store.SaveRecord(ctx, record)
	}
	limit := int(access.DataStore.Spec.MaxConnections)
	if limit == 0 {
		if limit, err = server.MaxConnections(ctx); err != nil {
			return err
		}
	}
	return server.ReserveConnections(ctx, record, connections, limit)
}

// trimConnections gives back what the tenant no longer needs, and holds its logins to the rest. It waits until the pods match
// the spec, because earlier ones may open more connections. A sleeping tenant keeps its share, so that it can always wake.
func trimConnections(ctx context.Context, pass *pass, access storeaccess.Access, record *datastore.Record, pods Pods) error {
	server, isLimited := access.Store.(datastore.ConnectionLimiter)
	if !isLimited || !pods.Settled() || pods.UpdatePending() || record.Connections == 0 {
		return nil
	}
	isAsleep := ptr.Deref(pass.Owner.Spec.ControlPlane.Deployment.Replicas, 1) == 0
	if wanted := connectionsOf(pass.Owner); wanted < record.Connections && !isAsleep {
		record.Connections = wanted
		if err := pass.Change(func() error { return access.Store.SaveRecord(ctx, record) }); err != nil {
			return err
		}
	}
	return limitLogins(ctx, pass, server, record, func(current int) bool { return current != record.LoginLimit() })
}

// limitLogins gives the record's limit to each of its logins whose current limit is outdated.
func limitLogins(
	ctx context.Context, pass *pass, server datastore.ConnectionLimiter, record *datastore.Record, isOutdated func(current int) bool,
) error {
	for _, login := range record.Logins {
		current, err := server.LoginLimit(ctx, login)
		if err == nil && isOutdated(current) {
			err = pass.Change(func() error { return server.LimitLogin(ctx, login, record.LoginLimit()) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}
