package fold

import (
	"slices"
	"strings"

	"github.com/belay/belay/session"
)

// OutputPlace returns the text that stands in a prompt for the output of a call that is
// yet to be made. The model reads it only if the turn is cut off before the result.
func OutputPlace(call string) string { return "[no output from command " + call + "]" }

// outputPlace returns the index of the waiting part that has a call's place, or -1.
func (h *History) outputPlace(call string) int {
	place := OutputPlace(call)
	return slices.IndexFunc(h.waiting, func(p session.Part) bool { return strings.Contains(p.Text, place) })
}

// placeOutput puts a result into the prompt, and reports whether that was still possible.
func (h *History) placeOutput(result session.ToolResult) bool {
	i := h.outputPlace(result.Call)
	if i >= 0 {
		output := strings.TrimSpace(session.TextOf(orNothing(result.Content)))
		h.waiting = slices.Clone(h.waiting) // a copy of the history may share it
		h.waiting[i].Text = strings.Replace(h.waiting[i].Text, OutputPlace(result.Call), output, 1)
	}
	return i >= 0
}
