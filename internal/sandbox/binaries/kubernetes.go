package binaries

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"golang.org/x/mod/modfile"
)

// DefaultKubernetes is the release that the sandbox and the tests run unless told otherwise.
const DefaultKubernetes = "v1.34.3"

var releasePattern = regexp.MustCompile(`^v1\.(\d+)\.\d+$`)

// Kubernetes returns a folder with kube-apiserver, kube-controller-manager, kube-scheduler and kubectl of the given release.
// On Linux, the folder also has kubelet, kube-proxy and kubeadm.
// The programs come from conda-forge if micromamba is on PATH and finds them. Otherwise they are built from source.
func Kubernetes(ctx context.Context, version string, progress io.Writer) (dir string, err error) {
	if err := checkRelease(version); err != nil {
		return "", err
	}
	return cached(ctx, "kubernetes-"+version, progress, func(out, scratch string) error {
		if onPath("micromamba") {
			report(progress, "Fetching Kubernetes %s from conda-forge", version)
			err := installKubernetes(ctx, version, out, scratch)
			if err == nil || ctx.Err() != nil {
				return err
			}
			report(progress, "conda-forge did not provide it: %v", err)
		}
		report(progress, "Building Kubernetes %s from source (once; about 10 minutes on two cores)", version)
		return buildKubernetes(ctx, version, out, scratch)
	})
}

func checkRelease(version string) error {
	if !releasePattern.MatchString(version) {
		return fmt.Errorf("%q is not a Kubernetes release: write it like %s", version, DefaultKubernetes)
	}
	return nil
}

func kubernetesPrograms() []string {
	programs := []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"}
	if runtime.GOOS == "linux" {
		programs = append(programs, "kubelet", "kube-proxy", "kubeadm")
	}
	return programs
}

func installKubernetes(ctx context.Context, version, out, scratch string) error {
	prefix := filepath.Join(scratch, "conda")
	args := []string{"create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}
	for _, pkg := range []string{"kubernetes-server", "kubernetes-client"} {
		args = append(args, pkg+"=="+strings.TrimPrefix(version, "v"))
	}
	if err := run(ctx, "micromamba", args...); err != nil {
		return err
	}
	for _, program := range kubernetesPrograms() {
		if err := os.Rename(filepath.Join(prefix, "bin", program), filepath.Join(out, program)); err != nil {
			return err
		}
	}
	return nil
}

func buildKubernetes(ctx context.Context, version, out, scratch string) error {
	var b build
	for _, program := range kubernetesPrograms() {
		b.packages = append(b.packages, "k8s.io/kubernetes/cmd/"+program)
	}
	return b.runWithKubernetes(ctx, version, out, scratch)
}

// runWithKubernetes compiles the packages with the module versions that a Kubernetes release requires.
func (b build) runWithKubernetes(ctx context.Context, version, out, scratch string) error {
	b.require, b.ldflags = "k8s.io/kubernetes@"+version, versionFlags(version)
	module, err := download(ctx, b.require, scratch)
	if err != nil {
		return err
	}
	goMod, err := os.ReadFile(module.GoMod)
	if err != nil {
		return err
	}
	if b.replace, err = stagingReplacements(goMod, version); err != nil {
		return err
	}
	return b.run(ctx, out, scratch)
}

// downloaded has the paths of a module's folder and of its go.mod, in Go's module cache.
type downloaded struct{ Dir, GoMod string }

func download(ctx context.Context, module, scratch string) (paths downloaded, _ error) {
	out, err := goTool(ctx, scratch, "mod", "download", "-json", module)
	if err != nil {
		return paths, err
	}
	if err := json.Unmarshal(out, &paths); err != nil {
		return paths, fmt.Errorf("parsing the output of go mod download for %s: %w", module, err)
	}
	return paths, nil
}

// stagingReplacements returns replace directives for Kubernetes' staging modules. Kubernetes requires them at v0.0.0,
// which resolves only inside its own repository. Each is replaced by its published copy, such as v0.34.3 for v1.34.3.
func stagingReplacements(goMod []byte, version string) ([]string, error) {
	file, err := modfile.ParseLax("go.mod", goMod, nil)
	if err != nil {
		return nil, fmt.Errorf("reading the go.mod of Kubernetes: %w", err)
	}
	var replace []string
	for _, r := range file.Require {
		if r.Mod.Version == "v0.0.0" {
			replace = append(replace, fmt.Sprintf("%[1]s=%[1]s@v0%s", r.Mod.Path, strings.TrimPrefix(version, "v1")))
		}
	}
	return replace, nil
}

func versionFlags(version string) string {
	minor := releasePattern.FindStringSubmatch(version)[1]
	var flags []string
	for _, pkg := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		flags = append(flags, fmt.Sprintf("-X %[1]s.gitVersion=%s -X %[1]s.gitMajor=1 -X %[1]s.gitMinor=%[3]s", pkg, version, minor))
	}
	return strings.Join(flags, " ")
}
