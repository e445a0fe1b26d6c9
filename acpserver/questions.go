package acpserver

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/protocol/form"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// ask shows a question as an elicitation if the editor can, or else as permission requests if every
// field is a choice. After an error, the session asks through the conversation instead.
func (a *asker) ask(ctx context.Context, q session.Question) (session.Answer, error) {
	if can := a.out.can; q.URL == "" && can.forms || q.URL != "" && can.urls {
		defer a.state.beginRequest(userRequest{call: q.Call})()
		answer, err := survivingStop(ctx, &a.lastStop, func() (session.Answer, error) { return a.elicit(ctx, q) })
		if errors.Is(err, errDismissed) && ctx.Err() == nil { // the user has closed the form
			return session.Answer{Verdict: session.Dismissed}, nil
		}
		return answer, err
	}
	fields := form.Parse(q.Schema)
	if q.URL != "" || slices.ContainsFunc(fields, func(f form.Field) bool { return len(f.Choices) == 0 || f.Type == "array" }) {
		return session.Answer{}, errors.New("the editor has no way to show this question")
	}
	return a.askChoices(ctx, q, fields)
}

// An elicitation keeps the server's schema as it came. The SDK's type refuses
// some that servers really send.
type elicitation struct {
	target
	Call    string          `json:"toolCallId"`
	Mode    string          `json:"mode"`
	Message string          `json:"message"`
	Schema  json.RawMessage `json:"requestedSchema,omitempty"`
	ID      string          `json:"elicitationId,omitempty"`
	URL     string          `json:"url,omitempty"`
}

type elicitationReply struct {
	Action  session.Verdict `json:"action"`
	Content json.RawMessage `json:"content"`
}

func (a *asker) elicit(ctx context.Context, q session.Question) (session.Answer, error) {
	e := elicitation{Call: q.Call, Mode: "form", Message: view.Clean(q.Message), Schema: q.Schema}
	if q.URL != "" {
		e.Mode, e.Schema, e.ID, e.URL = "url", nil, q.Call+"/"+q.Key, q.URL
	} else if e.Schema == nil {
		e.Schema = json.RawMessage(`{"type":"object","properties":{}}`)
	}
	reply, err := request[elicitationReply](ctx, a.out, acp.ClientMethodElicitationCreate, func(t target) elicitation {
		e.target = t
		return e
	})
	switch {
	case err != nil:
		return session.Answer{}, err
	case reply.Action == session.Declined:
		return session.Answer{Verdict: session.Declined}, nil
	case reply.Action != session.Accepted:
		return session.Answer{}, errDismissed
	case q.URL != "":
		a.elicitations.add(q.Call, e.ID)
		return session.Answer{Verdict: session.Accepted}, nil
	case len(reply.Content) == 0 || string(reply.Content) == "null":
		reply.Content = json.RawMessage("{}")
	}
	return session.Answer{Verdict: session.Accepted, Content: reply.Content}, nil
}

func (a *asker) askChoices(ctx context.Context, q session.Question, fields form.Form) (session.Answer, error) {
	if len(fields) == 0 { // a plain confirmation
		fields = form.Form{{Choices: []form.Choice{{Title: "Yes"}}}}
	}
	answers := map[string]json.RawMessage{}
	for _, field := range fields {
		var options []acp.PermissionOption
		for i, c := range field.Choices {
			id := acp.PermissionOptionId("choice_" + strconv.Itoa(i))
			options = append(options, acp.PermissionOption{OptionId: id, Kind: acp.PermissionOptionKindAllowOnce, Name: view.Line(c.Title)})
		}
		options = append(options, acp.PermissionOption{OptionId: "decline", Kind: acp.PermissionOptionKindRejectOnce, Name: "Decline"})
		title := q.Message
		if len(fields) > 1 {
			title = field.Title + ": " + title
		}
		card := callUpdate{ID: q.Call, Title: view.Inline(view.Line(title)), Content: wholeQuestion(title, field.Choices)}
		if task := a.taskTitle(q.Call); task != "" && a.queue != nil { // the task's own card may be far above
			card.Content = append(card.Content, markdownContent("Asked by the background task "+view.Code(view.Line(task))+"."))
		}
		picked, err := a.choose(ctx, offer{card: card, subject: title, options: options})
		if err != nil || picked == len(field.Choices) {
			return session.Answer{Verdict: session.Declined}, err
		}
		if field.Name != "" {
			answers[field.Name], err = field.Value(field.Choices[picked].Value)
			if err != nil {
				return session.Answer{}, err
			}
		}
	}
	data, err := json.Marshal(answers)
	return session.Answer{Verdict: session.Accepted, Content: data}, err
}

// wholeQuestion repeats a question or its choices as text that wraps, if a title or a button may cut them short.
func wholeQuestion(question string, choices []form.Choice) []callContent {
	content := []callContent{}
	if isCut(question) || view.Line(question) != strings.TrimSpace(question) {
		content = append(content, markdownContent(view.Prose(view.Clean(question))))
	}
	if slices.ContainsFunc(choices, func(c form.Choice) bool { return isCut(c.Title) }) {
		var list strings.Builder
		for _, c := range choices {
			list.WriteString("- " + view.Inline(strings.Join(strings.Fields(view.Clean(c.Title)), " ")) + "\n")
		}
		content = append(content, markdownContent(list.String()))
	}
	return content
}

// urlElicitations are the URL elicitations that the user has accepted, and that are not complete
// yet.
type urlElicitations struct {
	editor *editor

	mu     sync.Mutex
	byCall map[string][]string
}

func (v *urlElicitations) add(call, elicitation string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.byCall[call] = append(v.byCall[call], elicitation)
}

// complete tells the editor that a call no longer waits for a page.
func (v *urlElicitations) complete(call string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, id := range v.byCall[call] {
		v.editor.out.Send(jsonrpc.Notify(acp.ClientMethodElicitationComplete, acp.CompleteElicitationNotification{ElicitationId: acp.ElicitationId(id)}))
	}
	delete(v.byCall, call)
}
