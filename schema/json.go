package schema

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// ParseJSON reads one JSON value, with every digit of its numbers. [Type.Check] or [Type.Adapt] then
// gives it a type.
func ParseJSON(text string) (Value, error) { return Limits{}.ParseJSON(text) }

// ParseJSON is the function of that name, within the limits.
func (l Limits) ParseJSON(text string) (Value, error) {
	p := jsonParser{limits: l.settled(), stack: make([]Member, 0, 16), in: jsontext.NewDecoder(strings.NewReader(strings.TrimPrefix(text, "\uFEFF")))}
	v, err := p.value()
	if err == nil {
		if _, err = p.in.ReadToken(); err == io.EOF {
			return v, nil
		} else if err == nil {
			err = errors.New("there is more after the first value")
		}
	}
	if err == io.EOF {
		err = errors.New("it is empty")
	}
	return Value{}, fmt.Errorf("invalid JSON: %.200s", strings.TrimPrefix(err.Error(), "jsontext: "))
}

type jsonParser struct {
	limits Limits
	in     *jsontext.Decoder
	values int
	stack  []Member // of the open objects and arrays, so that each is allocated once, at its size
}

func (p *jsonParser) value() (Value, error) {
	token, err := p.in.ReadToken()
	if p.values++; err != nil {
		return Value{}, err
	} else if p.values > p.limits.Values {
		return Value{}, fmt.Errorf("it has more than %d values", p.limits.Values)
	}
	switch token.Kind() {
	case 'n':
		return NullValue(), nil
	case 't', 'f':
		return BoolValue(token.Bool()), nil
	case '"':
		return StringValue(token.String()), nil
	case '{':
		return p.members(Record, '}')
	case '[':
		return p.members(List, ']')
	}
	number := Value{kind: Integer, text: token.String()}
	if strings.ContainsAny(number.text, "eE") {
		number.kind = Float
	} else if strings.Contains(number.text, ".") {
		number.kind = Decimal
	}
	return number, nil
}

func (p *jsonParser) members(kind Kind, closing jsontext.Kind) (Value, error) {
	if p.in.StackDepth() > p.limits.Depth {
		return Value{}, fmt.Errorf("it nests deeper than %d levels", p.limits.Depth)
	}
	from := len(p.stack)
	for p.in.PeekKind() != closing {
		var m Member
		if kind == Record {
			name, err := p.in.ReadToken()
			if err != nil {
				return Value{}, err
			}
			m.Name = name.String()
		}
		var err error
		if m.Value, err = p.value(); err != nil {
			return Value{}, err
		}
		p.stack = append(p.stack, m)
	}
	v := Value{kind: kind, members: append([]Member(nil), p.stack[from:]...)}
	p.stack = p.stack[:from]
	_, err := p.in.ReadToken()
	return v, err
}

// AppendJSON appends the value as JSON. The floats INF, -INF and NaN are written as strings.
func (v Value) AppendJSON(b []byte) []byte {
	switch v.kind {
	case Absent, Null:
		return append(b, "null"...)
	case List, Record:
		brackets := "[]"
		if v.kind == Record {
			brackets = "{}"
		}
		b = append(b, brackets[0])
		for i := range v.members {
			if i > 0 {
				b = append(b, ',')
			}
			if v.kind == Record {
				b = append(appendString(b, v.members[i].Name), ':')
			}
			b = v.members[i].Value.AppendJSON(b)
		}
		return append(b, brackets[1])
	}
	if v.kind == String || v.kind == Float && !digits(v.text[len(v.text)-1:]) {
		return appendString(b, v.text)
	}
	return append(b, v.text...)
}

func appendString(b []byte, text string) []byte {
	b, _ = jsontext.AppendQuote(b, text) // its only error says that invalid UTF-8 became U+FFFD
	return b
}

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) { return v.AppendJSON(nil), nil }

// ParseText reads a value of the field from one piece of text, as a command line or invoke gives it. A
// list or record is JSON. Empty text leaves out an optional field that is no string.
func (f *Field) ParseText(text string) (Value, error) {
	_, list := f.Item()
	switch {
	case text == "" && f.Optional && (list || f.Type.Kind != String):
		return Value{}, nil
	case f.Type.Kind == Any && !list:
		if v, err := ParseJSON(text); err == nil && !v.kind.scalar() {
			return v, nil
		}
	case list || f.Type.Kind == Record:
		return ParseJSON(text)
	}
	return f.Type.Parse(text)
}
