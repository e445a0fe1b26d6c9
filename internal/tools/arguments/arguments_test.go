package arguments_test

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/belay/belay/internal/tools/arguments"
	"github.com/belay/belay/tool"
)

func TestConvert(t *testing.T) {
	const (
		definitions = `{"n": {"type": "integer"}, "loop": {"anyOf": [{"$ref": "#/$defs/loop"}, {"$ref": "#/$defs/loop"}]},
			"tree": {"properties": {"n": {"$ref": "#/$defs/n"}, "kids": {"type": "array", "items": {"$ref": "#/$defs/tree"}}}}}`
		union = `{"oneOf": [{"properties": {"is": {"const": "a"}, "n": {"type": "integer"}}}, {"properties": {"is": {"const": "b"}}}]}`
	)
	// An empty want is the value unchanged.
	for _, test := range []struct{ schema, value, want string }{
		{`{"type": "integer"}`, `" -3 "`, `-3`},
		{`{"type": "integer"}`, `"3.0"`, `3`},
		{`{"type": "integer"}`, `"123456789012345678901234567890"`, `123456789012345678901234567890`},
		{`{"type": "integer"}`, `"3.5"`, ``},
		{`{"type": "integer"}`, `"007"`, ``},
		{`{"type": "integer"}`, `""`, ``},
		{`{"type": "integer"}`, `"null"`, ``},
		{`{"type": "number", "required": true}`, `"1.50e3"`, `1.50e3`},
		{`{"type": "number"}`, `"NaN"`, ``},
		{`{"type": "boolean"}`, `"False"`, `false`},
		{`{"type": "boolean"}`, `"1"`, ``},
		{`{"type": "string"}`, `"3"`, ``},
		{`{"type": "string"}`, `3`, ``},
		{`{}`, `"3"`, ``},
		{`true`, `"3"`, ``},
		{`{"type": ["integer", "null"]}`, `"3"`, `3`},
		{`{"type": ["integer", "string"]}`, `"3"`, ``},
		{`{"anyOf": [{"type": "boolean"}, {"type": "null"}]}`, `"true"`, `true`},
		{`{"anyOf": [{"type": "boolean"}, {}]}`, `"true"`, ``},
		{`{"enum": [1, 2]}`, `"2"`, `2`},
		{`{"enum": [1, "2"]}`, `"2"`, ``},
		{`{"allOf": [{"$ref": "#/$defs/n"}]}`, `"3"`, `3`},
		{`{"$ref": "#/$defs/loop"}`, `"3"`, ``},
		{`{"$ref": "#/$defs/none"}`, `"3"`, ``},
		{`{"$ref": "#/$defs/tree"}`, `{"kids": "[{\"n\": \"1\"}]", "n": "2", "x": "3"}`, `{"kids": [{"n": 1}], "n": 2, "x": "3"}`},
		{`{"type": "array"}`, `"a, b"`, ``},
		{`{"type": "array"}`, `"[\"\\ud83d\"]"`, `["\ufffd"]`},
		{`{"anyOf": [{"type": "array", "items": {"type": "integer"}}, {"type": "null"}]}`, `[ "1", 2 ]`, `[ 1, 2 ]`},
		{`{"prefixItems": [{"type": "string"}], "items": {"type": "integer"}}`, `["1", "2"]`, `["1", 2]`},
		{`{"items": [{"type": "integer"}]}`, `["1", "2"]`, `[1, "2"]`},
		{`{"type": "object", "additionalProperties": {"type": "integer"}}`, `"{\"a\": \"1\"}"`, `{"a": 1}`},
		{`{"patternProperties": {"^s": {"type": "string"}}, "additionalProperties": {"type": "integer"}}`, `{"s": "1", "n": "1"}`, `{"s": "1", "n": 1}`},
		{union, `{"is": "a", "n": "1"}`, `{"is": "a", "n": 1}`},
		{union, `{"is": "b", "n": "1"}`, ``},
		{`{"type": "integer"}`, `"3`, ``},
	} {
		schema := `{"type": "object", "$defs": ` + definitions + `, "properties": {"v": ` + test.schema + `}}`
		got := arguments.Convert(json.RawMessage(schema), `{"v": `+test.value+`}`)
		if want := `{"v": ` + cmp.Or(test.want, test.value) + `}`; got != want {
			t.Errorf("%s: got %s, want %s", test.schema, got, want)
		}
	}
}

func TestMistakesAreInJSONsWords(t *testing.T) {
	type input struct {
		Count int8     `json:"count"`
		Tags  []string `json:"tags,omitempty"`
		Inner *struct {
			On bool `json:"on"`
		} `json:"inner,omitempty"`
	}
	target := tool.New("t", "", func(context.Context, input, tool.Call) (tool.Result, error) { return tool.Result{}, nil })
	for input, want := range map[string]string{
		`{"count": "many"}`:                `"count" must be an integer, not a string`,
		`{"count": 1.5}`:                   `"count" must be an integer, not 1.5`,
		`{"count": 300}`:                   `"count" is out of range: 300`,
		`{"count": null}`:                  `"count": got null, want integer`,
		`{"count": 1, "tags": {}}`:         `"tags" must be an array, not an object`,
		`{"count": 1, "inner": []}`:        `"inner" must be an object, not an array`,
		`{"count": 1, "inner": {"on": 1}}`: `"inner.on" must be a boolean, not a number`,
		`{"cuont": 1}`:                     `additional properties 'cuont' not allowed; missing property 'count'`,
	} {
		if _, err := target.Prepare(t.Context(), json.RawMessage(input)); err == nil || !strings.HasSuffix(err.Error(), "do not fit: "+want) {
			t.Errorf("%s: got %v, want %s", input, err, want)
		}
	}
}
