// Package image builds OCI images that contain one program in one layer. It needs no container engine.
package image

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Spec describes a Linux image that runs one program.
type Spec struct {
	// Program is a file on this machine. If it is dynamically linked, its loader and
	// libraries are taken from this machine too.
	Program string
	// Entrypoint is where the program goes in the image.
	Entrypoint string
	// Arch is the program's GOARCH.
	Arch string
	User string
	// NetBindService gives the program the file capability cap_net_bind_service=+ep.
	NetBindService bool
	// Tools are additional programs that the main program can run.
	Tools []Tool
	// Wrapper, if set, is a script that is installed at Entrypoint. The program is then installed at Entrypoint + ".real".
	Wrapper string
	// Compress gzips the layer. That is slow, so use it only for an image that will be distributed.
	Compress bool
}

// A Tool is a program on this machine that is copied to /bin in the image.
type Tool struct {
	Program string
	// Aliases become symbolic links to the program.
	Aliases []string
	// Plugins are libraries that the program loads at run time. They have the same paths in the image as on this machine.
	Plugins []string
}

// Operator describes the image that Tenon's manifests run.
func Operator(program, arch string) Spec {
	return Spec{Program: program, Entrypoint: "/tenon", Arch: arch, User: "65532:65532"}
}

// WithPrograms adds programs to /bin, under the names of their files. The operator's image has those that tenants' pods run.
func (s Spec) WithPrograms(programs ...string) Spec {
	s.Tools = slices.Clone(s.Tools)
	for _, program := range programs {
		s.Tools = append(s.Tools, Tool{Program: program})
	}
	return s
}

// Build assembles the image in memory. The same files always give the same digest.
func Build(spec Spec) (v1.Image, error) {
	layer, err := buildLayer(spec)
	if err != nil {
		return nil, fmt.Errorf("packing %s into an image: %w", spec.Program, err)
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS:           "linux",
		Architecture: spec.Arch,
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{spec.Entrypoint},
			Env:        []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
			User:       spec.User,
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

// Index combines images for different architectures, so that they can share one tag.
func Index(images ...v1.Image) (v1.ImageIndex, error) {
	var index v1.ImageIndex = empty.Index
	for _, img := range images {
		config, err := img.ConfigFile()
		if err != nil {
			return nil, err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: img, Descriptor: v1.Descriptor{Platform: config.Platform()}})
	}
	return index, nil
}

func buildLayer(spec Spec) (v1.Layer, error) {
	var packed bytes.Buffer
	root := filesystem{tar: tar.NewWriter(&packed), present: map[string]bool{".": true}}
	if err := root.fill(spec); err != nil {
		return nil, err
	}
	if err := root.tar.Close(); err != nil {
		return nil, err
	}

	if !spec.Compress {
		return static.NewLayer(packed.Bytes(), types.OCIUncompressedLayer), nil
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer),
		tarball.WithCompressionLevel(gzip.DefaultCompression), tarball.WithCompressedCaching)
}

// netBindService returns the file capability cap_net_bind_service=+ep, encoded as the kernel's struct vfs_cap_data.
func netBindService() string {
	const revision2, effective, capability = 0x02000000, 0x1, 10
	data := make([]byte, 20)
	binary.LittleEndian.PutUint32(data, revision2|effective)
	binary.LittleEndian.PutUint32(data[4:], 1<<capability)
	return string(data)
}
