package session

// Prompt is a message from the user. It opens a turn, or joins the open one.
type Prompt struct {
	Content []Part `json:"content"`
	// Typed is the slash command that Content stands for, if it does.
	Typed string `json:"typed,omitempty"`
	// Resent is set if it repeats one that was answered with an error, and that the model has already.
	Resent bool `json:"resent,omitempty"`
	// Unattended is set if a script has sent it, so that no one will come to look at a paused turn.
	Unattended bool `json:"unattended,omitempty"`
	Origin
}

// Origin names a message from the user.
type Origin struct {
	ID string `json:"id,omitempty"`
	// Key is the sender's name for it, by which a resend is known.
	Key string `json:"key,omitempty"`
}

// Woken opens a turn without a prompt: for a background task's result or question, or to go on with work
// that was cut off.
type Woken struct{}

// Command is a slash command that belay answers itself. It opens no turn and
// the model does not see it.
type Command struct {
	Text string `json:"text"`
	Origin
}

// TurnEnd ends the open turn.
type TurnEnd struct {
	Reason StopReason `json:"reason"`
	Error  string     `json:"error,omitempty"`
	// Detached is set if the turn was cancelled because belay was going away.
	Detached bool `json:"detached,omitempty"`
	// Outcome says how the work has ended. It is empty in older logs, and if GoesOn is set.
	Outcome Outcome `json:"outcome,omitempty"`
	// GoesOn is set if the work has not ended, since a task's result will open the next turn.
	GoesOn bool `json:"goesOn,omitempty"`
}

// A StopReason says why a turn ended.
type StopReason string

// The stop reasons.
const (
	StopDone      StopReason = "end_turn"
	StopLength    StopReason = "max_tokens"
	StopSteps     StopReason = "max_turn_requests"
	StopRefusal   StopReason = "refusal"
	StopCancelled StopReason = "cancelled"
	StopError     StopReason = "error"
	// StopInterrupted is written on reopening, for a turn that a crash cut off.
	StopInterrupted StopReason = "interrupted"
)
