package schema

import (
	"cmp"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/xmlscan"
)

const (
	encoding11 = "http://schemas.xmlsoap.org/soap/encoding/"
	encoding12 = "http://www.w3.org/2003/05/soap-encoding"
	xop        = "http://www.w3.org/2004/08/xop/include"

	maxReferenceDepth = 128
)

// XML is one element, and what it may refer to.
type XML struct {
	Text string
	// Namespaces are the declarations in scope around the element, the outermost first.
	Namespaces []struct{ Prefix, URI string }
	// Referent returns the element with the id, for SOAP encoding's references. Nil leaves them as attributes.
	Referent func(id string) (XML, bool)
	// Attachment returns the bytes of the part that a cid: URL names, for XOP.
	Attachment func(url string) (string, bool)
	Limits     Limits
}

// DecodeXML reads an element as a value of the type. It reads as real servers write: elements may come
// in any order and any namespace, and what does not fit the type is kept as it came. Follow it with
// [Type.Check] to refuse such things.
func (t *Type) DecodeXML(x XML) (Value, error) {
	x.Limits = x.Limits.settled()
	d := decoder{source: x, budget: x.Limits.Expansion}
	return d.document(x, &Field{Type: t})
}

type decoder struct {
	source XML
	stack  []entry // the members of the open elements
	budget int
	values int
	depth  int // of references
	err    error
}

// entry is one element or attribute of a record. Slots beyond the type's fields belong to extras.
type entry struct {
	slot  int
	value Value
}

func (d *decoder) document(x XML, f *Field) (Value, error) {
	s := xmlscan.New(x.Text, x.Namespaces)
	var v Value
	if s.Next() == xmlscan.Start {
		v, _ = d.element(s, f)
	}
	if d.err == nil {
		d.err = s.Err()
	}
	return v, d.err
}

// element reads from a Start to its End. It also returns the attributes of a scalar, which has no
// place for them.
func (d *decoder) element(s *xmlscan.Scanner, f *Field) (Value, []Member) {
	if d.values += 1 + len(s.Attrs); d.values > d.source.Limits.Values {
		d.err = cmp.Or(d.err, fmt.Errorf("the message has more than %d values", d.source.Limits.Values))
		s.Stop()
		return Value{}, nil
	}
	t, named := f.Type, xml.Name{}
	for _, a := range s.Attrs {
		switch {
		case a.Name.Space == xmlscan.XSI && a.Name.Local == "nil" && (trim(a.Value) == "true" || trim(a.Value) == "1"):
			strays := d.strays(s)
			s.Skip()
			return NullValue(), strays
		case a.Name.Space == xmlscan.XSI && a.Name.Local == "type":
			named, _ = s.QName(a.Value)
		case d.source.Referent != nil && a.Name == xml.Name{Local: "href"} && strings.HasPrefix(a.Value, "#"):
			return d.follow(s, a.Value[1:], f), nil
		case d.source.Referent != nil && a.Name == xml.Name{Space: encoding12, Local: "ref"}:
			return d.follow(s, strings.TrimPrefix(a.Value, "#"), f), nil
		}
	}
	actual := t.resolve(named, s)
	var v Value
	var strays []Member
	switch {
	case actual.Kind == Record:
		if v = d.record(s, actual); actual != t {
			v = v.typedAs(StringValue(t.nameOf(actual)))
		}
	case actual.Kind == Any:
		v = d.untyped(s, actual)
	case actual.Kind == List && actual.Item.XML.Local != "":
		v = d.array(s, actual)
	default:
		strays = d.strays(s)
		v = d.scalar(s, actual, f)
	}
	if t.Kind == Any && named.Local != "" && v.Get(TypeMember).kind == Absent {
		v.origin = &origin{typ: named}
	}
	return v, strays
}

// resolve returns the type of the element at hand, whose xsi:type is named.
func (t *Type) resolve(named xml.Name, s *xmlscan.Scanner) *Type {
	if t.Kind != Record && t.Kind != Any {
		return t
	}
	if named.Local != "" {
		if found := cmp.Or(t.subtype(named), t.subtype(xml.Name{Local: named.Local})); found != nil && named.Space != xmlscan.XSD {
			return found
		}
	}
	if t.Kind == Record {
		return t
	}
	if _, array := s.Attr(encoding11, "arrayType"); array || named == (xml.Name{Space: encoding11, Local: "Array"}) {
		return &Type{Kind: List, Item: &Field{XML: xml.Name{Local: "item"}, Type: t}}
	}
	if b := Builtin(named.Local); b != nil && b.Kind != Any && (named.Space == xmlscan.XSD || named.Space == encoding11) {
		return b
	}
	return t
}

