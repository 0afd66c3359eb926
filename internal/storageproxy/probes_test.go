package storageproxy

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("The relay of probes", func() {
	var (
		relay     http.Handler
		apiServer *httptest.Server
		// failures is how many checks the API server is still going to fail.
		failures atomic.Int64
		checks   chan *http.Request
	)
	BeforeEach(func() {
		failures.Store(0)
		checks = make(chan *http.Request, 1000)
		apiServer = httptest.NewTLSServer(http.HandlerFunc(func(response http.ResponseWriter, check *http.Request) {
			if checks <- check; failures.Add(-1) >= 0 {
				http.Error(response, "[-]etcd-readiness failed", http.StatusInternalServerError)
			}
		}))
		DeferCleanup(apiServer.Close)
		relay = newProbeRelay(strings.TrimPrefix(apiServer.URL, "https://"))
	})
	probe := func(path string) *httptest.ResponseRecorder {
		answer := httptest.NewRecorder()
		relay.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
		return answer
	}

	It("asks the API server each time, over a new connection", func() {
		Expect(probe(StartupPath)).To(HaveHTTPStatus(http.StatusOK))
		Expect(probe(ReadinessPath + "?exclude=shutdown")).To(HaveHTTPStatus(http.StatusOK))
		first, second := <-checks, <-checks
		Expect([]string{first.RequestURI, second.RequestURI}).To(HaveExactElements("/livez?exclude=etcd", "/readyz?exclude=etcd"))
		Expect(second.RemoteAddr).NotTo(Equal(first.RemoteAddr))
	})

	It("passes over a single failed check, and reports one that lasts", func() {
		failures.Store(1)
		Expect(probe(ReadinessPath)).To(HaveHTTPStatus(http.StatusOK))
		failures.Store(1000)
		Expect(probe(ReadinessPath)).To(
			And(HaveHTTPStatus(http.StatusServiceUnavailable), HaveHTTPBody(ContainSubstring("etcd-readiness failed"))))
		apiServer.Close()
		Expect(probe(ReadinessPath)).To(HaveHTTPStatus(http.StatusServiceUnavailable))
	})

	It("relays no other path", func() {
		Expect(probe("/metrics")).To(HaveHTTPStatus(http.StatusNotFound))
		Expect(checks).To(BeEmpty())
	})
})
