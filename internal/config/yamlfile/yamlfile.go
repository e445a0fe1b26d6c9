// Package yamlfile reads YAML and JSON that people write by hand. It accepts whatever is unambiguous, and
// otherwise names the file, the line, the key and the cause.
//
// A struct's keys are its exported fields' names, or their `yaml` tags, in any letter case and with or
// without "_" and "-". A key that is absent or has no value leaves its field alone, so defaults are set
// before decoding. A scalar goes to [encoding.TextUnmarshaler] where a type has it, and a
// [encoding/json.RawMessage] takes any value.
package yamlfile

import (
	"fmt"
	"reflect"
	"strings"
)

// A Validator checks itself once it is decoded. Its error gets the value's line.
type Validator interface {
	Validate() error
}

// A Disabler is an optional struct. An error of [File.Expand] in its values is passed to it, and decoding
// continues.
type Disabler interface {
	Disable(error)
}

// A File is a document to decode.
type File struct {
	// Name stands for the file in errors.
	Name string
	Data []byte
	// Expand, if set, rewrites each single value outside raw JSON.
	Expand func(string) (string, error)
	// Skipped, if set, is told of each unknown or repeated key, and decoding goes on.
	// A [Disabler] is then handed every error in its values.
	Skipped func(error)
	// Invalid, if set, is told of each key's value and each list's item that has an error.
	// Decoding goes on, and the list goes without the item.
	Invalid func(error)
}

// Decode fills in what the pointer into points to. Its error is an [*Error].
func (f File) Decode(into any) error {
	root, err := f.parse()
	if err != nil || root == nil {
		return err
	}
	d := decoder{File: f}
	if err := d.measure(root, 0); err != nil {
		return err
	}
	return d.value(place{node: root, line: root.Line}, reflect.ValueOf(into).Elem())
}

// An Error is a fault at a place in a file.
type Error struct {
	File string
	Line int
	// Path is the keys that lead to the value, such as "servers.a.args[1]".
	Path string
	Err  error

	expanding bool
}

func (e *Error) Error() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s:%d: ", e.File, e.Line)
	if e.Path != "" {
		b.WriteString(e.Path + ": ")
	}
	return b.String() + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// Verbatim is text that [File.Expand] does not see.
type Verbatim string
