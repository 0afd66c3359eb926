package adopt

import (
	"bytes"
	"testing"

	. "github.com/onsi/gomega"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/testing/mangle"
)

// storedRecord is version 1 of the format, with only the fields that the code relies on. Later releases must read it.
const storedRecord = `{
	"version": 1, "kamajiUID": "1234", "ending": "Finishing", "encryptionRequested": true,
	"tenant": {"metadata": {"name": "demo"}, "spec": {"dataStore": "kamaji-default"}},
	"adoption": {"schema": "1234", "namespace": "team", "name": "demo", "previousLogin": "1234"},
	"saved": {
		"secrets": [
			{"metadata": {"name": "demo-ca"}},
			{"metadata": {"name": "demo-front-proxy-ca-certificate"}},
			{"metadata": {"name": "demo-sa-certificate"}},
			{"metadata": {"name": "demo-scheduler-kubeconfig"}, "data": {"scheduler.conf": "eA=="}}
		],
		"configMaps": [{"metadata": {"name": "demo-kubeadmconfig"}}],
		"service": {"metadata": {"name": "demo"}},
		"deployment": {"metadata": {"name": "demo"}}
	}
}`

func TestRecordOfVersion1IsRead(t *testing.T) {
	g := NewWithT(t)
	stored, err := parseRecord([]byte(storedRecord))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(stored).To(And(
		HaveField("KamajiUID", BeEquivalentTo("1234")), HaveField("Ending", v1alpha1.TakeoverFinishing),
		HaveField("EncryptionRequested", true), HaveField("Adoption.PreviousLogin", "1234"),
	))
	g.Expect(stored.Saved.files()).To(HaveLen(5))
	g.Expect(stored.podKubeconfigs()).To(HaveKey("demo-scheduler-kubeconfig"))
}

func TestRecordOfALaterVersionIsRefused(t *testing.T) {
	later := bytes.Replace([]byte(storedRecord), []byte(`"version": 1`), []byte(`"version": 2`), 1)
	NewWithT(t).Expect(parseRecord(later)).Error().To(MatchError(ContainSubstring("has version 2")))
}

func TestDamagedRecordIsRefusedOrWhole(t *testing.T) {
	g := NewWithT(t)
	for damaged := range mangle.Variants([]byte(storedRecord), 2000) {
		if stored, err := parseRecord(damaged); err == nil {
			g.Expect(append(stored.Saved.files(), stored.Saved.routes()...)).To(HaveEach(Not(BeNil())), "%s", damaged)
			g.Expect(stored.Saved.Deployment).NotTo(BeNil(), "%s", damaged)
		}
	}
}
