package pipeline

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// References reads Secrets that are not ours, and so not in the main cache. A cache of every Secret's metadata
// says when one has changed, and only the content of those in use is held.
type References struct {
	// Metadata is a cache that holds Secrets as metadata.
	Metadata client.Reader

	mutex sync.Mutex
	known map[client.ObjectKey]*corev1.Secret
}

// SecretMetadata returns an empty object for watching or reading a Secret's metadata.
func SecretMetadata() *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}
}

// Referenced reads any Secret. The data is shared: it must not be changed.
func (p *Pass[O]) Referenced(ctx context.Context, key client.ObjectKey) (data Data, found bool, err error) {
	references := p.engine.References
	if !p.live {
		metadata := SecretMetadata()
		if found, err := find(ctx, references.Metadata, key, metadata); !found {
			references.remember(key, nil)
			return nil, false, err
		}
		if secret := references.recall(key); secret != nil && secret.ResourceVersion == metadata.ResourceVersion {
			return secret.Data, true, nil
		}
	}
	secret := &corev1.Secret{}
	if found, err := find(ctx, p.engine.Live, key, secret); !found {
		return nil, false, err
	}
	references.remember(key, secret)
	return secret.Data, true, nil
}

func (r *References) recall(key client.ObjectKey) *corev1.Secret {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.known[key]
}

func (r *References) remember(key client.ObjectKey, secret *corev1.Secret) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.known == nil {
		r.known = map[client.ObjectKey]*corev1.Secret{}
	}
	if secret == nil {
		delete(r.known, key)
	} else {
		r.known[key] = secret
	}
}
