package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"

	"tenon.dev/tenon/internal/image"
	"tenon.dev/tenon/internal/sandbox/node"
)

// A machine is a node that runs containerd: the management cluster's, or a worker.
type machine struct {
	node.Node
	// title is what messages call it.
	title string
}

// await polls until the check passes. If time runs out it reports the check's last complaint.
func (m machine) await(ctx context.Context, what string, check func(context.Context) error) error {
	var last error
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		// A check that the deadline cut short has nothing to tell.
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if !m.Running() {
			log, _ := os.ReadFile(m.Log("init"))
			return fmt.Errorf("%s stopped while we waited for %s; its log says:\n%s", m.title, what, bytes.TrimSpace(log))
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.Canceled) {
				return ctx.Err()
			}
			return fmt.Errorf("timed out waiting for %s: %w\nThe logs of %s, which is still running, and of its pods are in %s", what, last, m.title, m.Path("/var/log"))
		}
	}
}

// importImages gives the node those of the images that it lacks.
func (m machine) importImages(ctx context.Context, images map[string]image.Spec) error {
	var present []string
	err := m.await(ctx, "containerd", func(ctx context.Context) error {
		listing, err := m.ctr(ctx, nil, "images", "list", "--quiet")
		present = strings.Fields(listing)
		return err
	})
	if err != nil {
		return err
	}
	for reference, spec := range images {
		if slices.Contains(present, reference) {
			continue
		}
		if err := m.importImage(ctx, reference, spec); err != nil {
			return fmt.Errorf("importing image %s: %w", reference, err)
		}
	}
	return nil
}

func (m machine) importImage(ctx context.Context, reference string, spec image.Spec) error {
	tag, err := name.NewTag(reference)
	if err != nil {
		return err
	}
	img, err := image.Build(spec)
	if err != nil {
		return err
	}
	archive, w := io.Pipe()
	defer func() { _ = archive.Close() }()
	go func() { _ = w.CloseWithError(image.WriteArchive(w, tag, img)) }()

	_, err = m.ctr(ctx, archive, "images", "import", "-")
	return err
}

// ctr talks to the node's containerd, in the namespace that the kubelet uses.
func (m machine) ctr(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	socket, err := m.LivePath(containerdSocket)
	if err != nil {
		return "", err
	}
	// Asked too soon, ctr would sleep between its attempts to connect.
	if _, err := os.Stat(socket); err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, thisHost().program("ctr"), append([]string{"--address", socket, "--namespace", "k8s.io"}, args...)...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = stdin, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("ctr: %w: %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), nil
}
