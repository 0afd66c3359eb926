package pipeline

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenon.dev/tenon/api/v1alpha1"
)

// regeneration is one handler's new keys.
type regeneration struct {
	handler string
	reason  Reason
}

var reasons = []Reason{Missing, RotationRequested, Corrupt, SignerChanged, InputsChanged, Expiring}

// announceRegenerations counts each of a pass's new keys, and gives those that share a reason one Event.
func (e *Engine[O]) announceRegenerations(ctx context.Context, pass *Pass[O]) {
	for _, reason := range reasons {
		var handlers []string
		for _, made := range pass.regenerated {
			if made.reason == reason {
				handlers = append(handlers, made.handler)
				e.Metrics.regenerations.WithLabelValues(e.Kind.Name, made.handler, string(reason)).Inc()
			}
		}
		if len(handlers) > 0 {
			e.announce(ctx, pass, corev1.EventTypeNormal, string(reason), handlers[0], "made new keys for "+strings.Join(handlers, ", "))
		}
	}
}

// announceChanges speaks only of what status did not already say, so a problem that lasts gets one Event.
func (e *Engine[O]) announceChanges(ctx context.Context, pass *Pass[O], before *v1alpha1.Report) {
	report := pass.Owner.Report()
	for _, row := range report.Resources {
		if recorded := before.Resource(row.Name); row.State == recorded.State && row.Message == recorded.Message {
			continue
		}
		switch {
		case row.State == v1alpha1.StateStalled, row.State == v1alpha1.StateFailed:
			e.announce(ctx, pass, corev1.EventTypeWarning, row.Reason, row.Name, row.Message)
		case row.State == v1alpha1.StateReady && row.Message != "":
			e.announce(ctx, pass, corev1.EventTypeWarning, "RotationRefused", row.Name, row.Message)
		}
	}
	for name, eventType := range noticeEvents {
		now, earlier := meta.FindStatusCondition(report.Conditions, name), meta.FindStatusCondition(before.Conditions, name)
		if now != nil && (earlier == nil || earlier.Message != now.Message) {
			e.announce(ctx, pass, eventType, now.Reason, name, now.Message)
		}
	}
	if ready := v1alpha1.ConditionReady; meta.IsStatusConditionTrue(report.Conditions, ready) && !meta.IsStatusConditionTrue(before.Conditions, ready) {
		e.announce(ctx, pass, corev1.EventTypeNormal, "Ready", "reconcile", "everything is in place")
	}
}

// announce gives the log and an Event the same sentence.
func (e *Engine[O]) announce(ctx context.Context, pass *Pass[O], eventType, reason, handler, message string) {
	log.FromContext(ctx).Info(message, "reason", reason)
	e.Events.Eventf(pass.Owner, nil, eventType, reason, handler, "%s", message)
}
