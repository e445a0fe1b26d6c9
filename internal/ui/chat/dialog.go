package chat

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/protocol/form"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// A dialog is something that the session asks of the user.
type dialog interface {
	// describe prints what it is about.
	describe(t *transcript)
	// prompt says what to type next.
	prompt() string
	// reply takes what was typed. After an error, the same is asked again.
	reply(text string) (done bool, err error)
}

// A consent asks whether a call may run.
type consent struct {
	session.PermissionRequest
	decision session.Decision
	refusal  error
}

func (c *consent) describe(t *transcript) {
	t.out.add(warning, "? "+view.Line(view.Escape(c.Call.Title)))
	t.showProposal(c.Call.ID, c.Diffs)
	if c.Diffs == nil && c.Call.Activity != session.Executing {
		t.out.add(plain, view.Escape(c.Call.Input))
	}
	t.out.add(plain, cmp.Or(view.Consent(c.Call, c.Reasons), "This needs your consent."))
	if c.Grants != nil {
		t.out.add(faint, "Always would allow: "+view.Grants(c.Grants))
	}
}

func (c *consent) prompt() string {
	if c.Grants == nil {
		return "Allow? [y]es, [n]o, or say what to do instead"
	}
	return "Allow? [y]es, [a]lways, always in this [p]roject, [n]o, or say what to do instead"
}

func (c *consent) reply(text string) (done bool, err error) {
	if text == "" {
		return false, errors.New("type an answer, and then Enter")
	}
	c.decision, c.refusal = frontend.Reply(text).Decision()
	return true, nil
}

// A question fills a form, one field at a time. Without fields, it takes a yes or a no.
type question struct {
	session.Question
	fields   form.Form // those that are left
	content  map[string]json.RawMessage
	declined bool
}

func newQuestion(q session.Question) *question {
	return &question{Question: q, fields: form.Parse(q.Schema), content: map[string]json.RawMessage{}}
}

func (q *question) describe(t *transcript) { t.out.add(warning, "? "+view.Question(q.Question)) }

func (q *question) prompt() string {
	if len(q.fields) == 0 {
		return "Go on? [y]es, [n]o"
	}
	return view.Line(q.fields[0].Title) + " (" + view.Line(q.fields[0].Hint()) + "), or /decline"
}

func (q *question) reply(text string) (done bool, err error) {
	if text == "/decline" {
		q.declined = true
		return true, nil
	}
	if len(q.fields) == 0 {
		return q.confirm(text)
	}
	value, err := q.fields[0].Value(text)
	if err != nil {
		return false, err
	}
	if value != nil {
		q.content[q.fields[0].Name] = value
	}
	q.fields = q.fields[1:]
	return len(q.fields) == 0, nil
}

func (q *question) confirm(text string) (done bool, err error) {
	switch strings.ToLower(text) {
	case "y", "yes":
	case "n", "no":
		q.declined = true
	default:
		return false, errors.New("answer y or n")
	}
	return true, nil
}

func (q *question) answer() (session.Answer, error) {
	if q.declined {
		return session.Answer{Verdict: session.Declined}, nil
	}
	if q.URL != "" {
		return session.Answer{Verdict: session.Accepted}, nil
	}
	data, err := json.Marshal(q.content)
	return session.Answer{Verdict: session.Accepted, Content: data}, err
}
