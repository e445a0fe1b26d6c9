package acpserver

import (
	"fmt"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/block"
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
		if e.Typed != "" {
			e.Content = session.Plain(e.Typed)
		}
		f.echo(e.Content)
	case session.Command:
		f.echo(session.Plain(e.Text))
	case session.Meter:
		usage := acp.SessionUsageUpdate{Used: e.Used, Size: e.Window}
		if e.Spent > 0 {
			usage.Cost = &acp.Cost{Amount: e.Spent, Currency: "USD"}
		}
		f.send(acp.SessionUpdate{UsageUpdate: &usage})
	case session.Plan:
		entries := []acp.PlanEntry{}
		for _, entry := range e.Entries {
			entries = append(entries, acp.PlanEntry{Content: entry.Content, Status: acp.PlanEntryStatus(entry.Status), Priority: acp.PlanEntryPriorityMedium})
		}
		f.send(acp.UpdatePlan(entries...))
	case session.Question:
		if e.Relayed {
			f.aside(fmt.Sprintf("Task %s asks:\n%s\nReply here, or with `/tasks answer %[1]s …` or `/tasks decline %[1]s`.", e.Call, view.Fence(view.Question(e))))
		}
	case session.TurnEnd:
		if e.Error != "" && f.replaying.Load() {
			f.aside(view.Notice(session.Notice{Level: session.LevelError, Text: e.Error}))
		}
		f.midSpeech = false
	default:
		if notice, ok := view.AsNotice(e); ok {
			f.aside(view.Notice(notice))
		} else if card := f.cards.Apply(r); card != nil {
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
