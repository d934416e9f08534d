package schema

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/suggest"
)

// Facets narrow a simple type. A zero field sets no limit.
type Facets struct {
	Enumeration []string
	// Patterns are XML Schema regular expressions, of which one must match. One that Go's regexp
	// cannot express matches everything.
	Patterns                   []string
	Min, Max                   string
	MinExclusive, MaxExclusive bool
	MinLength, MaxLength       int
	TotalDigits                int
	FractionDigits             *int

	compile sync.Once
	pattern *regexp.Regexp
}

// checkFacets checks v against the facets of t and of the types that it restricts.
func (t *Type) checkFacets(v Value) error {
	for b := t; b != nil; b = b.Base {
		if b.Facets == nil {
			continue
		}
		if want := b.Facets.unmet(t, v); want != "" {
			return fmt.Errorf("expected %s, got %s", want, describe(v))
		}
		if e := b.Facets.Enumeration; len(e) > 0 && v.kind != List && !t.enumerates(e, v) {
			return fmt.Errorf("%s is not an allowed value%s", describe(v), suggest.Hint(v.text, e))
		}
	}
	if len(t.Union) > 0 && !slices.ContainsFunc(t.Union, func(member *Type) bool { return member.admits(v.text) }) {
		return fmt.Errorf("%s fits no member of the union", describe(v))
	}
	return nil
}

func (t *Type) admits(text string) bool {
	v, ok := t.parse(text)
	if !ok {
		return false
	}
	_, err := t.Check(v)
	return err == nil
}

func (t *Type) enumerates(allowed []string, v Value) bool {
	return slices.ContainsFunc(allowed, func(text string) bool {
		if v.kind == String {
			return text == v.text
		}
		w, ok := t.parse(text)
		return ok && w.Equal(v)
	})
}

// unmet describes the first facet, enumeration aside, that v breaks.
func (f *Facets) unmet(t *Type, v Value) string {
	if v.kind.numeric() {
		return f.unmetByNumber(t, v.text)
	}
	if f.MinLength > 0 || f.MaxLength > 0 {
		switch n := t.length(v); {
		case n < f.MinLength:
			return fmt.Sprintf("a length of at least %d", f.MinLength)
		case f.MaxLength > 0 && n > f.MaxLength:
			return fmt.Sprintf("a length of at most %d", f.MaxLength)
		}
	}
	// Patterns hold for a value's spelling, which only strings keep.
	if re := f.regexp(); re != nil && v.kind == String && !re.MatchString(v.text) {
		return "text that matches " + strings.Join(f.Patterns, " or ")
	}
	return ""
}

func (f *Facets) unmetByNumber(t *Type, number string) string {
	beyond := func(bound string, side int, exclusive bool) bool {
		if bound == "" {
			return false
		}
		order, ok := compareNumbers(number, bound)
		return !ok || order == side || order == 0 && exclusive
	}
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(number, "-"), ".")
	whole, fraction = strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")
	switch {
	case beyond(f.Min, -1, f.MinExclusive) && f.MinExclusive:
		return fmt.Sprintf("%s above %s", t, f.Min)
	case beyond(f.Min, -1, false):
		return fmt.Sprintf("%s of at least %s", t, f.Min)
	case beyond(f.Max, 1, f.MaxExclusive) && f.MaxExclusive:
		return fmt.Sprintf("%s below %s", t, f.Max)
	case beyond(f.Max, 1, false):
		return fmt.Sprintf("%s of at most %s", t, f.Max)
	case f.TotalDigits > 0 && len(whole)+len(fraction) > f.TotalDigits:
		return fmt.Sprintf("at most %d digits", f.TotalDigits)
	case f.FractionDigits != nil && len(fraction) > *f.FractionDigits:
		return fmt.Sprintf("at most %d digits after the point", *f.FractionDigits)
	}
	return ""
}

