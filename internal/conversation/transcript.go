package conversation

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/session"
)

// A transcript is a text file with the whole conversation, in which the model finds what has left its
// context. It holds the messages that [fold.History.Saved] counts, and is made again from the log if it is missing.
type transcript struct {
	journal *journal.Journal
	folder  string
}

func newTranscript(j *journal.Journal, sessionFolder string) *transcript {
	t := &transcript{journal: j, folder: filepath.Join(sessionFolder, "transcript")}
	j.Update(func(tx *journal.Tx) {
		tx.Observe(func(_ *journal.Tx, r session.Record, _ *fold.OpenCall) {
			switch r.Event.(type) {
			case session.Undo, session.Redo:
				t.discard()
			}
		})
	})
	return t
}

func (t *transcript) file() string { return filepath.Join(t.folder, "conversation.txt") }

func (t *transcript) discard() { _ = os.Remove(t.file()) } // there may be none

// offer tells the model of the file, once it has lost something. The next step sends that.
func (t *transcript) offer(ctx context.Context) {
	if journal.Get(t.journal, func(tx *journal.Tx) int { return tx.History.Saved() }) == 0 {
		return
	}
	if err := t.restore(ctx); err != nil {
		t.warn(ctx, err)
		return
	}
	fact := session.Fact{Topic: "transcript", Text: "Older results, arguments and messages leave your context, to save space. All of them are in the transcript, " + t.file() +
		". Search it with grep, for words or the ID in a placeholder, and read the lines that you need. For a file's present text, read the file again. " +
		"Placeholders are belay's: your calls ran with their whole arguments, and you must always write those out."}
	t.journal.Update(func(tx *journal.Tx) {
		if tx.History.Fact(fact.Topic) != fact.Text {
			tx.Record(fact)
		}
	})
}

// save adds the messages that the file lacks. It comes just before the history is cleared or summed up.
func (t *transcript) save(ctx context.Context) (saved bool) {
	err := t.restore(ctx)
	if err == nil {
		err = t.write(t.unsaved(), atomicfile.Append)
	}
	if err != nil {
		t.discard()
		t.warn(ctx, err)
	}
	return err == nil
}

func (t *transcript) warn(ctx context.Context, err error) {
	if ctx.Err() == nil {
		if failed, ok := errors.AsType[*fs.PathError](err); ok {
			err = failed.Err // its path may be that of a temporary file, and so differ each time
		}
		t.journal.WarnOnce(fmt.Sprintf("Old results are not cleared, since %s cannot be written: %v", t.file(), err))
	}
}

func (t *transcript) unsaved() []fold.Message {
	return journal.Get(t.journal, func(tx *journal.Tx) []fold.Message { return tx.History.Messages()[tx.History.Saved():] })
}

// restore writes a file that is missing, as after an undo or in a fork.
func (t *transcript) restore(ctx context.Context) error {
	if journal.Get(t.journal, func(tx *journal.Tx) int { return tx.History.Saved() }) == 0 {
		return t.write(nil, atomicfile.Write)
	}
	if paths.Exists(t.file()) {
		return nil
	}
	records, err := t.journal.Log().Records(ctx)
	if err != nil {
		return err
	}
	whole := fold.WholeHistory(records)
	return t.write(whole[:max(len(whole)-len(t.unsaved()), 0)], atomicfile.Write)
}

func (t *transcript) write(messages []fold.Message, put func(path string, data []byte) error) error {
	if err := os.MkdirAll(t.folder, 0o700); err != nil {
		return err
	}
	w := transcriptWriter{folder: t.folder}
	for _, m := range messages {
		w.message(m)
	}
	if w.err != nil {
		return w.err
	}
	return put(t.file(), bytes.ReplaceAll(w.text.Bytes(), []byte{0}, []byte("␀"))) // grep would take the file for binary
}

// A transcriptWriter writes messages as lines that can be searched. Images become files in its folder.
type transcriptWriter struct {
	folder string
	text   bytes.Buffer
	err    error
}

func (w *transcriptWriter) message(m fold.Message) {
	if m.User != nil {
		w.text.WriteString("\n=== user, or belay ===\n")
		w.parts(m.User)
	}
	for _, b := range m.Assistant {
		if b.Call != nil {
			w.call(b.Call)
		} else if b.Text != "" {
			fmt.Fprintf(&w.text, "\n=== you ===\n%s\n", b.Text)
		}
	}
	for _, r := range m.Results {
		fmt.Fprintf(&w.text, "\n=== result of call %s ===\n", r.ID)
		w.parts(r.Content)
	}
}

// call writes a text argument as it is, and not as JSON. Short ones come first, so that a path stands above its file's text.
func (w *transcriptWriter) call(c *fold.Call) {
	fmt.Fprintf(&w.text, "\n=== call %s of %s ===\n", c.ID, c.Name)
	arguments := c.Arguments()
	shortestFirst := func(a, b string) int {
		return cmp.Or(cmp.Compare(len(arguments[a]), len(arguments[b])), cmp.Compare(a, b))
	}
	for _, name := range slices.SortedFunc(maps.Keys(arguments), shortestFirst) {
		text := string(arguments[name])
		_ = json.Unmarshal(arguments[name], &text) // another type stays JSON
		fmt.Fprintf(&w.text, "%s: %s\n", name, text)
	}
}

func (w *transcriptWriter) parts(parts []session.Part) {
	for _, p := range parts {
		if p.URI != "" {
			fmt.Fprintln(&w.text, p.URI)
		}
		if len(p.Data) == 0 {
			fmt.Fprintln(&w.text, p.Text)
			continue
		}
		file := filepath.Join(w.folder, fmt.Sprintf("%.8x", sha256.Sum256(p.Data)))
		if !paths.Exists(file) {
			w.err = errors.Join(w.err, atomicfile.Write(file, p.Data))
		}
		fmt.Fprintf(&w.text, "(%s, saved as %s)\n", p.MIME, file)
	}
}
