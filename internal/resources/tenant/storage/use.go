package storage

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/utilities"
)

// Pods is what RecordUse needs to know about the tenant's control plane pods.
type Pods interface {
	// Versions lists the Kubernetes versions of the API servers that run on the data, oldest first.
	Versions() []string
	// Settled reports whether every pod, including any that is terminating, has the current keys.
	Settled() bool
	// UpdatePending reports whether the pods still run as an earlier release of the operator rendered them.
	UpdatePending() bool
}

// RecordUse is the handler that saves the latest Kubernetes version that has run in the tenant's ownership records.
// Once every pod has the current login, it also revokes the earlier ones.
func RecordUse[P Pods](
	stores *pipeline.Handle[Stores],
	login *pipeline.Handle[Login],
	pods *pipeline.Handle[P],
) pipeline.Resource[tenant, pipeline.None] {
	return &pipeline.Action[tenant, pipeline.None]{
		Base: pipeline.Named("datastore-record", stores, login, pods),
		Inputs: func(pass *pass) (string, error) {
			versions := strings.Join(pods.Value().Versions(), ",")
			rollout := fmt.Sprint(pods.Value().Settled(), pods.Value().UpdatePending(), connectionsOf(pass.Owner), pass.Owner.Takeover())
			return utilities.Checksum(login.Value().name, versions, rollout), nil
		},
		Checksum: func(pipeline.None) string { return "" },
		Run: func(ctx context.Context, pass *pass) (none pipeline.None, _ error) {
			for _, access := range stores.Value().All() {
				if err := login.Value().recordUse(ctx, pass, access, pods.Value()); err != nil {
					return none, err
				}
			}
			return none, nil
		},
	}
}

func (l Login) recordUse(ctx context.Context, pass *pass, access storeaccess.Access, pods Pods) error {
	record, err := l.claim.Record(ctx, access)
	if err != nil {
		return err
	}
	running := pods.Versions()
	if len(running) > 0 && isNewer(running[len(running)-1], record.KubernetesVersion) {
		record.Started, record.KubernetesVersion = true, running[len(running)-1]
		if err := pass.Change(func() error { return access.Store.SaveRecord(ctx, record) }); err != nil {
			return err
		}
	}
	hasOtherLogins := slices.ContainsFunc(record.Logins, func(name string) bool { return name != l.name })
	if pods.Settled() && hasOtherLogins {
		if err := pass.Change(func() error { return access.Store.Revoke(ctx, record, l.name) }); err != nil {
			return err
		}
	}
	if record.PreviousLogin != "" && len(running) > 0 && pods.Settled() && !pass.Owner.Takeover().Reversible() {
		if err := pass.Change(func() error { return access.Store.RevokePreviousLogin(ctx, record) }); err != nil {
			return err
		}
	}
	return trimConnections(ctx, pass, access, record, pods)
}

// isNewer compares two versions. Any running version is newer than a recorded one that is empty or invalid.
func isNewer(running, recorded string) bool {
	order, err := version.MustParseSemantic(running).Compare(recorded)
	return err != nil || order > 0
}

// UseEvidence asks the ownership record whether an API server has ever run on the tenant's data.
// If one has, the tenant's root keys have been used, and a missing one must not be generated again.
func UseEvidence(stores *pipeline.Handle[Stores], claim *pipeline.Handle[Claim]) secrets.UseEvidence[tenant] {
	return func(ctx context.Context, _ *pass) (string, error) {
		claimed, err := claim.Get()
		if err != nil {
			return "", err
		}
		opened, _ := stores.Get() // The claim depends on this handler, so it has succeeded.
		ctx, cancel := context.WithTimeout(ctx, pipeline.DefaultTimeout)
		defer cancel()
		record, err := claimed.Record(ctx, opened.Access)
		if err != nil || !record.Started {
			return "", err
		}
		return "the record in DataStore " + opened.DataStore.Name, nil
	}
}
