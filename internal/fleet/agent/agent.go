// Package agent runs on a member: it joins a hub, keeps its credential current, and carries out Work.
package agent

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenon.dev/tenon/internal/fleet"
)

// Agent keeps all of its state in its namespace on the member, so it may be stopped at any point.
type Agent struct {
	fleet.Deployment
	Member *fleet.Cluster
	// Network leads to the hub.
	Network fleet.Network
	// ClusterID, if set, is used unless the agent's ConfigMap has one.
	ClusterID string
	// Pod is the agent's name, for whoever approves it.
	Pod string
	// Resync is how often drift is repaired, and permissions are checked.
	Resync time.Duration
	// Heartbeat is how often the agent renews its Lease, and so how soon it finds that the hub rejects it.
	Heartbeat time.Duration

	// published is the diagnosis that the member is known to have.
	published map[string]string
}

// Run returns only when the context ends.
func (a *Agent) Run(ctx context.Context) {
	a.Network.ToHub = true
	invited := changes(ctx, a.Member, client.InNamespace(a.Namespace), client.MatchingFields{"metadata.name": fleet.BootstrapName})
	for pace := pacing(); ctx.Err() == nil; {
		began := time.Now()
		err := a.attempt(ctx, invited)
		if err == nil || time.Since(began) > time.Minute {
			pace = pacing()
		}
		if err == nil || ctx.Err() != nil {
			continue
		}
		a.publish(ctx, a.withMissingPermissions(ctx, err))
		select {
		case <-ctx.Done():
		case <-invited:
			pace = pacing()
		case <-time.After(pace.Step()):
		}
	}
}

func pacing() *wait.Backoff {
	return &wait.Backoff{Duration: 25 * time.Millisecond, Factor: 1.5, Jitter: 0.2, Steps: math.MaxInt, Cap: 5 * time.Second}
}

// attempt returns nil when the agent is to start over at once, as with a new credential.
func (a *Agent) attempt(ctx context.Context, invited <-chan struct{}) error {
	held, err := a.load(ctx)
	if err != nil {
		return err
	}
	var lost error
	if a.moving(ctx, held) {
		// Until the other hub has answered, the agent stays with the one that it has.
		before := held.DeepCopy()
		if err = a.join(ctx, held); err == nil {
			return nil
		}
		log.FromContext(ctx).Error(err, "joining the hub of the new bootstrap Secret")
		held.Secret = before
	}
	if held.hasJoined() {
		if lost = a.serve(ctx, held, invited); !fleet.NeedsRegistration(fleet.ReasonOf(lost)) {
			return lost
		}
	}
	if err := a.join(ctx, held); err != nil {
		return errors.Join(lost, err)
	}
	return nil
}

// withMissingPermissions names all that the member denies, where one refusal names only the first.
func (a *Agent) withMissingPermissions(ctx context.Context, err error) error {
	if !apierrors.IsForbidden(err) {
		return err
	}
	return cmp.Or(a.reviewMember(ctx, nil), err)
}

func (a *Agent) reviewMember(ctx context.Context, account *client.ObjectKey) error {
	return a.Permissions().Review(ctx, a.Member, "on the member, ServiceAccount "+a.Account().String(), account)
}

// publish keeps the diagnosis where it can be read while the hub is out of reach.
func (a *Agent) publish(ctx context.Context, trouble error) {
	diagnosis := map[string]string{}
	for _, finding := range fleet.Findings(trouble) {
		diagnosis[finding.Reason] = strings.TrimPrefix(diagnosis[finding.Reason]+"; "+finding.Message, "; ")
	}
	if a.published != nil && maps.Equal(diagnosis, a.published) {
		return
	}
	log.FromContext(ctx).Info("the diagnosis has changed", "faults", diagnosis)
	stored := &corev1.ConfigMap{ObjectMeta: fleet.Stored(a.key(fleet.DiagnosisName))}
	err := client.IgnoreNotFound(a.Member.Get(ctx, a.key(fleet.DiagnosisName), stored))
	if err == nil && !maps.Equal(stored.Data, diagnosis) {
		stored.Data = diagnosis
		err = fleet.Save(ctx, a.Member, stored)
	}
	if a.published = diagnosis; err != nil {
		log.FromContext(ctx).Error(err, "storing the diagnosis")
		a.published = nil
	}
}

func (a *Agent) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: a.Namespace, Name: name}
}

// changes signals whenever one of the chosen Secrets may have changed, until the context ends.
func changes(ctx context.Context, cluster *fleet.Cluster, selection ...client.ListOption) <-chan struct{} {
	changed := make(chan struct{}, 1)
	// Each new watch starts with the Secrets as they are, so nothing is missed in between.
	go wait.JitterUntilWithContext(ctx, func(ctx context.Context) {
		events, err := cluster.Watch(ctx, &corev1.SecretList{}, selection...)
		if err != nil {
			return // Whoever waits also has a timer, and reports what is wrong.
		}
		defer events.Stop()
		for range events.ResultChan() {
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	}, 2*time.Second, 1, false)
	return changed
}
