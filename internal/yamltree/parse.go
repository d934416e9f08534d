package yamltree

import (
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Parse reads a file's content. It returns nil if the syntax is wrong; the report then says why.
func Parse(name string, data []byte) (*Node, *Report) {
	text := Decode(data)
	r := &Report{name: name, lines: strings.Split(text, "\n")}
	for i, line := range r.lines {
		if indent := len(line) - len(strings.TrimLeft(line, " \t")); indent == len(line) || line[indent] == '#' {
			r.lines[i] = strings.ReplaceAll(line, "\t", " ")
		} else {
			r.lines[i] = strings.TrimRight(line, " \t")
		}
	}
	file, err := parser.ParseBytes([]byte(strings.Join(r.lines, "\n")), 0, parser.AllowDuplicateMapKey())
	if err != nil {
		r.syntax(err)
		return nil, r
	}
	c := converter{report: r, anchors: map[string]ast.Node{}}
	var root *Node
	for _, doc := range file.Docs {
		if _, directive := doc.Body.(*ast.DirectiveNode); doc.Body == nil || directive {
			continue
		} else if root != nil {
			r.errorAt(position(doc.Body.GetToken()), "the file has a second YAML document; remove the --- line")
			break
		}
		root = c.convert(doc.Body, &Node{})
	}
	if root == nil && !r.Failed() {
		r.errorAt(Position{1, 1}, "the file is empty")
	}
	return root, r
}

// Decode returns the text of a file in UTF-8, UTF-16 or Windows-1252, with Unix line ends.
func Decode(data []byte) string {
	var fallback transform.Transformer = transform.Nop
	switch {
	case len(data) > 1 && data[0] != 0 && data[1] == 0:
		fallback = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	case len(data) > 1 && data[0] == 0 && data[1] != 0:
		fallback = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case !utf8.Valid(data):
		fallback = charmap.Windows1252.NewDecoder()
	}
	if decoded, _, err := transform.Bytes(unicode.BOMOverride(fallback), data); err == nil {
		data = decoded
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
}

func position(t *token.Token) Position {
	if t == nil || t.Position == nil {
		return Position{1, 1}
	}
	return Position{t.Position.Line, t.Position.Column}
}