// nameOf spells a subtype's name as briefly as still finds it.
func (t *Type) nameOf(subtype *Type) string {
	if t.subtype(xml.Name{Local: subtype.Name.Local}) == subtype {
		return subtype.Name.Local
	}
	return "{" + subtype.Name.Space + "}" + subtype.Name.Local
}

func (d *decoder) follow(s *xmlscan.Scanner, id string, f *Field) Value {
	s.Skip()
	target, ok := d.source.Referent(id)
	d.budget -= len(target.Text) + 64
	switch {
	case d.err != nil:
	case !ok:
		d.err = fmt.Errorf("the reference #%.80s has no target", id)
	case d.depth >= maxReferenceDepth:
		d.err = fmt.Errorf("the reference #%.80s is part of a cycle, or of a chain longer than %d", id, maxReferenceDepth)
	case d.budget < 0:
		d.err = errors.New("the message's references expand it beyond the limit")
	default:
		d.depth++
		v, _ := d.document(target, f)
		d.depth--
		return v
	}
	return Value{}
}

// plumbing reports whether an attribute belongs to XML or SOAP, not to the value.
func (d *decoder) plumbing(a xmlscan.Attr) bool {
	switch a.Name.Space {
	case xmlscan.XSI, encoding11, encoding12, "http://schemas.xmlsoap.org/soap/envelope/", "http://www.w3.org/2003/05/soap-envelope":
		return true
	}
	return a.Name == xml.Name{Space: xmlscan.XML, Local: "space"} || d.source.Referent != nil && a.Name == xml.Name{Local: "id"}
}

func (d *decoder) strays(s *xmlscan.Scanner) []Member {
	var strays []Member
	for _, a := range s.Attrs {
		if !d.plumbing(a) {
			strays = append(strays, Member{a.Name.Local, strayAttribute(a)})
		}
	}
	return strays
}

func strayAttribute(a xmlscan.Attr) Value {
	return Value{kind: String, text: a.Value, origin: &origin{space: a.Name.Space, attribute: true}}
}

func (d *decoder) scalar(s *xmlscan.Scanner, t *Type, f *Field) Value {
	if t.BuiltinName() == "QName" {
		// Its prefix may be declared on this very element, so it is resolved before the End.
		mark := s.Mark()
		text := s.Content()
		if name, ok := s.Since(mark).Open().QName(text); ok && name.Space != "" && name.Local != "" {
			text = "{" + name.Space + "}" + name.Local
		}
		return StringValue(text)
	}
	r := d.begin(Builtin("anyType"))
	text := d.content(s, &r)
	if len(d.stack) > r.from {
		return d.endUntyped(&r, text)
	}
	if text == "" && f.Default.kind != Absent {
		return f.Default
	}
	return t.read(text)
}

// read is parse that loses nothing: text that is no value of the type stays a string.
func (t *Type) read(text string) Value {
	if v, ok := t.parse(text); ok {
		return v
	} else if trim(text) == "" {
		return NullValue()
	}
	return StringValue(text)
}

func (d *decoder) array(s *xmlscan.Scanner, t *Type) Value {
	var items []Member
	for s.Child() {
		item, _ := d.element(s, t.Item)
		items = append(items, Member{Value: item})
	}
	return Value{kind: List, members: items}
}

func (d *decoder) untyped(s *xmlscan.Scanner, t *Type) Value {
	r := d.begin(t)
	d.attributes(s, &r)
	text := d.content(s, &r)
	if len(d.stack) == r.from {
		return StringValue(text)
	}
	return d.endUntyped(&r, text)
}

func (d *decoder) endUntyped(r *building, text string) Value {
	if trim(text) != "" {
		d.stack = append(d.stack, entry{r.extra("value"), StringValue(text)})
	}
	return d.end(r)
}

func (d *decoder) record(s *xmlscan.Scanner, t *Type) Value {
	r := d.begin(t)
	d.attributes(s, &r)
	text := d.content(s, &r)
	f := t.text()
	if f == nil {
		return d.endUntyped(&r, text)
	}
	if !f.Optional || trim(text) != "" {
		d.stack = append(d.stack, entry{t.index(f.Name, 0), f.Type.read(text)})
	}
	return d.end(&r)
}

// building is a record under construction.
type building struct {
	t      *Type
	from   int // where its entries begin on the stack
	hint   int
	extras []string
	slots  map[string]int
}

func (d *decoder) begin(t *Type) building { return building{t: t, from: len(d.stack)} }

// extra returns the slot of a member that the type does not declare.
func (r *building) extra(name string) int {
	slot, ok := r.slots[name]
	if !ok {
		if r.slots == nil {
			r.slots = map[string]int{}
		}
		slot = len(r.t.Fields) + len(r.extras)
		r.slots[name] = slot
		for r.t.Field(name) != nil {
			name += "_"
		}
		r.extras = append(r.extras, name)
	}
	return slot
}

