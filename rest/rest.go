// Package rest owns the REST leaf: a service that calls an HTTP API that speaks JSON.
package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/endpoint"
	"github.com/sluice/sluice/internal/leaf"
	"github.com/sluice/sluice/internal/locate"
	"github.com/sluice/sluice/internal/suggest"
	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
)

// Kind is the kind of a REST leaf's description.
const Kind service.Kind = "rest"

// Options configure a REST leaf.
type Options struct {
	// URL is what the operations' paths are appended to.
	URL        string
	Operations []Operation
	service.LeafOptions
	Endpoint endpoint.Options
}

// Operation is one method on one path. GET, HEAD, PUT and DELETE are idempotent, unless marked once.
type Operation struct {
	Name, Doc string
	// Method is the HTTP method. Empty means GET.
	Method string
	// Path may hold inputs, as in /rates/{currency}.
	Path string
	// Input is a record, or nil for none. The fields that Path and In do not place go into the query
	// for GET, HEAD and DELETE, and otherwise into a JSON object in the body.
	Input *schema.Type
	In    map[string]Location
	// SentAs gives the name that an input has in the query or as a header, where that is not its own.
	SentAs map[string]string
	// OptionalBody sends no body, rather than an empty object, if none of its members is given.
	OptionalBody bool
	// ContentType labels a JSON body. Empty means application/json.
	ContentType string
	// Output is a record, or nil for none. For any other type, the operation's output is a record with
	// the one field "result".
	Output *schema.Type
	// KeepUnknown keeps the members of a reply that Output lacks. Otherwise they are left out.
	KeepUnknown bool
	// MayBeEmpty makes a success with no body an empty result, even if Output has required fields.
	MayBeEmpty bool
}

// Check reports what New would find wrong with the operation.
func (op Operation) Check() error {
	_, err := newRoute(op)
	return err
}

// Location is where in a request an input goes.
type Location string

const (
	// InQuery writes a list as one pair per item, and a record as name[member]=value.
	InQuery Location = "query"
	// InQueryJoined writes a list as one pair, with commas between its items.
	InQueryJoined Location = "query, joined"
	// InQuerySpread writes a record's members as pairs of their own.
	InQuerySpread Location = "query, spread"
	InHeader      Location = "header"
	// InBody makes the input a member of the body's object.
	InBody Location = "body"
	// AsBody makes the input the whole body.
	AsBody Location = "whole body"
	// InForm makes the input a field of a URL-encoded form in the body.
	InForm Location = "form"
	inPath Location = "path"
)

const resultField = "result"

var (
	methods     = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
	locations   = []Location{InQuery, InQueryJoined, InQuerySpread, InHeader, InBody, AsBody, InForm, inPath}
	placeholder = regexp.MustCompile(`\{([^{}]*)\}`)
)

// Leaf is a service that calls a REST API.
type Leaf struct {
	endpoint *leaf.Endpoint
	protocol protocol
}

// New returns a leaf. It does not contact the endpoint.
func New(name string, o Options) (*Leaf, error) {
	u, urlErr := leaf.ParseURL(o.URL)
	if o.URL == "" {
		urlErr = errors.New("a REST leaf needs a url")
	}
	access, accessErr := leaf.NewAccess(u, o.Endpoint)
	errs := []error{locate.Under(urlErr, "url"), accessErr}
	if len(o.Operations) == 0 {
		errs = append(errs, locate.Errorf("operations", "a REST leaf needs at least one operation"))
	}
	source := service.Description{Name: name, Kind: Kind}
	routes := map[string]*route{}
	for _, op := range o.Operations {
		r, err := newRoute(op)
		if routes[op.Name] != nil {
			err = errors.New("two operations have this name")
		}
		errs, routes[op.Name] = append(errs, locate.Under(err, "operations", op.Name)), r
		source.Operations = append(source.Operations, r.describe())
	}
	d, err := leaf.Describe(source, o.LeafOptions)
	if err := errors.Join(append(errs, err)...); err != nil {
		return nil, err
	}
	return &Leaf{leaf.NewEndpoint(d, u, access), protocol{routes}}, nil
}

// Describe implements service.Service.
func (l *Leaf) Describe() *service.Description { return l.endpoint.Describe() }

