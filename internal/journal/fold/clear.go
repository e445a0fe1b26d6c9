package fold

import (
	"encoding/json"
	"slices"

	"github.com/belay/belay/session"
)

// A smaller result or argument stays, since its placeholder would save too little. These sizes are
// part of what a [session.Cleared] means.
const (
	smallResultTokens  = 50
	smallArgumentBytes = 400
)

// PlaceholderStart is how each placeholder for a cleared result or argument begins.
const PlaceholderStart = "[Cleared to save space"

func placeholder(call string) string {
	return PlaceholderStart + ": call " + call + "]"
}

// Cleared counts the first messages, which have been cleared. They stay as they are until a summary.
func (h *History) Cleared() int { return h.cleared }

// Saved counts the messages that there were when the history was last cleared or summed up.
// It is zero if the model has lost nothing.
func (h *History) Saved() int { return h.saved }

func (h *History) clear(e session.Cleared) {
	messages := slices.Clone(h.messages)
	for i := h.cleared; i < len(messages); i++ {
		if i < e.Results {
			messages[i] = messages[i].WithResultsCleared(e.Keep)
		}
		if i < e.Arguments {
			messages[i] = messages[i].WithArgumentsCleared(e.Keep)
		}
		if e.DropsThoughts {
			messages[i] = messages[i].withoutThoughts()
		}
	}
	// The provider's count was higher than the estimate for what has left too.
	before := h.size
	h.replaceMessages(messages)
	h.uncounted = h.uncounted * h.size / max(before, 1)
	h.cleared, h.saved = max(h.cleared, min(e.Results, len(messages))), len(messages)
}

// WithResultsCleared returns the message with placeholders for its large results, except those of the calls in keep.
func (m Message) WithResultsCleared(keep []string) Message {
	isCleared := func(call string, content []session.Part) bool {
		return partTokens(content) > smallResultTokens && !slices.Contains(keep, call)
	}
	m.Results = slices.Clone(m.Results)
	for i, r := range m.Results {
		if !r.Refused && isCleared(r.ID, r.Content) {
			m.Results[i].Content = session.Plain(placeholder(r.ID))
		}
	}
	for _, r := range slices.Backward(m.Late) {
		if isCleared(r.Call, m.User[r.Start:r.End]) {
			m.User = slices.Concat(m.User[:r.Start], session.Plain(placeholder(r.Call)), m.User[r.End:])
		}
	}
	m.Late = nil
	return m
}

// WithArgumentsCleared does the same for the large arguments of its calls.
func (m Message) WithArgumentsCleared(keep []string) Message {
	m.Assistant = slices.Clone(m.Assistant)
	for i, b := range m.Assistant {
		if b.Call != nil && len(b.Call.Input) > smallArgumentBytes && !slices.Contains(keep, b.Call.ID) {
			m.Assistant[i].Call = new(b.Call.cleared())
		}
	}
	return m
}

// cleared keeps the small arguments, such as a path.
func (c Call) cleared() Call {
	arguments, changed := c.Arguments(), false
	for name, value := range arguments {
		if len(value) > smallArgumentBytes {
			arguments[name], changed = json.RawMessage(`"`+placeholder(c.ID)+`"`), true
		}
	}
	if data, err := json.Marshal(arguments); changed && err == nil {
		c.Input = string(data)
	}
	return c
}

// Arguments returns the members of the call's input.
func (c Call) Arguments() (arguments map[string]json.RawMessage) {
	_ = json.Unmarshal([]byte(c.Input), &arguments) // the history holds only objects
	return arguments
}

// ResultTokens estimates the size of the results in the message.
func (m Message) ResultTokens() (size int64) {
	for _, r := range m.Results {
		size += partTokens(r.Content)
	}
	for _, r := range m.Late {
		size += partTokens(m.User[r.Start:r.End])
	}
	return size
}

// WholeHistory returns the messages that a log would give if nothing had been cleared or summed up.
func WholeHistory(records []session.Record) []Message {
	var h History
	for _, r := range records {
		switch r.Event.(type) {
		case session.Cleared, session.CompactionEnded, session.Repair:
		default:
			h.Apply(r.Event)
		}
	}
	return h.messages
}
