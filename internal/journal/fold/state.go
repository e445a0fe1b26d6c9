// Package fold owns what is derived from a session's log: its state, and the
// history that the model reads. Each fold is pure and advances one event at a
// time, so a reopened session cannot differ from one that stayed open.
package fold

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belay/belay/session"
)

// State is where a session stands. The zero value is an empty session.
type State struct {
	Title    string
	Settings map[string]string
	// PreviousSettings holds the value that each setting had before its last change.
	PreviousSettings map[string]string
	Grants           []string
	// AllowedFingerprints holds the fingerprint of each tool when the user last allowed it.
	AllowedFingerprints map[string]string
	// Loaded are the tools that the model has searched for, oldest first.
	Loaded []string
	// Seen holds the digest of each file as the model knows it.
	Seen map[string]string
	// Written are the files that the model has last written, oldest first, and Runs its calls that may have changed
	// any file since the last step began.
	Written []WrittenFile
	Runs    []Run
	// Instructions holds the subfolders' instructions that are in the history, by path.
	Instructions map[string]string
	// Repairs holds, by model, the rules by which its requests are changed.
	Repairs map[string][]string
	// Spent is what the session has cost, in US dollars.
	Spent float64
	// Budget, if it is not zero, is what Spent may reach; see [BudgetSetting].
	Budget float64
	Cache  CacheUse
	Meter  session.Meter
	// Worktree is zero for a session that works in the user's files.
	Worktree session.Worktree `json:",omitzero"`
	Goal     Goal
	Work     Work

	// TurnOpen is set until a turn's end, and Prompted too once it has a prompt.
	TurnOpen, Prompted bool
	// Called is set once the model has called a tool in the last turn, or in the failed one that it retries.
	Called bool
	// Unread is set while something waits that the model must react to in this turn.
	Unread bool
	// TaskUnread is set while the model has not read a background call's result or question.
	TaskUnread bool
	// HasYielded is set once any call has moved to the background.
	HasYielded bool
	// CutOff is set if belay stopped in the middle of the last turn.
	CutOff bool
	// Unfinished is set while the model of the open or cut-off turn has more to say.
	Unfinished bool
	// ReadOnly is set while the turn may change nothing; see [ReadOnlySetting].
	ReadOnly bool
	// Answered holds the providers from which a whole reply has come.
	Answered map[string]bool
	// Keys holds the ID of each message that came with a key.
	Keys map[string]string

	// prompts are those of the open turn, and of the turns just before it that have failed.
	// The field failed counts the first ones, which belong to the failed turns.
	prompts [][]session.Part
	failed  int

	turn       int
	callCount  int
	compaction string // the ID of the open one
	calls      map[string]*OpenCall
	// seenBefore holds, for each turn that is not undone, the digests that it replaced in Seen.
	seenBefore []map[string]string
	// undoneSeen holds, for each Undo that a Redo can take back, what its turns had put in Seen.
	undoneSeen [][]map[string]string
}

// An OpenCall is a call that has no result yet.
type OpenCall struct {
	session.ToolCall
	// Started is zero until the call runs.
	Started    time.Time
	Handle     session.Handle
	Progress   session.Progress
	Background bool
	// ReadOnly is set if a read-only turn made it.
	ReadOnly bool
	// OutputRead is how many bytes of its output the model has, and Matches how often one woke it.
	OutputRead int64
	Matches    int
	// Relayed are the questions that wait for an answer in the conversation.
	Relayed []session.Question
	Answers map[string]session.Answer

	turn, order int
}

// HasHandle reports whether the call can be found again after a restart.
func (c *OpenCall) HasHandle() bool { return c.Handle.Source != "" }

// IsTask reports whether the call is work of its own, which the calls after it do
// not wait for: it runs in the background, or as a task on an MCP server.
func (c *OpenCall) IsTask() bool { return c.Background || c.Handle.Server != "" }

// Unawaited reports whether the call is not meant to end.
func (c *OpenCall) Unawaited() bool { return c.turn < 0 }

// IsResultExpected reports whether the model expects the call's result.
func (c *OpenCall) IsResultExpected() bool { return !c.Direct && !c.Unawaited() }

