package model

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// CheckSchema returns why a tool's schema cannot be sent to the model, or nil.
func (m *Model) CheckSchema(schema json.RawMessage) error {
	if verdict, ok := m.schemaChecks.Load(string(schema)); ok {
		err, _ := verdict.(error)
		return err
	}
	err := checkSchema(schema)
	m.schemaChecks.Store(string(schema), err)
	return err
}

// maxSchema keeps one tool from filling the context.
const maxSchema = 256 << 10

func checkSchema(schema json.RawMessage) error {
	var top struct{ Type, Properties any }
	switch {
	case !present(schema) || bytes.Equal(schema, []byte("true")) || bytes.Equal(schema, []byte("[]")):
		return nil
	case len(schema) > maxSchema:
		return fmt.Errorf("its schema is larger than %d KiB", maxSchema>>10)
	case json.Unmarshal(schema, &top) != nil:
		return errors.New("its schema is not a JSON Schema of an object")
	}
	_, named := top.Properties.(map[string]any)
	// PHP writes an empty object as [].
	if list, isList := top.Properties.([]any); top.Properties != nil && !named && (!isList || len(list) > 0) {
		return errors.New("its schema is not a JSON Schema of an object")
	}
	if top.Type != nil && !allows(top.Type, "object") {
		return fmt.Errorf("its arguments are of type %v, and a model can only send an object", top.Type)
	}
	return nil
}

// allows reports whether a schema's type is name, or a list that includes it.
func allows(kind any, name string) bool {
	list, _ := kind.([]any)
	return kind == name || slices.ContainsFunc(list, func(k any) bool { return k == name })
}

// adaptForAll fixes, at one level of a schema, what strict providers refuse.
func adaptForAll(schema map[string]any) {
	if allows(schema["type"], "object") && schema["properties"] == nil {
		schema["properties"] = map[string]any{}
	}
	if tuple, ok := schema["items"].([]any); ok && len(tuple) > 0 {
		schema["items"] = map[string]any{"anyOf": tuple}
	}
	if _, ok := schema["items"].(map[string]any); !ok && allows(schema["type"], "array") {
		schema["items"] = map[string]any{}
	}
	properties, hasProperties := schema["properties"].(map[string]any)
	if listed, ok := schema["required"].([]any); !ok {
		delete(schema, "required") // draft 3's true or false
	} else if hasProperties {
		seen := map[string]bool{}
		schema["required"] = slices.DeleteFunc(listed, func(name any) bool {
			text, _ := name.(string)
			again := seen[text]
			seen[text] = true
			return again || properties[text] == nil
		})
	}
}

// flattenTop turns a top-level anyOf or the like into one object with all the alternatives' properties,
// because no provider accepts alternatives at the top.
func flattenTop(schema map[string]any, adapt func(map[string]any)) {
	properties, _ := schema["properties"].(map[string]any)
	merged := map[string]any{}
	for _, key := range []string{"allOf", "anyOf", "oneOf"} {
		options, _ := schema[key].([]any)
		for _, option := range options {
			option, _ := option.(map[string]any)
			more, _ := option["properties"].(map[string]any)
			for name, property := range more {
				if other, ok := merged[name]; ok && key != "allOf" {
					property = either(other, property)
				}
				merged[name] = property
			}
			if needed, _ := option["required"].([]any); key == "allOf" {
				own, _ := schema["required"].([]any)
				schema["required"] = append(own, needed...)
			}
		}
		delete(schema, key)
	}
	for _, property := range merged {
		if made, _ := property.(map[string]any); adapt != nil && len(made) == 1 && made["anyOf"] != nil {
			adapt(made)
		}
	}
	maps.Copy(merged, properties)
	schema["properties"] = merged
	delete(schema, "not")
	delete(schema, "enum")
}

// either returns a schema that accepts what a or b does.
func either(a, b any) any {
	options := []any{a}
	if only, _ := a.(map[string]any); len(only) == 1 && only["anyOf"] != nil {
		options, _ = only["anyOf"].([]any)
	}
	if slices.ContainsFunc(options, func(o any) bool { return reflect.DeepEqual(o, b) }) {
		return a
	}
	return map[string]any{"anyOf": append(options, b)}
}
