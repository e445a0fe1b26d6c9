package arguments

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A Validator checks arguments against a schema.
type Validator struct{ schema *jsonschema.Schema }

// NewValidator compiles a schema.
func NewValidator(schema json.RawMessage) (Validator, error) {
	const address = "urn:belay:arguments"
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	if err != nil {
		return Validator{}, err
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource(address, parsed); err != nil {
		return Validator{}, err
	}
	compiled, err := compiler.Compile(address)
	return Validator{compiled}, err
}

// Validate names each mistake and its place.
func (v Validator) Validate(input json.RawMessage) error {
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(input))
	if err == nil {
		err = v.schema.Validate(parsed)
	}
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return errors.New(strings.Join(slices.Sorted(slices.Values(mistakes(invalid))), "; "))
	}
	return err
}

func mistakes(invalid *jsonschema.ValidationError) (found []string) {
	for _, cause := range invalid.Causes {
		found = append(found, mistakes(cause)...)
	}
	if found != nil {
		return found
	}
	mistake := invalid.BasicOutput().Error.String()
	if place := strings.Join(invalid.InstanceLocation, "."); place != "" {
		mistake = fmt.Sprintf("%q: %s", place, mistake)
	}
	return []string{mistake}
}
