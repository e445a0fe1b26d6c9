package acpserver

import (
	"cmp"
	"fmt"
	"strconv"
	"sync"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// A transcript turns a session's events into the conversation that the editor shows.
type transcript struct {
	out   *outbox
	cards *cards
	bar   *planBar
	// own has the IDs of the messages that this editor has sent, until they come back as events.
	own sync.Map

	replaying  bool
	busy       bool
	hasStatus  bool
	title      string
	step       string           // the ID of the model's newest reply
	midMessage bool             // the next chunk would join the last one
	prompted   bool             // the open turn has a prompt of this editor's, whose reply says how it ends
	lastEnded  string           // says which background task ended last, until the model's next step
	meter      *session.Meter   // the replay's last
	postponed  []session.Record // notices that wait for a turn
	paragraphs view.Paragraphs
}

type plainUpdate struct {
	Kind  string `json:"sessionUpdate"`
	Title string `json:"title,omitempty"`
}

// A chunk is a piece of a message or a thought. It has an ID in v2.
type chunk struct {
	Kind    string      `json:"sessionUpdate"`
	ID      string      `json:"messageId,omitempty"`
	Content block.Block `json:"content"`
}

// messageID names a message after its first record, so that it is the same in each replay.
func messageID(r session.Record) string { return strconv.FormatInt(r.At.UnixNano(), 36) }

// show turns an event into updates, live and in a replay alike. The two differ
// only in what is no part of the history, or what a live turn's request and reply carry.
func (t *transcript) show(r session.Record) {
	if t.step == "" { // the frontend may have come in the middle of a reply
		t.step = messageID(r)
	}
	switch e := t.paragraphs.Apply(r).Event.(type) {
	case session.Text:
		t.sendText(t.step, e.Text)
	case session.Reasoning:
		if e.Text != "" {
			t.cards.last = ""
			t.out.send(t.out.encode.chunk("agent_thought_chunk", t.step+"-thought", e.Text))
		}
	case session.StepStart:
		t.cards.showDrafts(nil)
		if t.midMessage { // a task woke the model: keep its two replies apart
			t.sendText(t.step, "\n\n")
		}
		t.step, t.midMessage, t.lastEnded = messageID(r), false, ""
	case session.Retracted:
		t.out.sendAll(t.out.encode.retraction(t.step))
	case session.Prompt:
		if e.Typed != "" {
			e.Content = session.Plain(e.Typed)
		}
		t.prompted = t.showUserMessage(r, e.ID, e.Content) || t.prompted
		t.cards.setUnprompted(!t.prompted && t.out.can.hidesIdleWork && !t.replaying)
	case session.Command:
		t.showUserMessage(r, e.ID, session.Plain(e.Text))
	case session.Meter:
		t.showMeter(e)
	case session.Woken:
		t.cards.setUnprompted(t.out.can.hidesIdleWork && !t.replaying)
		if t.lastEnded != "" && !t.out.can.states { // its card may be far above
			t.sendOwnText(r, t.lastEnded)
		}
	case session.Plan:
		t.bar.setPlan(e)
	case session.Question:
		if e.Relayed {
			t.sendOwnText(r, fmt.Sprintf("Task %s asks:\n%s\nReply here, or with `/tasks answer …` or `/tasks decline`.", e.Call, "\n"+view.Prose(view.Clean(view.Question(e)))+"\n"))
		}
	case session.TurnEnd:
		t.cards.showDrafts(nil)
		t.showTurnEnd(r, e)
	case session.Notice, session.CompactionStarted, session.CompactionEnded:
		t.showNotice(r)
	default:
		t.showCall(r)
	}
}

func (t *transcript) showCall(r session.Record) {
	card := t.cards.all.Apply(r)
	if card == nil {
		return
	}
	switch call, isNew := r.Event.(session.ToolCall); {
	case isNew:
		t.midMessage = false
		t.cards.add(call, t.replaying)
	case t.replaying:
		t.cards.replay(card)
	default:
		t.cards.update(card)
	}
	if card.Background && card.State.Ended() {
		t.lastEnded = fmt.Sprintf("**Task %s:** %s", card.State, view.Inline(view.Line(card.Title)))
	}
}

// showDrafts shows the calls that the model is still writing.
func (t *transcript) showDrafts(drafts []session.ToolCall) {
	t.midMessage = t.midMessage && len(drafts) == 0
	t.cards.showDrafts(drafts)
}

// showTurnEnd says how a turn has ended, where neither a prompt's reply nor a state update does.
func (t *transcript) showTurnEnd(r session.Record, end session.TurnEnd) {
	unanswered := !t.prompted && !t.replaying && !t.out.can.states
	t.prompted = false
	switch {
	case end.Error != "" && (t.replaying || unanswered):
		t.sendOwnText(r, view.Notice(session.Notice{Level: session.LevelError, Text: end.Error}))
	case unanswered && end.Reason == session.StopLength:
		t.sendOwnText(r, view.Notice(session.Notice{Level: session.LevelWarning, Text: "The reply was cut at the model's token limit."}))
	case unanswered && end.Reason == session.StopRefusal:
		t.sendOwnText(r, view.Notice(session.Notice{Level: session.LevelWarning, Text: "The model refused to go on."}))
	}
}

func (t *transcript) showMeter(m session.Meter) {
	if t.replaying {
		t.meter = &m
		return
	}
	usage := acp.SessionUsageUpdate{Used: m.Used, Size: m.Window}
	if m.Spent > 0 {
		usage.Cost = &acp.Cost{Amount: m.Spent, Currency: "USD"}
	}
	t.out.send(acp.SessionUpdate{UsageUpdate: &usage})
}

func (t *transcript) sendText(id, text string) {
	t.midMessage, t.cards.last = !t.out.can.messageIDs, ""
	t.out.send(t.out.encode.chunk("agent_message_chunk", id, text))
}

// sendOwnText sends a text of belay's own, in a paragraph apart from the model's.
func (t *transcript) sendOwnText(r session.Record, text string) {
	if t.midMessage {
		text = "\n\n" + text
	}
	t.sendText(messageID(r)+"-aside", text+"\n\n")
	t.midMessage = false
}

// showUserMessage reports whether the message is this editor's own.
func (t *transcript) showUserMessage(r session.Record, id string, content []session.Part) (isOwn bool) {
	_, isOwn = t.own.LoadAndDelete(id)
	t.midMessage, t.cards.last = false, ""
	var blocks []block.Block
	for _, p := range content {
		blocks = append(blocks, block.Of(p))
	}
	t.out.sendAll(t.out.encode.userMessage(cmp.Or(id, messageID(r)), blocks, isOwn))
	return isOwn
}

// setStatus is first called when the replay, if there is one, has ended.
func (t *transcript) setStatus(s session.Status) {
	if t.replaying {
		t.finishReplay()
	}
	if !t.hasStatus || !s.Busy { // work that was under way before has no prompt of this editor's
		t.cards.setUnprompted(s.Busy && t.out.can.hidesIdleWork)
	}
	t.busy, t.hasStatus = s.Busy, true
	if s.Title != t.title {
		t.title = s.Title
		t.out.send(plainUpdate{"session_info_update", view.Line(s.Title)})
	}
	if s.Busy {
		for _, r := range t.postponed {
			t.showNotice(r)
		}
		t.postponed = nil
	}
}

// finishReplay sends the final state of the cards and the meter, whose earlier states the replay has
// skipped.
func (t *transcript) finishReplay() {
	t.replaying = false
	t.cards.finishReplay()
	if t.meter != nil {
		t.showMeter(*t.meter)
	}
	t.meter = nil
	t.out.sendAll(t.out.encode.replayEnd())
}