// find returns the field for an XML name: the one in the same namespace, else one in any.
func (r *building) find(name xml.Name, place Place) int {
	near, fields := -1, r.t.Fields
	for n := range fields {
		i := (r.hint + n) % len(fields)
		if fields[i].Place != place {
			continue
		}
		if declared := fields[i].XMLName(); declared == name {
			r.hint = i
			return i
		} else if declared.Local == name.Local && near < 0 {
			near = i
		}
	}
	return near
}

func (d *decoder) attributes(s *xmlscan.Scanner, r *building) {
	for _, a := range s.Attrs {
		i := r.find(a.Name, InAttribute)
		switch {
		case d.plumbing(a) && (i < 0 || r.t.Fields[i].XMLName() != a.Name):
		case i < 0:
			d.stack = append(d.stack, entry{r.extra(a.Name.Local), strayAttribute(a)})
		default:
			t := r.t.Fields[i].Type
			if t.BuiltinName() == "QName" && strings.Contains(a.Value, ":") {
				if name, ok := s.QName(a.Value); ok {
					a.Value = "{" + name.Space + "}" + name.Local
				}
			}
			d.stack = append(d.stack, entry{i, t.read(a.Value)})
		}
	}
}

// content reads an element's children into r, up to its End, and returns its text.
func (d *decoder) content(s *xmlscan.Scanner, r *building) string {
	var text string
	var more []byte
	for {
		piece := ""
		switch s.Next() {
		case xmlscan.Text:
			piece = s.Text
		case xmlscan.Start:
			if s.Name == (xml.Name{Space: xop, Local: "Include"}) {
				data := d.include(s)
				for s.Child() {
					d.child(s, r)
				}
				return data
			}
			d.child(s, r)
		default:
			if more != nil {
				return string(more)
			}
			return text
		}
		switch {
		case more != nil:
			more = append(more, piece...)
		case text == "", r.t.Kind == Record && trim(text) == "" && len(d.stack) > r.from && r.t.text() == nil:
			text = piece
		case piece != "":
			more = append([]byte(text), piece...)
		}
	}
}

func (d *decoder) include(s *xmlscan.Scanner) string {
	url, _ := s.Attr("", "href")
	s.Skip()
	if d.source.Attachment != nil && d.err == nil {
		data, ok := d.source.Attachment(url)
		if d.budget -= len(data); d.budget < 0 {
			d.err = errors.New("the message's attachments expand it beyond the limit")
		} else if ok {
			return base64.StdEncoding.EncodeToString([]byte(data))
		}
	}
	d.err = cmp.Or(d.err, fmt.Errorf("the message has no attachment %.80q", url))
	return ""
}

func (d *decoder) child(s *xmlscan.Scanner, r *building) {
	name := s.Name
	slot := r.find(name, InElement)
	var v Value
	var strays []Member
	if slot >= 0 {
		v, strays = d.element(s, &r.t.Fields[slot])
	} else {
		open := r.t
		if open.Kind != Any {
			open = Builtin("anyType")
		}
		v, strays = d.element(s, &Field{Type: open})
		if v.origin == nil {
			v.origin = &origin{}
		}
		v.origin.space, slot = name.Space, r.extra(name.Local)
	}
	d.stack = append(d.stack, entry{slot, v})
	// A scalar must stay a scalar, so its attributes stand beside it, as "element@attribute".
	for _, stray := range strays {
		d.stack = append(d.stack, entry{r.extra(name.Local + "@" + stray.Name), stray.Value})
	}
}

// end gathers r's entries into members, in schema order.
func (d *decoder) end(r *building) Value {
	entries := d.stack[r.from:]
	d.stack = d.stack[:r.from]
	bySlot := func(a, b entry) int { return a.slot - b.slot }
	if !slices.IsSortedFunc(entries, bySlot) {
		slices.SortStableFunc(entries, bySlot)
	}
	fields := r.t.Fields
	members := make([]Member, 0, min(len(entries), len(fields)+len(r.extras)))
	for len(entries) > 0 {
		slot, n := entries[0].slot, 1
		for n < len(entries) && entries[n].slot == slot {
			n++
		}
		m := Member{Value: entries[0].value}
		if slot < len(fields) {
			m.Name = fields[slot].Name
		} else {
			m.Name = r.extras[slot-len(fields)]
		}
		if n > 1 || slot < len(fields) && fields[slot].Repeated {
			m.Value = Value{kind: List, members: make([]Member, n)}
			for i := range n {
				m.Value.members[i].Value = entries[i].value
			}
		}
		members, entries = append(members, m), entries[n:]
	}
	return Value{kind: Record, members: members}
}
