package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"maps"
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
	// Generate makes new keys.
	Generate func(*Pass[O]) (Data, error)
	// Supplied, if set, may return a user's keys to take the place of Generate's. Other keys than the root's start a rotation.
	Supplied func() (Data, error)
	// Steps change the Secret in a rotation. An Advance handler moves through them.
	Steps Steps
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
	Public []byte
	Lifetime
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
	var next transition
	switch {
	case !found:
		next, err = r.first(ctx, pass)
	case !pass.owns(secret) && (!utilities.Unclaimed(secret.Labels) || metav1.GetControllerOf(secret) != nil):
		err = conflict(secret)
	default:
		if err = CheckFormat(secret); err == nil {
			next, err = r.answer(pass, secret)
		}
	}
	if err != nil {
		return none, err
	}

	// The value's Rotation points to the Secret, and so sees it as it is once stored.
	opened, err := r.open(pass, Secret{key.Name, changed(secret.Data, next.changes), Rotation{secret, r.Steps}})
	if err != nil {
		return none, err
	}
	annotations := labels.Merge(next.annotations, labels.Set{v1alpha1.AnnotationChecksum: utilities.Checksum(opened.Public)})
	if found && !pass.owns(secret) {
		annotations[v1alpha1.AnnotationAdopted] = "true"
	}
	data := Data{}
	maps.Copy(data, next.changes)
	maps.Copy(data, opened.Data)
	if err := pass.storeSecret(ctx, secret, v1alpha1.SecretRoot, data, next.reason, annotations); err != nil {
		return none, err
	}
	if end := opened.NotAfter; !end.IsZero() {
		pass.WarnAhead(end, end.Sub(opened.Issued)/5, "RootExpiring",
			"the CA in Secret %s expires at %s, and nothing that it signed works after that: rotate it", key.Name, end.Format(time.RFC3339))
	}
	r.row = secretRow(secret, opened.NotAfter, next.complaint)
	return opened.Value, nil
}

func (r *Root[O, V]) open(pass *Pass[O], secret Secret) (Opened[V], error) {
	opened, err := r.Open(pass, secret)
	if err != nil {
		return opened, corrupt(secret.Name, err)
	}
	return opened, nil
}

func corrupt(secret string, cause error) error {
	return Stall("RootCorrupt", "Secret %s can't be used, and is never replaced unasked: %v. Put a good copy back", secret, cause)
}

// transition is what a pass changes in a root's Secret.
type transition struct {
	changes     Data
	annotations labels.Set
	// reason is set if the changes hold a new key.
	reason Reason
	// complaint says why a request was not followed.
	complaint string
}

func (r *Root[O, V]) first(ctx context.Context, pass *Pass[O]) (transition, error) {
	// A witness that can't be asked yet is no reason to leave the cache.
	witness, err := r.Witness(ctx, pass)
	supplied, obstacle := r.supplied()
	if err := cmp.Or(err, obstacle, pass.GoLive()); err != nil {
		return transition{}, err
	}
	if witness != "" {
		return transition{}, Stall("RootMissing", "Secret %s is missing, but was in use, as %s shows. It is never replaced unasked: put it back from a backup", pass.Key(r.name).Name, witness)
	}
	keys, err := r.newKeys(pass, supplied)
	return transition{changes: keys, reason: Missing}, err
}

func (r *Root[O, V]) supplied() (Data, error) {
	if r.Supplied == nil {
		return nil, nil
	}
	return r.Supplied()
}

func (r *Root[O, V]) newKeys(pass *Pass[O], supplied Data) (Data, error) {
	if err := pass.GoLive(); err != nil || supplied != nil {
		return supplied, err
	}
	keys, err := r.Generate(pass)
	if err != nil {
		return nil, fmt.Errorf("making keys for Secret %s: %w", pass.Key(r.name).Name, err)
	}
	return keys, nil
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
