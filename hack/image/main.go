// Command image builds the operator's image for amd64 and arm64, with no Docker.
//
//	go run ./hack/image --image registry.example.com/tenon:v0.1.0 --push
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"tenon.dev/tenon/config"
	"tenon.dev/tenon/internal/image"
)

const (
	operatorPackage   = "tenon.dev/tenon"
	supervisorPackage = "tenon.dev/tenon/cmd/tenon-supervisor"
	proxyPackage      = "tenon.dev/tenon/cmd/tenon-storage-proxy"
)

var architectures = []string{"amd64", "arm64"}

type options struct {
	image, out, ldflags string
	push                bool
}

// A compiler builds a main package for an architecture, and writes the program to output.
type compiler func(ctx context.Context, pkg, arch, output string) error

func main() {
	var o options
	flag.StringVar(&o.image, "image", config.DefaultImage, "name of the image")
	flag.StringVar(&o.out, "out", "bin/tenon-image.tar", "archive to write")
	flag.StringVar(&o.ldflags, "ldflags", "", "flags for the Go linker")
	flag.BoolVar(&o.push, "push", false, "also push the image, with the credentials of Docker or Podman")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() > 0 {
		log.Fatalf("error: unexpected argument %q; see --help", flag.Arg(0))
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := o.run(ctx, o.compile)
	stop()
	if err != nil {
		log.Fatal("error: ", err)
	}
}

func (o options) run(ctx context.Context, compile compiler) error {
	tag, err := name.NewTag(o.image)
	if err != nil {
		return fmt.Errorf("--image %q is not a name like registry.example.com/tenon:v0.1.0: %w", o.image, err)
	}
	images, err := build(ctx, compile)
	if err != nil {
		return err
	}
	if err := save(o.out, tag, images); err != nil {
		return fmt.Errorf("writing %s: %w", o.out, err)
	}
	log.Printf("Wrote %s to %s", tag, o.out)
	if !o.push {
		return nil
	}

	index, err := image.Index(images...)
	if err != nil {
		return err
	}
	if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return fmt.Errorf("pushing %s (if it was refused, run `docker login %s`): %w", tag, tag.RegistryStr(), err)
	}
	log.Printf("Pushed %s", tag)
	return nil
}

func (o options) compile(ctx context.Context, pkg, arch, output string) error {
	cmd := exec.CommandContext(ctx, "go", "build", "-ldflags="+o.ldflags, "-o", output, pkg)
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}

func build(ctx context.Context, compile compiler) ([]v1.Image, error) {
	scratch, err := os.MkdirTemp("", "tenon-image-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	var images []v1.Image
	for _, arch := range architectures {
		log.Printf("Compiling for linux/%s", arch)
		// Each architecture overwrites the programs of the last, whose image is already in memory.
		programOf := func(pkg string) string { return filepath.Join(scratch, filepath.Base(pkg)) }
		for _, pkg := range []string{operatorPackage, supervisorPackage, proxyPackage} {
			if err := compile(ctx, pkg, arch, programOf(pkg)); err != nil {
				return nil, fmt.Errorf("compiling %s for linux/%s: %w", pkg, arch, err)
			}
		}
		spec := image.Operator(programOf(operatorPackage), arch).WithPrograms(programOf(supervisorPackage), programOf(proxyPackage))
		spec.Compress = true
		img, err := image.Build(spec)
		if err != nil {
			return nil, err
		}
		images = append(images, img)
	}
	return images, nil
}

func save(path string, tag name.Tag, images []v1.Image) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(image.WriteArchive(file, tag, images...), file.Close())
}
