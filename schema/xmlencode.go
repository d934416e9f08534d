package schema

import (
	"cmp"
	"encoding/xml"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/xmlscan"
)

// foreignSpace is the namespace of a member that was given none, where a wildcard demands another
// than the schema's own.
const foreignSpace = "urn:sluice:any:1"

// Use is how a message spells its values.
type Use uint8

const (
	// Literal follows the schema alone.
	Literal Use = iota
	// Encoded follows SOAP encoding: every element also names its type.
	Encoded
)

// AppendXML appends v as the field's elements. They declare the namespaces that they use, and rely on
// no default namespace being in force. Members that the type lacks are written too, if they came from XML
// or the type has a wildcard.
func (f *Field) AppendXML(b []byte, v Value, use Use) []byte {
	e := encoder{out: b, use: use}
	for i := range f.occurrences(v) {
		e.element(f.XMLName(), f.Type, f.occurrence(v, i))
	}
	return e.out
}

func (f *Field) occurrence(v Value, i int) Value {
	if f.Repeated || f.Type.Kind != List && f.Type.Kind != Any {
		return v.item(i)
	}
	return v
}

type encoder struct {
	out     []byte
	use     Use
	scope   []xmlscan.Binding
	pending int // how many bindings at the end of scope the open tag has yet to declare
}

func (e *encoder) prefix(space string) string {
	switch space {
	case "":
		return ""
	case xmlscan.XML:
		return "xml"
	}
	for _, b := range e.scope {
		if b.URI == space {
			return b.Prefix
		}
	}
	prefix := "ns" + strconv.Itoa(len(e.scope)+1)
	switch space {
	case xmlscan.XSI:
		prefix = "xsi"
	case xmlscan.XSD:
		prefix = "xsd"
	case encoding11:
		prefix = "enc"
	}
	e.scope = append(e.scope, xmlscan.Binding{Prefix: prefix, URI: space})
	e.pending++
	return prefix
}

func (e *encoder) qualified(name xml.Name) string {
	if prefix := e.prefix(name.Space); prefix != "" {
		return prefix + ":" + name.Local
	}
	return name.Local
}

func (e *encoder) name(name xml.Name) {
	if prefix := e.prefix(name.Space); prefix != "" {
		e.out = append(append(e.out, prefix...), ':')
	}
	e.out = append(e.out, name.Local...)
}

func (e *encoder) attribute(name xml.Name, value string) {
	e.out = xmlscan.AppendAttr(e.out, e.qualified(name), value)
}

func (e *encoder) xsiType(name xml.Name) {
	e.attribute(xml.Name{Space: xmlscan.XSI, Local: "type"}, e.qualified(name))
}

// open ends a start tag.
func (e *encoder) open() {
	for _, b := range e.scope[len(e.scope)-e.pending:] {
		e.out = xmlscan.AppendAttr(e.out, "xmlns:"+b.Prefix, b.URI)
	}
	e.out, e.pending = append(e.out, '>'), 0
}

// element writes one element. A nil type means that the schema says nothing about it.
func (e *encoder) element(name xml.Name, declared *Type, v Value) {
	outside := len(e.scope)
	e.out = append(e.out, '<')
	e.name(name)
	if e.use == Encoded {
		e.prefix(xmlscan.XSI)
		e.prefix(xmlscan.XSD)
	}
	t := e.announce(declared, v)
	switch {
	case v.kind == Null:
		e.attribute(xml.Name{Space: xmlscan.XSI, Local: "nil"}, "true")
		e.open()
	case v.kind == Record && t.Kind == Record:
		e.record(name.Space, t, v)
	case v.kind == Record:
		e.untyped(name.Space, v)
	case v.kind == List && (t.Kind != List || t.Item.XML.Local != ""):
		e.array(t, v)
	default:
		text := e.text(t, v)
		e.open()
		e.out = xmlscan.AppendText(e.out, text)
	}
	e.out = append(e.out, "</"...)
	e.name(name)
	e.out, e.scope = append(e.out, '>'), e.scope[:outside]
}

// announce returns the type by which v is written, and names it in xsi:type where a reader needs that.
func (e *encoder) announce(declared *Type, v Value) *Type {
	t := cmp.Or(declared, Builtin("anyType"))
	if actual := t.actual(v); actual != nil && actual != t {
		e.xsiType(actual.Name)
		return actual
	}
	switch {
	case v.kind == Null:
	case t.Kind == Any && v.origin != nil && v.origin.typ.Local != "":
		e.xsiType(v.origin.typ)
		if named := t.subtype(v.origin.typ); named != nil {
			return named
		} else if v.origin.typ.Space == xmlscan.XSD {
			return cmp.Or(Builtin(v.origin.typ.Local), t)
		}
	case t.Kind == Any && v.kind.scalar() && (declared != nil || e.use == Encoded):
		e.xsiType(xml.Name{Space: xmlscan.XSD, Local: builtinOf(v)})
	case e.use == Literal:
	case t.Kind != Any && t.Name.Local != "":
		e.xsiType(t.Name)
	case v.kind == List:
		e.xsiType(xml.Name{Space: encoding11, Local: "Array"})
	case t.Kind.scalar():
		e.xsiType(xml.Name{Space: xmlscan.XSD, Local: t.BuiltinName()})
	}
	return t
}

func builtinOf(v Value) string {
	for _, name := range []string{"int", "long"} {
		if v.kind == Integer && Builtin(name).checkFacets(v) == nil {
			return name
		}
	}
	return (&Type{Kind: v.kind}).BuiltinName()
}

