package worktree

import (
	"errors"
	"os"

	"github.com/belay/belay/internal/atomicfile"
)

// What belay knows of one checkout is in files beside its folder, where a sandboxed command cannot
// change it. These are the endings of their names.
const (
	// branchNote holds the name of its branch.
	branchNote = ".branch"
	// copiesNote lists the files that came from .worktreeinclude.
	copiesNote = ".copies"
	// setupNote exists once the setup command has run.
	setupNote = ".setup"
)

// NeedsSetup reports whether the present checkout has yet to have its setup command.
func (t Tree) NeedsSetup() bool { return !t.isWhole() || isMissing(t.Root+setupNote) }

// NoteSetup records that the present checkout has had its setup command.
func (t Tree) NoteSetup() error { return atomicfile.Write(t.Root+setupNote, nil) }

func (t Tree) removeNotes() (err error) {
	for _, note := range []string{branchNote, copiesNote, setupNote} {
		err = errors.Join(err, os.RemoveAll(t.Root+note))
	}
	return err
}

// WasDeleted reports whether someone else than belay has removed the folder, and so all that was not committed.
func (t Tree) WasDeleted() bool {
	return isMissing(t.Root) && isMissing(t.marker()) && !isMissing(t.Root+branchNote)
}
