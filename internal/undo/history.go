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

// A step is one change of a path.
type step struct {
	before, after version
	// doubt, if set, says why it is not taken back.
	doubt string
	// order is the place of its event in the log. The steps of one checkpoint share it.
	order int
	// editorPath is set for a file tool's change. It is the name that the editor knows.
	editorPath string
	// repository is set for a file in a git folder. It is the top of that one's work tree.
	repository string
}

func (s step) isEdit() bool { return s.editorPath != "" }

// pathSteps holds the steps of each path, the oldest first. The paths are absolute and hold no link.
type pathSteps map[string][]step

// A history is what some turns have done to files.
type history struct {
	steps pathSteps
	// repos holds what they have done in git folders, by the top of each work tree.
	repos map[string]*repoHistory
	// lost holds the calls whose checkpoints cannot be read.
	lost map[string]error
}

func newHistory() *history {
	return &history{steps: pathSteps{}, repos: map[string]*repoHistory{}, lost: map[string]error{}}
}

// readHistory fails if a newer belay has written one of the checkpoints.
func readHistory(archive *checkpoint.Archive, events []session.Event) (*history, error) {
	h := newHistory()
	for order, event := range events {
		switch e := event.(type) {
		case session.FileChanged:
			h.addEdit(order, e)
		case OtherCheckpoint:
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

func (h *history) addEdit(order int, e session.FileChanged) {
	s := step{before: inMemory(e.Before), after: version{Entry: kind(checkpoint.File), anyMode: true, stamp: e.After}, order: order, editorPath: e.Path}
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
	h.steps[target] = append(h.steps[target], s)
	for range e.NewFolders {
		target = filepath.Dir(target)
		h.steps[target] = append(h.steps[target], step{after: version{Entry: kind(checkpoint.Folder), anyMode: true}, order: order, editorPath: target})
	}
}

func (h *history) addCheckpoint(order int, saved checkpoint.Checkpoint, contents *checkpoint.Reader) {
	for _, c := range saved.Changes {
		s := step{before: stored(c.Before, contents), after: stored(c.After, contents), doubt: c.Doubt, order: order, repository: string(c.Repository)}
		if s.repository == "" {
			h.steps[string(c.Path)] = append(h.steps[string(c.Path)], s)
		} else {
			h.repo(s.repository).add(c, s, contents, saved.RanGit)
		}
	}
}

func (h *history) repo(top string) *repoHistory {
	if h.repos[top] == nil {
		h.repos[top] = &repoHistory{top: top, files: pathSteps{}}
	}
	return h.repos[top]
}

// An OtherCheckpoint is one that came after a turn's start, and is not that turn's: that of a
// turn which has been undone, say. Only its moves of HEAD count, since those have stayed.
type OtherCheckpoint struct{ session.Checkpoint }

func (h *history) addOther(order int, saved checkpoint.Checkpoint, contents *checkpoint.Reader) {
	for _, c := range saved.Changes {
		if c.Before.Kind == checkpoint.Refs {
			repo := h.repo(string(c.Repository))
			repo.otherRefs = append(repo.otherRefs, readRefsStep(c, contents, order))
		}
	}
}

// Why a path is not as it was before the turn.
var (
	errChangedSince  = errors.New("it has been changed since")
	errChangedDuring = errors.New("someone else changed it in between")
)

// rewind takes back each step whose outcome is the version in hand, from the last one.
// One that was never written, or is taken back already, fits nothing. If the result is not
// what the path held before the steps, the error says why.
func rewind(now version, steps []step) (version, error) {
	why := errChangedSince
	for _, s := range slices.Backward(steps) {
		if s.doubt != "" {
			return now, errors.New(s.doubt)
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
	if len(steps) > 0 && !now.is(steps[0].before) {
		return now, why
	}
	return now, nil
}

// runs splits steps where someone else has changed the path between two of them.
func runs(steps []step) (all [][]step) {
	start := 0
	for i := 1; i <= len(steps); i++ {
		if i == len(steps) || !steps[i].before.holdsSame(steps[i-1].after) || steps[i].doubt != steps[i-1].doubt {
			all, start = append(all, steps[start:i]), i
		}
	}
	return all
}

// replaced returns the contents that the steps have replaced, and may not have written themselves.
func replaced(steps []step) (all []version) {
	for _, run := range runs(steps) {
		for i, s := range run {
			// What looks like a command's work, the user may have saved while that ran.
			isOwn := i > 0 && (run[i-1].isEdit() || s.before.Size > maxWhole)
			if !isOwn && s.before.Kind == checkpoint.File && !slices.ContainsFunc(all, s.before.holdsSame) {
				all = append(all, s.before)
			}
		}
	}
	return all
}
