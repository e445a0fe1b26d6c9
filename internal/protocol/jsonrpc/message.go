// Package jsonrpc owns JSON-RPC 2.0 on a stream of lines, for the servers that
// belay runs: a reader that survives any bad line, a dispatcher with its table
// of open requests, and a writer that keeps order. It also has the client for belay's
// own requests: to an editor, another belay or a language server.
package jsonrpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// The error codes of JSON-RPC itself.
const (
	ParseError     = -32700
	InvalidRequest = -32600
	MethodNotFound = -32601
	InvalidParams  = -32602
	InternalError  = -32603
)

// An Error is the error member of a response.
type Error struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// Error includes Data, where editors put the cause of an "Internal error".
func (e *Error) Error() string {
	if len(e.Data) == 0 || string(e.Data) == "null" {
		return fmt.Sprintf("%s (error %d)", e.Message, e.Code)
	}
	return fmt.Sprintf("%s (error %d): %s", e.Message, e.Code, e.Data)
}

// Errorf returns an error with this code.
func Errorf(code int, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// A Message is a request, a notification or a response.
type Message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *Error          `json:"error,omitempty"`
}

// IsResponse reports whether the message answers a request.
func (m *Message) IsResponse() bool { return m.Method == "" }

// IsRequest reports whether the message wants an answer.
func (m *Message) IsRequest() bool { return m.Method != "" && m.ID != nil }

// IsNotification reports whether the message wants no answer.
func (m *Message) IsNotification() bool { return m.Method != "" && m.ID == nil }

// Parse decodes one message. With an error it still returns the ID, if it can tell.
func Parse(data []byte) (Message, *Error) {
	var m Message
	err := json.Unmarshal(data, &m)
	if _, syntax := errors.AsType[*json.SyntaxError](err); syntax {
		return Message{}, Errorf(ParseError, "not JSON: %v", err)
	}
	switch {
	case m.ID != nil && bytes.ContainsAny(m.ID[:1], "[{tf"):
		return Message{}, Errorf(InvalidRequest, "an id is a string or a number")
	case bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")):
		return m, Errorf(InvalidRequest, "batches are not supported: send one message at a time")
	case err != nil:
		return m, Errorf(InvalidRequest, "not a JSON-RPC message: %v", err)
	case m.Version != "2.0":
		return m, Errorf(InvalidRequest, `"jsonrpc" must be "2.0"`)
	case m.Method == "" && m.Result == nil && m.Error == nil:
		return m, Errorf(InvalidRequest, "the message has no method, result or error")
	}
	return m, nil
}

// DecodeParams decodes a request's params, of which missing ones count as empty.
func DecodeParams[T any](params json.RawMessage) (T, error) {
	var v T
	if len(params) == 0 || string(params) == "null" {
		params = json.RawMessage("{}")
	}
	if err := json.Unmarshal(params, &v); err != nil {
		return v, Errorf(InvalidParams, "invalid params: %v", err)
	}
	return v, nil
}

// Response returns the answer to the request with this ID: err if there is
// one, else result.
func Response(id json.RawMessage, result any, err error) Message {
	m := Message{Version: "2.0", ID: id}
	if id == nil {
		m.ID = json.RawMessage("null")
	}
	if err == nil {
		m.Result, err = json.Marshal(result)
	}
	if err != nil && !errors.As(err, &m.Error) {
		m.Error = &Error{Code: InternalError, Message: err.Error()}
	}
	return m
}

// A Notification is a message that is sent and wants no answer.
type Notification[P any] struct {
	Version string `json:"jsonrpc"`
	Method  string `json:"method"`
	Params  P      `json:"params"`
}

// Notify returns a notification.
func Notify[P any](method string, params P) Notification[P] {
	return Notification[P]{Version: "2.0", Method: method, Params: params}
}
