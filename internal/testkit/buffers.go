package testkit

import (
	"encoding/json"
	"os"
	"strings"
	"sync"
)

// Buffers are an editor's files. It keeps a buffer of each that it has touched, and
// never reloads one. It hides CRLF as it reads, and saves what it is given.
type Buffers struct {
	mu     sync.Mutex
	texts  map[string]string    // by path; nil unless files were offered
	onSave string               // what the editor adds to a file that it writes
	errors map[string]*RPCError // by method
}

func (b *Buffers) offer() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.texts, b.errors = map[string]string{}, map[string]*RPCError{}
}

func (b *Buffers) offered() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.texts != nil
}

// Type replaces a file's buffer, and does not save it.
func (b *Buffers) Type(path, text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.texts[path] = text
}

// FormatOnSave has the editor add text to each file that it writes.
func (b *Buffers) FormatOnSave(text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.onSave = text
}

// Fail has the editor answer a method of fs/* with an error. A nil error ends that.
func (b *Buffers) Fail(method string, err *RPCError) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.errors[method] = err
}

func (b *Buffers) serve(m message) *message {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.errors[m.Method]; err != nil {
		return &message{ID: m.ID, Error: err}
	}
	var file struct{ Path, Content string }
	err := json.Unmarshal(m.Params, &file)
	result := object{}
	text, open := b.texts[file.Path]
	switch {
	case err != nil:
	case m.Method == "fs/write_text_file":
		text = file.Content + b.onSave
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
	b.texts[file.Path] = text
	return &message{ID: m.ID, Result: encode(result)}
}
