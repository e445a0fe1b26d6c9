package session

import "encoding/json"

// Question is something that a running call asks of the user.
type Question struct {
	Call string `json:"call"`
	// Key is the same whenever the call asks this question.
	Key     string `json:"key"`
	Message string `json:"message"`
	// Schema is the JSON Schema of a form, or else URL is a page to visit.
	Schema json.RawMessage `json:"schema,omitempty"`
	URL    string          `json:"url,omitempty"`
	// Relayed is set when the editor cannot show the question, so that it goes
	// through the conversation.
	Relayed bool `json:"relayed,omitempty"`
}

// Answer is the user's reply to a [Question].
type Answer struct {
	Call    string  `json:"call"`
	Key     string  `json:"key"`
	Verdict Verdict `json:"verdict"`
	// Content is the filled form, as a JSON object.
	Content json.RawMessage `json:"content,omitempty"`
}

// A Verdict is what the user did with a question.
type Verdict string

// The verdicts.
const (
	Accepted  Verdict = "accept"
	Declined  Verdict = "decline"
	Dismissed Verdict = "cancel"
)
