package node

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// kubeletSysctls belong to the whole kernel, and the kubelet insists on these values.
// It is shown plain files that hold them, so that the host keeps its own.
var kubeletSysctls = map[string]string{
	"vm/overcommit_memory":      "1",
	"vm/panic_on_oom":           "0",
	"kernel/panic":              "10",
	"kernel/panic_on_oops":      "1",
	"kernel/keys/root_maxkeys":  "1000000",
	"kernel/keys/root_maxbytes": "25000000",
}

// scratchDir is on the node's own /run.
const scratchDir = "/run/node"

// A mounter does nothing after its first failure, so that mounts can be written as a list.
type mounter struct {
	err error
}

func (m *mounter) do(step func() error) {
	if m.err == nil {
		m.err = step()
	}
}

func (m *mounter) mount(source, target, fstype string, flags uintptr, options string) {
	m.do(func() error {
		if err := unix.Mount(source, target, fstype, flags, options); err != nil {
			return fmt.Errorf("mounting %s on %s: %w", source, target, err)
		}
		return nil
	})
}

func (m *mounter) mkdir(dir string) {
	m.do(func() error { return os.MkdirAll(dir, 0o755) })
}

func (m *mounter) fresh(fstype, target, options string) {
	m.mkdir(target)
	m.mount(fstype, target, fstype, 0, options)
}

func (m *mounter) bind(source, target string) {
	m.mount(source, target, "", unix.MS_BIND, "")
}

func (n Node) mountFilesystems(r record) error {
	var m mounter
	// From here on no mount reaches the host.
	m.mount("none", "/", "", unix.MS_REC|unix.MS_SLAVE, "")

	m.fresh("proc", "/proc", "")
	m.fresh("tmpfs", "/run", "mode=755")
	m.sys(r.Cgroups)
	m.overlay("/etc")
	m.sysctls()

	m.bind(n.Path("/var/log"), "/var/log")
	if strings.HasPrefix(r.Spec.Shared, "/var/lib/") {
		m.mkdir(n.Path(r.Spec.Shared))
		m.bind(r.Spec.Shared, n.Path(r.Spec.Shared))
	}
	m.mount(n.Path("/var/lib"), "/var/lib", "", unix.MS_BIND|unix.MS_REC, "")
	// containerd's snapshots are overlays, and one overlay can't write to another.
	if isOverlay(n.Dir) {
		m.fresh("tmpfs", "/var/lib/containerd", "mode=711")
	}
	for _, dir := range r.Spec.Blank {
		m.blank(dir)
	}

	// The kubelet's volume mounts must reach the containers.
	m.mount("none", "/", "", unix.MS_REC|unix.MS_SHARED, "")
	return m.err
}

// sys replaces /sys with one that shows the node's interfaces and cgroups. The host's
// is detached rather than covered, or runc would find its cgroups in the mount table.
func (m *mounter) sys(cgroups []cgroup) {
	m.do(func() error { return unix.Unmount("/sys", unix.MNT_DETACH) })
	m.fresh("sysfs", "/sys", "")
	m.fresh("tmpfs", cgroupRoot, "mode=755")
	for _, c := range cgroups {
		m.fresh(c.Type, c.MountPoint, strings.Join(c.Controllers, ","))
		// Controllers that share a hierarchy, like cpu,cpuacct, are also looked for by name.
		if names := strings.Split(filepath.Base(c.MountPoint), ","); len(names) > 1 {
			for _, name := range names {
				m.do(func() error { return os.Symlink(c.MountPoint, filepath.Join(cgroupRoot, name)) })
			}
		}
	}
}

// overlay keeps a folder's content in view, and what is written to it in memory.
func (m *mounter) overlay(dir string) {
	upper, work := filepath.Join(scratchDir, dir, "upper"), filepath.Join(scratchDir, dir, "work")
	m.mkdir(upper)
	m.mkdir(work)
	m.fresh("overlay", dir, fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s", dir, upper, work))
}

// blank makes a missing mount point in an overlay, so that it doesn't appear on the host. /etc already is one.
func (m *mounter) blank(dir string) {
	if _, err := os.Stat(dir); err != nil && !strings.HasPrefix(dir, "/etc/") {
		m.overlay(filepath.Dir(dir))
	}
	m.fresh("tmpfs", dir, "mode=755")
}

func (m *mounter) sysctls() {
	for name, value := range kubeletSysctls {
		file := filepath.Join(scratchDir, "sysctl", name)
		m.mkdir(filepath.Dir(file))
		m.do(func() error { return os.WriteFile(file, []byte(value+"\n"), 0o644) })
		m.bind(file, filepath.Join("/proc/sys", name))
	}
}

func isOverlay(path string) bool {
	var stat unix.Statfs_t
	return unix.Statfs(path, &stat) == nil && stat.Type == unix.OVERLAYFS_SUPER_MAGIC
}
