package service

import (
	"cmp"
	"time"

	"github.com/sluice/sluice/internal/breaker"
)

// LeafOptions are the options that all leaves share. Operations are given by name or by glob.
type LeafOptions struct {
	// Only lists the operations to offer. Empty means all.
	Only []string
	// Idempotent and Once mark operations; see [Repeat].
	Idempotent, Once []string
	Breaker          BreakerOptions
}

// BreakerOptions configure a leaf's breaker.
type BreakerOptions struct {
	Failures int           // how many in a row open it; zero means 10
	Probe    time.Duration // how long it stays open before it lets one call through; zero means 5s
	Off      bool
}

// Breaker keeps guards and facades away from a leaf that keeps failing.
type Breaker = breaker.Breaker

// NewBreaker returns a closed breaker, or nil if it is Off.
func NewBreaker(o BreakerOptions) *Breaker {
	if o.Off {
		return nil
	}
	return breaker.New(cmp.Or(o.Failures, 10), cmp.Or(o.Probe, 5*time.Second))
}
