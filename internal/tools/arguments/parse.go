package arguments

import (
	"encoding/json"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"
)

// A Parser turns a call's arguments into an In, for a tool that is written in Go.
type Parser[In any] struct {
	Schema json.RawMessage
	check  func(input json.RawMessage) error
}

// Infer returns a parser whose schema comes from In, and is enforced in full.
//
// It needs two libraries. google/jsonschema-go can derive a schema, and the validator cannot. But
// jsonschema-go stops at the first mistake, and does not check formats.
func Infer[In any]() (Parser[In], error) {
	inferred, err := jsonschema.For[In](nil)
	if err != nil {
		return Parser[In]{}, err
	}
	schema, _ := json.Marshal(inferred) // else it does not compile
	v, err := newValidator(schema)
	return Parser[In]{schema, v.validate}, err
}

// Lenient returns a parser that enforces only the types of In and the members
// that schema requires. Models send null for what they leave out, and invent members.
func Lenient[In any](schema json.RawMessage) Parser[In] {
	return Parser[In]{schema, func(input json.RawMessage) error { return checkRequired(schema, input) }}
}

// Parse tells the model, in its error, why the call did not run.
func (p Parser[In]) Parse(input json.RawMessage) (In, error) {
	var in In
	err := Decode(input, &in)
	if err == nil {
		err = p.check(input)
	}
	if err != nil {
		return in, Misfit(err)
	}
	return in, nil
}

func checkRequired(schema, input json.RawMessage) error {
	var (
		wants struct{ Required []string }
		given map[string]json.RawMessage
	)
	if err := json.Unmarshal(schema, &wants); err != nil {
		return err
	}
	if err := json.Unmarshal(input, &given); err != nil {
		return err
	}
	for _, name := range wants.Required {
		if value, ok := given[name]; !ok || string(value) == "null" {
			return fmt.Errorf("%q is missing", name)
		}
	}
	return nil
}
