package datastore

import (
	"testing"

	"tenon.dev/tenon/internal/datastore/etcd"
)

func TestWhenToDefragment(t *testing.T) {
	for _, c := range []struct {
		size, inUse         int64
		serving, whenIsFull bool
	}{
		{size: 90, inUse: 1},
		{size: 400, inUse: 250},
		{size: 400, inUse: 150, serving: true},
		{size: 900, inUse: 750, serving: true},
		{size: 1000, inUse: 950},
		{size: 1000, inUse: 500, serving: true, whenIsFull: true},
		{size: 950, inUse: 870, whenIsFull: true},
		{size: 902, inUse: 899},
	} {
		usage := etcd.Usage{Size: c.size, InUse: c.inUse, Quota: 1000}
		if got := worthDefragmenting(usage); got != c.serving {
			t.Errorf("worthDefragmenting(%+v) = %t", usage, got)
		}
		if got := defragmentingMakesRoom(usage); got != c.whenIsFull {
			t.Errorf("defragmentingMakesRoom(%+v) = %t", usage, got)
		}
	}
}
