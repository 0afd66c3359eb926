// Command dashboards generates Tenon's Grafana dashboards.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
)

func main() {
	out := flag.String("out", "config/observability", "The folder to write to")
	flag.Parse()
	if err := generate(*out); err != nil {
		fmt.Fprintln(os.Stderr, "error: generating the pipeline's dashboard:", err)
		os.Exit(1)
	}
}

func generate(dir string) error {
	model, err := pipelineDashboard().Build()
	if err != nil {
		return err
	}
	encoded, err := json.MarshalIndent(model, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "pipeline.json"), append(encoded, '\n'), 0o644)
}
