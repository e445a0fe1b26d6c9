package engine

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/undo"
	"github.com/belay/belay/internal/undo/checkpoint"
	"github.com/belay/belay/session"
)

const (
	// buffersPerStep is how many of the newest files the editor is asked about within a turn. At a turn's start it is all.
	buffersPerStep = 4
	// editorWait is how long a step waits for the editor's texts.
	editorWait = 2 * time.Second
	// endlessStart is how long the changes after the start of a server, or the like, count as its own.
	endlessStart = 5 * time.Second
	// clockSlack allows for the coarse clock of files' timestamps.
	clockSlack = 10 * time.Millisecond
)

// writtenFiles tells the model when someone else has changed a file that it wrote. An editor does not say
// when its user rejects an edit.
type writtenFiles struct {
	journal *journal.Journal
	docs    *undo.Documents
	dir     string
	folders func() []string

	mu sync.Mutex
	// known has each file's state at the last check that found it as the model left it.
	known   map[string]fileState
	asksAll bool
	// editorIsSlow keeps the checks to the disk, from a missed editorWait to the next turn.
	editorIsSlow bool
}

type fileState struct {
	hash string
	// trimmed is the digest without the space at the lines' ends, which editors remove as they save.
	trimmed string
	// unsaved is set if only the editor has this content.
	unsaved bool
	// changed is the inode's time where the system has one, since `mv` and `cp -p` keep an old time of modification.
	changed time.Time
	size    int64
}

// A checkedFile is a written file with what it holds now.
type checkedFile struct {
	fold.WrittenFile
	doc undo.Document
	now fileState
	// loaded is false if the file is as at the last check, or cannot be read.
	loaded bool
	// diskOnly is set if the editor has not said what it holds.
	diskOnly bool
}

// startTurn has the next step ask the editor about every file.
func (w *writtenFiles) startTurn() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.asksAll, w.editorIsSlow = true, false
}

// beforeStep checks the disk, and the editor's buffers.
func (w *writtenFiles) beforeStep(ctx context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.check(ctx, func(newer int) bool { return w.asksAll || newer < buffersPerStep })
	w.asksAll = false
}

// afterHooks notes what the user's hooks have done since they began, such as formatting at a turn's end.
func (w *writtenFiles) afterHooks(ctx context.Context, began time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.check(ctx, func(int) bool { return false }, fold.Run{From: began})
}

// check takes whether to ask the editor about a file that is unchanged on disk, by how many were written after it.
func (w *writtenFiles) check(ctx context.Context, asksEditor func(newer int) bool, runs ...fold.Run) {
	var files []checkedFile
	w.journal.Update(func(tx *journal.Tx) {
		runs = append(runs, tx.State.Runs...)
		for _, f := range tx.State.Written {
			if tx.State.Call(f.Call) == nil { // else it may be about to be written
				files = append(files, checkedFile{WrittenFile: f})
			}
		}
	})
	if len(files) == 0 {
		return
	}
	asking, cancel := context.WithTimeout(ctx, editorWait)
	defer cancel()
	var loading sync.WaitGroup
	for i := range files {
		loading.Go(func() { w.load(asking, &files[i], !w.editorIsSlow && asksEditor(len(files)-1-i)) })
	}
	loading.Wait()
	w.editorIsSlow = w.editorIsSlow || asking.Err() != nil
	w.journal.Update(func(tx *journal.Tx) { w.record(tx, files, runs) })
}

func (w *writtenFiles) load(ctx context.Context, f *checkedFile, asksEditor bool) {
	stat, err := checkpoint.Lstat(f.Real)
	if err == nil {
		f.now.size = stat.Size
	} else if stat, err = checkpoint.Lstat(paths.NearestFolder(filepath.Dir(f.Real))); err != nil { // which has the time of the removal
		return
	}
	f.now.changed = time.Unix(0, stat.Changed)
	last := w.known[f.Real]
	if !asksEditor && last.hash == f.Hash && last.size == f.now.size && last.changed.Equal(f.now.changed) {
		return
	}
	if f.Hash == fold.NoFile && !paths.Exists(f.Real) { // an editor may keep the buffer of a deleted file
		return
	}
	file := undo.Locate(w.folders(), f.Path)
	if !w.editorIsSlow {
		f.doc, err = w.docs.Load(ctx, file)
	}
	f.diskOnly = w.editorIsSlow || err != nil || f.doc.EditorErr != nil
	if f.diskOnly {
		f.doc, err = undo.LoadFromDisk(file)
	}
	f.loaded = err == nil
	f.now.hash = f.doc.Hash()
	f.now.trimmed = trimmedDigest(f.doc.Text)
	f.now.unsaved = f.doc.Unsaved
}

