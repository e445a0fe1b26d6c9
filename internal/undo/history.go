package undo

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/undo/checkpoint"
	"github.com/belay/belay/session"
)

// A transition is one change of a path, from one version to the next.
type transition struct {
	before, after version
	// skipReason, if set, says why the transition is not undone.
	skipReason string
	// logIndex is the position of its event in the log. The transitions of one checkpoint share it.
	logIndex int
	// editorPath is set for a file tool's change. It is the name that the editor knows.
	editorPath string
	// repository is set for a file in a git folder. It is the top of that one's work tree.
	repository string
}

func (s transition) isEdit() bool { return s.editorPath != "" }

// pathTransitions holds the transitions of each path, the oldest first. The paths are absolute and hold no link.
type pathTransitions map[string][]transition

// A fileHistory is what some turns have done to files.
type fileHistory struct {
	transitions pathTransitions
	// repos holds what they have done in git folders, by the top of each work tree.
	repos map[string]*repoHistory
	// lost holds the calls whose checkpoints cannot be read.
	lost map[string]error
}

func newFileHistory() *fileHistory {
	return &fileHistory{transitions: pathTransitions{}, repos: map[string]*repoHistory{}, lost: map[string]error{}}
}

// readFileHistory fails if a newer belay has written one of the checkpoints.
func readFileHistory(archive *checkpoint.Archive, events []session.Event) (*fileHistory, error) {
	h := newFileHistory()
	for order, event := range events {
		switch e := event.(type) {
		case session.FileChanged:
			h.addEdit(order, e)
		case otherCheckpoint:
			saved, contents, _ := archive.Load(e.Store, e.Name) // then it has no changes
			h.addOther(order, saved, contents)
		case session.Checkpoint:
			if e.Name == "" {
				continue
			}
			saved, contents, err := archive.Load(e.Store, e.Name)
			if errors.Is(err, fault.ErrNewer) {
				return nil, err
			} else if err != nil {
				h.lost[e.Call] = err
			}
			h.addCheckpoint(order, saved, contents)
		}
	}
	return h, nil
}

func (h *fileHistory) addEdit(order int, e session.FileChanged) {
	s := transition{before: inMemory(e.Before), after: version{Entry: kind(checkpoint.File), anyMode: true, contentHash: e.After}, logIndex: order, editorPath: e.Path}
	s.before.Mode, s.before.anyMode = e.Mode, e.Mode == 0
	if e.Created {
		s.before = version{}
	}
	if e.Deleted {
		s.after = version{}
	}
	target := e.Target
	if target == "" { // format 1 has none
		target = paths.Resolve(e.Path)
	}
	h.transitions[target] = append(h.transitions[target], s)
	for range e.NewFolders {
		target = filepath.Dir(target)
		h.transitions[target] = append(h.transitions[target], transition{after: version{Entry: kind(checkpoint.Folder), anyMode: true}, logIndex: order, editorPath: target})
	}
}

func (h *fileHistory) addCheckpoint(order int, saved checkpoint.Checkpoint, contents *checkpoint.Reader) {
	for _, c := range saved.Changes {
		s := transition{before: stored(c.Before, contents), after: stored(c.After, contents), skipReason: c.SkipReason, logIndex: order, repository: string(c.Repository)}
		if s.repository == "" {
			h.transitions[string(c.Path)] = append(h.transitions[string(c.Path)], s)
		} else {
			h.repo(s.repository).add(c, s, contents, saved.RanGit)
		}
	}
}

func (h *fileHistory) repo(top string) *repoHistory {
	if h.repos[top] == nil {
		h.repos[top] = &repoHistory{top: top, files: pathTransitions{}}
	}
	return h.repos[top]
}

// An otherCheckpoint is one that came after a turn's start, and is not that turn's: that of a
// turn which has been undone, say. Only its moves of HEAD count, since those have stayed.
type otherCheckpoint struct{ session.Checkpoint }

func (h *fileHistory) addOther(order int, saved checkpoint.Checkpoint, contents *checkpoint.Reader) {
	for _, c := range saved.Changes {
		if c.Before.Kind == checkpoint.Refs {
			repo := h.repo(string(c.Repository))
			repo.otherRefs = append(repo.otherRefs, readRefsTransition(c, contents, order))
		}
	}
}

// Why a path is not as it was before the turn.
var (
	errChangedSince  = errors.New("it has been changed since")
	errChangedDuring = errors.New("someone else changed it in between")
)

// rewind reverts the transitions from the last to the first, starting from the version now. It skips
// one whose result is not the current version, since that was never written or has been reverted
// already. If the result is not what the path held before them all, the error says why.
func rewind(now version, transitions []transition) (version, error) {
	why := errChangedSince
	for _, s := range slices.Backward(transitions) {
		if s.skipReason != "" {
			return now, errors.New(s.skipReason)
		}
		if !now.is(s.after) {
			continue
		}
		before := s.before
		if before.anyMode && !now.anyMode && now.Kind == checkpoint.File { // an edit keeps the mode
			before.Mode, before.anyMode = now.Mode, false
		}
		now, why = before, errChangedDuring
	}
	if len(transitions) > 0 && !now.is(transitions[0].before) {
		return now, why
	}
	return now, nil
}

// unbrokenRuns splits transitions where someone else has changed the path between two of them.
func unbrokenRuns(transitions []transition) (all [][]transition) {
	start := 0
	for i := 1; i <= len(transitions); i++ {
		if i == len(transitions) || !transitions[i].before.sameContent(transitions[i-1].after) || transitions[i].skipReason != transitions[i-1].skipReason {
			all, start = append(all, transitions[start:i]), i
		}
	}
	return all
}

// replacedContents returns the contents that the transitions have replaced, and may not have written themselves.
func replacedContents(transitions []transition) (all []version) {
	for _, run := range unbrokenRuns(transitions) {
		for i, s := range run {
			// What looks like a command's work, the user may have saved while that ran.
			isOwn := i > 0 && (run[i-1].isEdit() || s.before.Size > maxInMemory)
			if !isOwn && s.before.Kind == checkpoint.File && !slices.ContainsFunc(all, s.before.sameContent) {
				all = append(all, s.before)
			}
		}
	}
	return all
}
