package cli

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"

	"filippo.io/age"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/backup"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/testenv"
	"tenon.dev/tenon/internal/utilities"
)

var _ = Describe("tenon restore", func() {
	var archive, keyFile string

	BeforeEach(func() {
		saved := &v1alpha1.TenantControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: testNamespace, Name: "demo"}}
		saved.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(resources.Kind))
		saved.Spec.Kubernetes.Version, saved.Spec.DataStoreSchema = "v1.34.3", "original"
		header := backup.Header{Tenant: saved, Roots: map[string]backup.Root{}}
		for _, root := range resources.Roots {
			header.Roots[root] = backup.Root{Data: map[string][]byte{"key": []byte(root)}}
		}
		keyFile = filepath.Join(GinkgoT().TempDir(), "key")
		recipient, _, err := backup.RecipientIn(keyFile)
		Expect(err).NotTo(HaveOccurred())
		var written bytes.Buffer
		testenv.Must(backup.Write(&written, recipient, header, func(yield func(datastore.Entry, error) bool) {
			yield(datastore.Entry{Key: "a", Value: utilities.RandomBytes(200 << 10)}, nil)
		}))
		archive = tempFile(written.Bytes())
	})

	restore := func(more ...string) *invocation {
		return tenon(append([]string{"restore", "--from", archive, "--key-file", keyFile}, more...)...)
	}
	secrets := func(ctx context.Context) []corev1.Secret {
		var list corev1.SecretList
		Expect(management.List(ctx, &list, client.InNamespace(testNamespace))).To(Succeed())
		return list.Items
	}

	It("writes nothing for an archive, a key or a spec that is wrong", func(ctx context.Context) {
		whole, otherKey := testenv.Must(os.ReadFile(archive)), tempFile([]byte(testenv.Must(age.GenerateX25519Identity()).String()))
		altered := slices.Clone(whole)
		altered[len(altered)-100] ^= 1
		for _, wrong := range [][3]string{
			{"--from", tempFile(whole[:len(whole)-1]), "cut short or altered"},
			{"--from", tempFile(altered), "cut short or altered"},
			{"--key-file", otherKey, "another key"},
			{"--patch", "{kubernetes: {version: v1.2.3}}", "spec.kubernetes.version"},
			{"--patch", "{mistyped: 1}", "mistyped"},
		} {
			Expect(restore(wrong[:2]...).fails()).To(ContainSubstring(wrong[2]))
		}
		Expect(secrets(ctx)).To(BeEmpty())
		Expect(management.Get(ctx, client.ObjectKey{Namespace: testNamespace, Name: "demo"}, &v1alpha1.TenantControlPlane{})).
			To(MatchError(apierrors.IsNotFound, "IsNotFound"))
	})

	It("overwrites neither a tenant nor a key", func(ctx context.Context) {
		live := &v1alpha1.TenantControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: testNamespace, Name: "demo"}}
		live.Spec.Kubernetes.Version, live.Spec.NetworkProfile.Address = "v1.34.3", "192.0.2.1"
		Expect(management.Create(ctx, live)).To(Succeed())
		Expect(restore().fails()).To(ContainSubstring("exists, and is never overwritten"))
		Expect(restore("--name", "copy", "--patch", "{networkProfile: {address: 192.0.2.1, port: 6443}}").fails()).To(ContainSubstring("the same address"))

		Expect(management.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: testNamespace, Name: "copy-encryption-key"}})).To(Succeed())
		Expect(restore("--name", "copy").fails()).To(ContainSubstring("exists with other keys"))
		Expect(secrets(ctx)).To(HaveLen(1))
	})

	It("can be run again after an interruption, and leaves the original's schema alone", func(ctx context.Context) {
		for range 2 {
			Expect(restore("--timeout", "1s").fails()).To(ContainSubstring("run this command again"))
			Expect(secrets(ctx)).To(HaveLen(len(resources.Roots)))
		}
		Expect(restore("--dry-run", "--name", "copy").succeeds()).To(And(ContainSubstring("name: copy"), Not(ContainSubstring("original"))))
	})
})
