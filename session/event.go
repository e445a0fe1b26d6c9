// Package session owns the vocabulary of a session: the events of its
// append-only log and the content that they carry.
//
// These types are the stored format as well as the Go API. A field is never
// renamed or given another meaning. Later versions add events, so a type
// switch over [Event] should ignore what it does not know.
package session

import "time"

// An Event is one fact in a session's log.
type Event interface {
	// Kind is the event's name in the store and in JSON output.
	Kind() string
	event()
}

// A Record is an event and the time at which it happened.
type Record struct {
	At    time.Time
	Event Event
}

// Info describes a stored session.
type Info struct {
	ID      string    `json:"id"`
	Dir     string    `json:"dir"`
	Title   string    `json:"title,omitempty"`
	Updated time.Time `json:"updated"`
	// MoreDirs are the additional directories that the session was last opened with.
	MoreDirs []string `json:"moreDirs,omitempty"`
}

// Plan replaces the model's to-do list. It has nothing to do with the mode plan.
type Plan struct {
	Entries []PlanEntry `json:"entries"`
}

// A PlanEntry is a step of a plan.
type PlanEntry struct {
	Content string `json:"content"`
	// Status is pending, in_progress or completed.
	Status string `json:"status"`
}

// Notice is something that belay tells the user, and not the model.
type Notice struct {
	Level Level  `json:"level,omitempty"`
	Text  string `json:"text"`
	// Wraps is set for a reply that starts with a code block of sentences, which a frontend may show as prose.
	Wraps bool `json:"wraps,omitempty"`
}

// A Level says how much a notice matters.
type Level string

// The levels. A reply answers a [Command] and is Markdown; the rest is plain text.
const (
	LevelReply   Level = "reply"
	LevelInfo    Level = "info"
	LevelWarning Level = "warning"
	// LevelError says that a [Command] failed.
	LevelError Level = "error"
)

// Setting changes one of the session's options, such as "model".
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}
