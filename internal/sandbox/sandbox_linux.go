package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/gofrs/flock"

	"tenon.dev/tenon/internal/sandbox/node"
)

// Environment variables.
const (
	// EnvSandbox picks one of several independent sandboxes.
	EnvSandbox = "TENON_SANDBOX"
	// EnvName is set only inside a sandbox, to its name.
	EnvName = "TENON_SANDBOX_NAME"
	// EnvAuditLog is set inside a sandbox, to the file that lists the operator's requests.
	EnvAuditLog = "TENON_SANDBOX_AUDIT_LOG"
)

// stateRoot is not under a home folder, which would depend on how the user became root.
const stateRoot = "/var/lib/tenon-sandbox"

// The name becomes part of paths, of a cgroup's name and of the node's.
var namePattern = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,38}[a-z0-9])?$`)

// A Sandbox is known by its name, whether or not it is running.
type Sandbox struct {
	name string
	dir  string
	node machine
}

// Open returns the sandbox that the environment picks, if this process may manage it.
func Open() (*Sandbox, error) {
	// From inside, no sandbox's processes can be told from dead ones.
	if inside := os.Getenv(EnvName); inside != "" {
		return nil, fmt.Errorf("this is already inside sandbox %q: leave it first", inside)
	}
	s, err := chosen(stateRoot)
	if err != nil {
		return nil, err
	}
	if os.Geteuid() != 0 {
		return nil, errors.New(`the sandbox needs root: put sudo env "PATH=$PATH" before the command`)
	}
	return s, nil
}

// chosen refuses an empty name. That is what a mistyped shell variable gives, and `down` would then delete the default sandbox.
func chosen(root string) (*Sandbox, error) {
	name, set := os.LookupEnv(EnvSandbox)
	if !set {
		name = "default"
	}
	return named(root, name)
}

// Current returns the sandbox that this process is in, if any. Workers are managed only from there.
func Current() (_ *Sandbox, inside bool) {
	s, err := named(stateRoot, os.Getenv(EnvName))
	return s, err == nil
}

func named(root, name string) (*Sandbox, error) {
	if !namePattern.MatchString(name) {
		return nil, fmt.Errorf("%s=%q is not a sandbox's name: use up to 40 lower-case letters, digits and inner hyphens", EnvSandbox, name)
	}
	dir := filepath.Join(root, name)
	return &Sandbox{name: name, dir: dir, node: machine{node.Node{Dir: filepath.Join(dir, "node")}, fmt.Sprintf("sandbox %q", name)}}, nil
}

func (s *Sandbox) path(elements ...string) string {
	return filepath.Join(s.dir, filepath.Join(elements...))
}

func (s *Sandbox) bin(program string) string { return s.path("bin", program) }
func (s *Sandbox) etc(file string) string    { return s.path("etc", file) }
func (s *Sandbox) kubeconfig() string        { return s.path("kubeconfig") }
func (s *Sandbox) auditLog() string          { return s.node.Log("audit") }
func (s *Sandbox) hostname() string          { return "tenon-" + s.name }

// Down ends everything in the sandbox and deletes its state. The download cache stays.
func (s *Sandbox) Down(ctx context.Context) error {
	unlock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()

	if err := s.wipe(ctx); err != nil {
		return err
	}
	if err := os.Remove(s.dir); err != nil {
		return err
	}
	// This fails, as it should, while there is another sandbox.
	_ = os.Remove(filepath.Dir(s.dir))
	return nil
}

// wipe empties the sandbox's folder, but keeps the folder, which carries the lock.
func (s *Sandbox) wipe(ctx context.Context) error {
	if err := s.node.Stop(ctx); err != nil {
		return fmt.Errorf("stopping sandbox %q: %w", s.name, err)
	}
	// The workers' processes were among the node's, so only their cgroups are left.
	for _, worker := range s.workers() {
		if err := worker.node.Stop(ctx); err != nil {
			return fmt.Errorf("stopping %s: %w", worker.node.title, err)
		}
	}
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := os.RemoveAll(s.path(entry.Name())); err != nil {
			return fmt.Errorf("deleting the state of sandbox %q: %w", s.name, err)
		}
	}
	return nil
}

// lock keeps two commands from changing a sandbox at once. It locks the folder itself,
// so that there is no lock file to leave behind.
func (s *Sandbox) lock(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, fmt.Errorf("creating the folder of sandbox %q: %w", s.name, err)
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()

	lock := flock.New(s.dir, flock.SetFlag(os.O_RDONLY))
	_, err = lock.TryLockContext(ctx, 100*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("another command is starting or stopping sandbox %q: let it finish, or interrupt it", s.name)
	}
	if err != nil {
		return nil, fmt.Errorf("locking %s: %w", s.dir, err)
	}
	return func() { _ = lock.Unlock() }, nil
}
