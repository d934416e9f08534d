// Package health runs a leaf's active health check. While it fails, guards and facades pass the leaf over.
package health

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/sluice/sluice/internal/capacity"
	"github.com/sluice/sluice/internal/run"
	"github.com/sluice/sluice/service"
)

// Check is one leaf's.
type Check struct {
	Leaf           *service.Description
	Probe          func(context.Context) error
	Every, Timeout time.Duration
	// Failures is how many in a row mark the leaf as down. One success marks it as up.
	Failures int
}

// Run probes until ctx ends.
func (c Check) Run(ctx context.Context, log *slog.Logger) {
	tick := time.NewTicker(c.Every)
	defer tick.Stop()
	for failed := 0; ; {
		probe, cancel := context.WithTimeout(ctx, c.Timeout)
		err := c.Probe(probe)
		if cancel(); ctx.Err() != nil {
			return
		} else if err == nil {
			failed = 0
		} else if e, ok := errors.AsType[*service.Exception](err); !ok || !run.Shed(e) { // a leaf at its cap is only busy
			failed++
		}
		switch down := capacity.Down(c.Leaf.Capacity); {
		case !down && failed >= c.Failures:
			capacity.SetDown(c.Leaf.Capacity, true)
			log.Warn("unhealthy", "service", c.Leaf.Name, "error", err.Error())
		case down && err == nil:
			capacity.SetDown(c.Leaf.Capacity, false)
			log.Info("healthy", "service", c.Leaf.Name)
		}
		select {
		case <-tick.C:
		case <-ctx.Done():
			return
		}
	}
}

// Get returns the probe that expects a 2xx for a GET of the URL.
func Get(client *http.Client, url string) func(context.Context) error {
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		resp, err := client.Do(req)
		if err != nil {
			return errors.Unwrap(err) // without the URL, whose query may hold a key
		}
		defer resp.Body.Close()
		if io.CopyN(io.Discard, resp.Body, 1<<20); resp.StatusCode/100 != 2 {
			return fmt.Errorf("HTTP %d", resp.StatusCode)
		}
		return nil
	}
}

// Call returns the probe that expects the service's only operation to succeed.
func Call(s service.Service, secrets []string) func(context.Context) error {
	target := run.NewTarget(s, s.Describe().Operations[0])
	return func(ctx context.Context) error {
		frame := run.Begin(run.Origin{Secrets: secrets})
		if _, e := target.Call(ctx, frame, nil, service.Handling{Mode: service.ModeO}); e != nil {
			return frame.Hide(e)
		}
		return nil
	}
}
