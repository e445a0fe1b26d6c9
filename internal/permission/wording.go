package permission

import (
	"path"
	"slices"
	"strings"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/session"
)

// The reasons that may say no more than a call's title begin so.
const (
	reasonRuns    = "it runs "
	reasonChanges = "it changes "
)

// Telling returns the reasons that say more than the call's title does.
func Telling(call session.ToolCall, reasons []string) []string {
	program, _, _ := strings.Cut(strings.TrimSpace(call.Title), " ")
	runsOthers := slices.ContainsFunc(reasons, func(r string) bool { return strings.HasPrefix(r, reasonRuns) && r != reasonRuns+program })
	return slices.DeleteFunc(slices.Clone(reasons), func(r string) bool {
		return r == reasonRuns+program && !runsOthers ||
			slices.ContainsFunc(call.Locations, func(l session.Location) bool { return r == reasonChanges+l.Path })
	})
}

var globEscape = plaintext.LazyRegexp(`\\(.)`)

// Describe says what a grant covers, in words that follow "Always allow". A path
// is cut to its last name: the request's reasons give the whole of it.
func (r Rule) Describe() string {
	target, isFolder := strings.CutSuffix(r.pattern, "/**")
	name := globEscape().ReplaceAllString(path.Base(target+"/"), "$1")
	switch {
	case r.kind == toolRule:
		return "the tool " + r.pattern
	case r.kind == prefixRule:
		return "“" + r.pattern + "” commands"
	case r.kind == exactRule:
		return "exactly “" + r.pattern + "”"
	case r.kind == outsideRule:
		return "exactly “" + r.pattern + "” outside the sandbox"
	case r.kind == hostRule:
		return "connecting to " + r.pattern
	case r.kind == fetchRule:
		return "fetching from " + r.pattern
	case r.kind == readRule && isFolder && dependencies(target) == target:
		return "reading the dependencies in " + name
	case r.kind == readRule && isFolder:
		return "reading the folder " + name
	case r.kind == readRule:
		return "reading " + name
	case isFolder:
		return "edits in the folder " + name
	}
	return "edits to " + name
}

// LeavesSandbox reports whether these are the reasons of a request to leave the sandbox.
func LeavesSandbox(reasons []string) bool { return slices.Contains(reasons, reasonLeaves) }
