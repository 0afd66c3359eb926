package binaries

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"

	"golang.org/x/mod/semver"
)

// A build compiles programs in a scratch module. `go install` won't do, as it refuses
// modules that have replace lines.
type build struct {
	require  string   // module@version, if any
	replace  []string // module=module@version
	main     string   // source of the scratch module's own package, if it has one
	packages []string
	ldflags  string
	// shared takes this program's own versions of the modules that both need, which Go has already compiled.
	shared bool
}

// run writes to output as `go build -o` does: a file, or a folder for several packages.
func (b build) run(ctx context.Context, output, scratch string) error {
	if b.main != "" {
		if err := os.WriteFile(filepath.Join(scratch, "main.go"), []byte(b.main), 0o644); err != nil {
			return err
		}
	}
	edit := []string{"mod", "edit", "-module=scratch"}
	if b.require != "" {
		edit = append(edit, "-require="+b.require)
	}
	if b.shared {
		for _, module := range ownModules() {
			edit = append(edit, "-require="+module)
		}
	}
	for _, r := range b.replace {
		edit = append(edit, "-replace="+r)
	}
	// Only the linker gets flags, so compiled packages are shared with every other build.
	compile := []string{"build", "-mod=mod", "-buildvcs=false", "-ldflags=-s -w " + b.ldflags, "-o", output}

	for _, args := range [][]string{{"mod", "init", "scratch"}, edit, append(compile, b.packages...)} {
		if _, err := goTool(ctx, scratch, args...); err != nil {
			return err
		}
	}
	return nil
}

// ownModules leaves out what can't be required as it is: a folder, and Kubernetes itself, for its replace lines.
func ownModules() (modules []string) {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return nil
	}
	for _, dependency := range info.Deps {
		module := cmp.Or(dependency.Replace, dependency)
		if semver.IsValid(module.Version) && module.Path != "k8s.io/kubernetes" {
			modules = append(modules, module.Path+"@"+module.Version)
		}
	}
	return modules
}

func goTool(ctx context.Context, dir string, args ...string) ([]byte, error) {
	if _, err := exec.LookPath("go"); err != nil {
		return nil, fmt.Errorf("building it needs Go on PATH: %w", err)
	}
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go %s: %w\n%s%s", args[0], err, out, &stderr)
	}
	return out, nil
}
