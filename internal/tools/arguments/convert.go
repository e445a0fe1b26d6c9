// Package arguments handles a tool call's arguments that do not fit its schema. It converts those whose
// meaning is clear, and explains the others to the model in terms of JSON.
package arguments

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"regexp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/plaintext"
)

// maxDepth bounds the work, since each level reads all that is below it.
const maxDepth = 32

// Convert replaces each string that the schema does not allow with the JSON value that it contains, if the
// schema allows that. Everything else keeps its bytes.
func Convert(schema json.RawMessage, input string) string {
	if !json.Valid([]byte(input)) {
		return input
	}
	return string(newDocument(schema).convert([]byte(input), nil))
}

// A step leads from an object or a list to one of its values.
type step struct {
	// object holds the members, and is nil for a list.
	object map[string]json.RawMessage
	name   string
	index  int
}

// convert takes valid JSON, which is at this path in the arguments.
func (d *document) convert(value []byte, path []step) []byte {
	switch kind := kindOf(value); {
	case len(path) > maxDepth:
	case kind == object, kind == list:
		return d.convertMembers(value, path)
	case kind == text:
		meant := embeddedJSON(value)
		if meant == nil {
			break
		}
		allowed := d.allowed(path)
		if allowed&fraction == 0 {
			meant = zeroFraction.ReplaceAll(meant, []byte("$1"))
		}
		if allowed&text == 0 && allowed&kindOf(meant) != 0 {
			return d.convert(meant, path)
		}
	}
	return value
}

var zeroFraction = regexp.MustCompile(`^(-?\d+)\.0+$`)

// embeddedJSON returns the JSON within a string, or nil.
func embeddedJSON(quoted []byte) []byte {
	var content string
	_ = json.Unmarshal(quoted, &content) // it is a string
	content = strings.TrimSpace(content)
	if strings.EqualFold(content, "true") || strings.EqualFold(content, "false") { // as Python writes them
		content = strings.ToLower(content)
	}
	if !json.Valid([]byte(content)) {
		return nil
	}
	return []byte(plaintext.ReplaceSurrogates(content))
}

func (d *document) convertMembers(value []byte, path []step) []byte {
	var (
		at        step
		converted []byte
		copied    int
	)
	_ = json.Unmarshal(value, &at.object) // a list leaves it nil
	// Reading cannot fail, since these options take all that json.Valid does.
	members := jsontext.NewDecoder(bytes.NewReader(value), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	_, _ = members.ReadToken()
	for ; !slices.Contains([]jsontext.Kind{'}', ']', 0}, members.PeekKind()); at.index++ {
		if at.object != nil {
			name, _ := members.ReadToken()
			at.name = name.String()
		}
		member, _ := members.ReadValue()
		end := int(members.InputOffset())
		converted = append(converted, value[copied:end-len(member)]...)
		converted = append(converted, d.convert(member, append(path, at))...)
		copied = end
	}
	return append(converted, value[copied:]...)
}
