package fold

import (
	"slices"

	"github.com/belay/belay/session"
)

// A Message is one entry of the history that a model reads. Just one of User,
// Assistant and Results is set.
type Message struct {
	// User is what the user wrote, or what belay reports in the user's place.
	User []session.Part
	// Late says which parts of User are the results of background tasks.
	Late []LateResult
	// Assistant is the model's reply, in the order in which it came.
	Assistant []Block
	// Results answers each call of the message before, in the same order.
	Results []Result
	// Model is the "provider/model" that wrote the reply, if that is whole.
	Model string
}

// A Block is a piece of a model's reply. It is a text, a thought or a call.
type Block struct {
	Text, Phase string
	Reasoning   *session.Reasoning
	Call        *Call
}

// A Call is a tool call as every provider accepts it: the ID is unique and
// plain, and Input is a JSON object.
type Call struct {
	ID, Name, Input string
	// ModelID is the provider's own ID, if it gave one that is unique in the history.
	ModelID string
}

// A Result answers the call with the same ID.
type Result struct {
	ID      string
	Content []session.Part
	IsError bool
	// Refused is set if the call did not run. The user may have said why.
	Refused bool
}

// A LateResult is a task's result in the parts of a user message, from Start to before End.
type LateResult struct {
	Call       string
	Start, End int
}

func (m Message) withoutThoughts() Message {
	m.Assistant = slices.DeleteFunc(slices.Clone(m.Assistant), func(b Block) bool { return b.Reasoning != nil })
	return m
}
