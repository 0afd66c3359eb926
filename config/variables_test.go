package config

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

// clusterctl takes each ${name} in a provider's manifest for a variable, even in the description of a field.
func TestNoCRDHasAVariable(t *testing.T) {
	g := NewWithT(t)
	files, err := filepath.Glob("crd/*.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(files).NotTo(BeEmpty())
	for _, file := range files {
		g.Expect(os.ReadFile(file)).NotTo(ContainSubstring("${"), file)
	}
}
