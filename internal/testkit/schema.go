package testkit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A Schema checks what an agent sends against ACP's published JSON schema.
//
// It picks the definition by method. The schema's root would accept almost
// anything, since it allows for extension methods.
type Schema struct {
	params  map[string]*jsonschema.Schema // of the agent's requests and notifications
	results map[string]*jsonschema.Schema // of its responses
	failure *jsonschema.Schema
}

// ACPSchema returns the schema that ships with the ACP SDK in go.mod.
func ACPSchema() (*Schema, error) { return loadSchema() }

var loadSchema = sync.OnceValues(func() (*Schema, error) {
	dir, err := moduleDir("github.com/coder/acp-go-sdk")
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "schema", "schema.json")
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
		case response && def.Side == "agent":
			s.results[def.Method], err = compiler.Compile(path + "#/$defs/" + name)
		case !response && (def.Side == "client" || def.Side == "protocol"):
			s.params[def.Method], err = compiler.Compile(path + "#/$defs/" + name)
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
})

// Check validates one line from the agent. If it is a response, answers names
// the method of the request.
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
		return validate(s.params[method], method, m["params"])
	}
	_, hasID := m["id"]
	result, hasResult := m["result"]
	failure, hasFailure := m["error"]
	switch {
	case !hasID || hasResult == hasFailure:
		return errors.New("a response needs an id, and a result or else an error")
	case hasFailure:
		return s.failure.Validate(failure)
	}
	return validate(s.results[answers], answers, result)
}

func validate(schema *jsonschema.Schema, method string, value any) error {
	if schema == nil {
		return fmt.Errorf("ACP has no method %q in this direction", method)
	}
	return schema.Validate(value)
}
