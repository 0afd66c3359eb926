package pipeline

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// AnnounceOn makes an Event on an object that need not be the owner. It belongs inside Change.
// The subject names what the Event is about: Kubernetes merges Events that differ only in their message.
func (p *Pass[O]) AnnounceOn(ctx context.Context, object client.Object, subject corev1.ObjectReference, eventType, reason, message string) {
	log.FromContext(ctx).Info(message, "reason", reason)
	p.engine.Events.Eventf(object, &subject, eventType, reason, p.pipeline.running.name, "%s", tidy(message))
}
