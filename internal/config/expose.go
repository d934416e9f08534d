package config

import (
	"errors"
	"path"

	"github.com/sluice/sluice/internal/routes"
	"github.com/sluice/sluice/internal/yamltree"
	"github.com/sluice/sluice/service"
)

// Exposure is an entry of expose.
type Exposure = routes.Exposure

func (b *builder) expose(list *node) {
	table := routes.Table{}
	for _, n := range list.All() {
		e := Exposure{Path: n.Get("path").String(), Only: n.Get("only").Strings()}
		if e.Service = b.exposed(long(n, "service"), e.Path); e.Service != nil {
			_, err := table.Add(e)
			b.fail(n, err)
			b.config.Exposed = append(b.config.Exposed, e)
		}
	}
}

// exposed returns the service that an entry names or defines. An inline one is named after its path.
func (b *builder) exposed(n *node, at string) service.Service {
	if !n.Is(yamltree.Map) {
		return b.reference(n)
	} else if at == "" {
		b.report.Error(n, errors.New("a service that is defined here has no name, so it needs a path"))
		return nil
	}
	return b.define(path.Base(at), n)
}
