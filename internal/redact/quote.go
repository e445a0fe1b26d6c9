package redact

import (
	"strconv"
	"strings"
)

// QuoteIfUnsafe keeps a name in a prompt from ending its line, or the tag around it.
func QuoteIfUnsafe(name string) string {
	if strings.ContainsAny(name, "<\n") || Visible(name) != name {
		return strings.ReplaceAll(strconv.Quote(name), "<", `\x3c`)
	}
	return name
}
