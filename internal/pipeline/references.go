package pipeline

import (
	"context"
	"maps"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// References reads Secrets and ConfigMaps that are not ours, and so not in the main cache. A cache of their metadata
// says when one has changed, and only the content of those in use is held.
type References struct {
	// Metadata is a cache that holds Secrets and ConfigMaps as metadata.
	Metadata client.Reader

	mutex sync.Mutex
	known map[identity]content
}

type content struct {
	resourceVersion string
	data            Data
}

// SecretMetadata returns an empty object for watching or reading a Secret's metadata.
func SecretMetadata() *metav1.PartialObjectMetadata { return metadataOf("Secret") }

// ConfigMapMetadata is the same for a ConfigMap.
func ConfigMapMetadata() *metav1.PartialObjectMetadata { return metadataOf("ConfigMap") }

func metadataOf(kind string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kind}}
}

// Referenced reads any Secret. The data is shared: it must not be changed.
func (p *Pass[O]) Referenced(ctx context.Context, key client.ObjectKey) (data Data, found bool, err error) {
	secret := &corev1.Secret{}
	return p.referenced(ctx, key, secret, func() Data { return secret.Data })
}

// ReferencedConfigMap is the same for a ConfigMap.
func (p *Pass[O]) ReferencedConfigMap(ctx context.Context, key client.ObjectKey) (data Data, found bool, err error) {
	configMap := &corev1.ConfigMap{}
	return p.referenced(ctx, key, configMap, func() Data {
		data := Data{}
		maps.Copy(data, configMap.BinaryData)
		for name, text := range configMap.Data {
			data[name] = []byte(text)
		}
		return data
	})
}

func (p *Pass[O]) referenced(ctx context.Context, key client.ObjectKey, into client.Object, dataOf func() Data) (Data, bool, error) {
	references, id := p.engine.References, identity{kindOf(into), key}
	if !p.live {
		metadata := metadataOf(id.kind)
		if found, err := find(ctx, references.Metadata, key, metadata); !found {
			references.remember(id, content{})
			return nil, false, err
		}
		if known := references.recall(id); known.resourceVersion == metadata.ResourceVersion {
			return known.data, true, nil
		}
	}
	if found, err := find(ctx, p.engine.Live, key, into); !found {
		return nil, false, err
	}
	read := content{into.GetResourceVersion(), dataOf()}
	references.remember(id, read)
	return read.data, true, nil
}

func (r *References) recall(id identity) content {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.known[id]
}

func (r *References) remember(id identity, read content) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.known == nil {
		r.known = map[identity]content{}
	}
	if read.resourceVersion == "" {
		delete(r.known, id)
	} else {
		r.known[id] = read
	}
}
