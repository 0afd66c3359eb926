package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"tenon.dev/tenon/internal/sandbox/binaries"
)

// gatherPrograms fills the sandbox's bin folder. A node can't be sure to see the cache,
// which may be under a /var/lib that it hides, or be cleared while it runs.
func (s *Sandbox) gatherPrograms(ctx context.Context, version string, progress io.Writer) error {
	dir, err := binaries.Kubernetes(ctx, version, progress)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var programs []string
	for _, entry := range entries {
		programs = append(programs, filepath.Join(dir, entry.Name()))
	}
	for _, fetch := range []func(context.Context, io.Writer) (string, error){binaries.Etcd, binaries.CoreDNS, binaries.Pause} {
		program, err := fetch(ctx, progress)
		if err != nil {
			return err
		}
		programs = append(programs, program)
	}

	if err := os.MkdirAll(s.bin(""), 0o755); err != nil {
		return err
	}
	for _, program := range programs {
		if err := linkOrCopy(program, s.bin(filepath.Base(program))); err != nil {
			return fmt.Errorf("copying %s into the sandbox: %w", program, err)
		}
	}
	// Enter covers this with whichever tenon the user is running by then.
	return os.WriteFile(s.bin("tenon"), nil, 0o755)
}

func linkOrCopy(source, target string) error {
	if os.Link(source, target) == nil {
		return nil
	}
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
