package fold

import (
	"slices"
	"strings"

	"github.com/belay/belay/session"
)

// OutputPlaceholder returns the text that stands in a prompt for the output of a call that is
// yet to be made. The model reads it only if the turn is cut off before the result.
func OutputPlaceholder(call string) string { return "[no output from command " + call + "]" }

// placeholderIndex returns the index of the pending part that has a call's placeholder, or -1.
func (h *History) placeholderIndex(call string) int {
	place := OutputPlaceholder(call)
	return slices.IndexFunc(h.pending, func(p session.Part) bool { return strings.Contains(p.Text, place) })
}

// placeOutput puts a result in the place of its placeholder, and reports whether that was still
// pending.
func (h *History) placeOutput(result session.ToolResult) bool {
	i := h.placeholderIndex(result.Call)
	if i >= 0 {
		output := strings.TrimSpace(session.TextOf(orNothing(result.Content)))
		h.pending = slices.Clone(h.pending) // a copy of the history may share it
		h.pending[i].Text = strings.Replace(h.pending[i].Text, OutputPlaceholder(result.Call), output, 1)
	}
	return i >= 0
}
