package testkit

import (
	"encoding/json"
	"os"
	"strings"
)

// InitializeWithFiles shakes hands, offering to read and write files. The editor
// keeps a buffer of each file that it has touched, and never reloads one. It
// hides CRLF as it reads, and saves what it is given.
func (e *Editor) InitializeWithFiles() error {
	e.mu.Lock()
	e.buffers = map[string]string{}
	e.fileErrors = map[string]*RPCError{}
	e.mu.Unlock()
	return e.initialize(object{"fs": object{"readTextFile": true, "writeTextFile": true}})
}

// Type replaces a file's buffer, and does not save it.
func (e *Editor) Type(path, text string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.buffers[path] = text
}

// FormatOnSave has the editor add text to each file that it writes.
func (e *Editor) FormatOnSave(text string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.onSave = text
}

// FailFiles has the editor answer a method of fs/* with an error. A nil error ends that.
func (e *Editor) FailFiles(method string, err *RPCError) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.fileErrors[method] = err
}

// serveFile needs e.mu.
func (e *Editor) serveFile(m message) *message {
	if err := e.fileErrors[m.Method]; err != nil {
		return &message{ID: m.ID, Error: err}
	}
	var file struct{ Path, Content string }
	err := json.Unmarshal(m.Params, &file)
	result := object{}
	text, open := e.buffers[file.Path]
	switch {
	case err != nil:
	case m.Method == "fs/write_text_file":
		text = file.Content + e.onSave
		err = os.WriteFile(file.Path, []byte(text), 0o600)
	case open:
		result["content"] = text
	default:
		var data []byte
		data, err = os.ReadFile(file.Path)
		text = strings.ReplaceAll(string(data), "\r\n", "\n")
		result["content"] = text
	}
	if err != nil {
		return &message{ID: m.ID, Error: &RPCError{Code: -32002, Message: err.Error()}}
	}
	e.buffers[file.Path] = text
	return &message{ID: m.ID, Result: encode(result)}
}
