package model

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// schemas caches the last request's parsed schemas, since the next request usually has the same.
type schemas struct {
	mu     sync.Mutex
	parsed map[string]map[string]any
}

func (s *schemas) of(tools []Tool, adapt func(map[string]any)) []map[string]any {
	s.mu.Lock()
	defer s.mu.Unlock()
	list := make([]map[string]any, len(tools))
	kept := make(map[string]map[string]any, len(tools))
	for i, t := range tools {
		list[i] = s.parsed[string(t.Schema)]
		if list[i] == nil {
			list[i] = parseSchema(t.Schema, adapt)
		}
		kept[string(t.Schema)] = list[i]
	}
	s.parsed = kept
	return list
}

// parseSchema returns an object's schema with its references inlined, because providers drop the
// definitions. A schema that cannot be parsed becomes an object with no properties.
func parseSchema(raw json.RawMessage, adapt func(map[string]any)) map[string]any {
	in := inliner{adapt: adapt, budget: 1000}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if decoder.Decode(&in.root) != nil {
		in.root = nil
	}
	schema := in.schema(in.root, []string{"#"})
	schema["type"] = "object"
	flattenTop(schema, adapt)
	adaptForAll(schema)
	required := []string{} // fantasy ignores a list of any other type
	listed, _ := schema["required"].([]any)
	for _, name := range listed {
		if name, ok := name.(string); ok {
			required = append(required, name)
		}
	}
	schema["required"] = required
	return schema
}

type inliner struct {
	root  map[string]any
	adapt func(map[string]any)
	// budget bounds the references followed: nested ones multiply.
	budget int
	depth  int
}

// schema copies one level. open holds the references that lead to it.
func (in *inliner) schema(source map[string]any, open []string) map[string]any {
	in.depth++
	defer func() { in.depth-- }()
	out := map[string]any{}
	if ref, ok := source["$ref"].(string); ok {
		target := in.find(ref)
		in.budget--
		if in.budget >= 0 && !slices.Contains(open, ref) {
			out = in.schema(target, append(open, ref))
		} else if kind, ok := target["type"].(string); ok {
			out["type"] = kind
		}
	}
	// In order, so that the budget runs out at the same place each time.
	for _, key := range slices.Sorted(maps.Keys(source)) {
		switch key {
		case "$ref", "$defs", "definitions", "$schema":
		case "properties", "patternProperties":
			named, _ := source[key].(map[string]any)
			copied := map[string]any{}
			for _, name := range slices.Sorted(maps.Keys(named)) {
				property, _ := named[name].(map[string]any) // true, or anything invalid, accepts any value
				copied[name] = in.schema(property, open)
			}
			out[key] = copied
		case "default", "const", "examples":
			data, _ := json.Marshal(source[key]) // it was read from JSON
			out[key] = json.RawMessage(data)
		default:
			out[key] = in.value(source[key], open)
		}
	}
	if in.adapt != nil && in.depth > 1 {
		in.adapt(out)
	}
	if in.depth > 1 { // the top is done last
		adaptForAll(out)
	}
	return out
}

func (in *inliner) value(v any, open []string) any {
	switch v := v.(type) {
	case map[string]any:
		return in.schema(v, open)
	case []any:
		out := make([]any, len(v))
		for i := range v {
			out[i] = in.value(v[i], open)
		}
		return out
	case json.Number:
		return json.RawMessage(v) // the SDKs would quote a Number
	}
	return v
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// find follows a pointer within the schema. Any other reference gives nil.
func (in *inliner) find(ref string) map[string]any {
	steps := strings.Split(ref, "/")
	if steps[0] != "#" {
		return nil
	}
	var at any = in.root
	for _, step := range steps[1:] {
		named, _ := at.(map[string]any)
		list, _ := at.([]any)
		at = named[pointerEscapes.Replace(step)]
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list) {
			at = list[i]
		}
	}
	found, _ := at.(map[string]any)
	return found
}
