package fold

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/belay/belay/session"
)

// snapshotVersion rises with each change to what the folds hold, or to how they fold.
const snapshotVersion = 9

// A snapshot has the folds' unexported fields under exported names. A test checks that none is missing.
type snapshot struct {
	Version int
	State   *State

	Prompts            [][]session.Part
	Failed, Turn, Made int
	Compaction         string
	Calls              []savedCall
	SeenBefore         []map[string]string
	Unseen             [][]map[string]string

	Messages       []Message
	Size, Surplus  int64
	UserTexts      []UserText
	PendingResults []LateResult
	Plan           session.Plan
	Cleared, Saved int
	Reply          []Block
	Run, Model     string
	Thought        bool
	Places         []int
	Step, Open     []*historyCall
	Waiting        []session.Part
	Facts          facts
	Used           map[string]bool
}

type savedCall struct {
	*OpenCall
	Turn, Order int
}

// Save returns both folds as JSON.
func Save(s *State, h *History) ([]byte, error) {
	saved := snapshot{
		Version: snapshotVersion, State: s,
		Prompts: s.prompts, Failed: s.failed, Turn: s.turn, Made: s.callCount, Compaction: s.compaction, SeenBefore: s.seenBefore, Unseen: s.undoneSeen,
		Messages: h.messages, Size: h.size, Surplus: h.uncounted, UserTexts: h.prompts, PendingResults: h.pendingResults, Reply: h.reply, Run: h.partial.String(),
		Model: h.model, Thought: h.partialIsThought, Places: h.callPositions, Waiting: h.pending, Used: h.usedIDs,
		Step: h.step, Open: slices.Collect(maps.Values(h.open)), Facts: h.facts, Plan: h.plan, Cleared: h.cleared, Saved: h.saved,
	}
	for _, c := range s.calls {
		saved.Calls = append(saved.Calls, savedCall{c, c.turn, c.order})
	}
	return json.Marshal(saved)
}

// Load fills empty folds with what [Save] has returned. The history is as after [History.DropEvents].
func Load(data []byte, s *State, h *History) error {
	saved := snapshot{State: s}
	if err := json.Unmarshal(data, &saved); err != nil {
		return err
	}
	if saved.Version != snapshotVersion {
		return fmt.Errorf("the snapshot has version %d", saved.Version)
	}
	s.prompts, s.failed, s.turn, s.callCount = saved.Prompts, saved.Failed, saved.Turn, saved.Made
	s.compaction, s.seenBefore, s.undoneSeen = saved.Compaction, saved.SeenBefore, saved.Unseen
	for _, c := range saved.Calls {
		c.turn, c.order = c.Turn, c.Order
		put(&s.calls, c.ID, c.OpenCall)
	}
	*h = History{
		dropsEvents: true, messages: saved.Messages, size: saved.Size, uncounted: saved.Surplus, prompts: saved.UserTexts, pendingResults: saved.PendingResults,
		reply: saved.Reply, model: saved.Model, partialIsThought: saved.Thought, callPositions: saved.Places, pending: saved.Waiting, usedIDs: saved.Used,
		facts: saved.Facts, plan: saved.Plan, cleared: saved.Cleared, saved: saved.Saved,
	}
	h.partial = pieces{saved.Run}
	if h.usedIDs != nil {
		h.open = map[string]*historyCall{}
	}
	for _, c := range saved.Open {
		h.open[c.ID] = c
	}
	for _, c := range saved.Step {
		h.step = append(h.step, cmp.Or(h.open[c.ID], c))
	}
	return nil
}
