package utilities

import (
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
)

func TestListItemsAreCountedWhateverTheirStringsHold(t *testing.T) {
	g := NewWithT(t)
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string {
		const punctuation = `[]{},"\:a`
		picked := make([]byte, random.IntN(8))
		for i := range picked {
			picked[i] = punctuation[random.IntN(len(punctuation))]
		}
		return string(picked)
	}
	for range 50 {
		item := map[string]string{text(): text(), text(): text()}
		for count, tooMany := range map[int]bool{maxListItems: false, maxListItems + 1: true} {
			one, err := json.Marshal(item)
			g.Expect(err).NotTo(HaveOccurred())
			list := slices.Concat([]byte(`{"items":[`), slices.Repeat(append(one, ','), count-1), one, []byte("]}"))
			g.Expect(hasTooManyItems(list)).To(Equal(tooMany), "%d of %s", count, one)
		}
	}
}

func TestAResponseWithoutATypeIsDecodedAsJSON(t *testing.T) {
	for _, contentType := range [][]string{nil, {";"}} {
		g := NewWithT(t)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header()["Content-Type"] = contentType
			_, _ = w.Write([]byte("k8s\x00"))
		}))
		t.Cleanup(server.Close)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
		g.Expect(err).NotTo(HaveOccurred())
		response, err := BoundResponses(server.Client().Transport).RoundTrip(request)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(response.Body.Close()).To(Succeed())
		g.Expect(response.Header.Get("Content-Type")).To(Equal("application/json"))
	}
}

func TestItemsOfNestedListsAddUp(t *testing.T) {
	g := NewWithT(t)
	encoded, err := json.Marshal(slices.Repeat([][]int{make([]int, 1000)}, maxResponseItems/1000))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(hasTooManyItems(encoded)).To(BeTrue())
}
