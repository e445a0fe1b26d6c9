package chat

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/protocol/form"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// A dialog is something that the session asks of the user.
type dialog interface {
	// title names it in one line.
	title() string
	// describe prints what it is about.
	describe(t *transcript)
	// prompt says what to type next.
	prompt() string
	// reply takes what was typed. After an error, the same is asked again.
	reply(text string) (replyResult, error)
}

// A replyResult says what a typed text has done to a dialog.
type replyResult int

const (
	needsMore replyResult = iota
	answered
	// declinedWithMessage means that the text is no answer, and that the model should read it.
	declinedWithMessage
)

const declineCommand = "/decline"

// A consent asks whether a call may run.
type consent struct {
	session.PermissionRequest
	decision session.Decision
	refusal  error
}

func (c *consent) title() string { return "? " + view.Line(view.Escape(c.Call.Title)) }

func (c *consent) describe(t *transcript) {
	t.out.add(warning, c.title())
	t.showProposal(c.Call.ID, c.Diffs)
	if c.Diffs == nil && c.Call.Activity != session.Executing && c.Kind != session.PermitPlan && !c.Call.Private {
		t.out.add(plain, view.Escape(c.Call.Input))
	}
	t.out.add(plain, cmp.Or(view.Consent(c.Call, c.Reasons), "This needs your consent."))
	if c.Grants != nil {
		t.out.say(faint, "Always would allow: "+view.Grants(c.Grants))
	}
}

func (c *consent) prompt() string {
	if c.Grants == nil {
		return "Allow? [y]es, [n]o, or say what to do instead"
	}
	return "Allow? [y]es, [a]lways, always in this [p]roject, [n]o, or say what to do instead"
}

// nearlyYes matches what was hardly meant as a refusal in words: a single key, as other agents take, or a yes with a slip.
var nearlyYes = plaintext.LazyRegexp(`(?i)^([^yanp\p{Han}]|y[es]{1,3}[.!]|ye|ys|yse|yess|yy|yeah|yep|ok|okay|sure|allow|(yes|y),? please|go ahead|ｙｅｓ)[.!]?$`)

func (c *consent) reply(text string) (replyResult, error) {
	if text == "" {
		return needsMore, errors.New("type an answer, and then Enter")
	}
	if nearlyYes().MatchString(text) {
		return needsMore, fmt.Errorf("%q would refuse this; type y to allow it, or start with no", plaintext.Line(text, 40))
	}
	c.decision, c.refusal = frontend.Reply(text).Decision()
	return answered, nil
}

// A question fills a form, one field at a time. Without fields, it takes a yes or a no.
type question struct {
	session.Question
	fields   form.Form // those that are left
	content  map[string]json.RawMessage
	declined bool
	// isModels is set if the model asks, and not a server.
	isModels bool
}

func newQuestion(q session.Question) *question {
	return &question{Question: q, fields: form.Parse(q.Schema), content: map[string]json.RawMessage{}}
}

func (q *question) title() string { return "? " + view.Line(q.Message) }

func (q *question) describe(t *transcript) {
	card := t.cards.Find(q.Call)
	q.isModels = card != nil && card.Name == "ask_user"
	t.out.add(warning, "? "+view.Question(q.Question))
}

func (q *question) prompt() string {
	if len(q.fields) == 0 {
		return "Go on? [y]es, [n]o, or say what to do instead"
	}
	return view.Line(q.fields[0].Title) + " (" + view.Line(q.fields[0].Hint()) + "), or " + declineCommand
}

func (q *question) reply(text string) (replyResult, error) {
	if text == declineCommand {
		q.declined = true
		return answered, nil
	}
	err := q.fill(text)
	switch {
	case err == nil && len(q.fields) > 0:
		return needsMore, nil
	case err == nil:
		return answered, nil
	case text == "":
		return needsMore, err
	case q.isModels || strings.ContainsFunc(text, unicode.IsSpace):
		q.declined = true
		return declinedWithMessage, nil
	}
	return needsMore, fmt.Errorf("%w; several words go to the model instead", err) // one word is likely a slip, which must not cost the form
}

// fill takes the value of the next field, or the yes or no of a question without any.
func (q *question) fill(text string) error {
	if len(q.fields) == 0 {
		yes, err := frontend.Reply(text).YesOrNo()
		if err != nil || text == "" {
			return errors.New("answer y or n")
		}
		q.declined = !yes
		return nil
	}
	field := q.fields[0]
	value, err := field.Value(text)
	if n, _ := strconv.Atoi(text); err != nil && field.Type == "string" && n >= 1 && n <= len(field.Choices) { // a choice by its place
		value, err = field.Value(field.Choices[n-1].Value)
	}
	if err != nil {
		return err
	}
	if value != nil {
		q.content[q.fields[0].Name] = value
	}
	q.fields = q.fields[1:]
	return nil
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
