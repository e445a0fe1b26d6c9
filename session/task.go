package session

import "time"

// Info describes a stored session.
type Info struct {
	ID      string    `json:"id"`
	Dir     string    `json:"dir"`
	Title   string    `json:"title,omitempty"`
	Updated time.Time `json:"updated"`
}

// A Task is a call that got a handle or moved to the background.
type Task struct {
	// ID is the call's.
	ID      string `json:"id,omitempty"`
	Session string `json:"session,omitempty"`
	Title   string `json:"title,omitempty"`
	// Handle is zero for work that runs inside belay's process.
	Handle  Handle    `json:"handle,omitzero"`
	Started time.Time `json:"started,omitzero"`
	Updated time.Time `json:"updated,omitzero"`
	Progress
}
