// Package sandbox runs a real one-node Kubernetes cluster with Tenon installed, with no
// container engine and no registry. The demo, the end-to-end tests and the benchmarks share it.
//
// It needs Linux and root. It lives in namespaces of its own and has no uplink.
package sandbox
