package sandbox

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/image"
)

// upstreamImages go by the upstream names and keep the upstream paths, so that the
// operator's output is exactly what it is in production.
func (s *Sandbox) upstreamImages(version string) map[string]image.Spec {
	around := func(program string) image.Spec {
		return image.Spec{Program: s.bin(program), Entrypoint: "/usr/local/bin/" + program, Arch: runtime.GOARCH}
	}
	pause := around("pause")
	pause.User = "65535:65535"
	// Without upstream's capability, a pod that can't start in production would start here.
	apiServer := around("kube-apiserver")
	apiServer.NetBindService = true

	return map[string]image.Spec{
		pauseImage:                pause,
		v1alpha1.DefaultEtcdImage: around("etcd"),

		"registry.k8s.io/kube-apiserver:" + version:          apiServer,
		"registry.k8s.io/kube-controller-manager:" + version: around("kube-controller-manager"),
		"registry.k8s.io/kube-scheduler:" + version:          around("kube-scheduler"),
	}
}

// operatorImageName is tagged by content, so that the operator rolls when, and only
// when, the program is a new one.
func operatorImageName(program string) (string, error) {
	file, err := os.Open(program)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()

	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", fmt.Errorf("reading %s: %w", program, err)
	}
	return fmt.Sprintf("localhost/tenon:%x", hash.Sum(nil)[:6]), nil
}

// importImages gives the node those of the images that it lacks.
func (s *Sandbox) importImages(ctx context.Context, images map[string]image.Spec) error {
	var present []string
	err := s.await(ctx, "containerd", func(ctx context.Context) error {
		listing, err := s.ctr(ctx, nil, "images", "list", "--quiet")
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
		if err := s.importImage(ctx, reference, spec); err != nil {
			return fmt.Errorf("importing image %s: %w", reference, err)
		}
	}
	return nil
}

func (s *Sandbox) importImage(ctx context.Context, reference string, spec image.Spec) error {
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

	_, err = s.ctr(ctx, archive, "images", "import", "-")
	return err
}

// ctr talks to the node's containerd, in the namespace that the kubelet uses.
func (s *Sandbox) ctr(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	socket, err := s.node.LivePath(containerdSocket)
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
