package model

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestOddSchemasKeepTheirMeaning(t *testing.T) {
	const choice = `{"oneOf": [{"properties": {"k": {"const": "a"}}}, {"properties": {"k": {"const": "b"}}}]}`
	for _, c := range []struct {
		name, schema, want string
		adapt              func(map[string]any)
	}{
		{"PHP's empty object", `{"type": "object", "properties": []}`, `"properties":{}`, nil},
		{"a choice at the top", choice, `"k":{"anyOf":[{"const":"a"},{"const":"b"}]}`, nil},
		{"the same for Google", choice, `One of [\"a\",\"b\"]`, adaptForGoogle},
		{"required twice", `{"required": ["k"], "allOf": [{"required": ["k"], "properties": {"k": {}}}]}`, `"required":["k"]`, nil},
		{"an array or null", `{"properties": {"k": {"type": ["array", "null"]}}}`, `"items":{}`, nil},
		{"a tuple", `{"properties": {"k": {"type": "array", "items": [{"type": "integer"}]}}}`, `"items":{"anyOf":[{"type":"integer"}]}`, nil},
		{"true", `{"properties": {"k": true}}`, `"k":{}`, nil},
		{"a reference into a list", `{"properties": {"u": {"anyOf": [{"type": "integer"}]}, "k": {"$ref": "#/properties/u/anyOf/0"}}}`, `"k":{"type":"integer"}`, nil},
	} {
		got, err := json.Marshal(parseSchema([]byte(c.schema), c.adapt))
		if refusal := checkSchema([]byte(c.schema)); err != nil || refusal != nil || !strings.Contains(string(got), c.want) {
			t.Errorf("%s: got %s (%v, %v), want %s", c.name, got, err, refusal, c.want)
		}
	}
}

func FuzzSchema(f *testing.F) {
	f.Add(`{"$defs": {"t": {"items": [{"$ref": "#/$defs/t"}], "type": ["array"]}}, "oneOf": [{"properties": {"k": {"$ref": "#/$defs/t"}}}, {"properties": {"k": {"enum": [{}]}}}]}`)
	f.Fuzz(func(t *testing.T, schema string) {
		for _, adapt := range []func(map[string]any){nil, adaptForGoogle} {
			if parsed := parseSchema([]byte(schema), adapt); parsed["type"] != "object" {
				t.Errorf("got %v", parsed)
			} else if _, err := json.Marshal(parsed); err != nil {
				t.Error(err)
			}
		}
	})
}
