package extension

import "github.com/belay/belay/session"

// These requests are about one session, which the client need not have opened.
const (
	// Requests is answered with a list of [Request]: what the session waits for from its user.
	Requests = "_belay/requests"
	// Answer has [AnswerParams], and is answered with the [Request] that it has settled.
	Answer = "_belay/answer"
)

// A Request is a request for consent, a question, or a paused turn.
type Request struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	// At most one of these is set.
	Permit   *PermitParams     `json:"permission,omitempty"`
	Question *session.Question `json:"question,omitempty"`
}

// AnswerParams are what a user has typed.
type AnswerParams struct {
	// Request is empty for the session's only one.
	Request string `json:"requestId,omitempty"`
	Text    string `json:"text"`
}
