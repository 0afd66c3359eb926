package chart

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/fleet/work"
)

const (
	// childArgument is the only argument of the child process.
	childArgument = "render-chart"

	renderTimeout  = 30 * time.Second
	maxMemoryBytes = 512 << 20
	maxOutputBytes = 16 << 20
)

// children limits how many child processes run at once, and so the memory that they take together.
var children = make(chan struct{}, 2)

// Release is all that a chart can see while it is rendered.
type Release struct {
	Archive           []byte
	Name, Namespace   string
	KubernetesVersion string
	// Values override the chart's own. They are JSON.
	Values []byte
	// HarmlessValues, if set, are the Values with each inserted text passed through Harmless.
	// The chart must give the same objects and keys for both.
	HarmlessValues []byte
	// Installed has the manifests that the member was last given. The template function lookup finds their objects, and no others.
	Installed []work.Manifest
}

// Rendered is the result of rendering a chart.
type Rendered struct {
	Manifests []work.Manifest
	// SkippedHooks names the objects that are left out because they are hooks.
	SkippedHooks []string
	// Repeatable is set if the chart gives the same result each time. If it doesn't, it may have generated a password or a key.
	Repeatable bool

	// repeatedKeys counts the keys that the chart has written a second time in one map.
	repeatedKeys int
}

// answer is what the child process writes to stdout.
type answer struct {
	Rendered
	Error string
}

// Error is a fault of the chart or of its values. Rendering the same release again would fail again.
type Error string

func (e Error) Error() string { return string(e) }

// Render renders a release in a child process. The running program must call RenderIfChild when it starts.
func Render(ctx context.Context, release Release) (Rendered, error) {
	return renderWithin(ctx, release, renderTimeout)
}

func renderWithin(ctx context.Context, release Release, timeout time.Duration) (Rendered, error) {
	request, err := json.Marshal(release)
	if err != nil {
		return Rendered{}, err
	}
	program, err := os.Executable()
	if err != nil {
		return Rendered{}, fmt.Errorf("finding the program that renders charts: %w", err)
	}
	select {
	case children <- struct{}{}:
		defer func() { <-children }()
	case <-ctx.Done():
		return Rendered{}, ctx.Err()
	}

	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	child := exec.CommandContext(limited, program, childArgument)
	child.Env, child.Stdin = []string{}, bytes.NewReader(request)
	stderr := &firstBytes{}
	child.Stderr = stderr
	output, err := child.Output()
	switch crash := string(*stderr); {
	case ctx.Err() != nil:
		return Rendered{}, ctx.Err()
	case err != nil && limited.Err() != nil:
		return Rendered{}, Error(fmt.Sprintf("rendering takes longer than %s", timeout))
	case err != nil && ranOutOfMemory(crash):
		return Rendered{}, Error(fmt.Sprintf("rendering needs more than %d MiB of memory", maxMemoryBytes>>20))
	case err != nil:
		return Rendered{}, fmt.Errorf("running the process that renders the chart: %w", err)
	}
	var answered answer
	if err := json.Unmarshal(output, &answered); err != nil {
		return Rendered{}, fmt.Errorf("reading the rendered chart: %w", err)
	}
	if answered.Error != "" {
		return Rendered{}, Error(answered.Error)
	}
	return answered.Rendered, nil
}

func ranOutOfMemory(crash string) bool {
	return strings.Contains(crash, "out of memory") || strings.Contains(crash, "cannot allocate memory") ||
		strings.Contains(crash, "stack overflow")
}

// firstBytes keeps the start of what is written to it, which is where the Go runtime says why it has crashed.
type firstBytes []byte

func (b *firstBytes) Write(data []byte) (int, error) {
	const limit = 4096
	*b = append(*b, data[:min(len(data), limit-len(*b))]...)
	return len(data), nil
}

// RenderIfChild does the work of the child process and exits, if Render has started this process. Otherwise it does nothing.
func RenderIfChild() {
	if len(os.Args) != 2 || os.Args[1] != childArgument {
		return
	}
	var release Release
	if err := errors.Join(limitMemory(), json.NewDecoder(os.Stdin).Decode(&release)); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
	rendered, err := release.render()
	answered := answer{Rendered: rendered}
	if err != nil {
		answered = answer{Error: fleet.PrintableMessage(strings.Join(strings.Fields(err.Error()), " "), 700)}
	}
	if err := json.NewEncoder(os.Stdout).Encode(answered); err != nil {
		os.Exit(1)
	}
	os.Exit(0)
}
