// Package lease shares one credential, such as a session or a token, among concurrent calls.
package lease

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/run"
	"github.com/sluice/sluice/service"
)

// patience bounds one acquisition. It is not bound to the call that began it, since others wait for it too.
const patience = 30 * time.Second

// Holder holds the current lease. The zero Holder has none.
type Holder[T any] struct {
	mu      sync.Mutex
	current *Lease[T]
}

// Lease is one acquisition.
type Lease[T any] struct {
	Value T

	done    chan struct{}
	failure *service.Exception
	expires time.Time // zero for never
}

// Acquire gets a credential, and says for how long it holds. Zero means until it is refused.
type Acquire[T any] func(ctx context.Context) (T, time.Duration, *service.Exception)

// Get returns the current lease. If there is none, one caller acquires it and the others wait. Whatever
// goes wrong, the call that needed it is not executed.
func (h *Holder[T]) Get(ctx context.Context, what string, acquire Acquire[T]) (*Lease[T], *service.Exception) {
	h.mu.Lock()
	l := h.current
	if l == nil || l.over() {
		l = &Lease[T]{done: make(chan struct{})}
		h.current = l
		go l.fill(acquire)
	}
	h.mu.Unlock()
	select {
	case <-l.done:
	case <-ctx.Done():
		e := run.Interrupted(ctx, service.NotExecuted)
		e.Cause += ", while waiting for " + what
		return nil, e
	}
	if f := l.failure; f != nil {
		e := &service.Exception{Kind: service.Unavailability, Outcome: service.NotExecuted, Cause: what + " failed: " + f.Reason(), RetryAfter: f.RetryAfter, Err: f.Err}
		if f.Kind == service.Timeout {
			e.Kind = f.Kind
		}
		return nil, e
	}
	return l, nil
}

func (l *Lease[T]) fill(acquire Acquire[T]) {
	defer close(l.done)
	defer func() {
		if cause := recover(); cause != nil { // here it would end the process, not just the request
			l.failure = &service.Exception{Cause: "an internal error", Err: fmt.Errorf("panic: %v", cause)}
		}
	}()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	began := time.Now()
	var ttl time.Duration
	if l.Value, ttl, l.failure = acquire(ctx); ttl > 0 {
		l.expires = began.Add(ttl)
	}
}

func (l *Lease[T]) over() bool {
	select {
	case <-l.done:
		return l.failure != nil || !l.expires.IsZero() && !time.Now().Before(l.expires)
	default:
		return false
	}
}

// Drop ends a lease that was refused. If another has taken its place already, that one stays, so that
// many refusals of one lease cause one renewal.
func (h *Holder[T]) Drop(l *Lease[T]) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.current == l {
		h.current = nil
	}
}
