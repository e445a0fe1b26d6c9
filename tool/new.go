package tool

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/belay/belay/internal/tools/arguments"
)

// New returns a tool that runs a Go function, without asking the user. Its schema
// comes from In, a struct: a field is required unless its json tag has omitempty,
// and its jsonschema tag describes it. New panics if In has no JSON Schema.
func New[In any](name, description string, run func(ctx context.Context, in In, call Call) (Result, error)) Tool {
	schema, err := jsonschema.For[In](nil)
	if err != nil {
		panic(fmt.Sprintf("tool %s: %v", name, err))
	}
	raw, _ := json.Marshal(schema) // else it does not compile
	validator, err := arguments.NewValidator(raw)
	if err != nil {
		panic(fmt.Sprintf("tool %s: %v", name, err))
	}
	return Tool{Name: name, Description: description, Schema: raw, Prepare: func(_ context.Context, input json.RawMessage) (Action, error) {
		var in In
		err := arguments.Decode(input, &in)
		if err == nil {
			err = validator.Validate(input)
		}
		if err != nil {
			return Action{}, arguments.Misfit(err)
		}
		return Action{Needs: []Need{{Query, name}}, Run: func(ctx context.Context, call Call) (Result, error) { return run(ctx, in, call) }}, nil
	}}
}
