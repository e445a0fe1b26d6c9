package testkit

// This file holds the ways in which a test upsets belay from outside.

// Deafen makes the editor stop reading until listen is called. Nothing else may
// use the editor meanwhile.
func (e *Editor) Deafen() (listen func()) {
	e.mu.Lock()
	return e.mu.Unlock
}

// Arguments returns the JSON that the job was called with.
func (j *Job) Arguments() string { return string(j.call.params.Arguments) }
