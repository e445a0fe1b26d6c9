package session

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
