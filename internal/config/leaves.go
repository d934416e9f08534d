package config

import (
	"cmp"
	"errors"
	"slices"

	"github.com/sluice/sluice/internal/locate"
	"github.com/sluice/sluice/rest"
	"github.com/sluice/sluice/schema"
	"github.com/sluice/sluice/service"
	"github.com/sluice/sluice/soap"
)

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
	o := rest.Options{URL: body.Get("url").String(), LeafOptions: leafOptions(body)}
	if n := body.Get("openapi"); n != nil {
		if err := b.fromOpenAPI(n, &o); err != nil {
			return nil, err
		}
	}
	for _, n := range body.Get("operations").All() {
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

// fromOpenAPI fills in a REST leaf's options from the document that n names.
func (b *builder) fromOpenAPI(n *node, o *rest.Options) error {
	api, err := b.openAPI(n)
	if err != nil {
		return locate.Under(err, "openapi")
	} else if len(api.Operations) == 0 {
		err = errors.New("the document has no usable operation")
	}
	for _, problem := range api.Unreadable {
		if len(api.Operations) == 0 || slices.Contains(o.Only, problem.Operation) {
			err = errors.Join(err, problem)
		} else if len(o.Only) == 0 {
			b.report.Warn(n, problem.Error())
		}
	}
	if err != nil {
		return locate.Under(err, "openapi")
	}
	idempotent := slices.DeleteFunc(slices.Clone(api.Idempotent), func(name string) bool { return slices.Contains(o.Once, name) })
	o.Idempotent = append(slices.DeleteFunc(o.Idempotent, func(name string) bool { return slices.Contains(api.Once, name) }), idempotent...)
	o.Once, o.URL, o.Operations = append(o.Once, api.Once...), cmp.Or(o.URL, api.URL), slices.Clip(api.Operations)
	return nil
}
