package leaf

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/sluice/sluice/internal/limits"
	"github.com/sluice/sluice/internal/run"
	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/xmldoc"
	"github.com/sluice/sluice/service"
)

// Endpoint is the part of a leaf that talks HTTP.
type Endpoint struct {
	url         *url.URL
	description *service.Description
	operations  map[string]*service.Operation
	client      *transport.Client
	other       atomic.Pointer[otherHost]
	access      *Access
	secrets     []string
}

type otherHost struct {
	*transport.Client
	origin string
}

// ParseURL reads the address of an endpoint.
func ParseURL(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if !xmldoc.IsURL(strings.TrimSpace(text)) {
		return nil, fmt.Errorf("%q is no URL: it must begin with http:// or https://", text[strings.LastIndexByte(text, '@')+1:])
	} else if err != nil {
		return nil, fmt.Errorf("the URL is not valid: %w", errors.Unwrap(err))
	} else if u.Hostname() == "" {
		return nil, fmt.Errorf("%q is no URL of the form http://HOST/PATH or https://HOST/PATH", xmldoc.Show(text))
	}
	u.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20")
	return u, nil
}

// NewEndpoint returns the endpoint of the leaf that d describes. secrets are its protocol's own.
func NewEndpoint(d *service.Description, u *url.URL, a *Access, secrets ...string) *Endpoint {
	e := &Endpoint{url: u, description: d, operations: map[string]*service.Operation{}, access: a,
		secrets: append(secrets, a.secrets...), client: transport.New(u, a.transport)}
	for _, o := range d.Offers() {
		e.operations[o.Operation.Name] = o.Operation
	}
	return e
}

// Describe implements service.Service.
func (e *Endpoint) Describe() *service.Description { return e.description }

// Close closes the endpoint's connections.
func (e *Endpoint) Close() error {
	e.client.Close()
	if other := e.other.Load(); other != nil {
		other.Close()
	}
	return nil
}

// clientFor returns the client for the leaf's host, or for the one that a session has moved to.
func (e *Endpoint) clientFor(u *url.URL) *transport.Client {
	if u.Scheme == e.url.Scheme && u.Host == e.url.Host {
		return e.client
	}
	origin := u.Scheme + "://" + u.Host
	for {
		old := e.other.Load()
		if old != nil && old.origin == origin {
			return old.Client
		}
		if e.other.CompareAndSwap(old, &otherHost{transport.New(u, e.access.route(u)), origin}) && old != nil {
			old.Close()
		}
	}
}

// Protocol is what differs between the kinds of leaf.
type Protocol interface {
	// Request spells a call to the endpoint at u. Its error is the sender's fault.
	Request(op *service.Operation, input *service.Message, u *url.URL) (*transport.Request, error)
	// Reply reads what came back.
	Reply(op *service.Operation, resp *transport.Response, l *limits.Limits) (*service.Message, *service.Exception)
}

// Exchange makes one attempt.
func (e *Endpoint) Exchange(ctx context.Context, call service.Call, p Protocol) (*service.Message, error) {
	op := e.operations[call.Operation]
	if op == nil {
		return nil, run.NoOperation(e.description, call.Operation)
	}
	x := exchange{Endpoint: e, protocol: p, call: call, op: op, frame: run.Of(e.description.Name, call), visit: visitOf(ctx)}
	out, exception := x.authorized(ctx)
	// A reply that is a success here may yet become a fault's reason, by a rule or a step above.
	if len(x.sent)+len(e.secrets) > 0 {
		x.frame.Conceal(append(x.sent, e.secrets...)...)
	}
	if exception == nil {
		return out, nil
	}
	if exception.Service == "" {
		exception.Service, exception.Operation = e.description.Name, op.Name
	}
	return nil, x.frame.Hide(exception)
}
