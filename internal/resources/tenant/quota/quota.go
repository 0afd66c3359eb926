// Package quota has the handlers that decide how much a tenant may store, and that report how much it does store.
//
// The storage proxy in the tenant's pods refuses writes at the quota. It reads its limits from the ConfigMap of [Limits].
// The operator measures the tenant's data by itself, with a [meter.Meter]. It makes a schema read-only if that has grown
// far beyond its quota, which means that something has got around the proxy.
package quota

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/datastore/meter"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenant/controlplane"
	"tenon.dev/tenon/internal/resources/tenant/storage"
	"tenon.dev/tenon/internal/resources/tenantdata"
	"tenon.dev/tenon/internal/utilities"
)

const resourceQuota = "storage-quota"

type (
	tenant = *v1alpha1.TenantControlPlane
	pass   = pipeline.Pass[tenant]
)

// Quotas has what the handler storage-quota needs.
type Quotas struct {
	Placement *pipeline.Handle[tenantdata.Placement]
	Stores    *pipeline.Handle[storage.Stores]
	Claim     *pipeline.Handle[storage.Claim]
	Login     *pipeline.Handle[storage.Login]
	Meter     *meter.Meter
}

// Handler returns the handler that finds the tenant's share of each of its DataStores, in the order of Stores.All.
// It never waits for a measurement. The Meter wakes the tenant when it has one.
func (q Quotas) Handler() pipeline.Resource[tenant, []Share] {
	h := &handler{Quotas: q}
	h.Action = pipeline.Action[tenant, []Share]{
		Base:     pipeline.Named(resourceQuota, q.Placement, q.Stores, q.Claim, q.Login),
		Gather:   h.gather,
		Inputs:   h.inputs,
		Checksum: explicitChecksum,
		Run:      h.run,
		Remove: func(_ context.Context, pass *pass) error {
			q.Meter.Forget(client.ObjectKeyFromObject(pass.Owner))
			return nil
		},
	}
	return h
}

type handler struct {
	pipeline.Action[tenant, []Share]
	Quotas

	loginName string
	hasProxy  bool
	readings  []meter.Reading
}

func (h *handler) gather(ctx context.Context, pass *pass) error {
	pods, err := controlplane.Observe(ctx, pass)
	if err != nil {
		return err
	}
	var credential datastore.Credential
	h.loginName, credential = tenantdata.ParseLogin(h.Login.Value().Secret.Data)
	h.hasProxy = pods.HaveStorageProxy()

	var schemas []meter.Schema
	for _, access := range h.Stores.Value().All() {
		schema := meter.Schema{DataStore: access.DataStore.Name, Name: h.Claim.Value().Schema}
		if access.Settings.Driver.SQL() {
			schema.Login = credential
		}
		schemas = append(schemas, schema)
	}
	key := client.ObjectKeyFromObject(pass.Owner)
	if placement := h.Placement.Value(); placement.Stopped() || isArriving(placement) {
		// The data may be partly loaded. The next measurement must be of all of it.
		h.Meter.Forget(key)
		h.readings = make([]meter.Reading, len(schemas))
	} else {
		h.readings = h.Meter.Track(key, schemas)
	}
	return nil
}

// isArriving reports whether the tenant's pods are about to start on data that has been moved or restored.
func isArriving(placement tenantdata.Placement) bool {
	return placement.Step == tenantdata.StepResume || placement.Replacement.Step == tenantdata.ReplaceResume || placement.Restore != ""
}

// inputs include the login and the steps of a move, because both can make a read-only schema writable again.
func (h *handler) inputs(pass *pass) (string, error) {
	placement := h.Placement.Value()
	inputs := []string{
		h.Stores.Value().Checksum(), h.loginName, string(placement.Step), string(placement.Replacement.Step), placement.Restore,
		fmt.Sprint(placement.SourceReadOnly, h.hasProxy, h.readings), pass.Owner.Spec.Storage.WriteBytesPerSecond.String(),
	}
	for i, access := range h.Stores.Value().All() {
		store := access.DataStore
		inputs = append(inputs, store.Name, store.Status.Capacity.String(), fmt.Sprint(explicitQuota(pass.Owner, store, i == 0)))
	}
	return utilities.Checksum(inputs...), nil
}

