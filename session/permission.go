package session

// A PermissionRequest asks the user for consent. It is put to a frontend, and is not
// logged: [Permission] is the answer in the log.
type PermissionRequest struct {
	Kind PermissionKind
	// Call is the call that waits, or else a private one whose title says what is asked.
	Call  ToolCall
	Diffs []Diff
	// Reasons say why the user is asked.
	Reasons []Reason
	// Grants are the rules that [AllowAlways] would add to the session. With
	// none, it is the same as [AllowOnce].
	Grants []string
}

// A PermissionKind says what a yes would allow. Later versions add kinds.
type PermissionKind string

// The kinds of request.
const (
	// PermitCall lets a tool's call run.
	PermitCall PermissionKind = "call"
	// PermitOutsideSandbox lets a command run outside the sandbox.
	PermitOutsideSandbox PermissionKind = "outside_sandbox"
	// PermitConnection lets a sandboxed command reach a new host.
	// [AllowOnce] holds until the command ends.
	PermitConnection PermissionKind = "connection"
	// PermitKeep keeps a sandboxed command's change to a file that decides what runs later.
	// Any other answer takes the change back.
	PermitKeep PermissionKind = "keep"
	// PermitRedirect lets the fetch tool follow a redirect to a new host.
	PermitRedirect PermissionKind = "redirect"
	// PermitPlan approves the model's plan, and ends plan mode. Its reason's subject is the mode that
	// follows. If that is ask, [AllowAlways] chooses edit instead.
	PermitPlan PermissionKind = "plan"
	// PermitTrust lets a project's settings file, which is in Diffs, take effect.
	// A yes holds until the file changes.
	PermitTrust PermissionKind = "trust"
	// PermitLanguageServer starts a language server.
	PermitLanguageServer PermissionKind = "language_server"
	// PermitSampling lets an MCP server use the model.
	PermitSampling PermissionKind = "sampling"
)

// A Reason is one cause of a [PermissionRequest].
type Reason struct {
	Kind ReasonKind `json:"kind"`
	// Subject is the program, path, host or tool that it is about, if it has one.
	Subject string `json:"subject,omitempty"`
	// Text says it to a person, in words that follow "Asked because".
	Text string `json:"text"`
}

// String returns the text.
func (r Reason) String() string { return r.Text }

// A ReasonKind is a reason's category. Later versions add kinds.
type ReasonKind string

// The kinds of reason.
const (
	ReasonRunsProgram    ReasonKind = "runs_program"
	ReasonChangesFile    ReasonKind = "changes_file"
	ReasonOutsideProject ReasonKind = "outside_project"
	// ReasonProtectedPath is for a file that holds secrets, or decides what runs.
	ReasonProtectedPath ReasonKind = "protected_path"
	// ReasonSecretVariable is for a variable that the sandbox keeps from commands.
	ReasonSecretVariable ReasonKind = "secret_variable"
	// ReasonUnpredictable is for a command whose effects cannot be read from its text.
	ReasonUnpredictable ReasonKind = "unpredictable"
	ReasonLeavesSandbox ReasonKind = "leaves_sandbox"
	// ReasonSandboxGap is for what this system's sandbox cannot keep a command from.
	ReasonSandboxGap ReasonKind = "sandbox_gap"
	ReasonCannotUndo ReasonKind = "cannot_undo"
	// ReasonConnects is for a sandboxed command's connection, and ReasonFetches for the fetch tool's.
	ReasonConnects ReasonKind = "connects"
	ReasonFetches  ReasonKind = "fetches"
	// ReasonToolEffects is for a tool that is not marked read-only.
	ReasonToolEffects ReasonKind = "tool_effects"
	ReasonEndsPlan    ReasonKind = "ends_plan"
	// ReasonRunsProjectCode is for what would start programs that the project names.
	ReasonRunsProjectCode ReasonKind = "runs_project_code"
	// ReasonGuard is for a rule or a hook of the user's that wants them asked.
	ReasonGuard ReasonKind = "guard"
	// ReasonSubagent marks a request that a subagent has made.
	ReasonSubagent ReasonKind = "subagent"
	ReasonOther    ReasonKind = "other"
)

// A Decision answers a [PermissionRequest].
type Decision int

// The decisions.
const (
	Reject Decision = iota
	AllowOnce
	AllowAlways
	// AllowInProject is [AllowAlways] for every session in this folder.
	AllowInProject
)

// A Refusal is [Reject] as an error, with the user's words for the model.
type Refusal string

func (r Refusal) Error() string { return string(r) }
