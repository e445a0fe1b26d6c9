package sandbox

import (
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belay/belay/internal/paths"
)

// A Review is what is needed when a sandboxed command has ended. It is stored beside the command's output,
// for a belay that picks the command up.
type Review struct {
	// OnFailure is the line for the model if the command fails. Always is for one that succeeds.
	OnFailure string `json:"onFailure"`
	Always    string `json:"always,omitempty"`
	// Watched are the paths that Before has read.
	Watched []string `json:"watched,omitempty"`
	Before  snapshot `json:"before,omitempty"`
	Tips    refTips  `json:"tips,omitempty"`
	// Mounted has what git's index held, in hex, for each tracked file that the command cannot replace.
	Mounted map[string]string `json:"mounted,omitempty"`
}

// Review reads the watched paths, just before the command starts.
func (s *Session) Review(c Confinement) *Review {
	r := &Review{OnFailure: c.explainFailure(), Watched: c.watched, Before: takeSnapshot(c.watched), Tips: c.tips, Mounted: map[string]string{}}
	// The model hears which files are hidden from its first command that could miss them.
	r.Always = c.explainUnseen(len(c.secrets) > 0 && !c.command.Script.ChangesNothing() && !c.command.Script.Runs("git") && !s.watches.toldOfSecrets.Swap(true))
	for file, object := range c.mounted {
		r.Mounted[file] = hex.EncodeToString([]byte(object))
	}
	return r
}

// watches are the reviews of the commands that are running.
type watches struct {
	toldOfSecrets atomic.Bool

	mu   sync.Mutex
	open []*Review
}

// ExcludeChanges keeps what changes until done is called out of the reviews of the commands that already run.
// It is for a call whose changes are approved or reviewed separately.
func (s *Session) ExcludeChanges() (done func()) {
	w := &s.watches
	w.mu.Lock()
	defer w.mu.Unlock()
	before := map[*Review]snapshot{}
	for _, r := range w.open {
		before[r] = takeSnapshot(r.Watched)
	}
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		for r, was := range before {
			if slices.Contains(w.open, r) {
				r.Before = r.Before.with(was, takeSnapshot(r.Watched))
			}
		}
	}
}

// Watch registers a running command. finish is called when that has ended, and returns what the model must
// know. leave must be called in any case.
func (s *Session) Watch(r *Review) (finish func(context.Context) []string, leave func()) {
	w := &s.watches
	w.mu.Lock()
	defer w.mu.Unlock()
	w.open = append(w.open, r)
	leave = func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.open = slices.DeleteFunc(w.open, func(other *Review) bool { return other == r })
	}
	return func(ctx context.Context) []string {
		leave()
		return []string{s.findLeftBehind(ctx, r), s.settleChanges(ctx, r)}
	}, leave
}

// settleChanges asks the user about each protected path that has changed, and takes back what they do not allow.
func (s *Session) settleChanges(ctx context.Context, r *Review) string {
	changed := r.Before.changes(ctx, takeSnapshot(r.Watched), r.Tips)
	if len(changed) == 0 {
		return ""
	}
	refused, err := s.opts.Keep(ctx, changed)
	if err == nil {
		return ""
	}
	if !refused && ctx.Err() != nil { // the user has stopped the work, and so is there to look
		s.opts.Warn(fmt.Sprintf("While a sandboxed command ran, %s changed, which can decide what runs later. If that was not you, look at it.", listPaths(s.opts.Dir, changed)))
		return ""
	}
	names := listPaths(s.opts.Dir, changed)
	aside := filepath.Join(s.folder(), "taken-back", time.Now().Format("20060102-150405.000"))
	if err := r.Before.restore(changed, takeSnapshot(r.Watched), aside); err != nil {
		s.opts.Warn(fmt.Sprintf("The change to %s could not be taken back: %v. Whatever has been moved is in %s.", names, err, aside))
		return fmt.Sprintf("While it ran, the protected %s changed. That was not allowed, and could not be taken back.", names)
	}
	s.opts.Warn(fmt.Sprintf("The change to %s was taken back. What was written is in %s.", names, aside))
	return fmt.Sprintf("While it ran, the protected %s changed. That was not allowed, so it was taken back; do not try it another way.", names)
}

// findLeftBehind notices when git inside a script has moved on without a protected file.
func (s *Session) findLeftBehind(ctx context.Context, r *Review) string {
	files := slices.Sorted(maps.Keys(r.Mounted))
	if len(files) == 0 || len(files) > maxProtected {
		return ""
	}
	repo, _ := repositoryOf(filepath.Dir(files[0]))
	files = slices.DeleteFunc(files, func(file string) bool { return !repo.hasInWorkTree(file) })
	if len(files) == 0 {
		return ""
	}
	now, err := readIndex(ctx, &s.facts.gitOf(repo.top()).indexAfter, repo, files)
	behind := slices.DeleteFunc(files, func(file string) bool {
		return hex.EncodeToString([]byte(now[file])) == r.Mounted[file] || !paths.Exists(file) || now.hasContent(file)
	})
	if err != nil || len(behind) == 0 {
		return ""
	}
	return fmt.Sprintf("git's index has moved on, but git could not replace the protected %s, which may now look changed. "+
		"Look at git status, and mend that in a call that runs only git, such as git restore.", listPaths(s.opts.Dir, behind))
}
