package yamlfile

import (
	"encoding"
	"encoding/json"
	"reflect"
	"time"
)

// A Schema is a JSON Schema, for editors that complete and check a file.
type Schema struct {
	Dialect    string             `json:"$schema,omitempty"`
	Type       []string           `json:"type,omitempty"`
	Properties map[string]*Schema `json:"properties,omitempty"`
	Patterns   map[string]*Schema `json:"patternProperties,omitempty"`
	// Others is a *Schema, or false.
	Others any     `json:"additionalProperties,omitempty"`
	Items  *Schema `json:"items,omitempty"`
}

// SchemaOf describes the files that decode into a T, with their keys as the docs
// spell them. A string is allowed for any single value, since it may be a variable.
func SchemaOf[T any]() *Schema {
	s := schemaOf(reflect.TypeFor[T]())
	s.Dialect = "https://json-schema.org/draft/2020-12/schema"
	return s
}

func schemaOf(t reflect.Type) *Schema {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	value := reflect.New(t).Interface()
	_, fromText := value.(encoding.TextUnmarshaler)
	if _, fromJSON := value.(json.Unmarshaler); fromJSON {
		return &Schema{}
	}
	s := &Schema{}
	switch kind := t.Kind(); {
	case kind == reflect.Struct:
		s.describeStruct(t)
	case kind == reflect.Map:
		s.Type, s.Others = []string{"object"}, schemaOf(t.Elem())
	case kind == reflect.Slice:
		s.Type, s.Items = []string{"array"}, schemaOf(t.Elem())
	case kind == reflect.Bool:
		s.Type = []string{"boolean", "string"}
	case kind != reflect.String || t == reflect.TypeFor[time.Duration]():
		s.Type = []string{"number", "string"}
	default:
		fromText = true
	}
	if fromText && t.Kind() != reflect.Bool {
		s.Type = append(s.Type, "string", "number", "boolean")
	}
	return s
}

func (s *Schema) describeStruct(t reflect.Type) {
	for _, f := range fieldsOf(t) {
		if s.Properties == nil {
			s.Type, s.Properties, s.Others = []string{"object"}, map[string]*Schema{}, false
			s.Patterns = map[string]*Schema{`^(x-|\$schema$)`: {}}
		}
		s.Properties[f.key] = schemaOf(t.FieldByIndex(f.index).Type)
	}
	for f := range t.Fields() {
		switch shape := f.Tag.Get("yaml"); shape {
		case ",list":
			s.Type, s.Items = append(s.Type, "array"), schemaOf(f.Type.Elem())
		case ",map":
			s.Type, s.Others = append(s.Type, "object"), schemaOf(f.Type.Elem())
		}
	}
}