// Apply advances the state by one record.
func (s *State) Apply(r session.Record) {
	s.trackGoal(r.Event)
	s.trackWork(r)
	s.trackReadOnly(r.Event)
	s.trackFailed(r.Event)
	s.trackSeen(r.Event)
	s.trackWritten(r)
	s.Cache.apply(r)
	switch e := r.Event.(type) {
	case session.Prompt:
		s.noteKey(e.Origin)
		if !s.Prompted {
			s.turn++
		}
		if !s.Prompted && !e.Resent {
			s.seenBefore, s.Called = append(s.seenBefore, map[string]string{}), false
		}
		s.TurnOpen, s.Unread, s.Prompted, s.CutOff = true, true, true, false
		if s.Title == "" {
			s.Title = Title(cmp.Or(e.Typed, AsTyped(e.Content)))
		}
	case session.Woken:
		s.TurnOpen, s.Unread, s.CutOff = true, s.NeedsModel(), false
	case session.Worktree:
		s.Worktree = e
	case session.Command:
		s.noteKey(e.Origin)
		if s.Title == "" && strings.HasPrefix(e.Text, "/tool ") {
			s.Title = Title(e.Text)
		}
	case session.StepStart:
		s.Unread, s.TaskUnread, s.Unfinished = false, false, true
	case session.TurnEnd:
		// A turn that was stopped, or has failed, must not start again at once.
		s.CutOff = wasCutOff(e)
		s.TaskUnread = s.TaskUnread && s.CutOff
		s.Unfinished = (s.Unfinished || s.Unread) && s.CutOff
		s.TurnOpen, s.Unread, s.Prompted = false, false, false
	case session.StepEnd:
		s.Spent, s.Unfinished = s.Spent+e.Cost, e.HasCalls
		provider, _, _ := strings.Cut(e.Model, "/")
		put(&s.Answered, provider, true)
	case session.SideRequest:
		s.Spent += e.Cost
	case session.Meter:
		s.Meter = e
	case session.CompactionStarted:
		s.compaction = e.ID
	case session.CompactionEnded:
		s.compaction, s.Instructions = "", nil
	case session.Repair:
		if e.Rule != DropThoughts && e.Rule != DropImages {
			put(&s.Repairs, e.Model, append(slices.Clip(s.Repairs[e.Model]), e.Rule))
		}
	case session.Setting:
		s.applySetting(e)
	case session.Permission:
		s.Grants = append(s.Grants, e.Grants...)
		if c := s.calls[e.Call]; c != nil && e.Allowed && e.Fingerprint != "" {
			put(&s.AllowedFingerprints, c.Name, e.Fingerprint)
		}
	case session.ToolsLoaded:
		for _, name := range e.Names {
			s.Loaded = append(slices.DeleteFunc(s.Loaded, func(old string) bool { return old == name }), name)
		}
		s.Loaded = s.Loaded[max(0, len(s.Loaded)-maxLoaded):]
	case session.Revoked:
		s.Grants = slices.DeleteFunc(s.Grants, func(g string) bool { return slices.Contains(e.Grants, g) })
		maps.DeleteFunc(s.AllowedFingerprints, func(name, _ string) bool { return slices.Contains(e.Grants, "tool:"+name) })
	case session.Undo:
		s.Instructions, s.CutOff, s.Unfinished = nil, false, false
	case session.Instructions:
		put(&s.Instructions, e.Path, e.Text)
	case session.ToolCall:
		s.callCount++
		s.Called = s.Called || !e.Direct
		put(&s.calls, e.ID, &OpenCall{ToolCall: e, ReadOnly: s.ReadOnly, turn: s.turn, order: s.callCount})
	default:
		if c := s.calls[CallOf(e)]; c != nil {
			s.applyToCall(c, r)
		}
	}
}

func (s *State) applySetting(e session.Setting) {
	if old := s.Settings[e.Name]; old != e.Value {
		put(&s.PreviousSettings, e.Name, old)
	}
	put(&s.Settings, e.Name, e.Value)
	s.Title = cmp.Or(s.Settings[TitleSetting], s.Title)
	if e.Name == "effort" { // a repair may have switched another level off
		s.Repairs = nil
	}
	if dollars, err := strconv.ParseFloat(e.Value, 64); e.Name == BudgetSetting && err == nil {
		s.Budget = s.Spent + dollars
	}
}

// BudgetSetting holds how many US dollars the session may spend from then on, in the place of limits.cost.
const BudgetSetting = "cost"

// maxLoaded keeps a long session's searches from filling the context again.
const maxLoaded = 48

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

