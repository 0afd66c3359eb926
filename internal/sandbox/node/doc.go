// Package node runs a machine within this one: a set of daemons in mount, network, PID,
// UTS, IPC and cgroup namespaces of their own. It knows nothing of what the daemons do.
//
// The first process of the namespaces supervises the rest. When it dies the kernel takes
// down every process, mount and interface, which leaves only files and cgroup folders.
package node
