package acpserver

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/block"
	"github.com/belay/belay/internal/fold"
	"github.com/belay/belay/internal/view"
	"github.com/belay/belay/session"
)

// A chunk is a piece of a message or a thought.
type chunk struct {
	Kind    string      `json:"sessionUpdate"`
	Content block.Block `json:"content"`
}

// show turns an event into updates, live and in a replay alike. The two differ
// only in what a live turn's request and reply carry: the prompt, and an error.
func (f *frontend) show(r session.Record) {
	switch e := r.Event.(type) {
	case session.Text:
		f.say(e.Text)
	case session.Reasoning:
		if e.Text != "" {
			f.send(chunk{"agent_thought_chunk", block.Text(e.Text)})
		}
	case session.StepStart:
		if f.midSpeech { // a task woke the model: keep its two replies apart
			f.say("\n\n")
		}
		f.midSpeech = false
	case session.Prompt:
		f.echo(e.Content)
	case session.Command:
		f.echo(session.Plain(e.Text))
	case session.Notice:
		f.aside(markdown(e))
	case session.Question:
		if e.Relayed {
			f.aside(fmt.Sprintf("Task %s asks:\n%s\nReply here, or with `/tasks answer %[1]s …` or `/tasks decline %[1]s`.", e.Call, view.Fence(view.Question(e))))
		}
	case session.TurnEnd:
		if e.Error != "" && f.replaying.Load() {
			f.aside(markdown(session.Notice{Level: session.LevelError, Text: e.Error}))
		}
		f.midSpeech = false
	default:
		if card := f.cards.Apply(r); card != nil {
			f.showCard(card, e)
		}
	}
}

func (f *frontend) say(text string) {
	f.midSpeech = true
	f.send(chunk{"agent_message_chunk", block.Text(text)})
}

// aside says something of belay's own, in a paragraph apart from the model's words.
func (f *frontend) aside(text string) {
	if f.midSpeech {
		text = "\n\n" + text
	}
	f.say(text + "\n\n")
	f.midSpeech = false
}

func (f *frontend) echo(content []session.Part) {
	f.midSpeech = false
	if f.replaying.Load() {
		for _, p := range content {
			f.send(chunk{"user_message_chunk", block.Of(p)})
		}
	}
}

// markdown fences a notice, which may quote a server or a file.
func markdown(n session.Notice) string {
	if n.Level == session.LevelReply {
		return n.Text
	}
	return fmt.Sprintf("**belay %s**\n%s", cmp.Or(n.Level, session.LevelInfo), view.Fence(n.Text))
}

// A callUpdate announces a tool call or replaces what the editor shows of it.
type callUpdate struct {
	Kind      string                 `json:"sessionUpdate,omitempty"`
	ID        string                 `json:"toolCallId"`
	Title     string                 `json:"title"`
	Name      string                 `json:"name,omitempty"`
	Activity  session.Activity       `json:"kind,omitempty"`
	Status    acp.ToolCallStatus     `json:"status,omitempty"`
	Content   []callContent          `json:"content,omitzero"`
	Locations []acp.ToolCallLocation `json:"locations,omitempty"`
	Input     json.RawMessage        `json:"rawInput,omitempty"`
}

type callContent struct {
	Type    string      `json:"type"`
	Content block.Block `json:"content,omitzero"`
}

func textContent(text string) callContent {
	return callContent{Type: "content", Content: block.Text(view.Fence(text))}
}

func introduce(call session.ToolCall) callUpdate {
	u := callUpdate{
		ID: call.ID, Title: view.Line(call.Title), Name: view.Line(call.Name),
		Activity: cmp.Or(call.Activity, "other"), Status: acp.ToolCallStatusPending,
	}
	if fold.IsObject(call.Input) {
		u.Input = json.RawMessage(call.Input)
	}
	for _, l := range call.Locations {
		u.Locations = append(u.Locations, acp.ToolCallLocation{Path: l.Path, Line: orNil(int64(l.Line))})
	}
	return u
}

// showCard sends title, status and content every time, since editors replace them.
func (f *frontend) showCard(card *view.Card, cause session.Event) {
	if call, ok := cause.(session.ToolCall); ok {
		u := introduce(call)
		u.Kind, f.midSpeech = "tool_call", false
		f.send(u)
		return
	}
	f.completeVisits(card)
	if !card.State.Ended() && f.isAsking(card.ID) {
		return // a new status would take the buttons away
	}
	u := callUpdate{Kind: "tool_call_update", ID: card.ID, Title: card.Headline(), Status: status(card.State), Content: []callContent{}}
	if news := strings.TrimSpace(cmp.Or(card.Output, card.Message)); news != "" {
		u.Content = append(u.Content, textContent(news))
	}
	for _, p := range card.Result {
		switch {
		case p.Type == session.TextPart || p.Type == session.ResourcePart && p.Data == nil:
			u.Content = append(u.Content, textContent(p.Text))
		default:
			u.Content = append(u.Content, callContent{Type: "content", Content: block.Of(p)})
		}
	}
	f.send(u)
}

func status(state session.TaskState) acp.ToolCallStatus {
	switch {
	case state == "":
		return acp.ToolCallStatusPending
	case state == session.Completed:
		return acp.ToolCallStatusCompleted
	case state.Ended():
		return acp.ToolCallStatusFailed
	}
	return acp.ToolCallStatusInProgress
}
