package fold

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/session"
)

// History builds the messages for the model. The zero value is empty.
//
// Messages are added only as a step starts, and changed only by clearing, compaction, undo and a repair, so
// each request extends the one before. Until the next step, the current reply, its results and
// whatever else arrives are kept apart. So a background result that arrives in mid-step cannot come
// between a call and its result.
type History struct {
	messages []Message
	// size estimates the messages' tokens, and uncounted is what the provider reported beyond that.
	size, uncounted int64
	// events are those that the history was built from, for an Undo. With dropsEvents, none
	// are kept, and an Undo leaves the history outdated.
	events                []session.Event
	turns                 turnIndex
	dropsEvents, outdated bool
	// redoable holds, for each Undo that a Redo can take back, what events would be without it.
	redoable [][]session.Event
	// prompts are what the user has written, and plan is the model's last.
	prompts []UserText
	plan    session.Plan
	// cleared counts the messages that a Cleared has covered. saved counts those that there were
	// when the history was last cleared or summed up.
	cleared, saved int

	reply            []Block
	partial          pieces         // the text or thought that is still growing
	partialIsThought bool           // partial is a thought
	model            string         // that wrote reply
	callPositions    []int          // in reply, of the calls that did not come last
	step             []*historyCall // the calls in reply
	pending          []session.Part // for the next user message
	// pendingResults says which parts of pending are results.
	pendingResults []LateResult

	facts facts

	open    map[string]*historyCall
	usedIDs map[string]bool // the providers' call IDs in the history
}

// A historyCall is a call as the history follows it. It is part of a [snapshot].
type historyCall struct {
	session.ToolCall `json:"Call"`

	Started            bool
	Yielded, Unawaited bool
	Handle             session.Handle
	// Output is what it had printed by the end of its step.
	Output []string
	// Late is set once the call's step is over, so that its result must come in a later message.
	Late   bool
	Result *session.ToolResult
}

// Messages returns the history as of the last StepStart. The caller must not change it.
func (h *History) Messages() []Message { return slices.Clip(h.messages) }

// Fact returns the last fact of a topic that has not been undone, or "".
func (h *History) Fact(topic string) string { return h.facts.text(topic) }

// ResultWaits reports whether the next step brings the model this task's result.
func (h *History) ResultWaits(call string) bool {
	return slices.ContainsFunc(h.pendingResults, func(r LateResult) bool { return r.Call == call })
}

// Plan returns the model's last plan that has not been undone.
func (h *History) Plan() session.Plan { return h.plan }

// Apply advances the history by one event.
func (h *History) Apply(event session.Event) {
	switch e := event.(type) {
	case session.Undo:
		h.undo(e.Turns)
	case session.Redo:
		h.redo()
	case session.TaskStatus, session.Proposed: // they are large, and the model does not see them
	default:
		h.keepForRedo(event)
		h.apply(event)
	}
}

func (h *History) apply(event session.Event) {
	switch e := event.(type) {
	case session.TurnEnd:
		h.endTurn()
	case session.Plan:
		h.plan = e
	case session.Prompt:
		h.addPrompt(e)
	case session.Instructions:
		h.pending = append(h.pending, session.Plain(instructions(e))...)
	case session.Remark:
		h.pending = append(h.pending, session.Plain("<belay>"+e.Text+"</belay>")...)
	case session.Fact:
		h.facts.set(e)
	case session.StepStart:
		h.closeStep()
		h.addPending()
	case session.StepEnd:
		h.uncounted, h.model = e.Usage.Prompt()-h.size, e.Model
	case session.Mark:
		h.mark(e)
	case session.Repair:
		h.repair(e)
	case session.Retracted:
		h.partial = nil
		h.reply, h.callPositions = nil, nil
	case session.Cleared:
		h.clear(e)
	case session.CompactionStarted:
		h.closeStep()
	case session.CompactionEnded:
		h.compact(e)
	case session.Text:
		h.extend(e.Text, false)
	case session.Reasoning:
		h.extend(e.Text, true)
		if e.Seal != nil {
			h.endPartial(e.Seal)
		}
	case session.ToolCall:
		h.addCall(e)
	default:
		c := h.open[CallOf(e)]
		if c == nil {
			return
		}
		h.applyToCall(c, e)
	}
	if !h.dropsEvents {
		h.turns.add(len(h.events), event)
		h.events = append(h.events, event)
	}
}

// addPending makes a message of what has come since the last step.
func (h *History) addPending() {
	facts := h.facts.takeUnsent()
	message := Message{User: append(facts, h.pending...)} // what the user wrote comes last
	if message.User == nil {
		return
	}
	for _, r := range h.pendingResults {
		message.Late = append(message.Late, LateResult{r.Call, len(facts) + r.Start, len(facts) + r.End})
	}
	h.placePrompts()
	h.add(message)
	h.pending, h.pendingResults = nil, nil
}

func (h *History) applyToCall(c *historyCall, event session.Event) {
	switch e := event.(type) {
	case session.CallStarted:
		c.Started = true
	case session.TaskAccepted:
		c.Handle = e.Handle
	case session.Yielded:
		c.Yielded, c.Unawaited = true, e.Unawaited
	case session.TaskOutput:
		c.Unawaited = c.Unawaited || e.Matched
		if !c.Late && e.Text != "" {
			c.Output = append(c.Output, e.Text)
		} else if c.Late && !c.Direct && (e.Text != "" || e.Matched) {
			h.pending = append(h.pending, session.Plain(lateOutput(c, e))...)
		}
	case session.TaskSilent:
		h.pending = append(h.pending, session.Plain(silent(c, e))...)
	case session.Question:
		if e.Relayed {
			h.pending = append(h.pending, session.Plain(relayed(c, e))...)
		}
	case session.ToolResult:
		delete(h.open, c.ID)
		c.Result = &e
		if c.Late && !h.placeOutput(e) {
			start := len(h.pending)
			h.pending = append(h.pending, lateResult(c)...)
			h.pendingResults = append(h.pendingResults, LateResult{c.ID, start + 1, len(h.pending) - 1}) // between its tags
		}
	}
}

