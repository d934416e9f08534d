package service

import (
	"cmp"
	"errors"
	"time"

	"github.com/sony/gobreaker/v2"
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
type Breaker struct {
	state *gobreaker.TwoStepCircuitBreaker[struct{}]
}

// Health is what one call says about a leaf.
type Health uint8

const (
	Inconclusive Health = iota
	Healthy
	Failing
)

var (
	errInconclusive = errors.New("inconclusive")
	errFailing      = errors.New("failing")
)

// NewBreaker returns a closed breaker, or nil if it is Off.
func NewBreaker(o BreakerOptions) *Breaker {
	if o.Off {
		return nil
	}
	failures := int64(cmp.Or(o.Failures, 10))
	return &Breaker{gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout:     cmp.Or(o.Probe, 5*time.Second),
		ReadyToTrip: func(c gobreaker.Counts) bool { return int64(c.ConsecutiveFailures) >= failures },
		IsExcluded:  func(err error) bool { return err == errInconclusive },
	})}
}

// Allow reports whether a call may go through. If it may, report must be called exactly once.
func (b *Breaker) Allow() (report func(Health), ok bool) {
	done, err := b.state.Allow()
	if err != nil {
		return nil, false
	}
	return func(h Health) { done([...]error{errInconclusive, nil, errFailing}[h]) }, true
}