func (t *Type) length(v Value) int {
	switch {
	case v.kind == List:
		return v.Len()
	case t.BuiltinName() == "hexBinary":
		return len(v.text) / 2
	case t.BuiltinName() == "base64Binary":
		data, _ := decodeBase64(v.text)
		return len(data)
	}
	return utf8.RuneCountInString(v.text)
}

// regexp compiles the patterns on first use: a large schema has many that no call ever meets.
func (f *Facets) regexp() *regexp.Regexp {
	f.compile.Do(func() {
		alternatives := make([]string, len(f.Patterns))
		for i, p := range f.Patterns {
			var ok bool
			if alternatives[i], ok = goPattern(p); !ok {
				return
			}
		}
		if len(alternatives) > 0 {
			f.pattern, _ = regexp.Compile(`^(?:` + strings.Join(alternatives, "|") + `)$`)
		}
	})
	return f.pattern
}

// goPattern translates an XML Schema regular expression, which has no anchors and wider classes.
func goPattern(pattern string) (string, bool) {
	classes := map[byte]string{'i': `_:\p{L}`, 'c': `\-._:\p{L}\p{N}`, 'w': `\p{L}\p{M}\p{N}\p{S}`, 'd': `\p{Nd}`}
	var b strings.Builder
	inClass := false
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\' && i+1 < len(pattern):
			i++
			members, known := classes[pattern[i]]
			switch {
			case known && inClass:
				b.WriteString(members)
			case known:
				b.WriteString("[" + members + "]")
			default:
				b.WriteString(pattern[i-1 : i+1])
			}
		case c == '[' && inClass:
			return "", false // subtraction
		case c == '[' || c == ']':
			inClass = c == '['
			b.WriteByte(c)
		case (c == '^' || c == '$') && !inClass:
			// Authors write anchors out of habit, and .NET honours them, so they may match nothing.
			b.WriteString(`\` + string(c) + "?")
		default:
			b.WriteByte(c)
		}
	}
	return b.String(), true
}

// describe shows a value in an error message.
func describe(v Value) string {
	switch {
	case v.kind == String:
		return suggest.Quote(v.text)
	case v.kind.scalar():
		return strings.ReplaceAll(suggest.Quote(v.text), `"`, "")
	case v.kind == List || v.kind == Record:
		return "a " + v.kind.String()
	}
	return v.kind.String()
}

// normalized returns v with its white space as the type's facets see it.
func (t *Type) normalized(v Value) Value {
	if v.kind != String || t.Base == nil {
		return v
	}
	switch t.BuiltinName() {
	case "normalizedString":
		v.text = strings.NewReplacer("\t", " ", "\n", " ", "\r", " ").Replace(v.text)
	case "token", "language", "Name", "NCName", "NMTOKEN", "NMTOKENS", "ID", "IDREF", "IDREFS", "anyURI":
		v.text = strings.Join(strings.FieldsFunc(v.text, func(r rune) bool { return strings.ContainsRune(" \t\n\r", r) }), " ")
	}
	return v
}

// spell returns the text of v. That of an integer or boolean is one that the type's patterns admit, if any is.
func (t *Type) spell(v Value) string {
	if v.kind != Integer && v.kind != Boolean || t.matches(v.text) {
		return v.text
	}
	if v.kind == Boolean {
		if digit := map[string]string{"true": "1", "false": "0"}[v.text]; t.matches(digit) {
			return digit
		}
		return v.text
	}
	signs := []string{"", "+"}
	number, negative := strings.CutPrefix(v.text, "-")
	if negative {
		signs = []string{"-"}
	}
	for zeros := range maxShift {
		for _, sign := range signs {
			if text := sign + strings.Repeat("0", zeros) + number; t.matches(text) {
				return text
			}
		}
	}
	return v.text
}

func (t *Type) matches(text string) bool {
	for b := t; b != nil; b = b.Base {
		if f := b.Facets; f != nil && len(f.Patterns) > 0 && f.regexp() != nil && !f.regexp().MatchString(text) {
			return false
		}
	}
	return true
}
