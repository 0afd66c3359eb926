package controllers

import (
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// OptionalKind watches a kind from the moment that its CRD is found, so that the operator runs with or without it.
type OptionalKind struct {
	Mapper meta.RESTMapper
	Kind   schema.GroupVersionKind
	// Start begins the watch, or returns NotFound for a kind that is not served.
	Start func() error

	mutex   sync.Mutex
	watched atomic.Bool
}

// Watched reports whether the kind has been found.
func (k *OptionalKind) Watched() bool { return k.watched.Load() }

// Watch asks the API server for the kind, until it has once been found.
func (k *OptionalKind) Watch() (found bool, _ error) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.Watched() || k.Mapper == nil {
		return k.Watched(), nil
	}
	_, err := k.Mapper.RESTMapping(k.Kind.GroupKind(), k.Kind.Version)
	if err == nil && k.Start != nil {
		err = k.Start()
	}
	if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
		return false, nil
	}
	k.watched.Store(err == nil)
	return err == nil, err
}
