// Package image assembles one-layer OCI images around a program, with no container engine.
package image

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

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
	// Compress is worth its time for an image that will travel.
	Compress bool
}

// Operator describes the image that Tenon's manifests run.
func Operator(program, arch string) Spec {
	return Spec{Program: program, Entrypoint: "/tenon", Arch: arch, User: "65532:65532"}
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

// Index joins images for different architectures, to go by one name.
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
	libraries, err := sharedObjects(spec.Program)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	root := filesystem{tar: tar.NewWriter(&packed), dirs: map[string]bool{".": true}}

	var attributes map[string]string
	if spec.NetBindService {
		attributes = map[string]string{"SCHILY.xattr.security.capability": netBindService()}
	}
	if err := root.addFile(spec.Program, spec.Entrypoint, attributes); err != nil {
		return nil, err
	}
	for _, library := range libraries {
		if err := root.addFile(library, library, nil); err != nil {
			return nil, err
		}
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

// netBindService encodes the kernel's struct vfs_cap_data.
func netBindService() string {
	const revision2, effective, capability = 0x02000000, 0x1, 10
	data := make([]byte, 20)
	binary.LittleEndian.PutUint32(data, revision2|effective)
	binary.LittleEndian.PutUint32(data[4:], 1<<capability)
	return string(data)
}

type filesystem struct {
	tar  *tar.Writer
	dirs map[string]bool
}

func (f filesystem) addFile(source, target string, attributes map[string]string) error {
	content, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	name := strings.TrimPrefix(path.Clean(target), "/")
	if err := f.addDir(path.Dir(name)); err != nil {
		return err
	}
	if err := f.tar.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content)), PAXRecords: attributes}); err != nil {
		return err
	}
	_, err = f.tar.Write(content)
	return err
}

// addDir spells out every parent, since runtimes differ on the mode of an implied one.
func (f filesystem) addDir(name string) error {
	if f.dirs[name] {
		return nil
	}
	f.dirs[name] = true
	if err := f.addDir(path.Dir(name)); err != nil {
		return err
	}
	return f.tar.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o755})
}
