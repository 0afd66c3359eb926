package datastore

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"tenon.dev/tenon/internal/datastore/etcd"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/storeaccess"
)

// Defragment is the handler that reclaims the free space of a managed etcd.
// For an external datastore, it only checks that the datastore accepts writes.
func Defragment(connection *pipeline.Handle[storeaccess.Access]) pipeline.Resource[dataStore, pipeline.None] {
	return &pipeline.Action[dataStore, pipeline.None]{
		Base:    pipeline.Named("space", connection),
		Every:   30 * time.Second,
		Timeout: 5 * time.Minute,
		Inputs:  func(*pass) (string, error) { return connection.Value().Checksum(), nil },
		Run: func(ctx context.Context, pass *pass) (none pipeline.None, _ error) {
			if !isManaged(pass) {
				return none, connection.Value().CheckSpace(ctx)
			}
			return none, reclaimSpace(ctx, pass, etcdOf(connection.Value()))
		},
	}
}

// memberUsage is a member that answers.
type memberUsage struct {
	etcd.Member
	etcd.Usage
}

// reclaimSpace defragments at most one member. It also clears etcd's NOSPACE alarms once every member has room again.
func reclaimSpace(ctx context.Context, pass *pass, store *etcd.Store) error {
	// Only compacting and defragmenting need the handler's long timeout.
	queryCtx, cancel := context.WithTimeout(ctx, pipeline.DefaultTimeout)
	defer cancel()
	members, err := store.Members(queryCtx)
	if err != nil {
		return err
	}
	alarms, err := store.MembersOverQuota(queryCtx)
	if err != nil {
		return err
	}
	if len(alarms) > 0 {
		return recoverFromFull(ctx, pass, store, members, alarms)
	}

	// A member doesn't serve while it is defragmented. etcd can't afford that while another member is joining or down.
	if slices.ContainsFunc(members, isJoining) {
		return nil
	}
	usages, silent := usagesOf(ctx, store, members)
	if len(silent) > 0 {
		return pipeline.Progress("MemberUnreachable",
			"etcd member %s does not answer, so no member is defragmented until it does", silent[0])
	}
	return defragmentOne(ctx, pass, store, usages, worthDefragmenting)
}

// recoverFromFull makes room in an etcd that refuses writes. It doesn't wait for a member that is down, because there are no
// writes to protect. If that member is still full when it returns, it raises the alarm again.
func recoverFromFull(ctx context.Context, pass *pass, store *etcd.Store, members []etcd.Member, alarms []uint64) error {
	usages, silent := usagesOf(ctx, store, slices.DeleteFunc(members, isJoining))
	if len(usages) == 0 {
		return fmt.Errorf("etcd is full, and no member reports its size: %s", strings.Join(silent, ", "))
	}
	if slices.ContainsFunc(usages, isFull) {
		if err := discardHistory(ctx, pass, store); err != nil {
			return err
		}
		for i, member := range usages {
			err := store.RefreshUsage(ctx, member.Member)
			if err == nil {
				usages[i].Usage, err = store.Usage(ctx, member.Member)
			}
			if err != nil {
				return err
			}
		}
		if err := defragmentOne(ctx, pass, store, usages, defragmentingMakesRoom); err != nil {
			return err
		}
	}
	if full := slices.IndexFunc(usages, isFull); full >= 0 {
		return fullError(pass.Owner.Name, usages[full].Quota)
	}
	// An alarm outlasts its member, so this includes the alarms of members that have been replaced.
	for _, member := range alarms {
		if err := pass.Change(func() error { return store.ClearSpaceAlarm(ctx, member) }); err != nil {
			return err
		}
	}
	return nil
}

func fullError(dataStore string, quota int64) error {
	advice := "delete tenants or their objects, or move a tenant to another DataStore"
	if quota < maxQuota {
		advice = "raise its spec.managed.size, " + advice
	}
	return pipeline.Stall(storeaccess.ReasonFull,
		"DataStore %s has reached its quota of %d MiB and refuses writes: %s", dataStore, quota>>20, advice)
}

// discardHistory frees the space of deleted and rewritten objects now, which etcd would do only after five to ten minutes.
func discardHistory(ctx context.Context, pass *pass, store *etcd.Store) error {
	if hasHistory, err := store.HasHistory(ctx); !hasHistory {
		return err
	}
	return pass.Change(func() error { return store.DiscardHistory(ctx) })
}

// usagesOf asks each member for its usage. It also returns the URLs of those that don't answer.
func usagesOf(ctx context.Context, store *etcd.Store, members []etcd.Member) (usages []memberUsage, silent []string) {
	for _, member := range members {
		if usage, err := store.Usage(ctx, member); err == nil {
			usages = append(usages, memberUsage{member, usage})
		} else {
			silent = append(silent, member.ClientURL)
		}
	}
	return usages, silent
}

// defragmentOne defragments the first member that needs it. It returns nil only if none does.
func defragmentOne(ctx context.Context, pass *pass, store *etcd.Store, members []memberUsage, needed func(etcd.Usage) bool) error {
	i := slices.IndexFunc(members, func(member memberUsage) bool { return needed(member.Usage) })
	if i < 0 {
		return nil
	}
	if err := pass.Change(func() error { return store.Defragment(ctx, members[i].Member) }); err != nil {
		return err
	}
	return pipeline.Progress("Defragmenting", "the etcd members are being defragmented, one at a time")
}

func isJoining(member etcd.Member) bool { return member.ClientURL == "" || member.Learner }

// resumeBelow is the size under which a member accepts writes again. The margin keeps the next writes from raising the alarm again.
func resumeBelow(quota int64) int64 { return quota / 10 * 9 }

func isFull(member memberUsage) bool { return member.Size > resumeBelow(member.Quota) }

// worthDefragmenting reports whether the space to be gained justifies pausing a member.
// The gain must exceed a tenth of the quota. It must also exceed half of the database file, unless the file is near the quota.
func worthDefragmenting(usage etcd.Usage) bool {
	gain := usage.Size - usage.InUse
	nearQuota := usage.Size > usage.Quota/10*8
	return gain > usage.Quota/10 && (gain > usage.Size/2 || nearQuota)
}

// defragmentingMakesRoom reports whether a full member would accept writes after a defragmentation.
// Even a new file has a few free pages, so a tiny gain doesn't count.
func defragmentingMakesRoom(usage etcd.Usage) bool {
	limit := resumeBelow(usage.Quota)
	return usage.Size > limit && usage.InUse <= limit && usage.Size-usage.InUse > usage.Quota/100
}
