package session

import (
	"encoding/json"
	"io/fs"
)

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
	Deleted bool   `json:"deleted,omitempty"`
}

// FileSeen notes which text of a file the model knows.
type FileSeen struct {
	Path   string `json:"path"`
	Digest string `json:"digest"`
}

// FileChecked notes what has become of a file that the model wrote.
type FileChecked struct {
	Path string `json:"path"`
	// Hash is that of a new content which the model need not hear of. It is empty if the model has been told
	// of a change, after which the file is no longer checked.
	Hash string `json:"hash,omitempty"`
}

// FileChanged is on disk before a file is written, and holds what is needed to undo that.
type FileChanged struct {
	Call string `json:"call"`
	Path string `json:"path"`
	// Target is Path with its links followed, as they were then. Older logs have none.
	Target string `json:"target,omitempty"`
	// Before is the old content, in its own encoding.
	Before  []byte `json:"before,omitempty"`
	Created bool   `json:"created,omitempty"`
	// NewFolders is how many of the folders that hold Target are made for it.
	NewFolders int `json:"newFolders,omitempty"`
	// After is the digest of the new content.
	After string `json:"after"`
	// Deleted is set if there is none. Mode then holds the permissions that the file had.
	Deleted bool        `json:"deleted,omitempty"`
	Mode    fs.FileMode `json:"mode,omitempty"`
	// Tracked is set if the file is checked before each later step, as [FileChecked] records. Older logs lack it,
	// and do not say whether the model's own commands have changed the file since.
	Tracked bool `json:"tracked,omitempty"`
}

// Checkpoint says where the data is kept that undoes a command's changes to files.
type Checkpoint struct {
	Call string `json:"call"`
	// Name is the checkpoint's among those of the session Store. It is empty if there is none.
	Store string `json:"store,omitempty"`
	Name  string `json:"name,omitempty"`
	// Whole is set if the command has ended, and has done nothing that its checkpoints miss.
	Whole bool `json:"whole,omitempty"`
	// Unguarded is set, before the command runs, if it may change files that no checkpoint covers.
	Unguarded bool `json:"unguarded,omitempty"`
}

// Undo takes the last turns that are not undone yet out of the model's history.
type Undo struct {
	// Turns is how many. Zero stands for one.
	Turns int `json:"turns,omitempty"`
	// Copies names the folder with what was replaced in the project. It is empty for an
	// Undo that belay has made by itself, which no [Redo] follows.
	Copies string `json:"copies,omitempty"`
}

// Redo reverses the last [Undo] that is not reversed yet. The model has had no step in between.
type Redo struct{}

// Worktree begins the log of a session that works in a git worktree of its own, and not in the user's files.
// A later one starts that anew.
type Worktree struct {
	// Dir is the folder in it that matches the session's.
	Dir    string `json:"dir"`
	Branch string `json:"branch"`
	// Detail is what else belay needs to check it out, and to merge it.
	Detail json.RawMessage `json:"detail"`
}
