package chart

import (
	"fmt"
	"runtime/debug"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// limitMemory has the kernel refuse this process more than maxMemoryBytes, beyond what it has at its start.
func limitMemory() error {
	self, err := procfs.Self()
	if err != nil {
		return fmt.Errorf("limiting memory: %w", err)
	}
	status, err := self.NewStatus()
	if err != nil {
		return fmt.Errorf("limiting memory: %w", err)
	}
	// Garbage is collected in time, and so doesn't count.
	debug.SetMemoryLimit(maxMemoryBytes / 2)
	limit := status.VmData + maxMemoryBytes
	return unix.Setrlimit(unix.RLIMIT_DATA, &unix.Rlimit{Cur: limit, Max: limit})
}
