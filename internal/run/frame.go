// Package run owns the state of one call in progress: where in the composition it stands, what it has
// sent and what is exhausted. Every send and wait passes through here.
package run

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/limits"
	"github.com/sluice/sluice/internal/sealed"
	"github.com/sluice/sluice/service"
)

// Origin is how a call began. Every field may be zero.
type Origin struct {
	// Service and Operation are what the caller called.
	Service, Operation string
	// Caller is the name under which the caller authenticated, and Key its Idempotency-Key.
	Caller, Key string
	// Limits are settled ones. Nil means the defaults.
	Limits *limits.Limits
	// Tracer, unless nil, makes spans.
	Tracer Tracer
	// Allowance is what a gateway in front left of the attempts.
	Allowance Allowance
	// Header has the caller's HTTP headers, by their canonical names.
	Header map[string][]string
	// Secrets must not show in exceptions.
	Secrets []string
	// Observe is told of each attempt when it ends.
	Observe func(Attempt)
}

// Attempt is one send to a leaf, or a breaker's refusal to make it.
type Attempt struct {
	CallID, Path string
	// Handler is the nearest guard or facade above the leaf, if any.
	Handler            string
	Service, Operation string
	// Number counts the step's sends from 1. It is 0 for a refusal.
	Number    int
	Duration  time.Duration
	Exception *service.Exception
}

// record is what all the frames of a call share.
type record struct {
	Origin
	id      string
	effects Effects
	ledger  ledger
}

// Frame is the call as one service sees it.
type Frame struct {
	sealed.Seal
	*record
	parent *Frame
	path   string
	watch  Watch
	// changed is set once an operation that is not idempotent has completed at or below this frame.
	changed atomic.Bool
}

// Watch is what the guards and facades above a frame say about it.
type Watch struct {
	Handler string // the nearest one; empty if there is none
	Retry   int    // the largest
	// Patience is the nearest one's configured timeout. A send that had less says nothing about its leaf
	// by timing out.
	Patience time.Duration
	// Timeout, if above zero, bounds each send that has no guard or facade of its own further down.
	Timeout time.Duration
	// Once means that a facade has another member that marks the operation once, which holds for all.
	Once bool
}

// Begin starts a call.
func Begin(o Origin) *Frame {
	if o.Limits == nil {
		o.Limits = limits.Settle(limits.Limits{})
	}
	var id [16]byte
	binary.BigEndian.PutUint64(id[:], rand.Uint64())
	binary.BigEndian.PutUint64(id[8:], rand.Uint64())
	both := &struct {
		record record
		frame  Frame
	}{}
	both.record.Origin, both.record.id, both.record.effects = o, hex.EncodeToString(id[:]), live{}
	both.frame.record, both.frame.watch.Retry = &both.record, o.Allowance.Retry
	return &both.frame
}

// Of returns the frame of a call to the named service, and starts one if the call has none.
func Of(name string, call service.Call) *Frame {
	if f, ok := call.Frame.(*Frame); ok {
		return f
	}
	return Begin(Origin{Service: name, Operation: call.Operation})
}

// Step returns the frame of a step. The name must be unique among its siblings.
func (f *Frame) Step(name string) *Frame {
	if f.path != "" {
		name = f.path + "/" + name
	}
	return &Frame{record: f.record, parent: f, path: name, watch: f.watch}
}

// Watched returns the frame of one attempt by a guard or facade.
func (f *Frame) Watched(w Watch) *Frame {
	w.Retry, w.Once = max(w.Retry, f.watch.Retry), w.Once || f.watch.Once
	return &Frame{record: f.record, parent: f, path: f.path, watch: w}
}

// Once reports whether a facade above treats the operation as once, whatever its own mark.
func (f *Frame) Once() bool { return f.watch.Once }

// Changed reports whether an operation that is not idempotent has completed at or below the frame.
func (f *Frame) Changed() bool { return f.changed.Load() }

// MarkChanged records that one has.
func (f *Frame) MarkChanged() {
	for ; f != nil && !f.changed.Swap(true); f = f.parent {
	}
}

// CallID implements service.Frame.
func (f *Frame) CallID() string { return f.id }

// IdempotencyKey implements service.Frame. It leaves the leaf's name out, so that a backup that shares
// its primary's data sees the same key.
func (f *Frame) IdempotencyKey(operation string) string {
	key := f.Key
	if key == "" {
		key = f.id
	}
	text := make([]byte, 0, 192)
	for _, part := range [...]string{f.Caller, key, f.Service, f.Operation, f.path, operation} {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}
