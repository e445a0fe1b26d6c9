package session

// Proposed shows what a call would do to files, before the user is asked.
type Proposed struct {
	Call  string `json:"call"`
	Diffs []Diff `json:"diffs"`
}

// A Diff is a change to a file. For a large file, Old and New hold just the
// lines around the change.
type Diff struct {
	Path string `json:"path"`
	// Line is the first that changes, from 1.
	Line    int    `json:"line,omitempty"`
	Old     string `json:"old,omitempty"`
	New     string `json:"new"`
	Created bool   `json:"created,omitempty"`
}

// FileSeen notes which text of a file the model knows.
type FileSeen struct {
	Path   string `json:"path"`
	Digest string `json:"digest"`
}

// FileChanged is on disk before a file is written, and holds the way back.
type FileChanged struct {
	Call string `json:"call"`
	Path string `json:"path"`
	// Before is the old content, in its own encoding.
	Before  []byte `json:"before,omitempty"`
	Created bool   `json:"created,omitempty"`
	// After is the digest of the new content.
	After string `json:"after"`
}

// Undo takes the last turn that still stands out of the model's history.
type Undo struct{}