func trimmedDigest(text string) string {
	var trimmed strings.Builder
	for line := range strings.Lines(strings.TrimRight(text, " \t\r\n")) {
		trimmed.WriteString(strings.TrimRight(line, " \t\r\n") + "\n")
	}
	return undo.Digest(trimmed.String())
}

func (w *writtenFiles) record(tx *journal.Tx, files []checkedFile, runs []fold.Run) {
	known := make(map[string]fileState, len(files))
	var (
		news   []string
		events []session.Event
	)
	for _, f := range files {
		last := w.known[f.Real]
		known[f.Real] = last
		// A subagent may have written it again meanwhile.
		if !f.loaded || !slices.ContainsFunc(tx.State.Written, func(now fold.WrittenFile) bool { return now.Real == f.Real && now.Hash == f.Hash }) {
			continue
		}
		isKnown := f.now.hash == f.Hash || !f.isPutBack() && f.doc.Exists &&
			(tx.State.Seen[f.Real] == undo.Digest(f.doc.Text) || last.hash == f.Hash && last.trimmed == f.now.trimmed)
		if own, doubt := f.byOwnWork(runs); !isKnown && !own {
			wasOnDisk := last.hash == f.Hash && !last.unsaved
			if f.diskOnly && !wasOnDisk { // the editor may hold the model's text, and not have saved it
				continue
			}
			news = append(news, "- "+redact.Visible(paths.Short(w.dir, f.Path))+" "+f.describe()+doubt)
			events = append(events, session.FileChecked{Path: f.Real})
			continue
		}
		known[f.Real] = f.now
		if f.now.hash != f.Hash {
			events = append(events, session.FileChecked{Path: f.Real, Hash: f.now.hash})
		}
	}
	w.known = known
	if news != nil {
		tx.Record(session.Remark{Text: "Since you wrote these files, the user or another program has changed them:\n" + strings.Join(news, "\n") +
			"\nRead such a file again before you rely on it. Do not repeat an edit that was put back, unless the user asks for it."})
	}
	tx.Record(events...)
}

func (f checkedFile) isPutBack() bool { return slices.Contains(f.Earlier, f.now.hash) }

// restoresFiles matches the programs that put files back without naming them.
var restoresFiles = plaintext.LazyRegexp(`\b(git|hg|jj|svn|patch)\b`)

// byOwnWork reports whether a change counts as the work of the model's calls. If one of them
// may have made it nevertheless, doubt says so.
func (f checkedFile) byOwnWork(runs []fold.Run) (own bool, doubt string) {
	at := f.now.changed
	for _, run := range runs {
		if f.doc.Unsaved || at.Before(run.From.Add(-clockSlack)) || !run.Until.IsZero() && at.After(run.Until) {
			continue
		}
		mayTarget := run.Call == "" || strings.Contains(run.Input, filepath.Base(f.Path)) || restoresFiles().MatchString(run.Input)
		besideServer := run.Endless && run.Until.IsZero() && at.After(run.From.Add(endlessStart))
		// A user reviews edits while the tests run, and few commands restore the very content of before.
		if mayTarget || !besideServer && (!f.isPutBack() || !f.doc.Exists) {
			return true, ""
		}
		doubt = " (unless a call of yours that was running did that)"
	}
	return false, doubt
}

func (f checkedFile) describe() string {
	var text string
	switch {
	case f.isPutBack() && !f.doc.Exists:
		text = "was deleted again: your new file was rejected"
	case f.isPutBack():
		text = "was put back as it was before: your edit was rejected"
	case !f.doc.Exists:
		text = "was deleted or moved"
	default:
		text = "was changed, which may have reverted a part of your edit"
	}
	if f.doc.Unsaved {
		text += ", in the editor and not saved yet"
	}
	return text
}
