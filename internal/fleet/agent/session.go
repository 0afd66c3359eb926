package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/fleet/join"
	"tenon.dev/tenon/internal/fleet/work"
)

// retryPeriod is how soon the agent does another full sync while anything is wrong.
const retryPeriod = 10 * time.Second

// session is the agent's connection to the hub with one credential.
type session struct {
	*Agent
	stored     state
	credential join.Credential
	hub        *fleet.Cluster

	// orders are those that the hub last listed, by the names of their Works.
	orders  map[string]work.Order
	monitor *work.Monitor

	report join.Report
	// sentReport is the encoded report that the hub last accepted.
	sentReport string
	// extraHeartbeat follows each new report. A rollout goes on only if it hears from the agent once its Work has had time to settle.
	extraHeartbeat *time.Timer
	// problems joins the errors that the last checks found.
	problems error
}

// runSession sends heartbeats, and syncs with the hub on every change there and every Resync.
// In between, it repairs each of the Works' objects that changes.
// It returns nil when the agent has stored a new credential, or has another hub to try.
func (a *Agent) runSession(ctx context.Context, stored state, bootstrapChanged <-chan struct{}) error {
	credential, err := stored.credential()
	if err != nil {
		return err
	}
	hub, err := a.Network.Open(credential.Login)
	if err != nil {
		return err
	}
	defer hub.Close()
	s := &session{Agent: a, stored: stored, credential: credential, hub: hub}
	s.report = join.Report{Credential: credential.ID, Registration: string(stored.Data[keyRegistration])}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// Heartbeats have a goroutine of their own, so that a long apply doesn't delay them.
	go wait.JitterUntilWithContext(ctx, func(ctx context.Context) {
		if err := s.fatalError(renewLease(ctx, hub, credential)); err != nil {
			cancel(err)
		}
	}, a.Heartbeat*9/10, 0.1, false)

	// The next regular heartbeat reports any error.
	s.extraHeartbeat = time.AfterFunc(math.MaxInt64, func() { _ = renewLease(ctx, hub, credential) })
	defer s.extraHeartbeat.Stop()

	hubChanged := watchSecrets(ctx, hub, client.InNamespace(credential.Namespace))
	objectChanged := make(chan struct{}, 1)
	s.monitor = work.NewMonitor(ctx, a.Member, func() { signal(objectChanged) })
	defer s.monitor.Close()

	nextFullSync, onlyRepair := time.Now(), false
	for {
		full := !time.Now().Before(nextFullSync)
		var renewed bool
		if onlyRepair && !full {
			s.executeOrders(ctx, false)
			err = s.sendReport(ctx, false)
		} else {
			renewed, err = s.sync(ctx, full)
		}
		if renewed || err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		if full {
			nextFullSync = time.Now().Add(wait.Jitter(a.Resync, 0.1))
		}
		if retry := time.Now().Add(retryPeriod); retry.Before(nextFullSync) && s.needsRetry() {
			nextFullSync = retry
		}
		onlyRepair = false
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-hubChanged:
			continue
		case <-objectChanged:
			if onlyRepair = true; time.Now().Before(nextFullSync) {
				continue
			}
		case <-bootstrapChanged:
		case <-time.After(time.Until(nextFullSync)):
		}
		if a.hasBootstrapForOtherHub(ctx, stored) {
			return nil
		}
	}
}

// renewLease sends one heartbeat. The hub goes by the time at which its API server took the write, not by the agent's clock.
func renewLease(ctx context.Context, hub *fleet.Cluster, credential join.Credential) error {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: credential.Namespace, Name: join.HeartbeatName}}
	before := lease.DeepCopy()
	lease.Spec.RenewTime = new(metav1.NowMicro())
	return hub.Patch(ctx, lease, client.MergeFrom(before), client.FieldOwner(join.AgentName))
}

// fatalError returns an error from the hub if it should end the session. A missing permission doesn't: runChecks reports those.
func (s *session) fatalError(err error) error {
	if apierrors.IsForbidden(err) {
		return nil
	}
	return s.credential.Login.Explain(err)
}

func (s *session) needsRetry() bool {
	for _, result := range s.report.Work {
		if len(result.Failures) > 0 {
			return true
		}
	}
	return s.problems != nil
}

