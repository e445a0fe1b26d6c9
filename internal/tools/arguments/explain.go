package arguments

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// Misfit returns the error that tells the model why its call did not run.
func Misfit(cause error) error {
	return fmt.Errorf("the call did not run, because its arguments do not fit: %w", cause)
}

// Decode is [json.Unmarshal] with errors for a model, which knows the schema and
// not the Go types.
func Decode[T any](input json.RawMessage, into *T) error {
	err := json.Unmarshal(input, into)
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	subject := "a value"
	if wrong.Field != "" {
		subject = fmt.Sprintf("%q", wrong.Field)
	}
	want := describe(wrong.Type)
	got, literal, _ := strings.Cut(wrong.Value, " ")
	switch {
	case got == "number" && literal != "" && (want == aNumber || want == anInteger && !strings.ContainsAny(literal, ".eE")):
		return fmt.Errorf("%s is out of range: %.40s", subject, literal)
	case got == "number" && literal != "":
		return fmt.Errorf("%s must be %s, not %.40s", subject, want, literal)
	case valueNames[got] == "" || valueNames[got] == want:
		return fmt.Errorf("%s is not in the form that the schema describes", subject)
	}
	return fmt.Errorf("%s must be %s, not %s", subject, want, valueNames[got])
}

const (
	aBoolean  = "a boolean"
	anInteger = "an integer"
	aNumber   = "a number"
	aString   = "a string"
	anArray   = "an array"
	anObject  = "an object"
)

// valueNames is keyed by the words of [json.UnmarshalTypeError].
var valueNames = map[string]string{
	"bool":   aBoolean,
	"number": aNumber,
	"string": aString,
	"array":  anArray,
	"object": anObject,
}

func describe(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Pointer:
		return describe(t.Elem())
	case t.Kind() == reflect.String, reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return aString
	case t.Kind() == reflect.Bool:
		return aBoolean
	case zero.CanInt(), zero.CanUint():
		return anInteger
	case zero.CanFloat():
		return aNumber
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array:
		return anArray
	}
	return anObject
}
