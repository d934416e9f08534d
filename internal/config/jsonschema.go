package config

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/sluice/sluice/internal/jsonschema"
	"github.com/sluice/sluice/schema"
)

// JSONSchema returns the grammar as a JSON Schema, for editors. It knows keys and structure; what a
// scalar may say is left to the loader, since any may be a ${VAR}.
func JSONSchema() []byte {
	w := schemaWriter{names: map[*shape]string{}}
	root := w.shape(grammar())
	var definitions []schema.Member
	for i := 0; i < len(w.queue); i++ {
		definitions = append(definitions, jsonschema.Member(w.names[w.queue[i]], w.shape(w.queue[i])))
	}
	members := []schema.Member{jsonschema.Text("$schema", "http://json-schema.org/draft-07/schema#"), jsonschema.Text("title", "Sluice config")}
	for name, v := range root.Members() {
		members = append(members, jsonschema.Member(name, v))
	}
	document := jsonschema.Object(append(members, jsonschema.Member("definitions", jsonschema.Object(definitions...)))...)
	var out bytes.Buffer
	json.Indent(&out, append(document.AppendJSON(nil), '\n'), "", "  ") // the JSON is valid
	return out.Bytes()
}

// schemaWriter puts the shapes that are more than a scalar under definitions, so that they can be recursive.
type schemaWriter struct {
	names map[*shape]string
	queue []*shape
}

func (w *schemaWriter) refer(s *shape, hint string) schema.Value {
	if s.Keys == nil && s.Values == nil && s.Items == nil {
		return w.shape(s)
	}
	if w.names[s] == "" {
		name := hint
		for n := 2; slices.ContainsFunc(w.queue, func(o *shape) bool { return w.names[o] == name }); n++ {
			name = hint + strconv.Itoa(n)
		}
		w.names[s], w.queue = name, append(w.queue, s)
	}
	return jsonschema.Object(jsonschema.List("allOf", jsonschema.Object(jsonschema.Text("$ref", "#/definitions/"+w.names[s]))))
}

func (w *schemaWriter) shape(s *shape) schema.Value {
	var types []string
	var members []schema.Member
	if s.Scalar != nil || s.Words != nil {
		types = append(types, "string")
		for kind, probe := range []string{"1", "false", "null"} {
			if s.Scalar != nil && s.Scalar(probe) || slices.Contains(s.Words, probe) {
				types = append(types, []string{"number", "boolean", "null"}[kind])
			}
		}
		members = append(members, jsonschema.Texts("examples", s.Words...))
	}
	if s.Items != nil {
		types, members = append(types, "array"), append(members, jsonschema.Member("items", w.refer(s.Items, w.names[s]+"Item")))
	}
	if s.Values != nil {
		types, members = append(types, "object"), append(members, jsonschema.Member("additionalProperties", w.refer(s.Values, w.names[s]+"Value")))
	} else if s.Keys != nil {
		types, members = append(types, "object"), append(members, w.keys(s)...)
	}
	return jsonschema.Object(append([]schema.Member{jsonschema.Texts("type", types...)}, members...)...)
}

func (w *schemaWriter) keys(s *shape) []schema.Member {
	var properties []schema.Member
	var required []string
	for _, k := range s.Keys {
		properties = append(properties, jsonschema.Member(k.Name, w.refer(k.Shape, k.Name).With("description", schema.StringValue(k.Doc))))
		if k.Required {
			required = append(required, k.Name)
		}
	}
	members := []schema.Member{jsonschema.Member("properties", jsonschema.Object(properties...)),
		jsonschema.Member("additionalProperties", schema.BoolValue(false)), jsonschema.Texts("required", required...)}
	var alternatives []schema.Value
	for _, name := range s.OneOf {
		alternatives = append(alternatives, jsonschema.Object(jsonschema.Texts("required", name)))
	}
	if alternatives != nil {
		members = append(members, jsonschema.Member("if", jsonschema.Object(jsonschema.Text("type", "object"))),
			jsonschema.Member("then", jsonschema.Object(jsonschema.List("oneOf", alternatives...))))
	}
	return members
}
