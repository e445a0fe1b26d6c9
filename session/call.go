package session

// ToolCall is a request to run a tool. Exactly one [ToolResult] ends it.
type ToolCall struct {
	// ID is belay's name for the call, and for the task that it may become.
	ID string `json:"id"`
	// ModelID is the provider's name for it: maybe empty, maybe not unique.
	ModelID string `json:"modelId,omitempty"`
	Name    string `json:"name"`
	// Input is the arguments as the model wrote them, valid JSON or not.
	Input string `json:"input"`
	// Converted is what the tool gets in the place of Input, if that has strings
	// where the schema wants other values.
	Converted string `json:"converted,omitempty"`
	// Direct is set when the user made the call, and not the model.
	Direct bool `json:"direct,omitempty"`
	// Private is set for a call that only the user sees, and never the model.
	Private bool `json:"private,omitempty"`
	// Purpose is set for a Direct call that belay makes on the user's standing order.
	Purpose Purpose `json:"purpose,omitempty"`
	Display
}

// IsUsersOwn reports whether the user has made the call, as with /tool. Calls that belay makes for them are Direct too.
func (c ToolCall) IsUsersOwn() bool { return c.Direct && !c.Private && c.Purpose == "" }

// A Purpose says why belay has run a command of the user's.
type Purpose string

// The purposes.
const (
	// ForCheck is a run of [Goal.Check].
	ForCheck Purpose = "check"
	// ForSetup is a run of the setting worktree.setup.
	ForSetup Purpose = "setup"
)

// Display is how a call is shown to the user.
type Display struct {
	Title     string     `json:"title,omitempty"`
	Activity  Activity   `json:"activity,omitempty"`
	Locations []Location `json:"locations,omitempty"`
	// Dir is where a command runs.
	Dir string `json:"dir,omitempty"`
}

// An Activity is a call's category, by which editors choose its icon.
type Activity string

// The activities. The empty one is "other".
const (
	Reading   Activity = "read"
	Editing   Activity = "edit"
	Searching Activity = "search"
	Executing Activity = "execute"
	Thinking  Activity = "think"
)

// A Location is a place in a file that a call touches.
type Location struct {
	Path string `json:"path"`
	Line int    `json:"line,omitempty"`
}

// Permission is the user's answer about a call.
type Permission struct {
	Call    string `json:"call"`
	Allowed bool   `json:"allowed"`
	// Grants are the rules that an "always" adds to the session.
	Grants []string `json:"grants,omitempty"`
	// Fingerprint is a hash of the tool's description at that time.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Words are what the user has said with a refusal.
	Words string `json:"words,omitempty"`
}

// Revoked takes grants away.
type Revoked struct {
	Grants []string `json:"grants"`
}

// CallStarted is on disk before the call runs. A call without it never ran.
type CallStarted struct {
	Call string `json:"call"`
	// ReadOnly is set if the tool says that the call changes nothing.
	ReadOnly bool `json:"readOnly,omitempty"`
}

// ToolResult ends a call.
type ToolResult struct {
	Call    string    `json:"call"`
	State   TaskState `json:"state"`
	Content []Part    `json:"content,omitempty"`
	// Rest is what the model reads in the place of the first part of Content, if a
	// [TaskOutput] has given it the start.
	Rest string `json:"rest,omitempty"`
	// Stopped is set if belay or the user ended the call, so that its result need not wake the model.
	Stopped bool `json:"stopped,omitempty"`
	// Refused is set if the user, or a rule, mode or hook of theirs, kept the call from running.
	Refused bool `json:"refused,omitempty"`
	// Lost is set if the work has gone without a result, as in a power cut.
	Lost bool `json:"lost,omitempty"`
	// ExitCode is that of a command, if it has one.
	ExitCode *int `json:"exitCode,omitempty"`
	// Note is the part of the text that is belay's word to the model, and not the call's output.
	Note string `json:"note,omitempty"`
}
