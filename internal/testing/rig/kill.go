//go:build e2e

package rig

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// KillAfterWrites runs a tenon command, and kills it as soon as the management cluster has stored that many of its writes.
// The command never sees the last answer. It reports false if the command has succeeded before that.
func KillAfterWrites(ctx context.Context, writes int32, args ...string) (killed bool) {
	GinkgoHelper()
	config := Must(clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG")))
	running, kill := context.WithCancel(ctx)
	defer kill()
	ended := make(chan struct{})

	var stored atomic.Int32
	proxy := httputil.NewSingleHostReverseProxy(Must(url.Parse(config.Host)))
	proxy.Transport = Must(rest.TransportFor(config))
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy.ModifyResponse = func(answer *http.Response) error {
		isWrite := answer.Request.Method != http.MethodGet && !answer.Request.URL.Query().Has("dryRun")
		if !isWrite || answer.StatusCode >= http.StatusMultipleChoices || stored.Add(1) < writes {
			return nil
		}
		GinkgoWriter.Printf("killing tenon %s after %s %s\n", args[0], answer.Request.Method, answer.Request.URL.Path)
		kill()
		<-ended
		return errors.New("the command has been killed")
	}
	server := httptest.NewServer(proxy)
	defer server.Close()

	var output bytes.Buffer
	command := exec.CommandContext(running, "tenon", append(args, "--server", server.URL, "--timeout", Timeout.String())...)
	command.Stdout, command.Stderr = &output, &output
	err := command.Run()
	close(ended)
	if stored.Load() >= writes {
		return true
	}
	Expect(err).NotTo(HaveOccurred(), "%s", &output)
	return false
}

// KillAfterEachWrite runs a tenon command again and again, and kills it after its first write, until it has nothing left to do.
// It returns the number of kills.
func KillAfterEachWrite(ctx context.Context, args ...string) (kills int) {
	GinkgoHelper()
	for KillAfterWrites(ctx, 1, args...) {
		kills++
		Expect(kills).To(BeNumerically("<", 100), "each run should continue where the last one was killed")
	}
	return kills
}
