package binaries

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"

	"golang.org/x/mod/semver"
)

// A build compiles programs in a temporary module. `go install` can't be used, because it refuses modules
// that have replace directives.
type build struct {
	require string   // module@version, if any
	replace []string // module=module@version
	main    string   // source of the scratch module's own package, if it has one
	// ownFiles are source files of Tenon, by their paths in its module. With any, the scratch module takes that module's name.
	ownFiles map[string][]byte
	packages []string
	// tests are packages whose tests are compiled too. Each becomes a program called NAME.test, so output must be a folder.
	tests   []string
	ldflags string
	// reuseOwnModules builds with the module versions that the running program was built with, which Go has already compiled.
	reuseOwnModules bool
}

// run compiles the packages. As with `go build -o`, output is a file for one package and a folder for several.
func (b build) run(ctx context.Context, output, scratch string) error {
	if b.main != "" {
		if err := os.WriteFile(filepath.Join(scratch, "main.go"), []byte(b.main), 0o644); err != nil {
			return err
		}
	}
	module := "scratch"
	for name, content := range b.ownFiles {
		module = "tenon.dev/tenon"
		file := filepath.Join(scratch, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, content, 0o644)); err != nil {
			return err
		}
	}
	edit := []string{"mod", "edit", "-module=" + module}
	if b.require != "" {
		edit = append(edit, "-require="+b.require)
	}
	if b.reuseOwnModules {
		for _, module := range ownModules() {
			edit = append(edit, "-require="+module)
		}
	}
	for _, r := range b.replace {
		edit = append(edit, "-replace="+r)
	}
	// Pass no compiler flags, so that Go's build cache is shared with every other build.
	flags := []string{"-mod=mod", "-buildvcs=false", "-ldflags=-s -w " + b.ldflags, "-o", output}

	commands := [][]string{{"mod", "init", "scratch"}, edit}
	if len(b.tests) > 0 {
		commands = append(commands, slices.Concat([]string{"test", "-c", "-vet=off"}, flags, b.tests))
	}
	for _, args := range append(commands, slices.Concat([]string{"build"}, flags, b.packages)) {
		if _, err := goTool(ctx, scratch, args...); err != nil {
			return err
		}
	}
	return nil
}

// ownModules returns the dependencies of the running program. It omits those that another module can't simply require:
// modules that are replaced by a folder, and k8s.io/kubernetes, which needs its own replace directives.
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
