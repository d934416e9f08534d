// Package breaker owns a leaf's circuit breaker. It is worked by functions, not methods, so that the
// public alias of its type gives nobody a way to trip it.
package breaker

import (
	"errors"
	"time"

	"github.com/sony/gobreaker/v2"
)

// Breaker counts a leaf's failures in a row.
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

// New returns a closed breaker that opens after that many failures, and lets one call through after probe.
func New(failures int, probe time.Duration) *Breaker {
	return &Breaker{gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout:     probe,
		ReadyToTrip: func(c gobreaker.Counts) bool { return int64(c.ConsecutiveFailures) >= int64(failures) },
		IsExcluded:  func(err error) bool { return err == errInconclusive },
	})}
}

// State returns 0 for a closed breaker, 1 for one that is half open and 2 for an open one.
func State(b *Breaker) int { return int(b.state.State()) }

// Allow reports whether a call may go through. If it may, report must be called exactly once.
func Allow(b *Breaker) (report func(Health), ok bool) {
	done, err := b.state.Allow()
	if err != nil {
		return nil, false
	}
	return func(h Health) { done([...]error{errInconclusive, nil, errFailing}[h]) }, true
}