// text spells a scalar or a list of words. It must be called before the start tag ends.
func (e *encoder) text(t *Type, v Value) string {
	if v.kind == List {
		words := make([]string, v.Len())
		for i := range words {
			words[i] = v.item(i).text
		}
		return strings.Join(words, " ")
	}
	if strings.HasPrefix(v.text, "{") && t.BuiltinName() == "QName" {
		return e.qualified(parseName(v.text))
	}
	return v.text
}

func (e *encoder) array(t *Type, v Value) {
	item := &Field{Name: "item", Type: Builtin("anyType")}
	if t.Kind == List {
		item = t.Item
	}
	if e.use == Encoded {
		of := item.Type.Name
		if of.Local == "" {
			of = xml.Name{Space: xmlscan.XSD, Local: item.Type.BuiltinName()}
		}
		e.attribute(xml.Name{Space: encoding11, Local: "arrayType"}, e.qualified(of)+"["+strconv.Itoa(v.Len())+"]")
	}
	e.open()
	for one := range v.Items() {
		e.element(item.XMLName(), item.Type, one)
	}
}

func (e *encoder) record(space string, t *Type, v Value) {
	values, extras := t.split(v)
	text := ""
	for i := range t.Fields {
		switch f := &t.Fields[i]; {
		case values[i].kind == Absent || values[i].kind == Null:
		case f.Place == InAttribute:
			e.attribute(f.XMLName(), e.text(f.Type, values[i]))
		case f.Place == InText:
			text = e.text(f.Type, values[i])
		}
	}
	if len(extras) > 0 {
		if space, extras = t.extrasSpace(space), e.extraAttributes(t, extras); t.Wildcard() == nil {
			// What a JSON reply had beyond its schema would break the SOAP clients of a closed type.
			extras = slices.DeleteFunc(extras, func(m Member) bool { return !m.fromXML() })
		}
	}
	e.open()
	e.out = xmlscan.AppendText(e.out, text)
	if t.Content == nil {
		for i := range t.Fields {
			f := &t.Fields[i]
			for n := 0; (f.Place == InElement || f.Place == InHeader) && n < f.occurrences(values[i]); n++ {
				e.element(f.XMLName(), f.Type, f.occurrence(values[i], n))
			}
		}
		e.extras(space, extras)
		return
	}
	next := make([]int, len(values))
	for _, i := range arrange(t, values, extras).all() {
		if i == len(values) {
			e.extras(space, extras)
			continue
		}
		e.element(t.Fields[i].XMLName(), t.Fields[i].Type, t.Fields[i].occurrence(values[i], next[i]))
		next[i]++
	}
}

// extrasSpace returns the namespace for extras that name none, inside an element in the namespace own.
func (t *Type) extrasSpace(own string) string {
	switch w := t.Wildcard(); {
	case w == nil, slices.Contains(w.Spaces, own) != w.Except:
		return own
	case w.Except || len(w.Spaces) == 0:
		return foreignSpace
	default:
		return w.Spaces[0]
	}
}

func (e *encoder) untyped(space string, v Value) {
	members := v.With(TypeMember, Value{}).members
	if named := parseName(v.Get(TypeMember).text); named.Space != "" && xmlscan.IsName(named.Local) {
		e.xsiType(named)
	}
	members = e.extraAttributes(Builtin("anyType"), members)
	e.open()
	// "value" is the text beside attributes. Beside other elements it is one too, unless XML said otherwise.
	fromXML := slices.ContainsFunc(members, Member.fromXML)
	if last := len(members) - 1; last >= 0 && members[last].Name == "value" && members[last].Value.origin == nil &&
		members[last].Value.kind.scalar() && (fromXML || last == 0 && v.Len() > 1) {
		e.out, members = xmlscan.AppendText(e.out, members[last].Value.text), members[:last]
	}
	e.extras(space, members)
}

// extraAttributes writes those extras that are attributes, and returns the others. From JSON, an
// attribute that the schema does not declare is a member whose name begins with @.
func (e *encoder) extraAttributes(t *Type, extras []Member) []Member {
	onlyAttributes := t.AnyAttribute && t.Wildcard() == nil
	var elements []Member
	var written []xml.Name
	for _, m := range extras {
		text, marked := strings.CutPrefix(m.Name, "@")
		name, from := extraName(text, "", m.Value), m.Value.origin
		attribute := marked || from == nil && onlyAttributes || from != nil && from.attribute && !strings.Contains(text, "@")
		taken := slices.Contains(written, name) || name == xml.Name{Local: "xmlns"} || name.Space == xmlscan.XSI ||
			slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Place == InAttribute && f.XMLName() == name })
		if attribute && !taken && m.Value.kind.scalar() && len(written) < 256 {
			e.attribute(name, m.Value.text)
			written = append(written, name)
		} else {
			elements = append(elements, m)
		}
	}
	return elements
}

func (e *encoder) extras(space string, extras []Member) {
	for _, m := range extras {
		if m.Value.origin != nil { // one element, even if it holds an array
			e.element(extraName(m.Name, space, m.Value), nil, m.Value)
			continue
		}
		for item := range m.Value.Items() {
			e.element(extraName(m.Name, space, item), nil, item)
		}
	}
}

func (m Member) fromXML() bool {
	return m.Value.origin != nil || m.Value.count() > 0 && m.Value.item(0).origin != nil
}

// extraName returns the XML name of a member that the schema does not declare.
func extraName(member, space string, v Value) xml.Name {
	name := parseName(member)
	if v.origin != nil {
		name.Space = v.origin.space
	} else if !strings.HasPrefix(member, "{") {
		name.Space = space
	}
	name.Local = escapeName(name.Local)
	return name
}
