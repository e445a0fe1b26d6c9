package testkit

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A Schema checks what one side sends against ACP's published JSON schema.
//
// It picks the definition by method. The schema's root would accept almost
// anything, since it allows for extension methods.
type Schema struct {
	params  map[string]*jsonschema.Schema // of its requests and notifications
	results map[string]*jsonschema.Schema // of its responses
	failure *jsonschema.Schema
}

// steering is an extension, which takes the params of a prompt.
const steering = "_session/steering"

// newerMethods are not yet in the schema of the SDK in go.mod. `make interop` checks them.
var newerMethods = []string{"session/set_title", "auth/status", "auth/status_update"}

// ACPSchema returns v1's schema for an agent, which ships with the ACP SDK in go.mod.
func ACPSchema() (*Schema, error) { return loadSchema() }

var loadSchema = sync.OnceValues(func() (*Schema, error) {
	dir, err := moduleDir("github.com/coder/acp-go-sdk")
	if err != nil {
		return nil, err
	}
	return ReadSchema(filepath.Join(dir, "schema", "schema.unstable.json"), "agent")
})

// No Go module ships v2's schema, so `make interop` supplies it.
var v2SchemaPath = flag.String("v2schema", "", "the `file` with ACP v2's schema; without it, only JSON-RPC's rules are checked there")

var loadV2Schema = sync.OnceValues(func() (*Schema, error) {
	if *v2SchemaPath == "" {
		return nil, nil
	}
	return ReadSchema(*v2SchemaPath, "agent")
})

// ReadSchema returns the schema in a file, for what "agent" or "client" sends.
func ReadSchema(path, sender string) (*Schema, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read ACP's schema (try go mod download): %w", err)
	}
	var index struct {
		Defs map[string]struct {
			Method string `json:"x-method"`
			Side   string `json:"x-side"` // who handles the method
		} `json:"$defs"`
	}
	if err := json.Unmarshal(data, &index); err != nil {
		return nil, err
	}
	s := &Schema{params: map[string]*jsonschema.Schema{}, results: map[string]*jsonschema.Schema{}}
	compiler := jsonschema.NewCompiler()
	for name, def := range index.Defs {
		switch response := strings.HasSuffix(name, "Response"); {
		case name == "Error":
			s.failure, err = compiler.Compile(path + "#/$defs/" + name)
		case response && def.Side == sender:
			s.results[def.Method], err = compiler.Compile(path + "#/$defs/" + name)
		case !response && def.Side != sender && def.Side != "":
			s.params[def.Method], err = compiler.Compile(path + "#/$defs/" + name)
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Check validates one line. If it is a response, answers names the method of the
// request. A nil schema checks only the envelope.
func (s *Schema) Check(line []byte, answers string) error {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(line))
	if err != nil {
		return err
	}
	m, _ := value.(object)
	if m["jsonrpc"] != "2.0" {
		return errors.New("not JSON-RPC 2.0")
	}
	if method, ok := m["method"].(string); ok {
		return s.validate(method, m["params"], false)
	}
	_, hasID := m["id"]
	result, hasResult := m["result"]
	failure, hasFailure := m["error"]
	switch {
	case !hasID || hasResult == hasFailure:
		return errors.New("a response needs an id, and a result or else an error")
	case hasFailure && s != nil:
		return s.failure.Validate(failure)
	}
	return s.validate(answers, result, true)
}

func (s *Schema) validate(method string, value any, isResult bool) error {
	if s == nil || isResult && method == steering {
		return nil
	}
	if slices.Contains(newerMethods, method) && s.params[method] == nil && s.results[method] == nil {
		return nil
	}
	schema := s.params[method]
	if isResult {
		schema = s.results[method]
	} else if method == steering && s.params["session/prompt"] != nil {
		schema = s.params["session/prompt"]
	}
	if schema == nil {
		return fmt.Errorf("ACP has no method %q in this direction", method)
	}
	return schema.Validate(value)
}
