package binaries

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
)

func useEmptyCache(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
}

func writeProgram(out, _ string) error {
	return os.WriteFile(filepath.Join(out, "program"), nil, 0o755)
}

func TestConcurrentCallersShareOneFetch(t *testing.T) {
	useEmptyCache(t)
	var fetches atomic.Int32
	var callers sync.WaitGroup
	programs, errs := make([]string, 8), make([]error, 8)
	for i := range programs {
		callers.Go(func() {
			dir, err := cached(t.Context(), "thing", io.Discard, func(out, scratch string) error {
				fetches.Add(1)
				return writeProgram(out, scratch)
			})
			programs[i], errs[i] = filepath.Join(dir, "program"), err
		})
	}
	callers.Wait()

	g := NewWithT(t)
	g.Expect(errors.Join(errs...)).To(Succeed())
	g.Expect(programs).To(HaveEach(BeARegularFile()))
	g.Expect(fetches.Load()).To(BeEquivalentTo(1))
}

func TestFailedFetchIsNotCached(t *testing.T) {
	g := NewWithT(t)
	useEmptyCache(t)
	_, err := cached(t.Context(), "thing", nil, func(out, _ string) error {
		return errors.Join(os.WriteFile(filepath.Join(out, "half"), nil, 0o644), io.ErrUnexpectedEOF)
	})
	g.Expect(err).To(MatchError(io.ErrUnexpectedEOF))

	dir, err := cached(t.Context(), "thing", nil, writeProgram)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.ReadDir(dir)).To(HaveExactElements(HaveField("Name()", "program")))
}

func TestKubernetesTakesOnlyReleases(t *testing.T) {
	for _, version := range []string{"", "1.34.3", "v1.34", "latest", "v1.34.3/../x"} {
		_, err := Kubernetes(t.Context(), version, nil)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring("is not a Kubernetes release")), version)
	}
}

func TestOnlyStagingModulesAreReplaced(t *testing.T) {
	goMod := "module k8s.io/kubernetes\nrequire (\n k8s.io/api v0.0.0\n k8s.io/utils v0.0.0-20250604170112-4c0f3b243397\n)\n"
	NewWithT(t).Expect(stagingReplacements([]byte(goMod), "v1.34.3")).To(ConsistOf("k8s.io/api=k8s.io/api@v0.34.3"))
}
