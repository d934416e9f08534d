package xsd

import (
	"cmp"
	"encoding/xml"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/xmldoc"
	"github.com/sluice/sluice/internal/xmlscan"
	"github.com/sluice/sluice/schema"
)

const (
	textName = "value"
	// maxNesting stops groups that contain themselves.
	maxNesting = 64
	// maxPieces stops groups that each use the next several times, and so grow exponentially.
	maxPieces = 50_000
)

var (
	errNesting = errors.New("a group contains itself")
	errPieces  = errors.New("a type's groups expand to more than " + strconv.Itoa(maxPieces) + " declarations")
)

// record fills one complex type.
type record struct {
	*Set
	t          *schema.Type
	pieces     *int // how many declarations have been read for it
	prohibited map[xml.Name]bool
}

// descend accounts for one more declaration, at a depth of groups.
func (r record) descend(depth int) error {
	if *r.pieces++; depth > maxNesting {
		return errNesting
	} else if *r.pieces > maxPieces {
		return errPieces
	}
	return nil
}

func (s *Set) fillComplex(t *schema.Type, n node) error {
	r := record{s, t, new(int), map[xml.Name]bool{}}
	body, mixed := n, n.is("mixed")
	var inherited *schema.Particle
	if content := cmp.Or(n.child("simpleContent").Element, n.child("complexContent").Element); content != nil {
		outer := node{content, n.doc}
		body, mixed = node{cmp.Or(outer.child("extension").Element, outer.child("restriction").Element), n.doc}, mixed || outer.is("mixed")
		if !body.exists() {
			return errors.New("a " + outer.Tag + " has neither extension nor restriction")
		}
		base, err := s.baseOf(body, "base")
		if err != nil {
			return err
		} else if base.Kind == schema.List && base.Item.XML.Local != "" {
			return r.array(base, body)
		}
		inherited = r.inherit(base, body, outer.Tag == "simpleContent")
	}
	own := &schema.Particle{Term: schema.Sequence, Min: 1, Max: 1}
	for _, c := range body.children() {
		if p, err := r.particle(c, 0); err != nil {
			return err
		} else if p != nil {
			own = p
		}
	}
	if err := r.attributes(body, 0); err != nil {
		return err
	}
	r.prohibit(own)
	if mixed && r.text() < 0 {
		r.add(schema.Field{Name: textName, Place: schema.InText, Type: schema.Builtin("string"), Optional: true})
	}
	r.model(inherited, own)
	if len(t.Fields) == 1 && t.Fields[0].Place == schema.InText && !t.Fields[0].Optional && !t.AnyAttribute {
		// Text with no attribute beside it is a plain value.
		text := t.Fields[0].Type
		t.Kind, t.Base, t.Extends, t.Item, t.Fields = text.Kind, text, false, text.Item, nil
	}
	for i, f := range t.Fields {
		if f.Default.Kind() != schema.Absent {
			s.defaults = append(s.defaults, pendingDefault{t, i})
		}
	}
	return nil
}

// inherit takes from a base what a derived type keeps, and returns the content that it extends, if any.
func (r record) inherit(base *schema.Type, body node, simple bool) *schema.Particle {
	t := r.t
	switch {
	case base.Kind == schema.Any && !simple:
		return nil
	case base.Kind == schema.Any:
		t.Fields = []schema.Field{{Name: textName, Place: schema.InText, Type: schema.Builtin("string")}}
	case base.Kind != schema.Record:
		t.Fields = []schema.Field{{Name: textName, Place: schema.InText, Type: base}}
	case body.Tag == "extension":
		t.Base, t.Extends, t.Fields, t.AnyAttribute = base, true, slices.Clone(base.Fields), base.AnyAttribute
		return base.Model()
	default:
		t.Base = base
		t.Fields = slices.DeleteFunc(slices.Clone(base.Fields), func(f schema.Field) bool {
			return f.Place == schema.InElement || f.Place == schema.InText && !simple
		})
	}
	if i := r.text(); i >= 0 && body.Tag == "restriction" {
		narrowed := &schema.Type{}
		if restrict(narrowed, t.Fields[i].Type, body); narrowed.Facets != nil {
			t.Fields[i].Type = narrowed
		}
	}
	return nil
}

func (r record) text() int {
	return slices.IndexFunc(r.t.Fields, func(f schema.Field) bool { return f.Place == schema.InText })
}

