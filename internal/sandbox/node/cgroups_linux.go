package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/util/wait"
)

const cgroupRoot = "/sys/fs/cgroup"

// A cgroup is the node's part of one hierarchy. Inside, it looks like the whole of it,
// so whatever the kubelet and runc create stays below Dir.
type cgroup struct {
	// Type is the filesystem's: "cgroup" or "cgroup2".
	Type        string
	MountPoint  string
	Controllers []string
	Dir         string
}

// unified is false for a v2 hierarchy beside v1 ones, which then have the controllers.
func (c cgroup) unified() bool { return c.Type == "cgroup2" && c.MountPoint == cgroupRoot }

func planCgroups(name string) ([]cgroup, error) {
	mounts, err := procfs.GetMounts()
	if err != nil {
		return nil, err
	}
	self, err := procfs.Self()
	if err != nil {
		return nil, err
	}
	memberships, err := self.Cgroups()
	if err != nil {
		return nil, err
	}
	return placeCgroups(name, mounts, memberships), nil
}

// placeCgroups nests the node in the caller's v1 cgroups, whose limits it then keeps.
// In v2 a cgroup with processes can't hand controllers down, so the node goes at the top.
func placeCgroups(name string, mounts []*procfs.MountInfo, memberships []procfs.Cgroup) []cgroup {
	var cgroups []cgroup
	for _, mount := range mounts {
		if !strings.HasPrefix(mount.MountPoint, cgroupRoot) {
			continue
		}
		c := cgroup{Type: mount.FSType, MountPoint: mount.MountPoint, Dir: filepath.Join(mount.MountPoint, name)}
		if mount.FSType == "cgroup2" {
			cgroups = append(cgroups, c)
		}
		for _, own := range memberships {
			if mount.FSType == "cgroup" && carries(mount, own) {
				c.Controllers = own.Controllers
				c.Dir = filepath.Join(mount.MountPoint, strings.TrimPrefix(own.Path, mount.Root), name)
				cgroups = append(cgroups, c)
			}
		}
	}
	return cgroups
}

// carries reports whether a v1 mount is of the given hierarchy, such as "cpu" or "name=systemd".
func carries(mount *procfs.MountInfo, hierarchy procfs.Cgroup) bool {
	if len(hierarchy.Controllers) == 0 {
		return false
	}
	key, want, _ := strings.Cut(hierarchy.Controllers[0], "=")
	got, found := mount.SuperOptions[key]
	return found && got == want
}

// enterCgroups roots a cgroup namespace at the node's cgroups. The daemons then go one
// level down: v2 demands it, and in v1 each of their threads would outweigh a whole pod.
func enterCgroups(cgroups []cgroup) error {
	for _, c := range cgroups {
		if c.unified() {
			if err := delegate(c.MountPoint); err != nil {
				return err
			}
		}
		if err := c.join(c.Dir); err != nil {
			return err
		}
	}
	if err := unix.Unshare(unix.CLONE_NEWCGROUP); err != nil {
		return err
	}
	for _, c := range cgroups {
		if err := c.join(filepath.Join(c.Dir, "daemons")); err != nil {
			return err
		}
		if c.unified() {
			if err := delegate(c.Dir); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c cgroup) join(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	// A new v1 cpuset is empty, and admits nobody.
	if slices.Contains(c.Controllers, "cpuset") {
		for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
			inherited, err := os.ReadFile(filepath.Join(filepath.Dir(dir), file))
			if err != nil {
				return err
			}
			if err := os.WriteFile(filepath.Join(dir, file), inherited, 0o644); err != nil {
				return err
			}
		}
	}
	return os.WriteFile(filepath.Join(dir, "cgroup.procs"), []byte("0"), 0o644)
}

// delegate enables the v2 controllers that pods need, in the cgroups below dir.
// systemd itself enables only those that one of its units has asked for.
func delegate(dir string) error {
	err := os.WriteFile(filepath.Join(dir, "cgroup.subtree_control"), []byte("+cpu +cpuset +memory +pids"), 0o644)
	if errors.Is(err, unix.EBUSY) {
		return fmt.Errorf("%w: in a container, first move its processes to a cgroup below %s", err, dir)
	}
	return err
}

// remove succeeds only once the last process has gone, so it is also how Stop waits.
func (c cgroup) remove(ctx context.Context) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		last = removeFolders(c.Dir)
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("removing cgroup %s: %w", c.Dir, last)
	}
	return nil
}

// removeFolders is os.RemoveAll for a filesystem whose files go with their folder.
func removeFolders(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.IsDir() {
			if err := removeFolders(filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return os.Remove(dir)
}