// CreateOrUpdate implements pipeline.Resource. It tells the Meter the limits even if the Action has nothing to do.
func (h *handler) CreateOrUpdate(ctx context.Context, pass *pass) ([]Share, error) {
	shares, err := h.Action.CreateOrUpdate(ctx, pass)
	if len(shares) == 0 {
		return nil, err
	}
	var limits []meter.Limits
	for _, share := range shares {
		limits = append(limits, meter.Limits{Quota: share.quota, WritePerSecond: share.writeRate, Capacity: share.capacity})
		if err == nil && share.reading.Failure != "" {
			err = pipeline.Hold("NotMeasured", "the operator can't measure the tenant's data in DataStore %s, and keeps trying: %s",
				share.dataStore, share.reading.Failure)
		}
	}
	h.Meter.SetLimits(client.ObjectKeyFromObject(pass.Owner), limits)
	return shares, err
}

func (h *handler) run(ctx context.Context, pass *pass) (shares []Share, unsaved error) {
	for i, access := range h.Stores.Value().All() {
		record, err := h.Claim.Value().Record(ctx, access)
		if err != nil {
			return nil, err
		}
		capacity, err := capacityOf(ctx, access)
		if err != nil {
			return nil, err
		}
		share := newShare(pass.Owner, access.DataStore, i == 0, capacity)
		share.reading, share.hasProxy = h.readings[i], h.hasProxy

		allowance, err := h.decide(ctx, pass, access, record, share)
		if err != nil {
			return nil, err
		}
		shares = append(shares, share.within(allowance))
		if h.Placement.Value().Stopped() || allowance == record.Allowance && !allowance.ReadOnly {
			continue
		}
		if err := pass.RequireLive(); err != nil {
			return nil, err
		}
		// A full datastore refuses the record, but a new quota must reach the pods all the same.
		if err := pass.Change(func() error { return enforce(ctx, access.Store, record, allowance) }); err != nil {
			unsaved = pipeline.Progress("QuotaNotRecorded", "recording the tenant's quota in DataStore %s: %v", share.dataStore, err)
		}
	}
	return shares, unsaved
}

// decide returns the allowance that the record should have.
func (h *handler) decide(
	ctx context.Context, pass *pass, access storeaccess.Access, record *datastore.Record, share Share,
) (datastore.Allowance, error) {
	placement, stored := h.Placement.Value(), record.Allowance
	switch {
	case placement.Stopped():
		// A migration or a replacement decides who may write until it lets the pods start again.
		return stored, nil
	case isArriving(placement):
		return datastore.Allowance{Floor: stored.Floor}, nil
	case stored.Quota == 0 && !record.Started:
		// A new tenant has its quota before its first pod starts, and so never gets a floor.
		if hasData, err := access.Store.HasData(ctx, record.Schema); !hasData {
			return share.allowanceForNewData(), err
		}
	}
	return share.nextAllowance(stored, pass.Now), nil
}

// enforce stores an allowance. The record says that the schema is read-only for at least as long as it is,
// so an interruption never leaves a schema that nothing will make writable again.
func enforce(ctx context.Context, store datastore.Store, record *datastore.Record, allowance datastore.Allowance) error {
	if record.Allowance.ReadOnly && !allowance.ReadOnly {
		if err := store.SetWritable(ctx, record, true); err != nil {
			return err
		}
	}
	if record.Allowance != allowance {
		record.Allowance = allowance
		if err := store.SaveRecord(ctx, record); err != nil {
			return err
		}
	}
	if allowance.ReadOnly {
		return store.SetWritable(ctx, record, false)
	}
	return nil
}

// capacityOf prefers the DataStore's status, so that the datastore is asked once and not once for each tenant.
func capacityOf(ctx context.Context, access storeaccess.Access) (int64, error) {
	if reported := access.DataStore.Status.Capacity; reported != nil {
		return reported.Value(), nil
	}
	return access.Capacity(ctx)
}
