package form

import (
	"encoding/json"
	"testing"
)

func FuzzFill(f *testing.F) {
	f.Add(`{"properties":{"a":{"type":"integer","enum":[1,2],"enumNames":["one"]}},"required":["a"]}`, "one")
	f.Add(`{"properties":{"a":{"type":"array","items":{"anyOf":[{"const":"x"}]}},"b":{"default":1}}}`, `{"a":["x"]}`)
	f.Add(`{"properties":{"a":{"type":"boolean","items":{"enum":[""]}}}}`, "y")
	f.Add(`{"properties":{"a":{"type":"boolean","items":{}}}}`, "maybe")
	f.Fuzz(func(t *testing.T, schema, reply string) {
		form := Parse([]byte(schema))
		for _, field := range form {
			if value, _ := field.Value(reply); value != nil && !json.Valid(value) {
				t.Errorf("%s gets %s, which is not JSON", field.Name, value)
			}
		}
		content, err := form.Fill(reply)
		if err != nil {
			return
		}
		var values map[string]json.RawMessage
		err = json.Unmarshal(form.WithDefaults(content), &values)
		for _, field := range form {
			if err != nil || field.Required && values[field.Name] == nil {
				t.Errorf("%s lacks %q: %v", content, field.Name, err)
			}
		}
	})
}
