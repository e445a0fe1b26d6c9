package session

// An Option is a choice that a user can make for one session.
type Option struct {
	// ID is "model", "effort", "mode" or "background".
	ID, Name string
	Value    string
	// Choices is empty for a switch, whose value is "true" or "false".
	Choices []Choice
}

// A Choice is one value of an [Option].
type Choice struct {
	Value, Name, Description string
	// Group is the provider of a model.
	Group string
}

// A SlashCommand is one that a session understands.
type SlashCommand struct {
	Name, Description string
	// Hint describes the arguments, if there are any.
	Hint string
	// Builtin is set for one that belay answers itself, and not for a prompt of the user's or a server's.
	Builtin bool
}

// A Status says what a session is doing.
type Status struct {
	Title string
	// Busy is set while a turn or a command is open.
	Busy bool
	// Stop and Err say how the work ended, in the first status that is not Busy.
	Stop StopReason
	Err  error
	// Background lists the calls that run in the background, oldest first, for
	// a frontend whose turns end while they run.
	Background []string
}
