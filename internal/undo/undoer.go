package undo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/undo/checkpoint"
	"github.com/belay/belay/session"
)

// An Undoer takes changes to files back, and shows them.
type Undoer struct {
	docs           *Documents
	tracker        *checkpoint.Tracker
	state, session string
}

// A Report says what an undo or a redo has done.
type Report struct {
	// Files are those that were not as they were to be.
	Files []PathResult
	// Restored lists what was restored in git. Remains lists what stays there, and how to revert that by
	// hand.
	Restored, Remains []string
	// Lost holds the calls whose checkpoints cannot be read.
	Lost map[string]error
	// Replaced is the folder with what it has replaced or removed. Earlier is the one with
	// what the turn replaced, where that is not back in the project. Either may be empty.
	Replaced, Earlier string
}

// Flush logs what the running commands have changed so far. Call it before the log is read.
func (u *Undoer) Flush(ctx context.Context) error { return u.tracker.Flush(ctx) }

// CopiesName returns the name of the folder of copies for one of this session's undos.
func (u *Undoer) CopiesName(undo string) string { return u.session + "/" + undo }

// Folder returns where the copies of an undo are, or "" if there are none.
func (u *Undoer) Folder(name string) string {
	if c, err := u.copies(name); err == nil && (c.has(replacedFolder) || c.has(earlierFolder)) {
		return c.folder
	}
	return ""
}

func (u *Undoer) copies(name string) (*copies, error) {
	folder, err := copiesFolder(u.state, name)
	return &copies{folder: folder, own: u.docs.folders()[0]}, err
}

// A Request says what to undo.
type Request struct {
	// Changes are the turns' FileChanged and Checkpoint events, with each [otherCheckpoint] among them.
	Changes []session.Event
	// FormerFolders are those that the session has left because they had gone.
	FormerFolders []string
	// Copies names the folder for all that the undo replaces. Kept is called once that is there.
	Copies string
	Kept   func(folder string) error
}

// Undo takes changes back, as far as no one else has changed a file since. After an error
// or a crash, the same request finishes the work.
func (u *Undoer) Undo(ctx context.Context, request Request) (Report, error) {
	archive := checkpoint.OpenArchive(ctx, u.state)
	defer archive.Close()
	h, err := readFileHistory(archive, request.Changes)
	if err != nil {
		return Report{}, err
	}
	c, err := u.copies(request.Copies)
	if err != nil {
		return Report{}, err
	}
	folders := append(u.docs.folders(), h.removedFolders(request.FormerFolders)...)
	repos := h.reposOf(folders)
	defer u.tracker.BeginWrite(ctx, h.paths(repos))()
	report := Report{Lost: h.lost}
	kept := sync.OnceValue(func() error { return request.Kept(filepath.Join(c.folder, replacedFolder)) })

	// The git folders come first, so that git can say which files have moved with HEAD.
	repairs := pathTransitions{}
	for _, repo := range repos {
		if repo.isNew() {
			continue
		}
		if err := repo.restoreObjects(&report); err != nil {
			return report, err
		}
		maps.Copy(repairs, repo.repairs(ctx))
	}
	repaired := (&targetChooser{docs: u.docs, folders: folders, isRepair: true}).restorations(ctx, repairs)
	if err := u.backUpAndApply(ctx, c, repaired, kept); err != nil {
		return report, err
	}

	p := targetChooser{docs: u.docs, folders: folders}
	for _, repo := range repos {
		repo.move = repo.readGitMove(ctx)
		if repo.move != nil {
			p.moves = append(p.moves, repo.move)
		}
		maps.Copy(h.transitions, repo.userFiles(repairs))
	}
	all := p.restorations(ctx, h.transitions)
	if err := u.backUpAndApply(ctx, c, all, kept); err != nil {
		return report, err
	}
	if err := c.keepEarlier(all); err != nil {
		return report, err
	}
	for _, repo := range repos {
		repo.finish(ctx, all, c, &report)
	}
	if !slices.ContainsFunc(repos, (*repoHistory).isDestroyed) { // which has a line of its own
		all = append(all, repaired...)
	}
	report.describe(c, all)
	return report, ctx.Err()
}

