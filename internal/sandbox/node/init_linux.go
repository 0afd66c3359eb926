package node

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sys/unix"
)

// Init is the node's first process: it furnishes the namespaces that Start made, and
// then supervises the daemons. It returns only if the node can't be set up.
func (n Node) Init() error {
	if os.Getpid() != 1 {
		return errors.New("refusing to set up a node outside namespaces of its own")
	}
	// A cgroup namespace is entered by one thread, so that thread must start every daemon.
	runtime.LockOSThread()
	unix.Umask(0o022)

	r, err := n.record()
	if err != nil {
		return err
	}
	if err := enterCgroups(r.Cgroups); err != nil {
		return fmt.Errorf("entering the node's cgroups: %w", err)
	}
	if err := n.mountFilesystems(r); err != nil {
		return fmt.Errorf("mounting the node's filesystems: %w", err)
	}
	if err := writeEtc(r.Spec.Etc); err != nil {
		return err
	}
	if err := configureNetwork(r.Spec); err != nil {
		return fmt.Errorf("setting up the node's network: %w", err)
	}
	n.supervise(r.Spec.Daemons)
	return nil
}

func writeEtc(files map[string]string) error {
	for name, content := range files {
		path := filepath.Join("/etc", name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		// Writing through a symbolic link could reach a file of the host.
		if err := os.RemoveAll(path); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}