func (h *History) extend(text string, thought bool) {
	if thought != h.partialIsThought {
		h.endPartial(nil)
		h.partialIsThought = thought
	}
	h.partial = append(h.partial, text)
}

func (h *History) mark(e session.Mark) {
	before := len(h.reply)
	h.endPartial(nil)
	if len(h.reply) > before && !h.partialIsThought {
		h.reply[before].Phase = e.Phase
	}
	for range e.Calls {
		h.callPositions = append(h.callPositions, len(h.reply)+len(h.callPositions))
	}
}

// pieces are a text as it was streamed. They share their memory with the events.
type pieces []string

func (p pieces) String() string { return strings.Join(p, "") }

// maxBlock is how much of one text or thought the model reads again. No window holds more, and each later
// request would copy the rest several times.
const maxBlock = 8 << 20

// block returns the text as the model reads it.
func (p pieces) block() string {
	size := 0
	for i, piece := range p {
		if size+len(piece) > maxBlock {
			return plaintext.Head(p[:i+1].String(), maxBlock) + "\n[the rest of this reply is left out]"
		}
		size += len(piece)
	}
	return p.String()
}

func (h *History) endPartial(seal *session.Seal) {
	text := h.partial.block()
	h.partial = nil
	switch {
	case h.partialIsThought && (text != "" || seal != nil):
		h.reply = append(h.reply, Block{Reasoning: &session.Reasoning{Text: text, Seal: seal}})
	case strings.TrimSpace(text) != "": // providers refuse a blank block
		h.reply = append(h.reply, Block{Text: text})
	}
}

var notName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// addCall fixes what a provider would refuse to read back, so that one bad call does not break the
// session.
func (h *History) addCall(e session.ToolCall) {
	if e.Private {
		return
	}
	if h.open == nil {
		h.open, h.usedIDs = map[string]*historyCall{}, map[string]bool{}
	}
	c := &historyCall{ToolCall: e, Late: e.Direct || h.placeholderIndex(e.ID) >= 0}
	h.open[e.ID] = c
	if c.Late {
		return
	}
	call := Call{ID: e.ID, Name: notName.ReplaceAllString(e.Name, "_"), Input: plaintext.ReplaceSurrogates(e.Input)}
	if !h.usedIDs[e.ModelID] {
		call.ModelID, h.usedIDs[e.ModelID] = e.ModelID, true
	}
	if call.Name == "" || len(call.Name) > 64 {
		call.Name = "unknown"
	}
	if !IsObject(e.Input) {
		call.Input = "{}"
	}
	h.endPartial(nil)
	place := len(h.reply)
	if len(h.step) < len(h.callPositions) {
		place = min(place, h.callPositions[len(h.step)])
	}
	h.reply = slices.Insert(h.reply, place, Block{Call: &call})
	h.step = append(h.step, c)
}

// IsObject reports whether text is one JSON object.
func IsObject(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "{") && json.Valid([]byte(text))
}

// closeStep turns the current reply and its results into messages. It is the one place that repairs
// a turn: however that was cut off, each call gets one result.
func (h *History) closeStep() {
	h.endPartial(nil)
	if slices.ContainsFunc(h.reply, func(b Block) bool { return b.Reasoning == nil }) {
		h.add(Message{Assistant: h.reply, Model: h.model})
	}
	var results []Result
	for _, c := range h.step {
		results = append(results, c.answer())
		c.Late = true
	}
	if results != nil {
		h.add(Message{Results: results})
	}
	h.reply, h.step, h.callPositions, h.model = nil, nil, nil, ""
}

func (c *historyCall) answer() Result {
	switch {
	case c.Result != nil:
		return Result{ID: c.ID, Content: orNothing(c.Result.Content), IsError: c.Result.State != session.Completed, Refused: !c.Started}
	case c.Yielded || c.Handle.Source != "":
		return Result{ID: c.ID, Content: session.Plain(inBackground(c) + outputSoFar(c))}
	default:
		return Result{ID: c.ID, Content: session.Plain(CutOffResult(c.Started)), IsError: true}
	}
}

// OutputPlaceholder returns the text that stands in a prompt for the output of a call that is
// yet to be made. The model reads it only if the turn is cut off before the result.
func OutputPlaceholder(call string) string { return "[no output from command " + call + "]" }

// placeholderIndex returns the index of the pending part that has a call's placeholder, or -1.
func (h *History) placeholderIndex(call string) int {
	place := OutputPlaceholder(call)
	return slices.IndexFunc(h.pending, func(p session.Part) bool { return strings.Contains(p.Text, place) })
}

// placeOutput puts a result in the place of its placeholder, and reports whether that was still
// pending.
func (h *History) placeOutput(result session.ToolResult) bool {
	i := h.placeholderIndex(result.Call)
	if i >= 0 {
		output := strings.TrimSpace(session.TextOf(orNothing(result.Content)))
		h.pending = slices.Clone(h.pending) // a copy of the history may share it
		h.pending[i].Text = strings.Replace(h.pending[i].Text, OutputPlaceholder(result.Call), output, 1)
	}
	return i >= 0
}
