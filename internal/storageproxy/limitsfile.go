package storageproxy

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"tenon.dev/tenon/internal/storageproxy/limits"
)

// limitsFile passes the limits in a file to the accounts. The kubelet replaces the file when its ConfigMap changes.
type limitsFile struct {
	path     string
	accounts []*account
	log      *slog.Logger

	current     []limits.Limits
	lastProblem string
}

func (f *limitsFile) follow(ctx context.Context) {
	for sleep(ctx, time.Second) {
		f.read()
	}
}

// read keeps the current limits if the file is missing or corrupt.
func (f *limitsFile) read() {
	schemas, err := f.parse()
	if err != nil {
		if err.Error() != f.lastProblem {
			f.log.Warn("Keeping the current storage limits", "err", err)
		}
		f.lastProblem = err.Error()
		return
	}
	f.lastProblem = ""
	if slices.Equal(schemas, f.current) {
		return
	}
	f.current = schemas
	for i, account := range f.accounts {
		f.log.Info("Applying storage limits", "quotaBytes", schemas[i].QuotaBytes, "writeBytesPerSecond", schemas[i].WriteBytesPerSecond)
		account.setLimits(schemas[i], time.Now())
	}
}

func (f *limitsFile) parse() ([]limits.Limits, error) {
	encoded, err := os.ReadFile(f.path)
	if err != nil {
		return nil, err
	}
	schemas, err := limits.Parse(encoded)
	if err == nil && len(schemas) != len(f.accounts) {
		return nil, fmt.Errorf("the storage limits are for %d datastores, but the pod uses %d", len(schemas), len(f.accounts))
	}
	return schemas, err
}

// sleep reports whether the duration has passed before the context ended.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}
