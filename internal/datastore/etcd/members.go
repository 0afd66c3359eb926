package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"tenon.dev/tenon/internal/datastore"
)

// Member is one server of an etcd cluster.
type Member struct {
	ID      uint64
	PeerURL string
	// ClientURL is empty until the member has started for the first time.
	ClientURL string
	// Learner is set for a member that replicates the data but can't vote yet.
	Learner bool
}

// Members lists the cluster's members. It needs a quorum.
func (s *Store) Members(ctx context.Context) ([]Member, error) {
	list, err := s.client.MemberList(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing etcd's members: %w", err)
	}
	members := make([]Member, len(list.Members))
	for i, member := range list.Members {
		members[i] = Member{ID: member.ID, PeerURL: member.PeerURLs[0], Learner: member.IsLearner}
		if len(member.ClientURLs) > 0 {
			members[i].ClientURL = member.ClientURLs[0]
		}
	}
	return members, nil
}

// ErrNotReady means that etcd refused a membership change because the cluster is not stable enough yet. Try again later.
var ErrNotReady = errors.New("etcd is not ready for a membership change yet")

// AddLearner adds a member that can't vote, so that the quorum doesn't depend on a member that may never start.
func (s *Store) AddLearner(ctx context.Context, peerURL string) error {
	return s.reconfigure(ctx, "adding member "+peerURL, func(ctx context.Context, cluster clientv3.Cluster) error {
		_, err := cluster.MemberAddAsLearner(ctx, []string{peerURL})
		return err
	})
}

// PromoteLearner makes a learner a voting member. etcd refuses until the learner has caught up.
func (s *Store) PromoteLearner(ctx context.Context, member Member) error {
	return s.reconfigure(ctx, "promoting member "+member.PeerURL, func(ctx context.Context, cluster clientv3.Cluster) error {
		_, err := cluster.MemberPromote(ctx, member.ID)
		return err
	})
}

// RemoveMember removes a member from the cluster. etcd refuses if the cluster would lose its quorum.
func (s *Store) RemoveMember(ctx context.Context, member Member) error {
	return s.reconfigure(ctx, "removing member "+member.PeerURL, func(ctx context.Context, cluster clientv3.Cluster) error {
		_, err := cluster.MemberRemove(ctx, member.ID)
		return err
	})
}

// reconfigure sends a membership change to each voting member in turn, until one accepts it. Asking one is not enough:
// a member may still consider a peer that has moved to be dead, and then refuses every change. Also, with authentication
// enabled, only the leader can promote a learner.
func (s *Store) reconfigure(ctx context.Context, action string, change func(context.Context, clientv3.Cluster) error) error {
	members, err := s.Members(ctx)
	if err != nil {
		return err
	}
	ask := func(voter Member) error {
		connection, err := s.client.Dial(voter.ClientURL)
		if err != nil {
			return err
		}
		defer connection.Close()
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		return change(ctx, clientv3.NewClusterFromClusterClient(etcdserverpb.NewClusterClient(connection), s.client))
	}
	var refusal error
	for _, voter := range members {
		if voter.Learner || voter.ClientURL == "" {
			continue
		}
		if err = ask(voter); err == nil {
			return nil
		}
		if isNotReady(err) {
			refusal = fmt.Errorf("%w: %w", ErrNotReady, err)
		}
	}
	return fmt.Errorf("%s: %w", action, cmp.Or(refusal, err, ErrNotReady))
}

func isNotReady(err error) bool {
	return errors.Is(err, rpctypes.ErrUnhealthy) ||
		errors.Is(err, rpctypes.ErrMemberLearnerNotReady) ||
		errors.Is(err, rpctypes.ErrMemberNotEnoughStarted)
}

// Usage describes a member's database, in bytes.
type Usage struct {
	// Size is the size of the file, and InUse is the part of it that contains data.
	Size, InUse int64
	// Quota is the limit on Size that the member was started with.
	Quota int64
}

// Usage asks a member for the size of its database. An answer also shows that the member is running.
func (s *Store) Usage(ctx context.Context, member Member) (Usage, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	status, err := s.client.Status(ctx, member.ClientURL)
	if err != nil {
		return Usage{}, fmt.Errorf("asking member %s for its status: %w", member.ClientURL, err)
	}
	return Usage{Size: status.DbSize, InUse: status.DbSizeInUse, Quota: status.DbSizeQuota}, nil
}

