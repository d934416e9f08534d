package yamltree

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxNodes stops aliases that multiply each other.
const maxNodes = 2_000_000

const quoteHint = `put the whole value in double quotes`

var (
	variable         = regexp.MustCompile(`\$?\$\{([^}]*)\}`)
	variableName     = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	quotedText       = regexp.MustCompile(`"(\\.|[^"\\])*"|'[^']*'|\s#.*`)
	variableInBraces = regexp.MustCompile(`[{\[,].*\$\{`)
)

// Parse reads a file's content. It returns nil if the syntax is wrong; the report then says why.
func Parse(name string, data []byte) (*Node, *Report) {
	text := decode(data)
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

// decode returns the text of a file in UTF-8, UTF-16 or Windows-1252, with Unix line ends.
func decode(data []byte) string {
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

// syntax words the parser's error, with the likely cause.
func (r *Report) syntax(err error) {
	at, message := Position{1, 1}, err.Error()
	if e, ok := errors.AsType[yaml.Error](err); ok {
		at, message = position(e.GetToken()), e.GetMessage()
	}
	line := quotedText.ReplaceAllString(r.line(at.Line), "")
	for i, text := range r.lines[:min(at.Line+1, len(r.lines))] {
		if indent := text[:len(text)-len(strings.TrimLeft(text, " \t"))]; strings.Contains(indent, "\t") {
			r.errorAt(Position{i + 1, 1 + strings.Index(indent, "\t")}, "YAML does not allow a tab in indentation; use spaces")
			return
		}
	}
	switch {
	case variableInBraces.MatchString(line):
		message = "inside {} or [], YAML misreads an unquoted ${VAR}; " + quoteHint
	case strings.ContainsAny(line, "?!(") || strings.Count(line, "[") > 0 && strings.Count(line, "{") > 0:
		message += "; if the line has an expression, " + quoteHint
	}
	r.errorAt(at, "invalid YAML: "+message)
}

type converter struct {
	report  *Report
	anchors map[string]ast.Node
	nodes   int
}

// convert fills n, which already knows its parent and key, from source. It returns nil if it cannot.
func (c *converter) convert(source ast.Node, n *Node) *Node {
	at := position(source.GetToken())
	if n.At = n.KeyAt; n.At == (Position{}) {
		n.At = at
	}
	if c.nodes++; c.nodes > maxNodes {
		c.report.errorAt(Position{1, 1}, "the aliases expand to too many values")
		return nil
	}
	switch s := source.(type) {
	case *ast.AnchorNode:
		n = c.convert(s.Value, n)
		c.anchors[s.Name.GetToken().Value] = s.Value
	case *ast.AliasNode:
		name := s.Value.GetToken().Value
		target := c.anchors[name]
		if target == nil {
			c.report.errorAt(at, fmt.Sprintf("no anchor &%s comes before this alias; if it is a glob, %s", name, quoteHint))
			return nil
		}
		delete(c.anchors, name) // an anchor that is defined again may refer to itself
		defer func() { c.anchors[name] = target }()
		return c.convert(target, n)
	case *ast.TagNode:
		if strings.HasPrefix(s.Start.Value, "!!") && s.Value != nil {
			return c.convert(s.Value, n)
		}
		c.report.errorAt(at, "YAML reads a value that begins with ! as a tag; "+quoteHint)
		return nil
	case *ast.MappingValueNode:
		c.mapping(n, []*ast.MappingValueNode{s}, n.flow)
	case *ast.MappingNode:
		c.mapping(n, s.Values, s.IsFlowStyle || n.flow)
	case *ast.SequenceNode:
		n.Kind = List
		for _, item := range s.Values {
			if child := c.convert(item, &Node{Parent: n, flow: s.IsFlowStyle || n.flow}); child != nil {
				n.Children = append(n.Children, child)
			}
		}
	case *ast.LiteralNode:
		return c.scalar(n, s.Value.Value, at)
	case *ast.StringNode:
		return c.scalar(n, s.Value, at)
	case *ast.NullNode:
		if n.Kind = Empty; s.Token.Type != token.ImplicitNullType && s.Token.Value == "null" {
			return c.scalar(n, "null", at)
		}
	default:
		return c.scalar(n, source.GetToken().Value, at)
	}
	return n
}

func (c *converter) mapping(n *Node, pairs []*ast.MappingValueNode, flow bool) {
	n.Kind = Map
	var merged []*Node
	seen := map[string]*Node{}
	for i, pair := range pairs {
		keyAt := position(pair.Key.GetToken())
		if i == 0 && n.KeyAt == (Position{}) && !flow {
			n.At = keyAt
		}
		child := c.convert(pair.Value, &Node{Key: pair.Key.GetToken().Value, KeyAt: keyAt, Parent: n, flow: flow})
		switch {
		case child == nil:
		case pair.Key.IsMergeKey() && child.Is(List):
			for _, source := range child.Children {
				merged = append(merged, source.Children...)
			}
		case pair.Key.IsMergeKey():
			merged = append(merged, child.Children...)
		case flow && child.Kind == Empty && i > 0 && !strings.HasPrefix(c.report.after(keyAt, child.Key), ":"):
			c.report.errorAt(keyAt, "inside {}, a comma ends a value, so this is read as a key; "+quoteHint)
			n.Children = n.Children[:max(len(n.Children)-1, 0)]
		case seen[child.Key] != nil:
			c.report.errorAt(keyAt, fmt.Sprintf("the key %q is there already, on line %d", child.Key, seen[child.Key].KeyAt.Line))
		default:
			seen[child.Key], n.Children = child, append(n.Children, child)
		}
	}
	for _, child := range merged {
		if n.Get(child.Key) == nil {
			child.Parent, n.Children = n, append(n.Children, child)
		}
	}
}

// scalar fills in a text, with ${VAR} and ${VAR:-default} replaced. $${ stands for ${.
func (c *converter) scalar(n *Node, text string, at Position) *Node {
	n.Kind, n.At = Scalar, at
	problem := ""
	n.Text = variable.ReplaceAllStringFunc(text, func(match string) string {
		if strings.HasPrefix(match, "$$") {
			return match[1:]
		}
		name, fallback, hasFallback := strings.Cut(match[2:len(match)-1], ":-")
		value, set := os.LookupEnv(name)
		switch {
		case !variableName.MatchString(name):
			problem = match + " is not of the form ${NAME} or ${NAME:-default}; for the text itself, write $" + match
		case value == "" && hasFallback:
			return fallback
		case !set:
			problem = fmt.Sprintf("the environment variable %s is not set; set it, or write ${%[1]s:-default}", name)
		}
		return value
	})
	if problem != "" {
		c.report.Error(n, errors.New(problem))
		c.report.dropped(n)
		return nil
	}
	return n
}
