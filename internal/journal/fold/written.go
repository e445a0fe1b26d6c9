package fold

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/session"
)

// ContentHash hashes a file's exact bytes, as [session.FileChanged] does.
func ContentHash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}

// NoFile stands for the hash of a file that does not exist.
const NoFile = "none"

// A WrittenFile is one whose content the model believes to be its own work.
type WrittenFile struct {
	// Real is Path with its links followed.
	Path, Real string
	// Call wrote it last.
	Call string
	// Hash is that of its content, and Earlier those of its first content and of the last ones that the model replaced.
	Hash    string
	Earlier []string
}

// A Run is a time in which the model's own work may have changed any file.
type Run struct {
	Call string
	// Input is the start of the call's arguments.
	Input string
	// Until is zero while it lasts.
	From, Until time.Time
	// Endless is set for a call that is not meant to end, such as a server.
	Endless bool
	// Background is set if it may have ended after the last check of the files, and so is kept for one more step.
	Background bool
}

// These bound [State.Written], [WrittenFile.Earlier] and [Run.Input].
const maxWritten, maxEarlier, maxRunInput = 64, 8, 4 << 10

// trackWritten must run before Apply has changed the rest of the state.
func (s *State) trackWritten(r session.Record) {
	run := func(call string) int { return slices.IndexFunc(s.Runs, func(run Run) bool { return run.Call == call }) }
	switch e := r.Event.(type) {
	case session.FileChanged:
		s.noteWrite(e)
	case session.FileChecked:
		if i := s.writtenAt(e.Path); i >= 0 && e.Hash == "" {
			s.Written = slices.Delete(s.Written, i, i+1)
		} else if i >= 0 {
			s.Written[i].Hash = e.Hash
		}
	case session.Undo, session.Redo:
		s.Written = nil
	case session.StepStart: // the files were checked just before
		s.Runs = slices.DeleteFunc(s.Runs, func(run Run) bool { return !run.Until.IsZero() && !run.Background })
		for i, run := range s.Runs {
			s.Runs[i].Background = run.Until.IsZero()
		}
	case session.CallStarted:
		if c := s.calls[e.Call]; c != nil && !e.ReadOnly && !c.Private && !slices.Contains(readOnlyActivities, c.Activity) {
			s.Runs = append(s.Runs, Run{Call: e.Call, Input: plaintext.Head(c.Input, maxRunInput), From: r.At})
		}
	case session.Yielded:
		if i := run(e.Call); i >= 0 {
			s.Runs[i].Endless, s.Runs[i].Background = e.Unawaited, true
		}
	case session.ToolResult:
		if i := run(e.Call); i >= 0 {
			s.Runs[i].Until = r.At
		}
		if e.State != session.Completed { // the write may not have happened
			s.Written = slices.DeleteFunc(s.Written, func(f WrittenFile) bool { return f.Call == e.Call })
		}
	}
}

var readOnlyActivities = []session.Activity{session.Reading, session.Searching, session.Thinking}

func (s *State) writtenAt(resolved string) int {
	return slices.IndexFunc(s.Written, func(f WrittenFile) bool { return f.Real == resolved })
}

func (s *State) noteWrite(e session.FileChanged) {
	f := WrittenFile{Path: e.Path, Real: cmp.Or(e.Target, e.Path), Call: e.Call, Hash: cmp.Or(e.After, NoFile)}
	switch i := s.writtenAt(f.Real); {
	case !e.Tracked:
		s.Written = slices.DeleteFunc(s.Written, func(old WrittenFile) bool { return old.Real == f.Real })
		return
	case i >= 0:
		f.Earlier = append(slices.Clip(s.Written[i].Earlier), s.Written[i].Hash)
		if len(f.Earlier) > maxEarlier {
			f.Earlier = slices.Delete(f.Earlier, 1, 2)
		}
		s.Written = slices.Delete(s.Written, i, i+1)
	case e.Created:
		f.Earlier = []string{NoFile}
	default:
		f.Earlier = []string{ContentHash(e.Before)}
	}
	s.Written = append(s.Written[max(0, len(s.Written)+1-maxWritten):], f)
}
