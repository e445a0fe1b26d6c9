// Package form owns the flat JSON Schemas in which tasks ask questions, for
// frontends that cannot draw one: it lists the fields, and turns what a person
// typed into their values.
package form

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Form is a question's fields, in the server's order.
type Form []Field

// A Field is one thing that is asked.
type Field struct {
	Name, Title, Description string
	// Type is string, integer, number, boolean or array (of choices).
	Type     string
	Required bool
	Default  json.RawMessage
	Choices  []Choice
}

// A Choice is one of the values that a field allows.
type Choice struct {
	Value, Title string
}

type property struct {
	Type        string            `json:"type"`
	Title       string            `json:"title"`
	Description string            `json:"description"`
	Default     json.RawMessage   `json:"default"`
	Const       json.RawMessage   `json:"const"`
	Enum        []json.RawMessage `json:"enum"`
	EnumNames   []string          `json:"enumNames"`
	OneOf       []property        `json:"oneOf"`
	AnyOf       []property        `json:"anyOf"`
	Items       *property         `json:"items"`
}

// Parse reads a schema, and leaves out what it does not understand.
func Parse(schema json.RawMessage) Form {
	var s struct {
		Properties json.RawMessage `json:"properties"`
		Required   []string        `json:"required"`
	}
	_ = json.Unmarshal(schema, &s)
	var form Form
	in := json.NewDecoder(bytes.NewReader(s.Properties))
	if open, _ := in.Token(); open != json.Delim('{') {
		return nil
	}
	for in.More() {
		key, _ := in.Token()
		name, _ := key.(string)
		var p property
		_ = in.Decode(&p)
		if string(p.Default) == "null" {
			p.Default = nil
		}
		form = append(form, Field{
			Name: name, Title: cmp.Or(p.Title, name), Description: p.Description, Type: cmp.Or(p.Type, "string"),
			Required: slices.Contains(s.Required, name), Default: p.Default, Choices: p.choices(),
		})
	}
	return form
}

func (p property) choices() []Choice {
	if p.Items != nil && p.Type != "boolean" {
		return p.Items.choices()
	}
	var choices []Choice
	for _, option := range slices.Concat(p.OneOf, p.AnyOf) {
		if option.Const != nil { // "a string or null" offers nothing to choose
			choices = append(choices, Choice{asTyped(option.Const), option.Title})
		}
	}
	for i, value := range p.Enum {
		choices = append(choices, Choice{Value: asTyped(value)})
		if i < len(p.EnumNames) {
			choices[len(choices)-1].Title = p.EnumNames[i]
		}
	}
	if p.Type == "boolean" {
		choices = []Choice{{"true", "Yes"}, {"false", "No"}}
	}
	for i, c := range choices {
		choices[i].Title = cmp.Or(c.Title, c.Value)
	}
	return choices
}

// Value returns the JSON for what a person typed. Nothing typed is the default,
// or nil if the field is optional.
func (f Field) Value(typed string) (json.RawMessage, error) {
	typed = strings.TrimSpace(typed)
	switch {
	case typed == "" && f.Default == nil && f.Required:
		return nil, fmt.Errorf("%s is required", f.Name)
	case typed == "":
		return f.Default, nil
	case f.Type == "array":
		return f.list(typed)
	}
	value, err := f.choose(typed)
	if err != nil {
		return nil, err
	}
	switch f.Type {
	case "integer":
		if n, err := strconv.ParseInt(value, 10, 64); err == nil {
			return json.Marshal(n)
		}
		return nil, fmt.Errorf("%s must be a whole number, not %q", f.Name, typed)
	case "number":
		if n, err := strconv.ParseFloat(value, 64); err == nil && !math.IsNaN(n) && !math.IsInf(n, 0) {
			return json.Marshal(n)
		}
		return nil, fmt.Errorf("%s must be a number, not %q", f.Name, typed)
	case "boolean":
		return json.RawMessage(value), nil
	}
	return json.Marshal(value)
}

// list takes items between commas, or a JSON array, whose items may have commas.
func (f Field) list(typed string) (json.RawMessage, error) {
	var items []string
	if json.Unmarshal([]byte(typed), &items) != nil || items == nil {
		items = strings.Split(typed, ",")
	}
	for i, item := range items {
		var err error
		items[i], err = f.choose(strings.TrimSpace(item))
		if err != nil {
			return nil, err
		}
	}
	return json.Marshal(items)
}

func (f Field) choose(typed string) (string, error) {
	if len(f.Choices) == 0 || slices.ContainsFunc(f.Choices, func(c Choice) bool { return c.Value == typed }) {
		return typed, nil
	}
	for _, c := range f.Choices {
		initial := f.Type == "boolean" && strings.EqualFold(typed, c.Title[:1])
		if initial || strings.EqualFold(typed, c.Value) || strings.EqualFold(typed, c.Title) {
			return c.Value, nil
		}
	}
	return "", fmt.Errorf("%s must be one of %s, not %q", f.Name, f.Hint(), typed)
}

// Hint says what the field takes.
func (f Field) Hint() string {
	if len(f.Choices) == 0 {
		return f.Type
	}
	values := make([]string, len(f.Choices))
	for i, c := range f.Choices {
		values[i] = c.Value
	}
	return strings.Join(values, " | ")
}

// Fill returns the form's content for a reply that is a JSON object, or else
// the value of the form's only field.
func (f Form) Fill(reply string) (json.RawMessage, error) {
	var given map[string]json.RawMessage
	if json.Unmarshal([]byte(reply), &given) != nil || given == nil {
		if len(f) > 1 {
			return nil, errors.New("there are several fields, so give a JSON object")
		}
		given = map[string]json.RawMessage{}
		for _, field := range f {
			given[field.Name], _ = json.Marshal(reply)
		}
	}
	content := map[string]json.RawMessage{}
	for _, field := range f {
		value, err := field.Value(asTyped(given[field.Name]))
		if err != nil {
			return nil, err
		}
		delete(given, field.Name)
		if value != nil {
			content[field.Name] = value
		}
	}
	for name := range given {
		return nil, fmt.Errorf("there is no field %q", name)
	}
	return json.Marshal(content)
}

// asTyped returns a JSON value as a person would type it.
func asTyped(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return text
	}
	return string(value)
}

// WithDefaults returns a filled form with the defaults of the fields that it leaves out.
func (f Form) WithDefaults(content json.RawMessage) json.RawMessage {
	var given map[string]json.RawMessage
	if json.Unmarshal(content, &given) != nil || given == nil {
		given = map[string]json.RawMessage{}
	}
	for _, field := range f {
		if given[field.Name] == nil && field.Default != nil {
			given[field.Name] = field.Default
		}
	}
	filled, _ := json.Marshal(given) // its parts are JSON
	return filled
}
