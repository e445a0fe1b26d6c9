package form

import (
	"strings"
	"testing"
)

func TestFill(t *testing.T) {
	const colours = `{"type":"array","items":{"enum":["red","blue, dark"]}}`
	for _, tt := range []struct{ properties, reply, want string }{
		{`{"type":"string"}`, ` say "hi" `, `{"a":"say \"hi\""}`},
		{`{"type":"string"}`, ``, "a is required"},
		{`{"type":"string","default":"x"}`, ``, `{"a":"x"}`},
		{`{"type":"integer"}`, `9007199254740993`, `{"a":9007199254740993}`},
		{`{"type":"integer"}`, `1.5`, "whole number"},
		{`{"type":"integer","enum":[1,2]}`, `3`, "one of 1 | 2"},
		{`{"type":"number"}`, `NaN`, "must be a number"},
		{`{"type":"boolean"}`, `Y`, `{"a":true}`},
		{`{"type":"boolean"}`, `{"a":false}`, `{"a":false}`},
		{`{"enum":["p"],"enumNames":["Production"]}`, `production`, `{"a":"p"}`},
		{`{"oneOf":[{"const":"s","title":"Staging"}]}`, `other`, "one of s"},
		{`{"anyOf":[{"type":"string"},{"type":"null"}]}`, `free`, `{"a":"free"}`},
		{colours, `RED, red`, `{"a":["red","red"]}`},
		{colours, `{"a":["blue, dark"]}`, `{"a":["blue, dark"]}`},
		{`7,"b":{"default":null}`, `{"a":"x"}`, `{"a":"x"}`},
		{`{},"b":{}`, `x`, "several fields"},
		{`{}`, `{"a":"x","c":1}`, `no field "c"`},
	} {
		content, err := Parse([]byte(`{"required":["a"],"properties":{"a":` + tt.properties + `}}`)).Fill(tt.reply)
		got := string(content)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, tt.want) {
			t.Errorf("%s with %q: got %s, want %s", tt.properties, tt.reply, got, tt.want)
		}
	}
}

func TestParseKeepsOrderAndSurvivesNonsense(t *testing.T) {
	for schema, want := range map[string]string{`{"properties":{"z":{},"a":[],"m":null}}`: "zam", `{"properties":[1]}`: "", `{"properties":{"a"`: "", ``: ""} {
		var got string
		for _, f := range Parse([]byte(schema)) {
			got += f.Name
		}
		if got != want {
			t.Errorf("%s: got the fields %q", schema, got)
		}
	}
}
