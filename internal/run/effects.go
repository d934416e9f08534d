package run

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/sluice/sluice/service"
)

// Effects are what a call does to the world. Guards, facades and connectors send and wait through
// nothing else.
type Effects interface {
	// Send calls a leaf.
	Send(ctx context.Context, leaf service.Service, call service.Call) (*service.Message, error)
	// Wait lets a time between least and most pass, or less if ctx ends.
	Wait(ctx context.Context, least, most time.Duration)
}

// live makes the effects happen.
type live struct{}

func (live) Send(ctx context.Context, leaf service.Service, call service.Call) (*service.Message, error) {
	return leaf.Call(ctx, call)
}

func (live) Wait(ctx context.Context, least, most time.Duration) {
	timer := time.NewTimer(max(least, rand.N(most+1)))
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
}

// Wait lets a random time of up to most pass, but no less than least.
func (f *Frame) Wait(ctx context.Context, least, most time.Duration) {
	f.effects.Wait(ctx, least, most)
}
