package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/internal/fleet"
)

// retryPeriod is how soon the agent looks again while anything is wrong.
const retryPeriod = 10 * time.Second

// session is the agent's life with one credential.
type session struct {
	*Agent
	held       state
	credential fleet.Credential
	hub        *fleet.Cluster

	report fleet.Report
	sent   string
	// trouble is what the last examination found.
	trouble error
}

// serve returns nil when the agent has stored the next credential, or has another hub to try.
func (a *Agent) serve(ctx context.Context, held state, invited <-chan struct{}) (err error) {
	s := &session{Agent: a, held: held}
	if s.credential, err = held.credential(); err != nil {
		return err
	}
	if s.hub, err = a.Network.Open(s.credential.Login); err != nil {
		return err
	}
	defer s.hub.Close()
	s.report = fleet.Report{Credential: s.credential.ID, Registration: string(held.Data[keyRegistration])}

	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	// Heartbeats don't wait for a long apply.
	go wait.JitterUntilWithContext(ctx, func(ctx context.Context) {
		if err := s.fatal(beat(ctx, s.hub, s.credential)); err != nil {
			end(err)
		}
	}, a.Heartbeat*9/10, 0.1, false)

	changed := changes(ctx, s.hub, client.InNamespace(s.credential.Namespace))
	for due := time.Now(); ; {
		thorough := !time.Now().Before(due)
		renewed, err := s.sync(ctx, thorough)
		if renewed || err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		if thorough {
			due = time.Now().Add(wait.Jitter(a.Resync, 0.1))
		}
		if soon := time.Now().Add(retryPeriod); soon.Before(due) && s.troubled() {
			due = soon
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-changed:
			continue
		case <-invited:
		case <-time.After(time.Until(due)):
		}
		if a.moving(ctx, held) {
			return nil
		}
	}
}

// beat renews the Lease. The hub goes by the time at which its API server took the write.
func beat(ctx context.Context, hub *fleet.Cluster, c fleet.Credential) error {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: fleet.HeartbeatName}}
	before := lease.DeepCopy()
	lease.Spec.RenewTime = new(metav1.NowMicro())
	return hub.Patch(ctx, lease, client.MergeFrom(before), client.FieldOwner(fleet.AgentName))
}

// fatal passes on an error from the hub, unless it is a missing permission: the examination names those.
func (s *session) fatal(err error) error {
	if apierrors.IsForbidden(err) {
		return nil
	}
	return s.credential.Login.Explain(err)
}

func (s *session) troubled() bool {
	return s.trouble != nil || slices.ContainsFunc(slices.Collect(maps.Values(s.report.Work)), func(r fleet.Result) bool { return len(r.Failures) > 0 })
}

// sync does what the hub's Secrets say. Unless it is thorough, it passes over the orders that it has answered.
func (s *session) sync(ctx context.Context, thorough bool) (renewed bool, _ error) {
	var secrets corev1.SecretList
	denied := s.hub.List(ctx, &secrets, client.InNamespace(s.credential.Namespace))
	if err := s.fatal(denied); err != nil {
		return false, err
	}
	if thorough || denied != nil {
		s.trouble = s.examine(ctx)
	}

	results := map[string]fleet.Result{}
	for _, secret := range secrets.Items {
		if secret.Name == fleet.CredentialName {
			next, err := fleet.Unseal(secret.Data[fleet.KeySealed], s.held.key)
			if err == nil && next.ID != s.credential.ID {
				if err = s.adopt(ctx, s.held, next); err == nil {
					return true, nil
				}
			}
			if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
				return false, err
			} else if err != nil && (thorough || s.trouble == nil) {
				s.trouble = errors.Join(s.trouble, fmt.Errorf("the hub's next credential can't be used, so the present one stays: %w", err))
			}
		}
		if work, isOrder := strings.CutPrefix(secret.Name, fleet.OrderPrefix); isOrder {
			applier := fleet.Applier{Cluster: s.Member, ClusterID: s.report.Facts.ClusterID, Home: s.Namespace, Confined: s.Confined}
			results[work] = applier.Answer(ctx, fleet.OrderIn(secret.Data), s.report.Work[work], thorough)
		}
	}
	if denied == nil {
		s.report.Work = results
	}
	s.report.Findings = fleet.Findings(s.trouble)
	s.publish(ctx, s.trouble)
	return false, s.send(ctx, thorough)
}

// examine gathers the facts, and finds what is wrong on either side.
func (s *session) examine(ctx context.Context) error {
	facts, surveyErr := s.Member.Survey(ctx)
	claims, claimsErr := s.claims(ctx)
	facts.ClusterID = cmp.Or(claims.ClusterID, s.report.Facts.ClusterID)
	s.report.Facts = facts
	return errors.Join(
		cmp.Or(s.reviewMember(ctx, nil), surveyErr, claimsErr, s.retireBootstrap(ctx, s.held)),
		reviewHub(ctx, s.hub, s.credential),
	)
}

func reviewHub(ctx context.Context, hub *fleet.Cluster, c fleet.Credential) error {
	return c.Login.Explain(fleet.HubPermissions(c.Namespace).Review(ctx, hub, "on the hub, the agent of "+c.ClusterName, nil))
}

// send writes the report if it has changed or, in case the hub has lost it, if it is forced to.
func (s *session) send(ctx context.Context, force bool) error {
	encoded, err := s.report.Encode()
	if err != nil || encoded == s.sent && !force {
		return err
	}
	report := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.credential.Namespace, Name: fleet.ReportName}}
	before := report.DeepCopy()
	report.Data = map[string]string{fleet.ReportName: encoded}
	if err = s.hub.Patch(ctx, report, client.MergeFrom(before), client.FieldOwner(fleet.AgentName)); err == nil {
		s.sent = encoded
	}
	return s.fatal(err)
}
