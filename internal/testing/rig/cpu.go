//go:build e2e

package rig

import (
	"os"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	"github.com/prometheus/procfs"
)

// Millicores waits for a period, and returns the CPU that each program of the sandbox has used in it.
// The name of a program that runs in a pod ends in " (pod)". A process that ends during the period is left out.
func Millicores(period time.Duration) map[string]float64 {
	GinkgoHelper()
	before := sandboxProcesses()
	time.Sleep(period)
	used := map[string]float64{}
	for pid, after := range sandboxProcesses() {
		used[after.program] += 1000 * (after.cpuSeconds - before[pid].cpuSeconds) / period.Seconds()
	}
	return used
}

type processUsage struct {
	program    string
	cpuSeconds float64
}

func sandboxProcesses() map[int]processUsage {
	GinkgoHelper()
	sandbox, usage := "/tenon-"+os.Getenv("TENON_SANDBOX_NAME")+"/", map[int]processUsage{}
	for _, process := range Must(procfs.AllProcs()) {
		cgroups, _ := process.Cgroups() // A process that has just ended has none.
		i := slices.IndexFunc(cgroups, func(cgroup procfs.Cgroup) bool { return strings.Contains(cgroup.Path+"/", sandbox) })
		stat, err := process.Stat()
		if i < 0 || err != nil {
			continue
		}
		if strings.Contains(cgroups[i].Path, "/k8s.io/") {
			stat.Comm += " (pod)"
		}
		usage[process.PID] = processUsage{stat.Comm, stat.CPUTime()}
	}
	return usage
}