func (s *State) applyToCall(c *OpenCall, r session.Record) {
	switch e := r.Event.(type) {
	case session.CallStarted:
		c.Started, c.Progress.State = r.At, session.Working
	case session.TaskAccepted:
		c.Handle = e.Handle
	case session.TaskStatus:
		c.Progress = e.Progress
	case session.Yielded:
		c.Background, s.HasYielded = true, true
		if e.Unawaited {
			c.turn = -1
		}
	case session.TaskOutput:
		c.OutputRead = max(c.OutputRead, e.Through)
		if e.Matched && !c.Direct {
			s.Unread, s.TaskUnread = s.Unread || s.TurnOpen, true
			c.Matches++
			c.turn = -1 // its turn has what it waited for
		}
	case session.TaskSilent:
		s.Unread, s.TaskUnread = s.Unread || s.awaits(c) || s.TurnOpen && c.IsCheck(), true
	case session.Question:
		if e.Relayed {
			s.Unread, s.TaskUnread = s.Unread || s.awaits(c), s.TaskUnread || !c.Direct
			c.Relayed = append(c.Relayed, e)
		}
		delete(c.Answers, e.Key)
	case session.Answer:
		put(&c.Answers, e.Key, e)
		if i := slices.IndexFunc(c.Relayed, func(q session.Question) bool { return q.Key == e.Key }); i >= 0 {
			c.Relayed = slices.Delete(c.Relayed, i, i+1)
			c.turn = s.turn // the turn that answers takes the task over
		}
	case session.ToolResult:
		s.Unread = s.Unread || s.awaits(c)
		s.TaskUnread = s.TaskUnread || c.Background && !c.Direct && !e.Stopped
		delete(s.calls, c.ID)
	}
}

func (s *State) noteKey(o session.Origin) {
	if o.Key != "" {
		put(&s.Keys, o.Key, o.ID)
	}
}

// CallOf returns the ID of the call that an event is about, if there is one.
func CallOf(e session.Event) string {
	switch e := e.(type) {
	case session.ToolCall:
		return e.ID
	case session.Proposed:
		return e.Call
	case session.CallStarted:
		return e.Call
	case session.TaskAccepted:
		return e.Call
	case session.TaskStatus:
		return e.Call
	case session.Yielded:
		return e.Call
	case session.TaskOutput:
		return e.Call
	case session.TaskSilent:
		return e.Call
	case session.Question:
		return e.Call
	case session.Answer:
		return e.Call
	case session.ToolResult:
		return e.Call
	}
	return ""
}

// Call returns the open call with this ID, or nil.
func (s *State) Call(id string) *OpenCall { return s.calls[id] }

// Calls returns the open calls, oldest first.
func (s *State) Calls() []*OpenCall {
	return slices.SortedFunc(maps.Values(s.calls), func(a, b *OpenCall) int { return cmp.Compare(a.order, b.order) })
}

// Background returns the IDs of the open calls that run in the background, oldest first.
func (s *State) Background() (ids []string) {
	for _, c := range s.Calls() {
		if c.Background {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

// ExpectsTaskResult reports whether the model or the goal has a result to act on, or will have.
func (s *State) ExpectsTaskResult() bool {
	return s.TaskUnread || s.Goal.Check.State == CheckRunning || s.GoalIsDue() || s.HasCall((*OpenCall).IsResultExpected)
}

// NeedsModel reports whether the model has anything to read, or more to say.
func (s *State) NeedsModel() bool { return s.Unread || s.TaskUnread || s.Unfinished }

// HasCall reports whether any open call matches.
func (s *State) HasCall(match func(*OpenCall) bool) bool {
	for _, c := range s.calls {
		if match(c) {
			return true
		}
	}
	return false
}

// Awaiting reports whether the open turn still has a call to wait for. It does
// not wait for one with a relayed question: the user could not reply.
func (s *State) Awaiting() bool {
	return s.HasCall(func(c *OpenCall) bool { return s.awaits(c) && len(c.Relayed) == 0 })
}

func (s *State) awaits(c *OpenCall) bool { return s.TurnOpen && c.turn == s.turn && !c.Direct }

// ReadOnlySetting follows the prompt of a turn that may change nothing. That holds through
// a restart, and for a turn that one of its tasks opens later.
const ReadOnlySetting = "readOnlyTurn"

// trackReadOnly must run before Apply has changed the rest of the state.
func (s *State) trackReadOnly(event session.Event) {
	switch e := event.(type) {
	case session.Prompt:
		s.ReadOnly = s.ReadOnly && s.Prompted
	case session.Setting:
		s.ReadOnly = s.ReadOnly || e.Name == ReadOnlySetting
	case session.TurnEnd:
		s.ReadOnly = s.ReadOnly && wasCutOff(e)
	case session.Undo:
		s.ReadOnly = false
	case session.ToolResult:
		if c := s.calls[e.Call]; c != nil && c.ReadOnly && c.Background && !e.Stopped && !s.TurnOpen {
			s.ReadOnly = true
		}
	}
}
