package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"tenon.dev/tenon/internal/resources"
)

func newRelistCommand() *cobra.Command {
	var certificate, key string
	cmd := &cobra.Command{
		Use:    "relist",
		Short:  "Stand in for a stopped API server, and have each watcher list again",
		Hidden: true,
		Args:   withUsage(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			server := &http.Server{Addr: fmt.Sprint(":", resources.APIServerPort), Handler: http.HandlerFunc(askToRelist), ReadHeaderTimeout: 10 * time.Second}
			context.AfterFunc(cmd.Context(), func() { _ = server.Close() }) // Nothing is lost with a connection.
			if err := server.ListenAndServeTLS(certificate, key); !errors.Is(err, http.ErrServerClosed) {
				return err
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&certificate, "certificate", "", "The API server's certificate")
	cmd.Flags().StringVar(&key, "key", "", "Its key")
	return cmd
}

// askToRelist needs no authentication, as it has nothing to tell.
func askToRelist(w http.ResponseWriter, request *http.Request) {
	if request.URL.Path == "/readyz" && strings.HasPrefix(request.UserAgent(), "kube-probe/") {
		return
	}
	answer := apierrors.NewServiceUnavailable("the API is stopped while its data is moved or restored").Status()
	if watch, _ := strconv.ParseBool(request.URL.Query().Get("watch")); watch || strings.Contains(request.URL.Path, "/watch/") {
		answer = apierrors.NewResourceExpired("the data has been moved or restored: list again").Status()
	} else {
		// client-go then waits within its call, and so builds up no backoff that would outlast the pause.
		w.Header().Set("Retry-After", "5")
	}
	answer.APIVersion, answer.Kind = "v1", "Status"
	w.Header().Set("Content-Type", "application/json")
	// A client that kept its connection would not notice the API's return.
	w.Header().Set("Connection", "close")
	w.WriteHeader(int(answer.Code))
	_ = json.NewEncoder(w).Encode(answer) // The client has gone.
}
