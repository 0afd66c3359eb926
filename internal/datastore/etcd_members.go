package datastore

import (
	"context"
	"fmt"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// Member is one server of an etcd cluster.
type Member struct {
	ID      uint64
	PeerURL string
	// ClientURL is empty until the member has started for the first time.
	ClientURL string
	// Learner is set for a member that copies the data, but has no vote yet.
	Learner bool
}

// Members lists the cluster's members, as a quorum of them agrees.
func (e *Etcd) Members(ctx context.Context) ([]Member, error) {
	list, err := e.client.MemberList(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the members: %w", err)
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

// AddLearner admits a member without a vote, so that the quorum doesn't depend on one that may never start.
// It does nothing while etcd finds the cluster too unsettled for a change.
func (e *Etcd) AddLearner(ctx context.Context, peerURL string) error {
	_, err := e.client.MemberAddAsLearner(ctx, []string{peerURL})
	return unlessTooSoon("adding", peerURL, err)
}

// Promote gives a learner its vote. It does nothing until the learner has caught up.
func (e *Etcd) Promote(ctx context.Context, member Member) error {
	_, err := e.client.MemberPromote(ctx, member.ID)
	return unlessTooSoon("promoting", member.PeerURL, err)
}

// Remove takes a member out of the cluster. It does nothing while that would cost the quorum.
func (e *Etcd) Remove(ctx context.Context, member Member) error {
	_, err := e.client.MemberRemove(ctx, member.ID)
	return unlessTooSoon("removing", member.PeerURL, err)
}

func unlessTooSoon(action, peerURL string, err error) error {
	if ignoring(err, rpctypes.ErrUnhealthy, rpctypes.ErrMemberLearnerNotReady, rpctypes.ErrMemberNotEnoughStarted) != nil {
		return fmt.Errorf("%s member %s: %w", action, peerURL, err)
	}
	return nil
}

// Usage is the size of a member's database file, and how much of that holds data.
type Usage struct{ Size, InUse int64 }

// Usage asks one member, and so also shows whether it runs.
func (e *Etcd) Usage(ctx context.Context, member Member) (Usage, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	status, err := e.client.Status(ctx, member.ClientURL)
	if err != nil {
		return Usage{}, fmt.Errorf("asking member %s for its status: %w", member.ClientURL, err)
	}
	return Usage{status.DbSize, status.DbSizeInUse}, nil
}

// Defragment shrinks a member's file to its data. The member serves nothing meanwhile.
func (e *Etcd) Defragment(ctx context.Context, member Member) error {
	if _, err := e.client.Defragment(ctx, member.ClientURL); err != nil {
		return fmt.Errorf("defragmenting member %s: %w", member.ClientURL, err)
	}
	return nil
}

// Full lists the members that have reached the quota. etcd takes no write until each is passed to Disarm.
func (e *Etcd) Full(ctx context.Context) ([]uint64, error) {
	list, err := e.client.AlarmList(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the alarms: %w", err)
	}
	var full []uint64
	for _, alarm := range list.Alarms {
		if alarm.Alarm == etcdserverpb.AlarmType_NOSPACE {
			full = append(full, alarm.MemberID)
		}
	}
	return full, nil
}

// Disarm says that a member has room again.
func (e *Etcd) Disarm(ctx context.Context, member uint64) error {
	if _, err := e.client.AlarmDisarm(ctx, &clientv3.AlarmMember{MemberID: member, Alarm: etcdserverpb.AlarmType_NOSPACE}); err != nil {
		return fmt.Errorf("clearing the space alarm: %w", err)
	}
	return nil
}