// removedFolders returns those of these folders that the turns have removed.
func (h *fileHistory) removedFolders(among []string) (removed []string) {
	for _, folder := range among {
		folder = paths.Resolve(folder)
		if transitions := h.transitions[folder]; len(transitions) > 0 && transitions[len(transitions)-1].after.Kind == checkpoint.Absent {
			removed = append(removed, folder)
		}
	}
	return removed
}

// Redo takes back the undo whose copies have the name undone, as far as no one has changed
// a file since. It keeps what it replaces as Undo does, and calls kept as Undo calls [Request.Kept].
func (u *Undoer) Redo(ctx context.Context, undone, name string, kept func(folder string) error) (Report, error) {
	from, fromErr := u.copies(undone)
	c, err := u.copies(name)
	if err = errors.Join(fromErr, err); err != nil {
		return Report{}, err
	}
	r, err := from.readRecord()
	if errors.Is(err, fs.ErrNotExist) { // it changed no file
		return Report{}, nil
	} else if err != nil {
		return Report{}, err
	}
	h := newFileHistory()
	if h.transitions, err = from.transitions(r); err != nil {
		return Report{}, err
	}
	defer u.tracker.BeginWrite(ctx, h.paths(nil))()
	p := targetChooser{docs: u.docs, folders: u.docs.folders()}
	all := p.restorations(ctx, h.transitions)
	if err := u.backUpAndApply(ctx, c, all, func() error { return kept(filepath.Join(c.folder, replacedFolder)) }); err != nil {
		return Report{}, err
	}
	var report Report
	redoStaged(ctx, r.Staged, p.folders, &report)
	report.describe(c, all)
	if slices.ContainsFunc(report.Files, func(o PathResult) bool { return o.Left != nil }) && from.has(replacedFolder) {
		report.Earlier = filepath.Join(from.folder, replacedFolder)
	}
	return report, nil
}

func (u *Undoer) backUpAndApply(ctx context.Context, c *copies, all []*restoration, kept func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := c.keepReplaced(all); err != nil {
		return fmt.Errorf("the copies could not be made in %s: %w", c.folder, err)
	}
	if c.has(replacedFolder) {
		if err := kept(); err != nil {
			return err
		}
	}
	return apply(ctx, u.docs, all)
}

// describe leaves out what would only be noise, such as a folder that stays since it is in use.
func (report *Report) describe(c *copies, all []*restoration) {
	for _, r := range all {
		isOneOf := func(errs ...error) bool {
			return slices.ContainsFunc(errs, func(err error) bool { return errors.Is(r.Left, err) })
		}
		isFolderInUse := r.IsFolder && (isOneOf(errNotEmpty, errChangedSince, errOutside) || r.transitions[len(r.transitions)-1].skipReason != "")
		if !isOneOf(errAsBefore, errMoved) && !isFolderInUse && !isGitInternal(r.file.Real) {
			report.Files = append(report.Files, r.PathResult)
		}
	}
	if c.has(replacedFolder) {
		report.Replaced = filepath.Join(c.folder, replacedFolder)
	}
	if c.has(earlierFolder) {
		report.Earlier = filepath.Join(c.folder, earlierFolder)
	}
}

// paths returns all that an undo may write.
func (h *fileHistory) paths(repos []*repoHistory) (all []string) {
	for path, transitions := range h.transitions {
		// A folder would stand for all that it holds.
		if transitions[0].before.Kind != checkpoint.Folder || transitions[len(transitions)-1].after.Kind != checkpoint.Folder {
			all = append(all, path)
		}
	}
	for _, repo := range repos {
		all = append(all, filepath.Join(repo.top, ".git"))
	}
	return all
}
