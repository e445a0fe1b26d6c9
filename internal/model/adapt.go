package model

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Takes says why a tool's schema cannot be sent, if it cannot.
func (m *Model) Takes(schema json.RawMessage) error {
	if verdict, ok := m.verdicts.Load(string(schema)); ok {
		err, _ := verdict.(error)
		return err
	}
	err := checkSchema(schema)
	m.verdicts.Store(string(schema), err)
	return err
}

// maxSchema keeps one tool from filling the context.
const maxSchema = 256 << 10

func checkSchema(schema json.RawMessage) error {
	var top struct {
		Type       any
		Properties map[string]json.RawMessage
	}
	switch {
	case !present(schema) || bytes.Equal(schema, []byte("true")):
		return nil
	case len(schema) > maxSchema:
		return fmt.Errorf("its schema is larger than %d KiB", maxSchema>>10)
	case json.Unmarshal(schema, &top) != nil:
		return errors.New("its schema is not a JSON Schema of an object")
	}
	if types, _ := top.Type.([]any); top.Type != nil && top.Type != "object" && !slices.Contains(types, any("object")) {
		return fmt.Errorf("its arguments are of type %v, and a model can only send an object", top.Type)
	}
	return nil
}

// adaptForAll mends, at one level of a schema, what strict providers refuse.
func adaptForAll(schema map[string]any) {
	if schema["type"] == "object" && schema["properties"] == nil {
		schema["properties"] = map[string]any{}
	}
	if schema["type"] == "array" && schema["items"] == nil {
		schema["items"] = map[string]any{}
	}
	properties, hasProperties := schema["properties"].(map[string]any)
	if listed, ok := schema["required"].([]any); !ok {
		delete(schema, "required") // draft 3's true or false
	} else if hasProperties {
		schema["required"] = slices.DeleteFunc(listed, func(name any) bool {
			text, _ := name.(string)
			return properties[text] == nil
		})
	}
}

// flattenTop turns a choice among objects into one object with all their
// properties, because no provider takes a choice at the top.
func flattenTop(schema map[string]any) {
	properties, _ := schema["properties"].(map[string]any)
	merged := map[string]any{}
	for _, key := range []string{"allOf", "anyOf", "oneOf"} {
		options, _ := schema[key].([]any)
		for _, option := range options {
			option, _ := option.(map[string]any)
			more, _ := option["properties"].(map[string]any)
			maps.Copy(merged, more)
			if needed, _ := option["required"].([]any); key == "allOf" {
				own, _ := schema["required"].([]any)
				schema["required"] = append(own, needed...)
			}
		}
		delete(schema, key)
	}
	maps.Copy(merged, properties)
	schema["properties"] = merged
	delete(schema, "not")
	delete(schema, "enum")
}
