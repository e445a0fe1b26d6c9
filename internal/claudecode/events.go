package claudecode

// These are the events of its hooks that belay has too.
const (
	PreToolUse         = "PreToolUse"
	PostToolUse        = "PostToolUse"
	PostToolUseFailure = "PostToolUseFailure"
	SessionStart       = "SessionStart"
	UserPromptSubmit   = "UserPromptSubmit"
	Stop               = "Stop"
	Notification       = "Notification"
)
