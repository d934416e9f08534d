package envelope

import (
	"encoding/xml"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/secret"
	"github.com/sluice/sluice/internal/xmlscan"
	"github.com/sluice/sluice/service"
)

// Without implements secret.Wire.
func (f *fault) Without(h secret.Hider) service.Wire {
	c := *f
	c.reason, c.actor, c.detail.Inner = h.Text(f.reason), h.Text(f.actor), h.Text(f.detail.Inner)
	// A secret may be spelled with references or split by CDATA, and a mask may have hit markup.
	if c.detail.Inner != "" && tells(c.detail.Element(), h) {
		c.detail.Inner = secret.Mask
	}
	if h.Text(f.code11.Local) != f.code11.Local || slices.ContainsFunc(f.subcodes, func(n xml.Name) bool { return h.Text(n.Local) != n.Local }) {
		c.code11, c.subcodes = xml.Name{}, nil
	}
	if f.source != nil {
		c.source = new(*f.source)
		c.source.Headers = slices.DeleteFunc(slices.Clone(f.source.Headers), func(e xmlscan.Element) bool { return tells(e, h) })
		c.source.parts.attachments = slices.DeleteFunc(slices.Clone(f.source.parts.attachments), func(a attachment) bool { return h.Text(a.data) != a.data })
	}
	return &c
}

// tells reports whether an element holds a secret, or cannot be read.
func tells(e xmlscan.Element, h secret.Hider) bool {
	var text, attrs strings.Builder
	s := xmlscan.New(e.Raw, e.Scope)
	for token := s.Next(); token != xmlscan.Done; token = s.Next() {
		if token == xmlscan.Text {
			text.WriteString(s.Text)
		}
		for i := 0; token == xmlscan.Start && i < len(s.Attrs); i++ {
			attrs.WriteString(s.Attrs[i].Value + "\n")
		}
	}
	all := attrs.String() + text.String() + "\n" + e.Raw // only the last has its comments
	return s.Err() != nil || h.Text(all) != all
}
