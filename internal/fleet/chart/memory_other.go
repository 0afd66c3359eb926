//go:build !linux

package chart

// limitMemory sets no limit. The operator runs only on Linux, so this process renders for `tenon plan`, on its user's own machine.
func limitMemory() error { return nil }
