// Package pipeline reconciles a custom resource through an ordered list of Resource handlers.
//
// Each pass runs first against the cache, where it can't write. If a handler wants to write, the pass starts over
// against the API server. So a quiet pass is free, and no write is ever decided by a stale cache.
package pipeline

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/utilities"
)

// Owner is a custom resource that a pipeline reconciles.
type Owner interface {
	client.Object
	Report() *v1alpha1.Report
}

// Resource keeps one thing as its owner's spec asks, and hands a V to the handlers that depend on it.
// A handler lives for one pass. Most are one of the shapes Object, Credential, Root and Task.
type Resource[O Owner, V any] interface {
	// Name labels the handler's objects, status row and metrics. It is permanent.
	Name() string
	// Needs lists the handlers that must succeed first.
	Needs() []Dependency
	// Define gathers inputs and says whether the resource is wanted. It never writes.
	Define(ctx context.Context, pass *Pass[O]) (wanted bool, err error)
	// CreateOrUpdate makes the resource what Define found it should be.
	CreateOrUpdate(ctx context.Context, pass *Pass[O]) (V, error)
	// CleanUp removes a resource that is unwanted, or whose owner is being deleted. It can't rely on other handlers.
	CleanUp(ctx context.Context, pass *Pass[O]) error
	// MakesKeys says whether the handler has regenerations to count.
	MakesKeys() bool
	// Row is what this pass saw. The engine adds the name, state and time.
	Row() v1alpha1.ResourceStatus
	// ShouldStatusBeUpdated says whether the recorded row must give way to the one that this pass saw.
	ShouldStatusBeUpdated(recorded, seen v1alpha1.ResourceStatus) bool
}

// None is the value of a handler that has nothing to hand on.
type None struct{}

// Base is the part of a Resource that every shape shares.
type Base struct {
	name  string
	needs []Dependency
	row   v1alpha1.ResourceStatus
}

// Named starts a handler with its name and the handlers that it needs.
func Named(name string, needs ...Dependency) Base {
	return Base{name: name, needs: needs}
}

// Name implements Resource.
func (b *Base) Name() string { return b.name }

// Needs implements Resource.
func (b *Base) Needs() []Dependency { return b.needs }

// MakesKeys implements Resource.
func (b *Base) MakesKeys() bool { return false }

// Row implements Resource.
func (b *Base) Row() v1alpha1.ResourceStatus { return b.row }

// ShouldStatusBeUpdated implements Resource: any difference counts, but that of the timestamp.
func (b *Base) ShouldStatusBeUpdated(recorded, seen v1alpha1.ResourceStatus) bool {
	seen.LastUpdate = recorded.LastUpdate
	return !utilities.Same(recorded, seen)
}

// wanted evaluates a shape's optional Wanted field.
func wanted[O Owner](predicate func(*Pass[O]) bool, pass *Pass[O]) bool {
	return predicate == nil || predicate(pass)
}
