package testkit

import (
	"encoding/json"
	"fmt"
)

// An object is JSON on its way out. The kit spells the wire by hand, so that
// it shares no mistake with the libraries that belay uses.
type object = map[string]any

// A message is a JSON-RPC request, notification or response.
type message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *RPCError       `json:"error,omitempty"`
}

// An RPCError is a JSON-RPC error.
type RPCError struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *RPCError) Error() string { return fmt.Sprintf("%d %s %s", e.Code, e.Message, e.Data) }

func notification(method string, params any) message {
	return message{Method: method, Params: encode(params)}
}

func (m message) line() []byte {
	m.Version = "2.0"
	return append(encode(m), '\n')
}

// encode is for values that the kit made itself, where an error is its own bug.
func encode(v any) json.RawMessage {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}
