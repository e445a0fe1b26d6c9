package engine

import (
	"context"
	"os"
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
	// looks has the last look at each file, if that found it as the model left it.
	looks   map[string]look
	asksAll bool
	// editorIsSlow stops the checks from a missed editorWait to the next turn.
	editorIsSlow bool
}

type look struct {
	hash string
	// trimmed is the digest without the space at the lines' ends, which editors remove as they save.
	trimmed  string
	modified time.Time
	size     int64
}

// A finding is what a written file holds now.
type finding struct {
	fold.WrittenFile
	doc undo.Document
	now look
	// loaded is false if the file is as at the last look, or cannot be read.
	loaded bool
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
	var files []finding
	w.journal.Update(func(tx *journal.Tx) {
		runs = append(runs, tx.State.Runs...)
		for _, f := range tx.State.Written {
			if tx.State.Call(f.Call) == nil { // else it may be about to be written
				files = append(files, finding{WrittenFile: f})
			}
		}
	})
	if len(files) == 0 || w.editorIsSlow {
		return
	}
	asking, cancel := context.WithTimeout(ctx, editorWait)
	defer cancel()
	var loading sync.WaitGroup
	for i := range files {
		loading.Go(func() { w.load(asking, &files[i], asksEditor(len(files)-1-i)) })
	}
	loading.Wait()
	w.editorIsSlow = asking.Err() != nil
	w.journal.Update(func(tx *journal.Tx) { w.record(tx, files, runs) })
}

func (w *writtenFiles) load(ctx context.Context, f *finding, asksEditor bool) {
	info, err := os.Stat(f.Real)
	if err == nil {
		f.now.size = info.Size()
	} else if info, err = os.Stat(paths.NearestFolder(filepath.Dir(f.Real))); err != nil { // which has the time of the removal
		return
	}
	f.now.modified = info.ModTime()
	last := w.looks[f.Real]
	if !asksEditor && last.hash == f.Hash && last.size == f.now.size && last.modified.Equal(f.now.modified) {
		return
	}
	if f.Hash == fold.NoFile && !paths.Exists(f.Real) { // an editor may keep the buffer of a deleted file
		return
	}
	f.doc, err = w.docs.Load(ctx, undo.Locate(w.folders(), f.Path))
	f.loaded, f.now.hash, f.now.trimmed = err == nil && f.doc.EditorErr == nil, f.doc.Hash(), trimmedDigest(f.doc.Text)
}

func trimmedDigest(text string) string {
	var trimmed strings.Builder
	for line := range strings.Lines(strings.TrimRight(text, " \t\r\n")) {
		trimmed.WriteString(strings.TrimRight(line, " \t\r\n") + "\n")
	}
	return undo.Digest(trimmed.String())
}

func (w *writtenFiles) record(tx *journal.Tx, files []finding, runs []fold.Run) {
	looks := make(map[string]look, len(files))
	var (
		news   []string
		events []session.Event
	)
	for _, f := range files {
		last := w.looks[f.Real]
		looks[f.Real] = last
		// A subagent may have written it again meanwhile.
		if !f.loaded || !slices.ContainsFunc(tx.State.Written, func(now fold.WrittenFile) bool { return now.Real == f.Real && now.Hash == f.Hash }) {
			continue
		}
		isKnown := f.now.hash == f.Hash || !f.isPutBack() && f.doc.Exists &&
			(tx.State.Seen[f.Real] == undo.Digest(f.doc.Text) || last.hash == f.Hash && last.trimmed == f.now.trimmed)
		if own, doubt := f.byOwnWork(runs); !isKnown && !own {
			news = append(news, "- "+redact.Visible(paths.Short(w.dir, f.Path))+" "+f.describe()+doubt)
			events = append(events, session.FileChecked{Path: f.Real})
			continue
		}
		if looks[f.Real] = f.now; f.now.hash != f.Hash {
			events = append(events, session.FileChecked{Path: f.Real, Hash: f.now.hash})
		}
	}
	w.looks = looks
	if news != nil {
		tx.Record(session.Remark{Text: "Since you wrote these files, the user or another program has changed them:\n" + strings.Join(news, "\n") +
			"\nRead such a file again before you rely on it. Do not repeat an edit that was put back, unless the user asks for it."})
	}
	tx.Record(events...)
}

func (f finding) isPutBack() bool { return slices.Contains(f.Earlier, f.now.hash) }

// restoresFiles matches the programs that put files back without naming them.
var restoresFiles = plaintext.LazyRegexp(`\b(git|hg|jj|svn|patch)\b`)

// byOwnWork reports whether a change counts as the work of the model's calls. If one of them
// may have made it nevertheless, doubt says so.
func (f finding) byOwnWork(runs []fold.Run) (own bool, doubt string) {
	at := f.now.modified
	for _, run := range runs {
		if f.doc.Unsaved || at.Before(run.From.Add(-clockSlack)) || !run.Until.IsZero() && at.After(run.Until) {
			continue
		}
		isAimed := run.Call == "" || strings.Contains(run.Input, filepath.Base(f.Path)) || restoresFiles().MatchString(run.Input)
		besideServer := run.Endless && run.Until.IsZero() && at.After(run.From.Add(endlessStart))
		// A user reviews edits while the tests run, and few commands restore the very content of before.
		if isAimed || !besideServer && (!f.isPutBack() || !f.doc.Exists) {
			return true, ""
		}
		doubt = " (unless a call of yours that was running did that)"
	}
	return false, doubt
}

func (f finding) describe() string {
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
