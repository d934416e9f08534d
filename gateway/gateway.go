// Package gateway serves services over SOAP and JSON. A [Gateway] is an http.Handler, loaded from a
// config or built from services in Go, that another program can mount.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/gorilla/mux"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/routes"
	"github.com/sluice/sluice/service"
)

// Options configure a gateway. With Load, a field that is set overrides the config.
type Options struct {
	// Deadline covers all the attempts and steps of one call. Zero means 60s.
	Deadline time.Duration
	// MaxBody is the size of the largest request, in bytes. Zero means 16 MiB.
	MaxBody int64
	// Logger gets one line per call. Nil means slog.Default().
	Logger *slog.Logger
	// QuietCalls turns those lines off.
	QuietCalls bool
	// OnAttempt, unless nil, is told of each attempt when it ends. It may be called concurrently.
	OnAttempt func(Attempt)
}

// Exposure is a service to serve.
type Exposure struct {
	Service service.Service
	// Path is where it is served. Empty means /NAME.
	Path string
	// Only lists the operations to serve, by name or glob; op_O, op_RT and invoke are names too. Empty means all.
	Only []string
}

// Gateway serves services. It is safe for concurrent use.
type Gateway struct {
	options  Options
	router   *mux.Router
	table    routes.Table
	exposed  []*routes.Service // in order
	services []service.Service // all that have a name
	listen   string
	warnings []string
	secrets  []string
	leaves   io.Closer
}

// New returns a gateway that serves the services. Their leaves remain the caller's to close.
func New(o Options, exposed ...Exposure) (*Gateway, error) {
	o.Deadline, o.MaxBody, o.Logger = cmp.Or(o.Deadline, time.Minute), cmp.Or(o.MaxBody, 16<<20), cmp.Or(o.Logger, slog.Default())
	g := &Gateway{options: o, table: routes.Table{}, listen: "127.0.0.1:8080"}
	var errs []error
	for _, e := range exposed {
		if e.Service == nil {
			errs = append(errs, errors.New("an exposure has no service"))
		} else if s, err := g.table.Add(routes.Exposure(e)); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", e.Service.Describe().Name, err))
		} else {
			g.exposed, g.services = append(g.exposed, s), append(g.services, e.Service)
		}
	}
	if errs != nil {
		return nil, errors.Join(errs...)
	}
	g.router = g.newRouter()
	return g, nil
}

// Load returns the gateway that the config file describes. Its error lists all that is wrong with the
// file. It fetches the WSDLs that are given by URL, and calls no endpoint.
func Load(ctx context.Context, path string, o Options) (*Gateway, error) {
	c, err := config.Load(ctx, path)
	if err != nil {
		return nil, err
	}
	o.Deadline, o.MaxBody, o.QuietCalls = cmp.Or(o.Deadline, c.Deadline), cmp.Or(o.MaxBody, c.MaxBody), o.QuietCalls || c.QuietCalls
	exposed := make([]Exposure, len(c.Exposed))
	for i, e := range c.Exposed {
		exposed[i] = Exposure(e)
	}
	g, err := New(o, exposed...)
	if err != nil {
		return nil, err
	}
	g.services, g.listen, g.warnings, g.leaves = append(c.Services, g.services...), cmp.Or(c.Listen, g.listen), c.Warnings, c
	g.secrets = c.Secrets
	return g, nil
}

// Listen returns the address that the config asks to listen on.
func (g *Gateway) Listen() string { return g.listen }

// Warnings returns what is doubtful in the config, a line each.
func (g *Gateway) Warnings() []string { return g.warnings }

// Paths returns where services are served, in order.
func (g *Gateway) Paths() []string {
	paths := make([]string, len(g.exposed))
	for i, s := range g.exposed {
		paths[i] = s.Path
	}
	return paths
}

// ServeHTTP implements http.Handler. To mount the gateway under a prefix, use http.StripPrefix.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) { g.router.ServeHTTP(w, r) }

// Serve serves on the listener until ctx ends. It then accepts no more calls, and returns when those in
// flight have ended, which their deadline bounds.
func (g *Gateway) Serve(ctx context.Context, l net.Listener) error {
	server := &http.Server{Handler: g, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: max(g.options.Deadline, time.Minute) + time.Minute,
		IdleTimeout: 2 * time.Minute, ErrorLog: slog.NewLogLogger(g.options.Logger.Handler(), slog.LevelWarn)}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(l) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), g.options.Deadline+5*time.Second)
	defer cancel()
	if err := server.Shutdown(drain); err != nil {
		return errors.Join(fmt.Errorf("some requests outlasted the deadline: %w", err), server.Close())
	}
	return nil
}

// Close closes the connections of the leaves that Load made.
func (g *Gateway) Close() error {
	if g.leaves == nil {
		return nil
	}
	return g.leaves.Close()
}
