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

// A validator checks arguments against a schema.
type validator struct{ schema *jsonschema.Schema }

// newValidator compiles a schema.
func newValidator(schema json.RawMessage) (validator, error) {
	const address = "urn:belay:arguments"
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	if err != nil {
		return validator{}, err
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource(address, parsed); err != nil {
		return validator{}, err
	}
	compiled, err := compiler.Compile(address)
	return validator{compiled}, err
}

// validate names each mistake and its place.
func (v validator) validate(input json.RawMessage) error {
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
