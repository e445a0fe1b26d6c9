package frontend

import (
	"strings"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/protocol/form"
	"github.com/belay/belay/session"
)

// A Reply is what a user has typed in answer to a request or a question.
type Reply string

func (r Reply) word() string { return strings.ToLower(strings.TrimSpace(string(r))) }

// Decision reads it as an answer to a request for consent. Anything but a yes is a no, and
// more than a bare no is a [session.Refusal] in those words.
func (r Reply) Decision() (session.Decision, error) {
	switch r.word() {
	case "", "n", "no":
		return session.Reject, nil
	case "y", "yes":
		return session.AllowOnce, nil
	case "a", "always":
		return session.AllowAlways, nil
	case "p", "project":
		return session.AllowInProject, nil
	}
	return session.Reject, session.Refusal(r)
}

// YesOrNo fails for any other words.
func (r Reply) YesOrNo() (yes bool, _ error) {
	decision, err := r.Decision()
	if err != nil {
		return false, fault.Invalid("this takes only yes or no")
	}
	return decision != session.Reject, nil
}

// Answer reads it as the value of a question's only field, or as a JSON object of several.
// A bare no declines, unless it is one of the choices.
func (r Reply) Answer(q session.Question) (session.Answer, error) {
	declined, accepted := session.Answer{Verdict: session.Declined}, session.Answer{Verdict: session.Accepted}
	fields := form.Parse(q.Schema)
	if len(fields) == 0 {
		if yes, err := r.YesOrNo(); !yes {
			return declined, err
		}
	}
	if q.URL != "" {
		return accepted, nil
	}
	content, err := fields.Fill(string(r))
	if r.word() == "no" && (err != nil || len(fields[0].Choices) == 0) {
		return declined, nil
	}
	if err != nil {
		return session.Answer{}, fault.Invalid("the answer does not fit the question: %v", err)
	}
	accepted.Content = content
	return accepted, nil
}
