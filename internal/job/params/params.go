// Package params handles a job's parameters: it builds their schema, checks a call's arguments, and puts
// them into an argv so that no shell reads them as code.
package params

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/session"
)

// A Set is a job's parameters by name.
type Set map[string]Param

// A Param is a JSON Schema, with a few extra keywords of belay's own.
type Param struct {
	// schema is without belay's keywords.
	schema    json.RawMessage
	compiled  *jsonschema.Schema
	fallback  json.RawMessage
	listed    []json.RawMessage
	optional  bool
	allowDash bool
	ask       string
}

// UnmarshalJSON reads and compiles a parameter. A bare word is its type.
func (p *Param) UnmarshalJSON(data []byte) error {
	var keywords map[string]json.RawMessage
	if bytes.HasPrefix(data, []byte(`"`)) {
		keywords = map[string]json.RawMessage{"type": data}
	} else if json.Unmarshal(data, &keywords) != nil {
		return errors.New("a parameter is a JSON Schema, such as {type: string}")
	}
	required := true
	for _, own := range []struct {
		name, kind string
		into       any
	}{{"required", "true or false", &required}, {"allowDash", "true or false", &p.allowDash}, {"ask", "a question", &p.ask}} {
		value, ok := keywords[own.name]
		if !ok || own.name == "required" && value[0] == '[' { // "required" with a list is JSON Schema's own keyword
			continue
		}
		if json.Unmarshal(value, own.into) != nil {
			return fmt.Errorf("%s must be %s, not %s", own.name, own.kind, value)
		}
		delete(keywords, own.name)
	}
	if err := checkKeywords(keywords); err != nil {
		return err
	}
	_ = json.Unmarshal(keywords["enum"], &p.listed) // compiling checks it
	p.fallback, p.optional = keywords["default"], !required
	p.schema, _ = json.Marshal(keywords) // it was JSON a moment ago
	return p.compile()
}

var knownKeywords = strings.Fields(`type title description default examples enum const format pattern minLength maxLength
	minimum maximum exclusiveMinimum exclusiveMaximum multipleOf items prefixItems minItems maxItems uniqueItems contains
	properties required additionalProperties patternProperties propertyNames minProperties maxProperties
	anyOf oneOf allOf not if then else deprecated $comment`)

// checkKeywords refuses unknown keywords, because JSON Schema would silently ignore a misspelt bound.
func checkKeywords(keywords map[string]json.RawMessage) error {
	for _, name := range slices.Sorted(maps.Keys(keywords)) {
		if !slices.Contains(knownKeywords, name) && !strings.HasPrefix(name, "x-") {
			return fmt.Errorf("unknown keyword %q; use those of JSON Schema, or required, allowDash or ask", name)
		}
	}
	return nil
}

func (p *Param) compile() error {
	const address = "urn:belay:param"
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(p.schema))
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(nil) // a $ref reads no file
	compiler.AssertFormat()
	if err == nil {
		err = compiler.AddResource(address, doc)
	}
	if err == nil {
		p.compiled, err = compiler.Compile(address)
	}
	if err != nil {
		return fmt.Errorf("not a valid JSON Schema: %s", brief(err))
	}
	if p.fallback != nil {
		if err := p.validate(p.fallback); err != nil {
			return fmt.Errorf("the default does not fit: %w", err)
		}
	}
	return nil
}

// Validate refuses an entry that was left empty.
func (p *Param) Validate() error {
	if p.compiled == nil {
		return errors.New("a parameter is a JSON Schema, such as {type: string}")
	}
	return nil
}

func (p Param) validate(value json.RawMessage) error {
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(value))
	if err == nil {
		err = p.compiled.Validate(doc)
	}
	if err != nil {
		return errors.New(brief(err))
	}
	return nil
}

// brief returns the innermost line of the validator's report.
func brief(err error) string {
	lines := strings.Split(err.Error(), "\n")
	line := strings.TrimLeft(lines[len(lines)-1], " -")
	return strings.TrimPrefix(line, "at '': ")
}

func (p Param) needed() bool { return p.fallback == nil && !p.optional }

type objectSchema struct {
	Type       string                     `json:"type"`
	Properties map[string]json.RawMessage `json:"properties"`
	Required   []string                   `json:"required,omitempty"`
	Additional *bool                      `json:"additionalProperties,omitempty"`
}

// Schema returns the schema of a call's arguments.
func (s Set) Schema() json.RawMessage {
	object := objectSchema{Type: "object", Properties: map[string]json.RawMessage{}, Additional: new(false)}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		object.Properties[name] = s[name].schema
		if s[name].needed() && s[name].ask == "" {
			object.Required = append(object.Required, name)
		}
	}
	data, _ := json.Marshal(object) // its parts are JSON
	return data
}

// Values are a call's checked arguments, with the defaults filled in.
type Values map[string]json.RawMessage

// Bind checks a call's arguments. Its error wraps [job.ErrArguments].
func (s Set) Bind(arguments json.RawMessage) (Values, error) {
	var given Values
	if len(arguments) > 0 && json.Unmarshal(arguments, &given) != nil {
		return nil, fmt.Errorf("%w: they must be a JSON object", job.ErrArguments)
	}
	names := slices.Sorted(maps.Keys(s))
	for name := range given {
		if _, ok := s[name]; !ok {
			return nil, fmt.Errorf("%w: there is no parameter %q; the job takes %q", job.ErrArguments, name, names)
		}
	}
	values, missing := Values{}, &job.MissingError{Questions: map[string]session.Question{}}
	for _, name := range names {
		p, value := s[name], given[name]
		switch {
		case value != nil && string(value) != "null":
			if err := p.validate(value); err != nil {
				return nil, fmt.Errorf("%w: %s: %w", job.ErrArguments, name, err)
			}
			values[name] = value
		case p.fallback != nil:
			values[name] = p.fallback
		case p.needed():
			if missing.Err = fmt.Errorf("%w: %s is required", job.ErrArguments, name); p.ask == "" {
				return nil, missing.Err
			}
			form, _ := json.Marshal(objectSchema{Type: "object", Properties: Values{name: p.schema}, Required: []string{name}})
			missing.Questions[name] = session.Question{Key: name, Message: p.ask, Schema: form}
		}
	}
	if missing.Err != nil {
		return nil, missing
	}
	return values, nil
}
