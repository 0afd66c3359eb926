package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/utilities"
)

// Credential is the shape for replaceable random material. It lives in the Secret <owner>-<handler>.
type Credential[O Owner] struct {
	Base
	// Wanted, if set, says whether the Secret should exist.
	Wanted func(*Pass[O]) bool
	// Gather, if set, reads what Describe needs.
	Gather func(context.Context, *Pass[O]) error
	// Describe says what the Secret should hold. When to make it again is the engine's business.
	Describe func(*Pass[O]) (Recipe, error)

	recipe Recipe
}

// Recipe describes one credential.
type Recipe struct {
	// Keys are those of the Secret that the recipe fills.
	Keys []string
	// Inputs is a checksum of everything that the credential is made from.
	Inputs string
	// Generate makes new keys.
	Generate func(context.Context) (Data, error)
	// Inspect, if set, checks stored keys. Any error but ErrSignerChanged means that they are corrupt.
	Inspect func(Data) (Lifetime, error)
	// Superseded, if set, recognises stored keys of another sort than is now asked for, which would look corrupt.
	Superseded func(Data) bool
	// Type and Labels, if set, are for a Secret that other tools look for.
	Type   corev1.SecretType
	Labels map[string]string
}

// ErrSignerChanged says that a credential is whole, but was not signed by the current signer.
var ErrSignerChanged = errors.New("signed by another signer")

// Lifetime is when a credential was issued and when it expires. The zero value never does.
type Lifetime struct {
	Issued, NotAfter time.Time
	// RenewAfter, if set, replaces two thirds of it.
	RenewAfter time.Duration
}

// MakesKeys implements Resource.
func (c *Credential[O]) MakesKeys() bool { return true }

// Define implements Resource.
func (c *Credential[O]) Define(ctx context.Context, pass *Pass[O]) (_ bool, err error) {
	if !wanted(c.Wanted, pass) {
		return false, nil
	}
	if c.Gather != nil {
		if err := c.Gather(ctx, pass); err != nil {
			return false, err
		}
	}
	c.recipe, err = c.Describe(pass)
	return true, err
}

// CreateOrUpdate implements Resource.
func (c *Credential[O]) CreateOrUpdate(ctx context.Context, pass *Pass[O]) (Secret, error) {
	secret := &corev1.Secret{}
	if _, err := pass.FindOwn(ctx, pass.Key(c.name), secret); err != nil {
		return Secret{}, err
	}
	if err := CheckFormat(secret); err != nil {
		return Secret{}, err
	}

	data := secret.Data
	lifetime, flaw := c.recipe.inspect(data)
	reason := c.recipe.reason(secret, flaw, pass.Now, pass.renewal(lifetime))
	if reason != "" {
		if err := pass.GoLive(); err != nil {
			return Secret{}, err
		}
		var err error
		if data, err = c.recipe.Generate(ctx); err == nil {
			lifetime, err = c.recipe.inspect(data)
		}
		if err != nil {
			return Secret{}, fmt.Errorf("making keys for Secret %s: %w", pass.Key(c.name).Name, err)
		}
		secret.Type, secret.Labels = cmp.Or(secret.Type, c.recipe.Type), labels.Merge(secret.Labels, c.recipe.Labels)
	}
	err := pass.storeSecret(ctx, secret, v1alpha1.SecretLeaf, data, reason, labels.Set{
		v1alpha1.AnnotationChecksum:        c.recipe.Inputs,
		v1alpha1.AnnotationContentChecksum: utilities.DataChecksum(data, c.recipe.Keys...),
	})
	if err != nil {
		return Secret{}, err
	}

	if renewal := pass.renewal(lifetime); !renewal.IsZero() {
		pass.WakeAt(renewal)
	}
	_, complaint := requestOn(secret)
	c.row = secretRow(secret, lifetime.NotAfter, complaint)
	return Secret{Name: secret.Name, Data: secret.Data}, nil
}

// CleanUp implements Resource.
func (c *Credential[O]) CleanUp(ctx context.Context, pass *Pass[O]) error {
	return pass.removeSecret(ctx)
}

func (r Recipe) inspect(data Data) (Lifetime, error) {
	for _, key := range r.Keys {
		if len(data[key]) == 0 {
			return Lifetime{}, fmt.Errorf("%s is empty", key)
		}
	}
	if r.Inspect == nil {
		return Lifetime{}, nil
	}
	return r.Inspect(data)
}

// reason says why the Secret needs new keys, if it does. The flaw is what inspecting it found.
func (r Recipe) reason(secret *corev1.Secret, flaw error, now, renewal time.Time) Reason {
	asked, _ := requestOn(secret)
	content, sealed := secret.Annotations[v1alpha1.AnnotationContentChecksum]
	switch {
	case secret.ResourceVersion == "":
		return Missing
	case asked == start:
		return RotationRequested
	case r.Superseded != nil && r.Superseded(secret.Data):
		return InputsChanged
	case flaw != nil && !errors.Is(flaw, ErrSignerChanged), sealed && content != utilities.DataChecksum(secret.Data, r.Keys...):
		return Corrupt
	case flaw != nil:
		return SignerChanged
	case secret.Annotations[v1alpha1.AnnotationChecksum] != r.Inputs:
		return InputsChanged
	case !renewal.IsZero() && !now.Before(renewal):
		return Expiring
	}
	return ""
}
