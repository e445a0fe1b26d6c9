package arguments

import "bytes"

// kinds is a set of JSON's types.
type kinds uint8

const (
	null kinds = 1 << iota
	boolean
	integer
	fraction
	text
	list
	object

	nothing  kinds = 0
	anything       = null | boolean | integer | fraction | text | list | object
)

var kindsByName = map[string]kinds{
	"null":    null,
	"boolean": boolean,
	"integer": integer,
	"number":  integer | fraction,
	"string":  text,
	"array":   list,
	"object":  object,
}

// kindOf takes valid JSON.
func kindOf(value []byte) kinds {
	switch bytes.TrimSpace(value)[0] {
	case 'n':
		return null
	case 't', 'f':
		return boolean
	case '"':
		return text
	case '[':
		return list
	case '{':
		return object
	}
	if bytes.ContainsAny(value, ".eE") {
		return fraction
	}
	return integer
}
