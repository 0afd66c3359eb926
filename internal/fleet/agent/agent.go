// Package agent is the program that runs on a member cluster. It joins a hub, keeps its credential current, and applies Work.
package agent

import (
	"context"
	"errors"
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/fleet/join"
)

// Agent keeps all of its state in its namespace on the member cluster, so it may be stopped at any point.
type Agent struct {
	join.AgentDeployment
	Member *fleet.Cluster
	// Network says how to connect to the hub.
	Network fleet.Network
	// ClusterID, if set, replaces the cluster's own ID. An ID in the agent's ConfigMap takes precedence.
	ClusterID string
	// Pod is the name of the agent's pod. The hub shows it to whoever approves the registration.
	Pod string
	// Resync is how often the agent applies all objects again and checks its permissions.
	Resync time.Duration
	// Heartbeat is how often the agent renews its Lease, and so how soon it notices that the hub rejects it.
	Heartbeat time.Duration

	// savedDiagnosis is what the diagnosis ConfigMap is known to hold. It is nil if that is unknown.
	savedDiagnosis map[string]string
}

// Run retries after every error, and returns only when the context ends.
func (a *Agent) Run(ctx context.Context) {
	a.Network.ToHub = true
	bootstrapChanged := watchSecrets(ctx, a.Member,
		client.InNamespace(a.Namespace), client.MatchingFields{"metadata.name": join.BootstrapName})
	backoff := newBackoff()
	for ctx.Err() == nil {
		started := time.Now()
		err := a.runOnce(ctx, bootstrapChanged)
		if err == nil || time.Since(started) > time.Minute {
			backoff = newBackoff()
		}
		if err == nil || ctx.Err() != nil {
			continue
		}
		a.saveDiagnosis(ctx, a.withMissingPermissions(ctx, err))
		select {
		case <-ctx.Done():
		case <-bootstrapChanged:
			backoff = newBackoff()
		case <-time.After(backoff.Step()):
		}
	}
}

func newBackoff() *wait.Backoff {
	return &wait.Backoff{Duration: 25 * time.Millisecond, Factor: 1.5, Jitter: 0.2, Steps: math.MaxInt, Cap: 5 * time.Second}
}

// runOnce runs a session with the stored credential, and registers if there is no credential that works.
// It returns nil when the agent should start again at once, as it does with a new credential.
func (a *Agent) runOnce(ctx context.Context, bootstrapChanged <-chan struct{}) error {
	stored, err := a.loadState(ctx)
	if err != nil {
		return err
	}
	if a.hasBootstrapForOtherHub(ctx, stored) {
		// The agent stays with its current hub until the other hub has accepted it.
		before := stored.DeepCopy()
		if err = a.register(ctx, stored); err == nil {
			return nil
		}
		log.FromContext(ctx).Error(err, "joining the hub of the new bootstrap Secret")
		stored.Secret = before
	}
	var sessionErr error
	if stored.hasJoined() {
		sessionErr = a.runSession(ctx, stored, bootstrapChanged)
		if !fleet.NeedsRegistration(fleet.ReasonOf(sessionErr)) {
			return sessionErr
		}
	}
	if err := a.register(ctx, stored); err != nil {
		return errors.Join(sessionErr, err)
	}
	return nil
}

// key returns the key of an object in the agent's namespace on the member cluster.
func (a *Agent) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: a.Namespace, Name: name}
}

// watchSecrets signals whenever one of the selected Secrets may have changed, until the context ends.
func watchSecrets(ctx context.Context, cluster *fleet.Cluster, selection ...client.ListOption) <-chan struct{} {
	changed := make(chan struct{}, 1)
	// Each new watch starts with an event for every existing Secret, so no change between two watches is missed.
	go wait.JitterUntilWithContext(ctx, func(ctx context.Context) {
		events, err := cluster.Watch(ctx, &corev1.SecretList{}, selection...)
		if err != nil {
			return // The receiver also wakes on a timer, and reports the error when its own request fails.
		}
		defer events.Stop()
		for range events.ResultChan() {
			signal(changed)
		}
	}, 2*time.Second, 1, false)
	return changed
}

// signal wakes the receiver of a channel that has room for one signal. It never waits.
func signal(receiver chan<- struct{}) {
	select {
	case receiver <- struct{}{}:
	default:
	}
}