// sync acts on the Secrets in the agent's namespace on the hub, which hold its next credential and its Work, and then reports back.
// A full sync also runs the checks, and applies every object again.
func (s *session) sync(ctx context.Context, full bool) (renewed bool, _ error) {
	var secrets corev1.SecretList
	listErr := s.hub.List(ctx, &secrets, client.InNamespace(s.credential.Namespace))
	if err := s.fatalError(listErr); err != nil {
		return false, err
	}
	if full || listErr != nil {
		s.problems = s.runChecks(ctx)
	}

	orders := map[string]work.Order{}
	for _, secret := range secrets.Items {
		if secret.Name == join.CredentialName {
			renewed, err := s.renewCredential(ctx, secret.Data[join.KeySealed])
			switch {
			case renewed:
				return true, nil
			case apierrors.IsConflict(err), apierrors.IsNotFound(err):
				return false, err
			case err != nil && (full || s.problems == nil):
				err = fmt.Errorf("the hub's next credential can't be used, so the agent keeps its current one: %w", err)
				s.problems = errors.Join(s.problems, err)
			}
		}
		if name, isOrder := strings.CutPrefix(secret.Name, work.OrderPrefix); isOrder {
			orders[name] = work.ParseOrder(secret.Data)
		}
	}
	// An agent that can't read its orders executes none, because the hub may have withdrawn them.
	if listErr == nil {
		s.orders = orders
		s.executeOrders(ctx, full)
	} else {
		s.monitor.Retain(nil)
	}
	s.report.Findings = fleet.FindingsOf(s.problems)
	s.saveDiagnosis(ctx, s.problems)
	return false, s.sendReport(ctx, full)
}

// executeOrders puts the results of the orders into the report. Without applyAll, it applies only what is new or has changed.
func (s *session) executeOrders(ctx context.Context, applyAll bool) {
	applier := work.Applier{
		Cluster:   s.Member,
		ClusterID: s.report.Facts.ClusterID,
		Namespace: s.Namespace,
		Confined:  s.Confined,
		Monitor:   s.monitor,
	}
	s.report.Work = applier.SyncAll(ctx, s.orders, s.report.Work, applyAll)
}

// renewCredential stores the hub's latest credential, unless the session is already using it.
func (s *session) renewCredential(ctx context.Context, sealed []byte) (renewed bool, _ error) {
	latest, err := join.Unseal(sealed, s.stored.privateKey)
	if err != nil || latest.ID == s.credential.ID {
		return false, err
	}
	err = s.saveCredential(ctx, s.stored, latest)
	return err == nil, err
}

// runChecks refreshes the facts in the report, and returns what is wrong on the member cluster and on the hub.
func (s *session) runChecks(ctx context.Context) error {
	facts, factsErr := s.Member.ReadFacts(ctx)
	spec, specErr := s.registrationSpec(ctx)
	facts.ClusterID = cmp.Or(spec.ClusterID, s.report.Facts.ClusterID)
	if s.Confined {
		facts.ConfinedTo = s.Namespace
	}
	s.report.Facts = facts
	// Missing permissions come first, because they would explain the other errors.
	memberErr := cmp.Or(s.checkMemberPermissions(ctx, nil), factsErr, specErr, s.deleteUsedBootstrap(ctx, s.stored))
	return errors.Join(memberErr, checkHubPermissions(ctx, s.hub, s.credential))
}

// sendReport writes the report if it has changed. With force it writes an unchanged report too, in case the hub has lost it.
func (s *session) sendReport(ctx context.Context, force bool) error {
	encoded, err := s.report.Encode()
	if err != nil || encoded == s.sentReport && !force {
		return err
	}
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.credential.Namespace, Name: join.ReportName}}
	before := configMap.DeepCopy()
	configMap.Data = map[string]string{join.ReportName: encoded}
	if err := s.hub.Patch(ctx, configMap, client.MergeFrom(before), client.FieldOwner(join.AgentName)); err != nil {
		return s.fatalError(err)
	}
	if encoded != s.sentReport && len(s.report.Work) > 0 {
		s.extraHeartbeat.Reset(work.SettlingTime + 2*time.Second)
	}
	s.sentReport = encoded
	return nil
}
