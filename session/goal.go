package session

// Goal follows the prompt that sets it. From then on the model works until the check passes.
// Exactly one [GoalEnd] ends it.
type Goal struct {
	// Text is the start of that prompt.
	Text string `json:"text"`
	// Check is a shell command, which passes if it exits with 0.
	Check string `json:"check"`
}

// GoalEnd ends the open goal, as [OutcomeDone], [OutcomeStuck] or [OutcomeStopped].
type GoalEnd struct {
	Outcome Outcome `json:"outcome"`
	// Why says the cause to a person.
	Why string `json:"why,omitempty"`
}

// An Outcome says how the work on a prompt or a goal has ended.
type Outcome string

// The outcomes.
const (
	// OutcomeDone means that the goal's check has passed. Without a goal, it is the model's word.
	OutcomeDone Outcome = "done"
	// OutcomeFailed is for an error, such as a key that has expired.
	OutcomeFailed Outcome = "failed"
	// OutcomeStuck is for a model that makes no progress, or whose every call was refused.
	OutcomeStuck Outcome = "stuck"
	// OutcomeStopped is for a limit, or the user's wish.
	OutcomeStopped Outcome = "stopped"
	// OutcomeCutOff means that belay itself has ended first.
	OutcomeCutOff Outcome = "cut off"
)
