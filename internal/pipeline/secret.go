package pipeline

import (
	"bytes"
	"context"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
)

// Data is the content of a Secret.
type Data = map[string][]byte

// Secret is a stored Credential or Root, as its dependents see it.
type Secret struct {
	Name string
	Data Data
	// Rotation is a root's. Its Step is empty while none is under way.
	Rotation Rotation
}

// Reason is why keys were made.
type Reason string

// The reasons, in the order in which they are checked.
const (
	Missing           Reason = "Missing"
	RotationRequested Reason = "RotationRequested"
	Corrupt           Reason = "Corrupt"
	SignerChanged     Reason = "SignerChanged"
	InputsChanged     Reason = "InputsChanged"
	Expiring          Reason = "Expiring"
)

// format is the version of the layout of what the engine stores.
const format = "1"

// CheckFormat refuses an object that a later release wrote in a layout which this one would misread.
func CheckFormat(object client.Object) error {
	if found, set := object.GetAnnotations()[v1alpha1.AnnotationFormat]; set && found != format {
		return Stall("UnknownFormat", "%s has format %.16q, and this operator reads format %s: upgrade the operator", describe(object), found, format)
	}
	return nil
}

// Stored starts the metadata of an object that holds the running handler's state. It has no owner reference:
// a foreground deletion would collect it before the finalizer has decided whether to keep it.
func (p *Pass[O]) Stored(suffix string) metav1.ObjectMeta {
	key := p.Key(suffix)
	return metav1.ObjectMeta{
		Namespace:   key.Namespace,
		Name:        key.Name,
		Labels:      p.Labels(),
		Annotations: map[string]string{v1alpha1.AnnotationFormat: format},
	}
}

// storeSecret puts data and our metadata into the running handler's Secret, which may be new, and writes it on a
// difference. An empty annotation is removed.
// With a reason the data is new keys, and the same write answers any request for them.
func (p *Pass[O]) storeSecret(ctx context.Context, secret *corev1.Secret, class string, data Data, reason Reason, annotations labels.Set) error {
	before := *secret // Each of its maps is copied before it changes.
	ours := p.Stored(p.pipeline.running.name)
	ours.Labels[v1alpha1.LabelSecret] = class

	secret.Namespace, secret.Name = ours.Namespace, ours.Name
	secret.Labels = labels.Merge(secret.Labels, ours.Labels)
	annotateSecret(secret, labels.Merge(ours.Annotations, annotations))
	secret.Data = changed(secret.Data, data)
	if reason != "" {
		secret.Annotations[v1alpha1.AnnotationReason] = string(reason)
		secret.Annotations[v1alpha1.AnnotationRotatedAt] = p.Now.UTC().Format(time.RFC3339)
		// A supplied key may start the rotation that "complete" was set for.
		if class == v1alpha1.SecretLeaf || reason != InputsChanged {
			delete(secret.Annotations, v1alpha1.AnnotationRotate)
		}
		delete(secret.Annotations, v1alpha1.AnnotationKamajiRotate)
	}
	if maps.Equal(before.Labels, secret.Labels) && maps.Equal(before.Annotations, secret.Annotations) && maps.EqualFunc(before.Data, secret.Data, bytes.Equal) {
		return nil
	}
	if err := p.Save(ctx, secret); err != nil {
		return err
	}
	if reason != "" {
		p.regenerated = append(p.regenerated, regeneration{p.pipeline.running.name, reason})
	}
	return nil
}

// changed lays changes over a copy of data. A nil value removes its key.
func changed(data, changes Data) Data {
	result := Data{}
	maps.Copy(result, data)
	for key, value := range changes {
		if result[key] = value; value == nil {
			delete(result, key)
		}
	}
	return result
}

// KeepSecrets is for a deletion, and spares the Secrets of the handlers that have yet to clean up.
func (p *Pass[O]) KeepSecrets() { p.keep = true }

// removeSecret deletes the running handler's Secret, unless it is to outlive its owner.
// One that was adopted is given back: it may have other uses, and the owner's author may have no right to delete it.
func (p *Pass[O]) removeSecret(ctx context.Context) error {
	if p.Deleting() && (p.keep || p.engine.Kind.KeepsSecrets != nil && p.engine.Kind.KeepsSecrets(p.Owner)) {
		return nil
	}
	secret := &corev1.Secret{}
	if found, err := p.Find(ctx, p.Key(p.pipeline.running.name), secret); !found || !p.owns(secret) {
		return err
	}
	if !metav1.HasAnnotation(secret.ObjectMeta, v1alpha1.AnnotationAdopted) {
		return p.delete(ctx, p.engine.Client, secret)
	}
	for label := range p.Labels() {
		delete(secret.Labels, label)
	}
	delete(secret.Labels, v1alpha1.LabelSecret)
	return p.Save(ctx, secret)
}

// secretRow is a ready Secret's row. A message on a ready row is a warning.
func secretRow(secret *corev1.Secret, notAfter time.Time, warning string) v1alpha1.ResourceStatus {
	row := v1alpha1.ResourceStatus{
		Reason:   secret.Annotations[v1alpha1.AnnotationReason],
		Checksum: secret.Annotations[v1alpha1.AnnotationChecksum],
		Message:  warning,

		RotationStep: stepOf(secret),
	}
	if !notAfter.IsZero() {
		row.NotAfter = &metav1.Time{Time: notAfter}
	}
	return row
}
