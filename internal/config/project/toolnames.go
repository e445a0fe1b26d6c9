package project

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/belay/belay/internal/claudecode"
	"github.com/belay/belay/internal/plaintext"
)

var (
	// listedTool is a name, and perhaps a condition such as "(git diff:*)".
	listedTool = plaintext.LazyRegexp(`([^\s,;()"'\[\]]+)\s*(\((?:[^()]|\([^()]*\))*(?:\)|$))?`)
)

// allowedTools never returns nil. It leaves out a tool with a condition, since ignoring the condition
// would let the tool do more than the file says.
func allowedTools(list string) []string {
	names := []string{}
	if strings.HasPrefix(list, "{") { // a map of names to true or false: any guess at its meaning could allow too much
		return names
	}
	for _, match := range listedTool().FindAllStringSubmatch(plainList(list), -1) {
		if match[2] == "" || match[2] == "(*)" {
			names = addTool(names, match[1])
		}
	}
	return names
}

// conditionalTools returns those that allowedTools leaves out for their conditions.
func conditionalTools(list string) (written []string) {
	for _, match := range listedTool().FindAllStringSubmatch(plainList(list), -1) {
		if match[2] != "" && match[2] != "(*)" {
			written = append(written, match[0])
		}
	}
	return written
}

// disallowedTools disallows the whole tool for an entry with a condition.
func disallowedTools(list string) (names []string) {
	for _, match := range listedTool().FindAllStringSubmatch(plainList(list), -1) {
		names = addTool(names, strings.Trim(match[1], "{}:"))
	}
	return names
}

// plainList turns a list in JSON into one with commas.
func plainList(list string) string {
	var items []string
	if json.Unmarshal([]byte(list), &items) == nil {
		return strings.Join(items, ",")
	}
	return list
}

func addTool(names []string, written string) []string {
	for _, name := range translate(written) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// translate returns belay's names for a tool. An unknown name is kept, and then matches only a tool of
// exactly that name.
func translate(name string) []string {
	if own := claudecode.OwnTools(name); own != nil {
		return own
	}
	return []string{name}
}