// Call implements service.Service. It sends the request once.
func (l *Leaf) Call(ctx context.Context, call service.Call) (*service.Message, error) {
	return l.endpoint.Exchange(ctx, call, &l.protocol)
}

// Close closes the leaf's connections.
func (l *Leaf) Close() error { return l.endpoint.Close() }

// route is an Operation with everything decided.
type route struct {
	Operation
	locations []Location // by input
	hasBody   bool
}

func newRoute(op Operation) (*route, error) {
	var errs []error
	if op.Method = strings.ToUpper(op.Method); op.Method == "" {
		op.Method = http.MethodGet
	} else if !slices.Contains(methods, op.Method) {
		errs = append(errs, locate.Errorf("method", "no HTTP method %q%s", op.Method, suggest.Hint(op.Method, methods)))
	}
	if op.Input != nil && op.Input.Kind != schema.Record {
		errs, op.Input = append(errs, locate.Errorf("input", "the input must be a map of fields")), nil
	}
	if op.Input == nil {
		op.Input = schema.NewRecord()
	}
	if op.Path != "" && op.Path[0] != '/' && op.Path[0] != '?' {
		op.Path = "/" + op.Path
	}
	r := &route{Operation: op, locations: make([]Location, len(op.Input.Fields))}
	usual := InBody
	if op.Method == http.MethodGet || op.Method == http.MethodHead || op.Method == http.MethodDelete {
		usual = InQuery
	}
	for i, f := range op.Input.Fields {
		if r.locations[i] = op.In[f.Name]; strings.Contains(op.Path, "{"+f.Name+"}") {
			r.locations[i] = inPath
		} else if r.locations[i] == "" {
			r.locations[i] = usual
		}
		if r.locations[i] == InHeader && !transport.Settable(cmp.Or(op.SentAs[f.Name], f.Name)) {
			errs = append(errs, locate.Errorf("input", "%q cannot be sent as an HTTP header", f.Name))
		}
		if !slices.Contains(locations, r.locations[i]) {
			errs = append(errs, locate.Errorf("input", "%s has the unknown location %q", f.Name, r.locations[i]))
		}
		r.hasBody = r.hasBody || r.locations[i] == InBody
	}
	bodies := slices.DeleteFunc(slices.Clone(r.locations), func(l Location) bool { return l != InBody && l != AsBody && l != InForm })
	if len(slices.Compact(slices.Clone(bodies))) > 1 || len(bodies) > 1 && bodies[0] == AsBody {
		errs = append(errs, locate.Errorf("input", "the body can be one of an object, a form and a single input"))
	}
	r.hasBody = r.hasBody || usual == InBody && (op.In == nil || op.ContentType != "") && len(bodies) == 0
	return r, errors.Join(append(errs, locate.Under(r.checkPath(), "path"))...)
}

func (r *route) checkPath() error {
	if strings.ContainsFunc(placeholder.ReplaceAllString(r.Path, ""), func(c rune) bool { return c <= ' ' || strings.ContainsRune("{}#", c) }) {
		return errors.New("the path has a space, a # or a brace without its pair")
	}
	var errs []error
	for _, match := range placeholder.FindAllStringSubmatch(r.Path, -1) {
		if f := r.Input.Field(match[1]); f == nil {
			errs = append(errs, fmt.Errorf("%s is not among the inputs%s", match[0], suggest.Hint(match[1], r.Input.FieldNames())))
		} else if f.Type.Kind == schema.Record || f.Optional && !f.Repeated {
			errs = append(errs, fmt.Errorf("%s must be a required input of a simple type", match[0]))
		}
	}
	return errors.Join(errs...)
}

func (r *route) describe() *service.Operation {
	op := &service.Operation{Name: r.Name, Doc: r.Doc, Input: r.Input, Output: r.Output}
	switch {
	case r.Output == nil:
		op.Output = schema.NewRecord()
	case r.Output.Kind == schema.List:
		item := *r.Output.Item
		op.Output = schema.NewRecord(schema.Field{Name: resultField, Type: item.Type, Nillable: item.Nillable, Optional: true, Repeated: true})
	case r.Output.Kind != schema.Record:
		op.Output = schema.NewRecord(schema.Field{Name: resultField, Type: r.Output, Nillable: true})
	}
	if r.Method != http.MethodPost && r.Method != http.MethodPatch {
		op.Repeat = service.Idempotent
	}
	return op
}
