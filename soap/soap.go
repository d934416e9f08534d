// Package soap owns the SOAP leaf: a service that calls one SOAP 1.1 or 1.2 endpoint.
package soap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/endpoint"
	"github.com/sluice/sluice/internal/contract"
	"github.com/sluice/sluice/internal/envelope"
	"github.com/sluice/sluice/internal/leaf"
	"github.com/sluice/sluice/internal/limits"
	"github.com/sluice/sluice/internal/locate"
	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/wss"
	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
	"github.com/sluice/sluice/wsdlx"
)

// Kind is the kind of a SOAP leaf's description.
const Kind service.Kind = "soap"

// Options configure a SOAP leaf.
type Options struct {
	WSDL *wsdlx.Document
	// Port names one of the WSDL's ports. Empty means the first SOAP port.
	Port string
	// URL is the endpoint. Empty means the port's address.
	URL string
	service.LeafOptions
	Endpoint endpoint.Options
	// Addressing, unless empty, adds WS-Addressing headers to each request.
	Addressing Addressing
	Security   Security
}

// Leaf is a service that calls a SOAP endpoint.
type Leaf struct {
	endpoint *leaf.Endpoint
	protocol protocol
}

// New returns a leaf with the readable operations of the port. It does not contact the endpoint.
func New(name string, o Options) (*Leaf, error) {
	if o.WSDL == nil {
		return nil, locate.Errorf("wsdl", "a SOAP leaf needs a WSDL")
	}
	port, err := o.WSDL.Port(o.Port)
	if err != nil {
		return nil, locate.Under(err, "port")
	}
	source := port.Description
	source.Name, source.Kind = name, Kind
	if err := usable(port, o.Only); err != nil {
		return nil, err
	}
	d, err := leaf.Describe(source, o.LeafOptions)
	u, urlErr := leaf.ParseURL(cmp.Or(o.URL, port.Address))
	if urlErr != nil && o.URL == "" {
		urlErr = fmt.Errorf("the WSDL's port %s has no usable address, so set url: %w", port.Name, urlErr)
	}
	access, accessErr := leaf.NewAccess(u, o.Endpoint)
	own, ownErr := ownHeaders(o)
	if err := errors.Join(err, locate.Under(urlErr, "url"), accessErr, ownErr); err != nil {
		return nil, err
	}
	l := &Leaf{leaf.NewEndpoint(d, u, access, o.Security.Password), protocol{envelope.SOAP11, own}}
	if port.SOAP12 {
		l.protocol.version = envelope.SOAP12
	}
	return l, nil
}

// usable reports the unreadable operations that the leaf cannot do without.
func usable(port *wsdlx.Port, only []string) error {
	none := len(port.Description.Operations) == 0 && port.Description.Invoke == nil
	var errs []error
	for _, u := range port.Unreadable {
		if none || slices.ContainsFunc(only, func(pattern string) bool { ok, _ := path.Match(pattern, u.Operation); return ok }) {
			errs = append(errs, u)
		}
	}
	if none && errs == nil {
		errs = append(errs, fmt.Errorf("the port %s has no operations", port.Name))
	}
	return locate.Under(errors.Join(errs...), "wsdl")
}

// Describe implements service.Service.
func (l *Leaf) Describe() *service.Description { return l.endpoint.Describe() }

// Call implements service.Service. It sends the request once.
func (l *Leaf) Call(ctx context.Context, call service.Call) (*service.Message, error) {
	return l.endpoint.Exchange(ctx, call, &l.protocol)
}

// Close closes the leaf's connections.
func (l *Leaf) Close() error { return l.endpoint.Close() }

type protocol struct {
	version envelope.Version
	own     *wss.Headers // nil for none
}

func (p *protocol) Request(op *service.Operation, input *service.Message, u *url.URL) (*transport.Request, error) {
	wire := op.Wire.(*contract.Operation)
	rendering := envelope.Rendering{Version: p.version, Shape: wire.In, Action: wire.Action, Relay: true}
	if p.own != nil {
		to := *u
		to.User = nil
		rendering.Own = envelope.Own{XML: p.own.Make(wire.AddressingAction, to.String()), Replaces: p.own.Owns}
		if p.own.Signer != nil {
			rendering.Own.Sign = p.own.Sign
		}
	}
	payload, err := envelope.Render(input, rendering)
	if err != nil {
		return nil, err
	}
	header := append(make([]transport.Field, 0, 6), transport.Field{Name: "Content-Type", Value: payload.ContentType})
	if p.version == envelope.SOAP11 {
		header = append(header, transport.Field{Name: "SOAPAction", Value: envelope.Quote(wire.Action)})
	}
	return &transport.Request{Method: http.MethodPost, Target: u.RequestURI(), Header: header, Body: payload.Body}, nil
}

// Reply lets the body decide what is a fault, and the status only what kind of failure the rest are.
func (p *protocol) Reply(op *service.Operation, resp *transport.Response, l *limits.Limits) (*service.Message, *service.Exception) {
	wire := op.Wire.(*contract.Operation)
	env, err := envelope.Parse(resp.ContentType(), resp.Body, l)
	if err == nil && p.own != nil {
		env, err = env.Without(p.own.Owns)
	}
	if err == nil {
		if e := env.Fault(op.Faults, wire.In.Use); e != nil {
			return nil, e
		}
	}
	empty := strings.TrimSpace(resp.Body) == ""
	switch {
	case resp.Status == http.StatusNotFound, resp.Status == http.StatusGone:
		e := leaf.Unusable(resp, "")
		e.Outcome = service.NotExecuted
		return nil, e
	case resp.Status/100 != 2:
		return nil, leaf.ByStatus(op, resp)
	case empty && (wire.Out == nil || wire.Out.First().Local == ""), err == nil && wire.Out == nil:
		return service.NewMessage(schema.RecordValue()), nil
	case empty:
		return nil, leaf.Unusable(resp, "the operation has output")
	case err != nil:
		return nil, leaf.Unusable(resp, "the reply is not SOAP: "+err.Error())
	case !env.Answers(wire.Out) && env.First.Raw == "":
		return nil, leaf.Unusable(resp, "the reply's Body is empty, but the operation has output")
	case !env.Answers(wire.Out):
		return nil, leaf.Unusable(resp, fmt.Sprintf("the reply is <%.80s>, not the operation's <%s>", env.First.Name.Local, wire.Out.First().Local))
	}
	return service.NewEncodedMessage(&envelope.Message{Envelope: env, Shape: wire.Out}), nil
}
