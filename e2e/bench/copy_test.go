//go:build e2e

package bench

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"

	"tenon.dev/tenon/internal/testing/rig"
	"tenon.dev/tenon/internal/utilities"
)

// newFilledTenant returns a serving tenant on the default DataStore, with this many more keys of 2 KiB.
// The keys belong to no resource, so the API server doesn't load them.
func newFilledTenant(ctx context.Context, keys int) *rig.Tenant {
	tenant := cluster.NewTenant(ctx, newNamespace(ctx), "copied", rig.Replicas(1), withRoom)
	tenant.WaitForReady(ctx)
	login := tenant.Login(ctx)
	etcd := login.Dial(cluster.DefaultDataStore().Endpoint())
	for batch := range keys / 100 {
		var puts []clientv3.Op
		for i := range 100 {
			key := fmt.Sprint(login.Prefix(), "filler/", batch, "/", i)
			puts = append(puts, clientv3.OpPut(key, string(utilities.RandomBytes(2<<10))))
		}
		rig.Must(etcd.Txn(ctx).Then(puts...).Commit())
	}
	return tenant
}

// measureBackup backs up a serving tenant, at two sizes.
func measureBackup(ctx context.Context) {
	folder := GinkgoT().TempDir()
	var backups []float64
	for _, keys := range []int{10_000, 100_000} {
		tenant := newFilledTenant(ctx, keys)
		start := time.Now()
		peak := runMeasured(ctx, "tenon", "backup", tenant.Name, "-n", tenant.Namespace,
			"--to", folder, "--key-file", filepath.Join(folder, "key"))
		backups = append(backups, time.Since(start).Seconds())
		recordTime(fmt.Sprintf("tenon backup of %d keys of 2 KiB", keys), time.Since(start), "")
		recordCount("Its peak memory, in MiB", peak/mebibyte, "150")
		tenant.Delete(ctx)
	}
	recordCount("Time to back up ten times the keys, over the first", backups[1]/backups[0], "12")
}

// runMeasured runs a program, and returns its peak memory in bytes. It samples the running process, because the peak
// that the kernel reports on exit starts from the parent's.
func runMeasured(ctx context.Context, program string, args ...string) (peak float64) {
	GinkgoHelper()
	cmd, ended := exec.CommandContext(ctx, program, args...), make(chan error)
	cmd.Stderr = GinkgoWriter
	Expect(cmd.Start()).To(Succeed())
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			Expect(err).NotTo(HaveOccurred())
			return peak
		case <-time.After(pollInterval):
			peak = max(peak, rig.PeakMemory(cmd.Process.Pid))
		}
	}
}
