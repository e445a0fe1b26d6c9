package acpserver

import (
	"cmp"
	"fmt"
	"strconv"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// A chunk is a piece of a message or a thought. It has an ID in v2.
type chunk struct {
	Kind    string      `json:"sessionUpdate"`
	ID      string      `json:"messageId,omitempty"`
	Content block.Block `json:"content"`
}

// A message replaces all that was sent under its ID, in v2.
type message struct {
	Kind    string        `json:"sessionUpdate"`
	ID      string        `json:"messageId"`
	Content []block.Block `json:"content"`
}

// messageID names a message after its first record, so that it is the same in each replay.
func messageID(r session.Record) string { return strconv.FormatInt(r.At.UnixNano(), 36) }

// show turns an event into updates, live and in a replay alike. The two differ
// only in what is no part of the history, or what a live turn's request and reply carry.
func (f *frontend) show(r session.Record) {
	if f.step == "" { // the frontend may have come in the middle of a reply
		f.step = messageID(r)
	}
	switch e := r.Event.(type) {
	case session.Text:
		f.say(f.step, e.Text)
	case session.Reasoning:
		if e.Text != "" {
			f.sendChunk("agent_thought_chunk", f.step+"-thought", e.Text)
		}
	case session.StepStart:
		if f.midSpeech { // a task woke the model: keep its two replies apart
			f.say(f.step, "\n\n")
		}
		f.step, f.midSpeech, f.lastEnded = messageID(r), false, ""
	case session.Retracted:
		if f.conn.can.v2 {
			f.send(message{"agent_message", f.step, []block.Block{}})
		}
	case session.Prompt:
		if e.Typed != "" {
			e.Content = session.Plain(e.Typed)
		}
		f.woken = false
		f.echo(r, e.ID, e.Content)
	case session.Command:
		f.echo(r, e.ID, session.Plain(e.Text))
	case session.Meter:
		f.showMeter(e)
	case session.Woken:
		f.woken = true
		if f.lastEnded != "" && !f.conn.can.v2 { // its card may be far above
			f.aside(r, f.lastEnded)
		}
	case session.Plan:
		f.showPlan(e)
	case session.Question:
		if e.Relayed {
			f.aside(r, fmt.Sprintf("Task %s asks:\n%s\nReply here, or with `/tasks answer …` or `/tasks decline`.", e.Call, view.Fence(view.Question(e))))
		}
	case session.TurnEnd:
		f.showTurnEnd(r, e)
	case session.Notice, session.CompactionStarted, session.CompactionEnded:
		f.notify(r)
	default:
		if card := f.cards.Apply(r); card != nil {
			f.showCard(card, e)
			if card.Background && card.State.Ended() {
				f.lastEnded = fmt.Sprintf("**Task %s:** %s", card.State, view.Inline(view.Line(card.Title)))
			}
		}
	}
}

// showTurnEnd says what no reply to a prompt, and no v2 state, says.
func (f *frontend) showTurnEnd(r session.Record, end session.TurnEnd) {
	unanswered := f.woken && !f.conn.can.v2
	f.woken = false
	switch {
	case end.Error != "" && (f.replaying || unanswered):
		f.aside(r, view.Notice(session.Notice{Level: session.LevelError, Text: end.Error}))
	case unanswered && end.Reason == session.StopLength:
		f.aside(r, view.Notice(session.Notice{Level: session.LevelWarning, Text: "The reply was cut at the model's token limit."}))
	case unanswered && end.Reason == session.StopRefusal:
		f.aside(r, view.Notice(session.Notice{Level: session.LevelWarning, Text: "The model refused to go on."}))
	}
}

func (f *frontend) showMeter(m session.Meter) {
	if f.replaying {
		f.meter = &m
		return
	}
	usage := acp.SessionUsageUpdate{Used: m.Used, Size: m.Window}
	if m.Spent > 0 {
		usage.Cost = &acp.Cost{Amount: m.Spent, Currency: "USD"}
	}
	f.send(acp.SessionUpdate{UsageUpdate: &usage})
}

func (f *frontend) sendChunk(kind, id, text string) {
	if !f.conn.can.v2 {
		id = ""
	}
	f.send(chunk{kind, id, block.Text(text)})
}

func (f *frontend) say(id, text string) {
	f.midSpeech = !f.conn.can.v2 // there, IDs keep messages apart
	f.sendChunk("agent_message_chunk", id, text)
}

// aside says something of belay's own, in a paragraph apart from the model's words.
func (f *frontend) aside(r session.Record, text string) {
	if f.midSpeech {
		text = "\n\n" + text
	}
	f.say(messageID(r)+"-aside", text+"\n\n")
	f.midSpeech = false
}

func (f *frontend) echo(r session.Record, id string, content []session.Part) {
	if f.midSpeech = false; !f.conn.can.v2 && !f.replaying {
		return // the editor shows what it has sent
	}
	var blocks []block.Block
	for _, p := range content {
		blocks = append(blocks, block.Of(p))
	}
	if f.conn.can.v2 {
		f.send(message{"user_message", cmp.Or(id, messageID(r)), blocks})
		return
	}
	for _, b := range blocks {
		f.send(chunk{Kind: "user_message_chunk", Content: b})
	}
}

func (f *frontend) showPlan(plan session.Plan) {
	entries := []acp.PlanEntry{}
	for _, entry := range plan.Entries {
		entries = append(entries, acp.PlanEntry{Content: view.Clean(entry.Content), Status: acp.PlanEntryStatus(entry.Status), Priority: acp.PlanEntryPriorityMedium})
	}
	if !f.conn.can.v2 {
		f.send(acp.UpdatePlan(entries...))
		return
	}
	type items struct {
		Type    string          `json:"type"`
		ID      string          `json:"planId"`
		Entries []acp.PlanEntry `json:"entries"`
	}
	f.send(struct {
		Kind string `json:"sessionUpdate"`
		Plan items  `json:"plan"`
	}{"plan_update", items{"items", "plan", entries}})
}
