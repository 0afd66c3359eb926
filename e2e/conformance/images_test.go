//go:build e2e

package conformance

import (
	"archive/tar"
	"bytes"
	"context"
	"maps"
	"os"
	"os/exec"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"tenon.dev/tenon/internal/image"
	"tenon.dev/tenon/internal/sandbox/binaries"
	"tenon.dev/tenon/internal/testing/rig"
)

type taggedImage struct {
	tag     name.Tag
	content v1.Image
}

// buildImages returns an image for each name that the conformance tests ask for. The tests themselves say which tags they want.
func buildImages(ctx context.Context, cluster *rig.Cluster, tests upstreamTests) (images []taggedImage) {
	GinkgoHelper()
	const testImages, webRoot = "registry.k8s.io/e2e-test-images/", "/usr/local/apache2/htdocs"
	busybox := busyboxImage()
	agnhost := agnhostImage(ctx, cluster, tests)
	// Apache and nginx are not part of Kubernetes. The tests need only a server on port 80, whose page they can move away.
	webServer := withCommand(withFiles(busybox, file(webRoot+"/index.html", 0o644, "It works!\n")),
		"sh", "-c", "trap exit TERM; httpd -f -h "+webRoot+" & wait")
	nautilus := withFiles(agnhost, file("/data.json", 0o644, `{"image": "nautilus.jpg"}`))
	nonewprivs := file("/bin/nnp", 0o4755, string(rig.Must(os.ReadFile(tests.program("nonewprivs")))))

	byRepository := map[string]v1.Image{
		"registry.k8s.io/pause":         programImage(onPath("pause"), "/pause"),
		"registry.k8s.io/etcd":          programImage(onPath("etcd"), "/usr/local/bin/etcd"),
		testImages + "sample-apiserver": programImage(tests.program("sample-apiserver"), "/sample-apiserver"),
		testImages + "busybox":          busybox,
		testImages + "nonewprivs":       withCommand(withFiles(busybox, nonewprivs), "nnp"),
		testImages + "httpd":            webServer,
		testImages + "nginx":            webServer,
		testImages + "agnhost":          withCommand(agnhost, "pause"),
		testImages + "nautilus":         withCommand(nautilus, "test-webserver"),
		testImages + "jessie-dnsutils":  withConfig(agnhost, func(config *v1.Config) { config.Entrypoint = nil }),
	}
	var wanted []string
	for reference := range strings.FieldsSeq(string(rig.Must(tests.command(ctx, "e2e.test", "--list-images").Output()))) {
		repository, _, _ := strings.Cut(reference, ":")
		wanted = append(wanted, repository)
		if content, found := byRepository[repository]; found {
			images = append(images, taggedImage{rig.Must(name.NewTag(reference)), content})
		}
	}
	Expect(wanted).To(ContainElements(slices.Collect(maps.Keys(byRepository))), "the tests of this release use other images")
	return images
}

func programImage(program, entrypoint string, tools ...image.Tool) v1.Image {
	GinkgoHelper()
	return rig.Must(image.Build(image.Spec{Program: program, Entrypoint: entrypoint, Arch: runtime.GOARCH, Tools: tools}))
}

func busyboxTool() image.Tool {
	GinkgoHelper()
	program := onPath("busybox")
	return image.Tool{Program: program, Aliases: strings.Fields(string(rig.Must(exec.Command(program, "--list").Output())))}
}

func busyboxImage() v1.Image {
	GinkgoHelper()
	tool := busyboxTool()
	base := withFiles(programImage(tool.Program, "/bin/busybox", tool), folder("/tmp"),
		file("/etc/passwd", 0o644, "root:x:0:0::/:/bin/sh\n"), file("/etc/group", 0o644, "root:x:0:\n"))
	return withConfig(base, func(config *v1.Config) { config.Entrypoint, config.Cmd = nil, []string{"sh"} })
}

// agnhostImage follows test/images/agnhost/Dockerfile in Kubernetes, with this machine's commands in place of Alpine's.
func agnhostImage(ctx context.Context, cluster *rig.Cluster, tests upstreamTests) v1.Image {
	GinkgoHelper()
	network := rig.Must(binaries.NetworkTools.Install(ctx, GinkgoWriter))
	// The variable lets the commands' libraries be found, both while the image is built and in its containers.
	var env []string
	for _, variable := range network.Environment() {
		if libraries, found := strings.CutPrefix(variable, "LD_LIBRARY_PATH="); found {
			env = append(env, variable)
			GinkgoT().Setenv("LD_LIBRARY_PATH", libraries)
		}
	}
	base := programImage(tests.program("agnhost"), "/agnhost",
		// Debian's busybox has a shell that prefers its own nc to the one on the PATH.
		image.Tool{Program: onPath("bash"), Aliases: []string{"sh"}},
		image.Tool{Program: rig.Must(network.Program("nc.openbsd")), Aliases: []string{"nc"}},
		image.Tool{Program: rig.Must(network.Program("dig"))},
		image.Tool{Program: rig.Must(network.Program("curl"))},
		image.Tool{Program: onPath("getent")},
		image.Tool{Program: onPath("coredns")},
		busyboxTool(),
	)
	porter := cluster.NewPKI("porter").Server
	base = withFiles(base, folder("/tmp"), folder("/uploads"),
		link("/agnhost-2", "agnhost"), link("/coredns", "/bin/coredns"), link("/usr/bin/dig", "/bin/dig"),
		file("/localhost.crt", 0o644, string(porter.Certificate)), file("/localhost.key", 0o644, string(porter.Key)),
		file("/etc/passwd", 0o644, "root:x:0:0::/:/bin/sh\nuser-defined-in-image:x:1000:1000::/:/bin/sh\n"),
		file("/etc/group", 0o644, "root:x:0:\nuser-defined-in-image:x:1000:\ngroup-defined-in-image:x:50000:user-defined-in-image\n"),
		file("/etc/nsswitch.conf", 0o644, "hosts: files dns\n"),
	)
	return withConfig(base, func(config *v1.Config) { config.Env = append(config.Env, env...) })
}

func onPath(program string) string {
	GinkgoHelper()
	return rig.Must(exec.LookPath(program))
}

func withCommand(base v1.Image, command ...string) v1.Image {
	GinkgoHelper()
	return withConfig(base, func(config *v1.Config) { config.Cmd = command })
}

func withConfig(base v1.Image, change func(*v1.Config)) v1.Image {
	GinkgoHelper()
	config := rig.Must(base.ConfigFile()).Config.DeepCopy()
	change(config)
	return rig.Must(mutate.Config(base, *config))
}

// An entry is a file, a folder or a symbolic link in an image.
type entry struct {
	header  tar.Header
	content string
}

func file(name string, mode int64, content string) entry {
	return entry{tar.Header{Name: name, Mode: mode, Size: int64(len(content))}, content}
}

// folder returns a folder that every user can write to.
func folder(name string) entry {
	return entry{header: tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: 0o1777}}
}

func link(name, target string) entry {
	return entry{header: tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}}
}

// withFiles adds a layer to an image. containerd creates the entries' parent folders.
func withFiles(base v1.Image, entries ...entry) v1.Image {
	GinkgoHelper()
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	for _, e := range entries {
		e.header.Name = path.Join(".", e.header.Name)
		Expect(archive.WriteHeader(&e.header)).To(Succeed())
		Expect(archive.Write([]byte(e.content))).Error().To(Succeed())
	}
	Expect(archive.Close()).To(Succeed())
	return rig.Must(mutate.AppendLayers(base, static.NewLayer(layer.Bytes(), types.OCIUncompressedLayer)))
}
