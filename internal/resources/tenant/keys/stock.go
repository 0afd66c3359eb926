package keys

import (
	"context"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"tenon.dev/tenon/internal/kubeadm"
)

const (
	// StockSize is how many service-account keys are made ahead of time. Each takes under 2 KiB.
	StockSize = 128
	// refillPeriod is the pause between making two keys. Refilling then takes about a fifth of one core.
	refillPeriod = 200 * time.Millisecond
	// quietPeriod is how long refilling waits after the operator's start, and after a key was asked for.
	// Those are the times when the operator needs its CPU for other work.
	quietPeriod = 20 * time.Second
)

// Stock holds service-account keys that were made ahead of time, because making an RSA key takes longer than all else
// that a new tenant needs. The keys exist only in the operator's memory, and each is handed out once.
type Stock struct {
	keys chan []byte
	// lastBusy is a time in nanoseconds since the epoch.
	lastBusy atomic.Int64
}

// NewStock returns an empty Stock. Run fills it.
func NewStock() *Stock { return &Stock{keys: make(chan []byte, StockSize)} }

// Take removes a key from the stock and returns it. If the stock is empty, it makes a key on the spot.
func (s *Stock) Take() ([]byte, error) {
	s.lastBusy.Store(time.Now().UnixNano())
	select {
	case key := <-s.keys:
		return key, nil
	default:
		return kubeadm.NewServiceAccountKey()
	}
}

// Len returns the number of keys in the stock.
func (s *Stock) Len() int { return len(s.keys) }

// Run refills the stock until the context ends.
func (s *Stock) Run(ctx context.Context) error {
	s.lastBusy.Store(time.Now().UnixNano())
	wait.UntilWithContext(ctx, func(ctx context.Context) { s.addKeyIfQuiet(ctx, time.Now()) }, refillPeriod)
	return nil
}

// addKeyIfQuiet waits for room in the stock, so that a full stock costs no CPU time.
func (s *Stock) addKeyIfQuiet(ctx context.Context, now time.Time) {
	if now.Sub(time.Unix(0, s.lastBusy.Load())) < quietPeriod {
		return
	}
	key, err := kubeadm.NewServiceAccountKey()
	if err != nil {
		return // Take meets the same error, and the tenant's status then shows it.
	}
	select {
	case s.keys <- key:
	case <-ctx.Done():
	}
}
