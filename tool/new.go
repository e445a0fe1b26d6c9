package tool

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/belay/belay/internal/tools/arguments"
)

// New returns a tool that runs a Go function, without asking the user. Its schema
// comes from In, a struct: a field is required unless its json tag has omitempty,
// and its jsonschema tag describes it. New panics if In has no JSON Schema.
func New[In any](name, description string, run func(ctx context.Context, in In, call Call) (Result, error)) Tool {
	parser, err := arguments.Infer[In]()
	if err != nil {
		panic(fmt.Sprintf("tool %s: %v", name, err))
	}
	return Tool{Name: name, Description: description, Schema: parser.Schema, Prepare: func(_ context.Context, input json.RawMessage) (Action, error) {
		in, err := parser.Parse(input)
		if err != nil {
			return Action{}, err
		}
		return Action{Needs: []Need{{Query, name}}, Run: func(ctx context.Context, call Call) (Result, error) { return run(ctx, in, call) }}, nil
	}}
}
