package backup_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/backup"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/mangle"
	"tenon.dev/tenon/internal/utilities"
)

var (
	demo    = client.ObjectKey{Namespace: "team", Name: "demo"}
	header  = backup.Header{Tenant: &v1alpha1.TenantControlPlane{}, Roots: map[string]backup.Root{"ca": {Data: map[string][]byte{"ca.key": []byte("private")}}}}
	entries = []datastore.Entry{{Key: "secrets/a/b", Value: []byte("precious\x00\n")}, {Key: "events/a/b", Value: []byte("x"), TTL: 60}}
)

func TestBackup(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Backup")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// firstVersion is the plain text of an archive. Every later tenon must read it.
const firstVersion = `{"format":"tenon.dev/backup","version":1,"id":"0123456789abcdef","time":"2026-01-02T03:04:05Z",` +
	`"tenant":{"metadata":{"namespace":"team","name":"demo"},"spec":{"kubernetes":{"version":"v1.34.3"}}},"roots":{"ca":{"data":{"ca.key":"cHJpdmF0ZQ=="}}}}
{"key":"secrets/a/b","value":"cHJlY2lvdXMACg=="}
{"key":"events/a/b","value":"eA==","ttl":60}
{"end":{"keys":2,"digest":"1:d42a84ba81c8b63294af15db21808a72e78067cef8eb629c01e497c2d1bdb109"}}
`

var _ = Describe("An archive", func() {
	var key *age.X25519Identity
	BeforeEach(func() { key = must(age.GenerateX25519Identity()) })

	written := func(entries ...datastore.Entry) []byte {
		var out bytes.Buffer
		must(backup.Write(&out, key.Recipient(), header, func(yield func(datastore.Entry, error) bool) {
			for i := 0; i < len(entries) && yield(entries[i], nil); {
				i++
			}
		}))
		return out.Bytes()
	}
	sealed := func(plain string) []byte {
		var out bytes.Buffer
		encrypted := must(age.Encrypt(&out, key.Recipient()))
		packed := gzip.NewWriter(encrypted)
		must(io.WriteString(packed, plain))
		Expect(errors.Join(packed.Close(), encrypted.Close())).To(Succeed())
		return out.Bytes()
	}
	open := func(file []byte) (*backup.Archive, error) { return backup.Open(bytes.NewReader(file), key) }

	It("opens whole, whether this version or the first has written it", func() {
		for _, file := range [][]byte{written(entries...), sealed(firstVersion)} {
			Expect(string(file)).NotTo(ContainSubstring("secrets/a/b"))
			archive, found := must(open(file)), []datastore.Entry{}
			for entry, err := range archive.Entries {
				found = append(found, must(entry, err))
			}
			Expect(found).To(Equal(entries))
			Expect(archive.Roots).To(Equal(header.Roots))
		}
	})

	It("is refused when cut short at any byte, or altered", func() {
		file := written(entries...)
		for length := range file {
			Expect(open(file[:length])).Error().To(MatchError(ContainSubstring("cut short")), "at %d", length)
		}
		Expect(open(append(file, 0))).Error().To(MatchError(ContainSubstring("altered")))
		// This one has several of age's chunks.
		file = written(append(entries, datastore.Entry{Key: "large", Value: utilities.RandomBytes(150 << 10)})...)
		for damaged := range mangle.Variants(file, 200) {
			if !bytes.Equal(damaged, file) {
				Expect(open(damaged)).Error().To(MatchError(MatchRegexp("altered|another key")))
			}
		}
	})

	It("never gives other lasting keys than its digest has, whatever was encrypted", func() {
		want := must(open(sealed(firstVersion))).Digest
		for damaged := range mangle.Variants([]byte(firstVersion), 300) {
			if archive, err := open(sealed(string(damaged))); err == nil {
				Expect(archive.Digest.Sum()).To(Equal(want.Sum()))
			}
		}
	})

	It("says what else is wrong", func() {
		Expect(open(sealed(strings.Replace(firstVersion, `"version":1`, `"version":2`, 1)))).Error().To(MatchError(ContainSubstring("format version 2")))
		Expect(open(sealed("a letter\n"))).Error().To(MatchError(ContainSubstring("not a tenant's archive")))
		file := written()
		key = must(age.GenerateX25519Identity())
		Expect(open(file)).Error().To(MatchError(ContainSubstring("another key")))
	})
})

var _ = Describe("A key file", func() {
	It("is made once, for its owner alone, and read as an editor may save it", func() {
		path := filepath.Join(GinkgoT().TempDir(), "key")
		first, made, err := backup.RecipientIn(path)
		Expect(must(made, err)).To(BeTrue())
		Expect(must(os.Stat(path)).Mode().Perm()).To(BeEquivalentTo(0o600))

		saved := "\ufeff" + strings.ReplaceAll(string(must(os.ReadFile(path))), "\n", " \r\n")
		Expect(os.WriteFile(path, []byte(saved), 0o600)).To(Succeed())
		again, made, err := backup.RecipientIn(path)
		Expect(must(made, err)).To(BeFalse())
		Expect(again.String()).To(Equal(first.String()))

		for damaged := range mangle.Variants([]byte(saved), 200) {
			Expect(os.WriteFile(path, damaged, 0o600)).To(Succeed())
			if _, err := backup.ReadKeys(path); err != nil {
				Expect(err).NotTo(MatchError(ContainSubstring("AGE-SECRET-KEY-1")), "an error must not quote the key")
			}
		}
	})
})

var _ = Describe("A folder", func() {
	var (
		path  string
		place backup.Place
	)
	BeforeEach(func(ctx context.Context) {
		path = GinkgoT().TempDir()
		place = must(backup.Locate(ctx, path))
	})
	store := func(ctx context.Context, tenant client.ObjectKey, day int) (string, error) {
		return place.Store(ctx, tenant, time.Date(2026, 1, day, 0, 0, 0, 0, time.UTC), func(out io.Writer) error {
			_, err := fmt.Fprint(out, day)
			return err
		})
	}

	It("gives its newest archive, and prunes only that tenant's oldest", func(ctx context.Context) {
		for _, day := range []int{9, 11, 10} {
			must(store(ctx, demo, day))
		}
		var newest strings.Builder
		must(place.Fetch(ctx, &newest))
		Expect(newest.String()).To(Equal("11"))

		must(store(ctx, client.ObjectKey{Namespace: "team", Name: "demo-2"}, 1))
		Expect(os.WriteFile(filepath.Join(path, "team_demo_by-hand.tenon"), nil, 0o600)).To(Succeed())
		Expect(place.Fetch(ctx, io.Discard)).Error().To(MatchError(ContainSubstring("several tenants")))
		Expect(place.Prune(ctx, demo, 2)).To(Equal(1))
		Expect(os.ReadDir(path)).To(And(HaveLen(4), Not(ContainElement(HaveField("Name()", ContainSubstring("20260109"))))))
	})

	It("keeps nothing of a failed backup, and replaces no archive", func(ctx context.Context) {
		Expect(place.Store(ctx, demo, time.Now(), func(io.Writer) error { return io.ErrClosedPipe })).Error().To(MatchError(io.ErrClosedPipe))
		Expect(os.ReadDir(path)).To(BeEmpty())
		must(store(ctx, demo, 1))
		Expect(store(ctx, demo, 1)).Error().To(MatchError(ContainSubstring("already exists")))
	})

	It("is no URL of another kind, or with a password", func(ctx context.Context) {
		for _, address := range []string{"gs://bucket", "s3://", "s3://user:secret@bucket"} {
			Expect(backup.Locate(ctx, address)).Error().To(MatchError(And(ContainSubstring("give a path"), Not(ContainSubstring("secret")))))
		}
	})
})