// RefreshUsage waits until a member has finished compacting, and brings its Usage up to date. It changes no data.
//
// A member counts its free pages only when it commits, and a page is counted two commits after it was freed. A full etcd may
// never commit. But a physical compaction ends with a commit, even if etcd refuses its revision as already compacted.
func (s *Store) RefreshUsage(ctx context.Context, member Member) error {
	const commits, alreadyCompacted = 3, -1
	return s.onMember(member, func(kv clientv3.KV) error {
		for range commits {
			_, err := kv.Compact(ctx, alreadyCompacted, clientv3.WithCompactPhysical())
			if datastore.IgnoreErrors(err, rpctypes.ErrCompacted) != nil {
				return fmt.Errorf("waiting for member %s to finish compacting: %w", member.ClientURL, err)
			}
		}
		return nil
	})
}

// HasHistory reports whether etcd can serve any revision before the current one.
func (s *Store) HasHistory(ctx context.Context) (bool, error) {
	current, err := s.client.Get(ctx, recordPrefix, clientv3.WithCountOnly())
	if err != nil {
		return false, fmt.Errorf("reading etcd's revision: %w", err)
	}
	if current.Header.Revision == 1 {
		return false, nil
	}
	return s.hasHistoryBefore(ctx, &mvccpb.KeyValue{Key: []byte(recordPrefix), ModRevision: current.Header.Revision})
}

// DiscardHistory compacts etcd up to its current revision. A client that is reading at an earlier revision must start over.
func (s *Store) DiscardHistory(ctx context.Context) error { return s.compactAll(ctx) }

// Defragment shrinks a member's database file to the size of its data. The member serves no requests in the meantime.
// It returns once the member has caught up with the others.
//
// The leader is defragmented like any other member. It goes on replicating writes, because only applying them needs the
// database. Moving the leadership away first would drop the writes that arrive during the move.
func (s *Store) Defragment(ctx context.Context, member Member) error {
	if _, err := s.client.Defragment(ctx, member.ClientURL); err != nil {
		return fmt.Errorf("defragmenting member %s: %w", member.ClientURL, err)
	}
	return s.onMember(member, func(kv clientv3.KV) error {
		// A linearizable read waits for every earlier write.
		if _, err := kv.Get(ctx, recordPrefix, clientv3.WithCountOnly()); err != nil {
			return fmt.Errorf("waiting for member %s to catch up after its defragmentation: %w", member.ClientURL, err)
		}
		return nil
	})
}

// onMember calls work with a client of one member.
func (s *Store) onMember(member Member, work func(clientv3.KV) error) error {
	connection, err := s.client.Dial(member.ClientURL)
	if err != nil {
		return fmt.Errorf("connecting to member %s: %w", member.ClientURL, err)
	}
	defer connection.Close()
	return work(clientv3.NewKVFromKVClient(etcdserverpb.NewKVClient(connection), s.client))
}

// MembersOverQuota returns the IDs of the members that have raised a NOSPACE alarm by reaching the quota.
// etcd refuses writes until all of those alarms are cleared.
func (s *Store) MembersOverQuota(ctx context.Context) ([]uint64, error) {
	list, err := s.client.AlarmList(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing etcd's alarms: %w", err)
	}
	var full []uint64
	for _, alarm := range list.Alarms {
		if alarm.Alarm == etcdserverpb.AlarmType_NOSPACE {
			full = append(full, alarm.MemberID)
		}
	}
	return full, nil
}

// CheckSpace implements datastore.Store.
func (s *Store) CheckSpace(ctx context.Context) error {
	full, err := s.MembersOverQuota(ctx)
	if len(full) > 0 {
		return fmt.Errorf("%w: etcd has reached its quota", datastore.ErrFull)
	}
	return err
}

// ClearSpaceAlarm clears a member's NOSPACE alarm.
func (s *Store) ClearSpaceAlarm(ctx context.Context, member uint64) error {
	alarm := &clientv3.AlarmMember{MemberID: member, Alarm: etcdserverpb.AlarmType_NOSPACE}
	if _, err := s.client.AlarmDisarm(ctx, alarm); err != nil {
		return fmt.Errorf("clearing etcd's NOSPACE alarm: %w", err)
	}
	return nil
}
