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
	// Metadata is a cache that holds, as metadata, the Secrets and ConfigMaps that the main one lacks.
	Metadata client.Reader

	mutex sync.Mutex
	known map[identity]content
}

type content struct {
	resourceVersion string
	data            Data
}

// MetadataOf returns an empty object for watching or reading the metadata of Secrets, or of ConfigMaps.
func MetadataOf(kind client.Object) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kindOf(kind)}}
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
		version, err := p.cachedVersion(ctx, key, into)
		if known := references.recall(id); err != nil || known.resourceVersion == version {
			return known.data, err == nil && version != "", err
		}
	}
	// This also covers an object that is in neither cache, on its way from one to the other.
	if found, err := find(ctx, p.engine.Live, key, into); !found {
		references.remember(id, content{})
		return nil, false, err
	}
	read := content{into.GetResourceVersion(), dataOf()}
	references.remember(id, read)
	return read.data, true, nil
}

// cachedVersion is empty for an object that no cache has. A user may point to one of ours, too.
func (p *Pass[O]) cachedVersion(ctx context.Context, key client.ObjectKey, like client.Object) (string, error) {
	theirs, ours := MetadataOf(like), blank(like)
	if found, err := find(ctx, p.engine.References.Metadata, key, theirs); found || err != nil {
		return theirs.ResourceVersion, err
	}
	_, err := find(ctx, p.engine.Client, key, ours)
	return ours.GetResourceVersion(), err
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