// add returns the index of the field, which is new unless one has the same XML name. A name that is
// taken gets _ appended; the text's gives way, being generated.
func (r record) add(f schema.Field) int {
	t := r.t
	if i := slices.IndexFunc(t.Fields, func(g schema.Field) bool { return g.XML == f.XML && g.Place == f.Place }); i >= 0 {
		return i
	}
	for t.Field(f.Name) != nil {
		if taken := t.Field(f.Name); taken.Place == schema.InText {
			taken.Name += "_"
		} else {
			f.Name += "_"
		}
	}
	t.Fields = append(t.Fields, f)
	return len(t.Fields) - 1
}

func arrayItem(t *schema.Type) *schema.Field {
	return &schema.Field{Name: "item", XML: xml.Name{Local: "item"}, Type: t, Nillable: true}
}

// array reads a SOAP-encoded array, whose item type stands in wsdl:arrayType or in its one element.
func (r record) array(base *schema.Type, body node) error {
	r.t.Kind, r.t.Item = schema.List, base.Item
	for _, e := range body.FindElements(".//*") {
		n := node{e, body.doc}
		if ref, ranks, ok := strings.Cut(e.SelectAttrValue("arrayType", ""), "["); ok {
			item, err := r.typeNamed(n, strings.TrimSpace(ref))
			if err != nil {
				return err
			} else if strings.Contains(ranks, ",") {
				return errors.New("the array " + r.t.Name.Local + " has more than one dimension")
			}
			for range strings.Count(ranks, "[") {
				item = &schema.Type{Kind: schema.List, Item: arrayItem(item)}
			}
			r.t.Item = arrayItem(item)
			return nil
		} else if e.Tag == "element" && n.attr("type") != "" {
			item, err := r.typeNamed(n, n.attr("type"))
			if err != nil {
				return err
			}
			r.t.Item = arrayItem(item)
		}
	}
	return nil
}

func occurs(n node) *schema.Particle {
	count := func(attr string) int {
		if n.attr(attr) == "unbounded" {
			return schema.Unbounded
		} else if v, err := strconv.ParseUint(n.attr(attr), 10, 64); err == nil {
			return int(min(v, schema.Unbounded))
		}
		return 1
	}
	return &schema.Particle{Min: count("minOccurs"), Max: count("maxOccurs")}
}

// particle reads a piece of a content model. It returns nil for anything else, and for what cannot occur.
func (r record) particle(n node, depth int) (*schema.Particle, error) {
	p := occurs(n)
	if err := r.descend(depth); err != nil {
		return nil, err
	} else if p.Max == 0 {
		return nil, nil
	}
	if n.Tag == "group" {
		decl, err := r.lookup("group", n, n.attr("ref"))
		if err != nil {
			return nil, err
		}
		n.Element, n.doc = cmp.Or(decl.child("sequence").Element, decl.child("choice").Element, decl.child("all").Element, decl.Element), decl.doc
	}
	switch n.Tag {
	case "element":
		return r.element(n, p)
	case "any":
		return wildcard(n, p), nil
	case "sequence":
		p.Term = schema.Sequence
	case "choice":
		p.Term = schema.Choice
	case "all":
		p.Term = schema.All
	default:
		return nil, nil
	}
	for _, c := range n.children() {
		if child, err := r.particle(c, depth+1); err != nil {
			return nil, err
		} else if child != nil {
			p.Children = append(p.Children, child)
		}
	}
	return p, nil
}

func wildcard(n node, p *schema.Particle) *schema.Particle {
	p.Term = schema.Wildcard
	for word := range strings.FieldsSeq(cmp.Or(n.attr("namespace"), "##any")) {
		switch word {
		case "##any":
			p.Except = true
		case "##other":
			p.Except, p.Spaces = true, []string{n.doc.space, ""}
		case "##targetNamespace":
			p.Spaces = append(p.Spaces, n.doc.space)
		case "##local":
			p.Spaces = append(p.Spaces, "")
		default:
			p.Spaces = append(p.Spaces, word)
		}
	}
	return p
}

// element reads a local element or a reference. The head of a substitution group is a choice of its members.
func (r record) element(n node, p *schema.Particle) (*schema.Particle, error) {
	ref := n.attr("ref")
	if ref == "" {
		f, err := r.elementField(n, false)
		p.Field = r.add(f)
		return p, err
	}
	if name := n.name(ref); isXSD(name.Space) { // .NET puts a DataSet's schema before its rows
		p.Field = r.add(schema.Field{Name: name.Local, XML: xml.Name{Space: xmlscan.XSD, Local: name.Local}, Type: r.anyType})
		return p, nil
	}
	head, err := r.lookup("element", n, ref)
	if err != nil {
		return nil, err
	}
	group := []node{head}
	for i := 0; i < len(group); i++ {
		for _, member := range r.substitutes[group[i].Element] {
			if !slices.Contains(group, member) {
				group = append(group, member)
			}
		}
	}
	if concrete := slices.DeleteFunc(slices.Clone(group), func(m node) bool { return m.is("abstract") }); len(concrete) > 0 {
		group = concrete
	}
	for _, member := range group {
		f, err := r.elementField(member, true)
		if err != nil {
			return nil, err
		} else if len(group) == 1 {
			p.Field = r.add(f)
			break
		}
		p.Term, p.Children = schema.Choice, append(p.Children, &schema.Particle{Min: 1, Max: 1, Field: r.add(f)})
	}
	return p, nil
}

