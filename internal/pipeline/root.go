package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/utilities"
)

// Root is the shape for a key that nothing can replace: a CA, or a key that signs tokens or encrypts data.
// It lives in the Secret <owner>-<handler>, is made once, and is never made again unasked.
type Root[O Owner, V any] struct {
	Base
	// Wanted, if set, says whether the Secret should exist. One that does is kept either way.
	Wanted func(*Pass[O]) bool
	// Generate makes the first keys.
	Generate func(*Pass[O]) (Data, error)
	// Open checks stored keys, which may be a user's own.
	Open func(*Pass[O], Secret) (Opened[V], error)
	// Witness is asked when the Secret is missing.
	Witness Witness[O]
}

// Witness names something that proves an earlier use of a root, if there is any.
type Witness[O Owner] func(context.Context, *Pass[O]) (string, error)

// Opened is a root that was found to be valid.
type Opened[V any] struct {
	Value V
	// Data is the Secret's full layout, which a user's own Secret may have had only part of.
	Data Data
	// Public identifies the root, and is safe to publish a checksum of.
	Public   []byte
	NotAfter time.Time
}

// MakesKeys implements Resource.
func (r *Root[O, V]) MakesKeys() bool { return true }

// Define implements Resource.
func (r *Root[O, V]) Define(_ context.Context, pass *Pass[O]) (bool, error) {
	return wanted(r.Wanted, pass), nil
}

// CreateOrUpdate implements Resource.
func (r *Root[O, V]) CreateOrUpdate(ctx context.Context, pass *Pass[O]) (none V, _ error) {
	key, secret := pass.Key(r.name), &corev1.Secret{}
	found, err := pass.Find(ctx, key, secret)
	if err != nil {
		return none, err
	}

	data, reason := secret.Data, Reason("")
	switch {
	case !found:
		reason = Missing
		data, err = r.generate(ctx, pass)
	case pass.owns(secret), utilities.Unclaimed(secret.Labels) && metav1.GetControllerOf(secret) == nil:
		err = CheckFormat(secret)
	default:
		err = conflict(secret)
	}
	if err != nil {
		return none, err
	}

	opened, err := r.Open(pass, Secret{key.Name, data})
	if err != nil {
		return none, Stall("RootCorrupt", "Secret %s can't be used, and is never replaced unasked: %v. Put a good copy back", key.Name, err)
	}
	annotations := labels.Set{v1alpha1.AnnotationChecksum: utilities.Checksum(opened.Public)}
	if found && !pass.owns(secret) {
		annotations[v1alpha1.AnnotationAdopted] = "true"
	}
	if err := pass.storeSecret(ctx, secret, v1alpha1.SecretRoot, opened.Data, reason, annotations); err != nil {
		return none, err
	}

	if !opened.NotAfter.IsZero() {
		pass.WakeAt(opened.NotAfter)
	}
	var warning string
	if requested, complaint := rotationRequest(secret); requested || complaint != "" {
		warning = fmt.Sprintf("Secret %s is a root, and rotating a root is not supported: remove the annotation that asks for it", key.Name)
	}
	r.row = secretRow(secret, opened.NotAfter, warning)
	return opened.Value, nil
}

func (r *Root[O, V]) generate(ctx context.Context, pass *Pass[O]) (Data, error) {
	// A witness that can't be asked yet is no reason to leave the cache.
	name := pass.Key(r.name).Name
	witness, err := r.Witness(ctx, pass)
	if err := cmp.Or(err, pass.GoLive()); err != nil {
		return nil, err
	}
	if witness != "" {
		return nil, Stall("RootMissing", "Secret %s is missing, but was in use, as %s shows. It is never replaced unasked: put it back from a backup", name, witness)
	}
	data, err := r.Generate(pass)
	if err != nil {
		return nil, fmt.Errorf("making keys for Secret %s: %w", name, err)
	}
	return data, nil
}

// CleanUp implements Resource. Only the owner's deletion removes a root.
func (r *Root[O, V]) CleanUp(ctx context.Context, pass *Pass[O]) error {
	if !pass.Deleting() {
		return nil
	}
	return pass.removeSecret(ctx)
}

// SecretWitness names the first of these handlers' Secrets that exists, for a Root's Witness.
func (p *Pass[O]) SecretWitness(ctx context.Context, handlers ...string) (string, error) {
	for _, handler := range handlers {
		secret := &corev1.Secret{}
		found, err := p.Find(ctx, p.Key(handler), secret)
		if err != nil {
			return "", err
		}
		if found && p.Owns(handler, secret) {
			return describe(secret), nil
		}
	}
	return "", nil
}
