package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/sluice/sluice/internal/locate"
	"github.com/sluice/sluice/internal/suggest"
	"github.com/sluice/sluice/internal/xmldoc"
	"github.com/sluice/sluice/internal/yamltree"
	"github.com/sluice/sluice/rest"
	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
	"github.com/sluice/sluice/soap"
	"github.com/sluice/sluice/wsdlx"
)

type loadedWSDL struct {
	document *wsdlx.Document
	err      error
}

// location resolves a path against the config's folder, and leaves a URL alone.
func (b *builder) location(n *node) string {
	if xmldoc.IsURL(n.Text) || filepath.IsAbs(n.Text) {
		return n.Text
	}
	return filepath.Join(b.dir, filepath.FromSlash(strings.ReplaceAll(n.Text, `\`, "/")))
}

// wsdl loads each WSDL once, so that the leaves that share one share its types.
func (b *builder) wsdl(n *node) (*wsdlx.Document, error) {
	location := b.location(n)
	loaded, done := b.wsdls[location]
	if !done {
		loaded.document, loaded.err = wsdlx.Read(b.ctx, location, wsdlx.ReadOptions{})
		b.wsdls[location] = loaded
	}
	return loaded.document, loaded.err
}

func leafOptions(body *node) service.LeafOptions {
	breaker := body.Get("breaker")
	return service.LeafOptions{
		Only: body.Get("only").Strings(), Idempotent: body.Get("idempotent").Strings(), Once: body.Get("once").Strings(),
		Breaker: service.BreakerOptions{Failures: value(breaker.Get("failures"), parseCount), Probe: value(breaker.Get("probe"), parseDuration), Off: isFalse(breaker)},
	}
}

func (b *builder) soap(name string, body *node) (service.Service, error) {
	if body.Get("wsdl") == nil {
		return nil, nil
	}
	document, err := b.wsdl(body.Get("wsdl"))
	if err != nil {
		return nil, locate.Under(err, "wsdl")
	}
	o := soap.Options{WSDL: document, Port: body.Get("port").String(), URL: body.Get("url").String(), LeafOptions: leafOptions(body)}
	leaf, err := soap.New(name, o)
	if err != nil {
		return nil, err
	}
	if port, _ := document.Port(o.Port); len(o.Only) == 0 {
		for _, problem := range port.Unreadable {
			b.report.Warn(body.Get("wsdl"), problem.Error())
		}
	}
	b.config.leaves, b.sources[leaf.Describe()] = append(b.config.leaves, leaf), body
	return leaf, nil
}

func (b *builder) rest(name string, body *node) (service.Service, error) {
	operations := body.Get("operations")
	if operations == nil {
		return nil, nil
	}
	o := rest.Options{URL: body.Get("url").String(), LeafOptions: leafOptions(body)}
	for _, n := range operations.All() {
		op := rest.Operation{Name: n.Key, Method: n.Get("method").String(), Path: n.Get("path").String(),
			Input: schema.NewRecord(b.fields(n.Get("input"), false)...)}
		if output := n.Get("output"); output != nil {
			op.Output = listOrType(b.field(output, true))
		}
		o.Operations = append(o.Operations, op)
	}
	leaf, err := rest.New(name, o)
	if err != nil {
		return nil, err
	}
	b.config.leaves, b.sources[leaf.Describe()] = append(b.config.leaves, leaf), body
	return leaf, nil
}

// fields reads a map of names to types. In a reply, whatever is optional may also be null.
func (b *builder) fields(n *node, reply bool) []schema.Field {
	var fields []schema.Field
	for _, child := range n.All() {
		fields = append(fields, b.field(child, reply))
	}
	return fields
}

// field reads a type: an XSD type's name, [TYPE] or a map. A ? after the type or the field's name makes it optional.
func (b *builder) field(n *node, reply bool) schema.Field {
	f := schema.Field{Type: schema.Builtin("anyType")}
	f.Name, f.Optional = strings.CutSuffix(n.Key, "?")
	switch n.Kind {
	case yamltree.Map:
		f.Type = schema.NewRecord(b.fields(n, reply)...)
	case yamltree.List:
		if len(n.Children) != 1 {
			b.report.Error(n, errors.New("a list's type has one item, as in [string]"))
			break
		}
		item := b.field(n.Children[0], reply)
		f.Type, f.Nillable, f.Repeated, f.Optional = listOrType(item), item.Optional && !item.Repeated, true, true
		return f
	default:
		name, optional := strings.CutSuffix(n.Text, "?")
		f.Optional, name = f.Optional || optional, name[strings.LastIndexByte(name, ':')+1:]
		if t := schema.Builtin(cmp.Or(typeAliases[name], name)); t != nil {
			f.Type = t
		} else {
			b.report.Error(n, fmt.Errorf("no type %q%s", name, suggest.Hint(name, schema.BuiltinNames())))
		}
	}
	f.Nillable = f.Optional && reply
	return f
}

var typeAliases = map[string]string{"any": "anyType", "bool": "boolean", "number": "decimal"}

// listOrType returns the type of a field's whole value.
func listOrType(f schema.Field) *schema.Type {
	if !f.Repeated {
		return f.Type
	}
	item := schema.Field{Name: "item", Type: f.Type, Nillable: f.Nillable}
	item.XML = item.XMLName()
	return &schema.Type{Kind: schema.List, Item: &item}
}
