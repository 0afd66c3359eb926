package datastore

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
)

// Split is a Keyspace whose resources are in several databases. Its first part has all that no other claims.
type Split []Part

// Part is one database of a Split.
type Part struct {
	Keyspace
	// Resources are as the API server's --etcd-servers-overrides names them.
	Resources []string
}

// oldFolders are those that the API server names otherwise than their resource.
var oldFolders = map[string]string{
	"nodes": "minions", "services": "services/specs", "endpoints": "services/endpoints", "replicationcontrollers": "controllers", "ingresses": "ingress",
}

func (s Split) partOf(key string) int {
	return max(0, slices.IndexFunc(s, func(part Part) bool {
		return slices.ContainsFunc(part.Resources, func(resource string) bool {
			name := path.Base(resource)
			return strings.HasPrefix(key, cmp.Or(oldFolders[name], name)+"/")
		})
	}))
}

// Scan implements Keyspace. Each part is read at a moment of its own.
func (s Split) Scan(ctx context.Context, prefix string) Entries {
	return func(yield func(Entry, error) bool) {
		for _, part := range s {
			for entry, err := range part.Scan(ctx, prefix) {
				if !yield(entry, err) || err != nil {
					return
				}
			}
		}
	}
}

// Replace implements Keyspace. It goes through the entries once for each part.
func (s Split) Replace(ctx context.Context, entries Entries) error {
	for i, part := range s {
		err := part.Replace(ctx, func(yield func(Entry, error) bool) {
			for entry, err := range entries {
				if (err != nil || s.partOf(entry.Key) == i) && !yield(entry, err) {
					return
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Close implements Keyspace.
func (s Split) Close() {
	for _, part := range s {
		part.Close()
	}
}
