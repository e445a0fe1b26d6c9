package fold

import (
	"slices"

	"github.com/belay/belay/session"
)

// A Goal is where a session's last goal stands.
type Goal struct {
	session.Goal
	Open bool
	// End is set from the goal's end until the next prompt.
	End session.GoalEnd
	// IsUnreached is set from an end other than done until the next goal.
	IsUnreached bool
	// Check is the newest run of its check, for as long as that has a bearing on what happens next.
	Check Check
	// Failures are the checks that have failed since the user last wrote, the oldest first.
	// It holds only the last [FailuresKept].
	Failures []string
	// Losses counts the checks in a row that have gone without a result.
	Losses int
	// GivenUp holds the arguments with which the model has called [GiveUpTool] since the user last wrote, if it has.
	GivenUp string
}

// GiveUpTool is the name of the tool with which the model explains that it cannot reach its goal.
const GiveUpTool = "give_up"

// FailuresKept is how many of a goal's failed checks the state remembers.
const FailuresKept = 4

// maxLosses keeps a check that kills its own runner from being run for ever.
const maxLosses = 3

// A Check is one run of a goal's check.
type Check struct {
	Call  string
	State CheckState
	// Stale is set if files may have changed since it began, so that it proves nothing.
	Stale bool
	// Unread is set from its result until a turn acts on that.
	Unread bool
}

// A CheckState says where a [Check] stands. The empty one means that there is none.
type CheckState string

// The states of a check.
const (
	CheckRunning   CheckState = "running"
	CheckPassed    CheckState = "passed"
	CheckFailed    CheckState = "failed"
	CheckLost      CheckState = "lost"
	CheckRefused   CheckState = "refused"
	CheckCancelled CheckState = "cancelled"
)

// IsCheck reports whether the call is a run of a goal's check.
func (c *OpenCall) IsCheck() bool { return c.Purpose == session.ForCheck }

// Counts reports whether the check has a result that says something about the files as they are.
func (c Check) Counts() bool {
	return c.State != "" && c.State != CheckRunning && c.State != CheckLost && !c.Stale
}

// GoalIsDue reports whether the open goal needs a turn: to act on its check's result, or to start one.
// A check does not start while the model still expects a task's result, since it is not done then.
func (s *State) GoalIsDue() bool {
	switch check := s.Goal.Check; {
	case !s.Goal.Open:
		return false
	case check.Unread && check.Counts():
		return true
	case check.State == CheckRunning || s.HasCall((*OpenCall).IsResultExpected):
		return false
	default:
		return check.Unread || s.Work.GoesOn
	}
}

// trackGoal must run before Apply has changed the rest of the state.
func (s *State) trackGoal(event session.Event) {
	g := &s.Goal
	switch e := event.(type) {
	case session.Goal:
		*g = Goal{Goal: e, Open: true}
	case session.GoalEnd:
		*g = Goal{Goal: g.Goal, End: e, IsUnreached: e.Outcome != session.OutcomeDone}
	case session.Prompt:
		g.End, g.Failures, g.GivenUp = session.GoalEnd{}, nil, ""
		g.Check.Stale = g.Check.Stale || g.Check.State == CheckPassed // the user may have changed files too
	case session.ToolCall:
		if g.Open && e.Purpose == session.ForCheck {
			g.Check = Check{Call: e.ID, State: CheckRunning}
		}
	case session.CallStarted:
		if c := s.calls[e.Call]; c != nil && !c.IsCheck() && !e.ReadOnly && !slices.Contains(readOnlyActivities, c.Activity) {
			g.Check.Stale = true
		}
	case session.ToolResult:
		if c := s.calls[e.Call]; c != nil && c.ID == g.Check.Call {
			g.endCheck(c, e)
		} else if c != nil && c.Name == GiveUpTool && e.State == session.Completed {
			g.GivenUp = c.Input
		}
	case session.StepStart:
		g.Check.Unread = false
		if g.Check.State != CheckRunning && g.Check.State != CheckPassed { // the model answers it now
			g.Check = Check{}
		}
	case session.TurnEnd:
		if e.Detached && g.Check.State == CheckCancelled {
			g.Check.State = CheckLost
		}
		g.Check.Unread = g.Check.Unread && wasCutOff(e)
	}
}

func (g *Goal) endCheck(c *OpenCall, end session.ToolResult) {
	losses := g.Losses
	g.Losses, g.Check.Unread = 0, true
	switch {
	case end.State == session.Completed:
		g.Check.State = CheckPassed
	case end.State == session.Cancelled:
		g.Check.State = CheckCancelled
	case end.Refused:
		g.Check.State = CheckRefused
	case (end.Lost || !c.HasHandle()) && losses+1 < maxLosses:
		g.Check.State, g.Losses = CheckLost, losses+1
	default:
		g.Check.State = CheckFailed
		g.Failures = append(slices.Clone(g.Failures[max(0, len(g.Failures)+1-FailuresKept):]), c.ID)
	}
}
