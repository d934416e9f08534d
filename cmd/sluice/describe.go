package main

import (
	"net/url"

	"github.com/sluice/sluice/gateway"
	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/openapi"
	"github.com/sluice/sluice/internal/routes"
	"github.com/sluice/sluice/wsdlx"
)

// published returns a service as it is served, or would be, and its URL.
func (in *invocation) published(name string) (*routes.Service, string, error) {
	g, err := in.load(gateway.Options{})
	if err != nil {
		return nil, "", err
	}
	defer g.Close()
	exposure, err := g.Service(name)
	if err != nil {
		return nil, "", err
	}
	s, err := routes.New(routes.Exposure{Service: exposure.Service, Path: exposure.Path, Only: exposure.Only})
	if err != nil {
		return nil, "", err
	}
	return s, g.URL() + (&url.URL{Path: s.Path}).EscapedPath(), nil
}

type wsdlCommand struct {
	Service string `arg:"" help:"The service's name."`
	SOAP12  bool   `name:"soap12" help:"Bind SOAP 1.2 in place of 1.1."`
}

func (c wsdlCommand) Run(in *invocation) error {
	s, address, err := in.published(c.Service)
	if err != nil {
		return err
	}
	_, err = in.stdout.Write(wsdlx.Write(s.Description, wsdlx.WriteOptions{Address: address, SOAP12: c.SOAP12, Offers: s.Offers}))
	return err
}

type openAPICommand struct {
	Service string `arg:"" help:"The service's name."`
}

func (c openAPICommand) Run(in *invocation) error {
	s, address, err := in.published(c.Service)
	if err != nil {
		return err
	}
	_, err = in.stdout.Write(openapi.Write(s.Description, s.Offers, address))
	return err
}

type schemaCommand struct{}

func (schemaCommand) Run(in *invocation) error {
	_, err := in.stdout.Write(config.JSONSchema())
	return err
}
