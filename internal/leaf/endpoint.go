package leaf

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/hop"
	"github.com/sluice/sluice/internal/run"
	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/xmldoc"
	"github.com/sluice/sluice/service"
)

// Endpoint is the part of a leaf that talks HTTP.
type Endpoint struct {
	URL         *url.URL
	description *service.Description
	operations  map[string]*service.Operation
	client      *transport.Client
	header      []transport.Field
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

// NewEndpoint returns the endpoint of the leaf that d describes.
func NewEndpoint(d *service.Description, u *url.URL) *Endpoint {
	e := &Endpoint{URL: u, description: d, operations: map[string]*service.Operation{}, client: transport.New(u)}
	for _, o := range d.Offers() {
		e.operations[o.Operation.Name] = o.Operation
	}
	if u.User != nil {
		password, _ := u.User.Password()
		e.header = append(e.header, transport.Field{Name: "Authorization",
			Value: "Basic " + base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password))})
	}
	return e
}

// Describe implements service.Service.
func (e *Endpoint) Describe() *service.Description { return e.description }

// Close closes the endpoint's connections.
func (e *Endpoint) Close() error {
	e.client.Close()
	return nil
}

// Protocol is what differs between the kinds of leaf.
type Protocol interface {
	// Request spells a call. Its error is the sender's fault.
	Request(op *service.Operation, input *service.Message) (*transport.Request, error)
	// Reply reads what came back.
	Reply(op *service.Operation, resp *transport.Response) (*service.Message, *service.Exception)
}

// Exchange makes one attempt.
func (e *Endpoint) Exchange(ctx context.Context, call service.Call, p Protocol) (*service.Message, error) {
	op := e.operations[call.Operation]
	if op == nil {
		return nil, run.NoOperation(e.description, call.Operation)
	}
	req, err := p.Request(op, call.Input)
	if err != nil {
		return nil, run.Reject(e.description.Name, op.Name, service.CodeInput, err)
	}
	frame := run.Of(e.description.Name, call)
	budget := hop.Budget{Allowance: frame.Grant(e.description), Handling: call.Handling}
	deadline, limited := ctx.Deadline()
	if limited {
		budget.Left = hop.Until(deadline)
	}
	req.Header = append(append(req.Header, e.header...),
		transport.Field{Name: hop.KeyHeader, Value: frame.IdempotencyKey(op.Name)},
		transport.Field{Name: hop.BudgetHeader, Value: budget.String()})

	resp, failure := e.client.Do(ctx, req)
	var out *service.Message
	var exception *service.Exception
	var report hop.Report
	reported := false
	if failure != nil {
		if limited && !time.Now().Before(deadline) {
			<-ctx.Done() // a dial can notice the deadline before the context does
		}
		exception = lost(ctx, failure)
	} else {
		report, reported = hop.ParseReport(resp.Header.Get(hop.ReportHeader))
		frame.Charge(e.description, report.Attempts)
		if exception = problem(resp); exception == nil {
			out, exception = p.Reply(op, resp)
		}
	}
	if exception == nil {
		return out, nil
	}
	if !reported && exception.Outcome == service.Unknown {
		frame.Doubt(e.description)
	}
	if exception.Service == "" {
		exception.Service, exception.Operation = e.description.Name, op.Name
	}
	if resp != nil {
		exception.RetryAfter = retryAfter(resp.Header.Get("Retry-After"))
	}
	exception.Attempts, exception.Exhausted, exception.Repeat = max(exception.Attempts, 1), report.Exhausted, op.Repeat
	if report.Once {
		exception.Repeat = service.Once
	}
	return nil, exception
}