// declared returns what an element's or attribute's declaration says, but for its type.
func declared(n node, qualified bool) schema.Field {
	f := schema.Field{Name: n.attr("name"), XML: xml.Name{Local: n.attr("name")}, Doc: n.prose(), Nillable: n.is("nillable")}
	if form := n.attr("form"); form == "qualified" || form == "" && qualified {
		f.XML.Space = n.doc.space
	}
	constrain(&f, n)
	return f
}

func constrain(f *schema.Field, n node) {
	if text, ok := xmldoc.RawAttr(n.Element, "fixed"); ok {
		f.Default, f.Fixed = schema.StringValue(text), true
	} else if text, ok := xmldoc.RawAttr(n.Element, "default"); ok {
		f.Default = schema.StringValue(text)
	}
}

// expandDefault resolves the prefix of a QName's default, which means nothing outside the schema.
func expandDefault(f *schema.Field, n node) {
	if f.Default.Kind() != schema.Absent && f.Type.BuiltinName() == "QName" {
		f.Default = schema.StringValue(n.expanded(f.Default.Text()))
	}
}

// expanded spells a QName in n as values spell it.
func (n node) expanded(text string) string {
	if name := n.name(text); name.Space != "" {
		return "{" + name.Space + "}" + name.Local
	}
	return text
}

func (s *Set) elementField(n node, global bool) (schema.Field, error) {
	f := declared(n, n.doc.qualifiedElements)
	if global {
		f.XML.Space = n.doc.space
	}
	if !xmlscan.IsName(f.Name) {
		f.Type = s.anyType
		return f, errors.New("an element has the invalid name " + strconv.Quote(f.Name))
	}
	t, err := s.typeOf(n, "type")
	for depth := 0; t == nil && err == nil && n.attr("substitutionGroup") != "" && depth < maxNesting; depth++ {
		if n, err = s.lookup("element", n, n.attr("substitutionGroup")); err == nil {
			t, err = s.typeOf(n, "type")
		}
	}
	f.Type = cmp.Or(t, s.anyType)
	expandDefault(&f, n)
	return f, err
}

// model sets the content model, and with it which elements are optional or repeat. An extension's model
// is a sequence of two: its base's and its own.
func (r record) model(inherited, own *schema.Particle) {
	t, content := r.t, own
	if inherited != nil {
		content = &schema.Particle{Term: schema.Sequence, Min: 1, Max: 1, Children: []*schema.Particle{inherited, own}}
	}
	for i, b := range bounds(content) {
		t.Fields[i].Optional, t.Fields[i].Repeated = b.least == 0, b.most > 1
	}
	if last := -1; !flat(content, &last) {
		t.Content = content
	}
}

// flat reports whether p says no more than the fields do by themselves.
func flat(p *schema.Particle, last *int) bool {
	if p.Term == schema.Element {
		inOrder := p.Field > *last
		*last = p.Field
		return inOrder && p.Min <= 1 && (p.Max == 1 || p.Max == schema.Unbounded)
	}
	return p.Term == schema.Sequence && p.Min == 1 && p.Max == 1 &&
		!slices.ContainsFunc(p.Children, func(c *schema.Particle) bool { return !flat(c, last) })
}

// span is how often a field can occur, counted up to 2.
type span struct{ least, most int }

func bounds(p *schema.Particle) map[int]span {
	all := map[int]span{}
	if p.Term == schema.Element {
		all[p.Field] = span{1, 1}
	}
	required := map[int]int{} // in how many children
	for _, c := range p.Children {
		for i, b := range bounds(c) {
			required[i] += min(b.least, 1)
			if p.Term == schema.Choice {
				all[i] = span{required[i] / len(p.Children), max(all[i].most, b.most)}
			} else {
				all[i] = span{all[i].least + b.least, all[i].most + b.most}
			}
		}
	}
	for i, b := range all {
		all[i] = span{min(b.least*min(p.Min, 2), 2), min(b.most*min(p.Max, 2), 2)}
	}
	return all
}
