package coding

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/belay/belay/internal/text/charset"
	"github.com/belay/belay/internal/tools/textedit"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A change is what one call does to one file.
type change struct {
	// doc is the file as the user is shown it, and text what it is to hold.
	doc  document
	text string
	// unread is set if the model has never seen the file, and stale if it has changed since.
	unread, stale bool
	// whole is set if the text does not come from the old one.
	whole   bool
	deleted bool
	// from is the file that this one is moved from, if any.
	from *document
}

func (c *change) errStale() error {
	return fmt.Errorf("%s has changed since you read it, so nothing was written; read it again", c.doc.path)
}

// checkLoss refuses to drop text that the model has not seen, and that may be nowhere else.
func (c *change) checkLoss() error {
	if c.stale {
		return c.errStale()
	}
	if c.doc.unsaved && c.unread {
		return fmt.Errorf("%s has unsaved changes in the editor, so nothing was written; read it first, and keep them", c.doc.path)
	}
	return nil
}

func (c *change) overwrite(text string) error {
	if c.doc.encoding.Marked() || c.doc.mark != "" {
		text = strings.TrimPrefix(text, charset.MarkUTF8) // or it would have two
	}
	c.text, c.whole = textedit.LikeLines(text, c.doc.text), true
	return c.checkLoss()
}

// after returns the document as the change leaves it.
func (c *change) after() document {
	doc := c.doc
	if doc.text = c.text; c.from != nil {
		doc.encoding, doc.direct = c.from.encoding, true
	}
	return doc
}

// maxDiff is the size up to which a diff holds the whole file, as editors expect.
const maxDiff = 64 << 10

func (c *change) diff() session.Diff {
	was, is, line := textedit.Changed(c.doc.text, c.text)
	if len(c.doc.text)+len(c.text) <= maxDiff {
		was, is = c.doc.text, c.text
	}
	return session.Diff{Path: c.doc.path, Line: line, Old: was, New: is, Created: !c.doc.exists}
}

// A changeSet is the changes of one call, which are made all or none.
type changeSet struct {
	writer  *Writer
	files   map[string]file // by the names that the model gave
	needs   []tool.Need
	changes []*change
}

// newChangeSet takes the names of all the files that may be added.
func newChangeSet(w *Writer, names ...string) *changeSet {
	s := &changeSet{writer: w, files: map[string]file{}}
	for _, name := range names {
		s.files[name] = w.names.file(name)
		s.needs = append(s.needs, tool.Need{Access: tool.Write, Target: s.files[name].path})
	}
	return s
}

// add has rewrite work out a file's change. A second for one file goes on from the first.
func (s *changeSet) add(ctx context.Context, name string, rewrite func(*change) error) error {
	w, f := s.writer, s.files[name]
	i := slices.IndexFunc(s.changes, func(c *change) bool { return c.doc.real == f.real })
	if i < 0 {
		doc, err := w.docs.load(ctx, f)
		if err = cmp.Or(err, w.docs.checkWritable(doc)); err != nil {
			return err
		}
		seen := w.host.Seen(f.real)
		i, s.changes = len(s.changes), append(s.changes, &change{
			doc: doc, text: doc.text, unread: seen == "", stale: doc.exists && seen != "" && seen != digest(doc.text),
		})
	}
	if err := rewrite(s.changes[i]); err != nil {
		return err
	}
	_, err := s.changes[i].after().encoding.Encode(s.changes[i].text)
	return err
}

// action returns what makes the changes, or what gives the model their refusal.
func (s *changeSet) action(refusal error) (tool.Action, error) {
	// In the background, a later edit of the same file could overtake this one.
	action := tool.Action{Needs: s.needs, Foreground: true}
	if refusal == nil {
		for _, c := range s.changes {
			action.Diffs = append(action.Diffs, c.diff())
			if c.from != nil { // or a move would be a way to read a secret
				action.Needs = append(action.Needs, readNeed(c.from.path))
			}
		}
		action.Run = s.run
		return action, nil
	}
	if s.readable(slices.Collect(maps.Values(s.files))...) {
		return action, refusal
	}
	// The refusal quotes a file, which the model may not read without leave.
	action.Run = func(context.Context, tool.Call) (tool.Result, error) { return tool.Result{}, refusal }
	return action, nil
}

func (s *changeSet) readable(files ...file) bool {
	policy := s.writer.host.Policy()
	return !slices.ContainsFunc(files, func(f file) bool { return !policy.Judge(readNeed(f.path)).Free() })
}

func (s *changeSet) run(ctx context.Context, call tool.Call) (tool.Result, error) {
	w := s.writer
	if err := s.refresh(ctx); err != nil {
		return tool.Result{}, err
	}
	if err := s.writeAll(ctx, call.ID()); err != nil {
		return tool.Result{}, err
	}
	var (
		report  []string
		changed []Change
	)
	for _, c := range s.changes {
		report = append(report, describeChange(c, w.names.short, s.readable(c.doc.file))...)
		changed = append(changed, Change{Path: c.doc.path, Before: c.doc.text, After: c.text, Deleted: c.deleted})
	}
	report = append(report, w.diagnose(ctx, call, changed))
	return tool.Text(strings.TrimSpace(strings.Join(report, "\n"))), nil
}

// refresh fails unless each change is still the one that the user has agreed to.
func (s *changeSet) refresh(ctx context.Context) error {
	for _, c := range s.changes {
		doc, err := s.writer.docs.load(ctx, c.doc.file)
		if err = cmp.Or(err, s.writer.docs.checkWritable(doc)); err != nil {
			return err
		}
		if doc.exists != c.doc.exists || doc.text != c.doc.text {
			return fmt.Errorf("%s changed while the user was being asked, so nothing was written; read it again", doc.path)
		}
		c.doc = doc
	}
	return nil
}

func (s *changeSet) writeAll(ctx context.Context, call string) error {
	defer s.writer.tracker.Aside(ctx)()
	var made []session.FileChanged
	for _, c := range s.changes {
		logged, err := s.write(ctx, call, c)
		if made = append(made, logged...); err != nil {
			return s.rollBack(context.WithoutCancel(ctx), made, err)
		}
	}
	return nil
}

// fileChanged returns the event that lets a change of f's bytes be undone.
func fileChanged(call string, f file, before, after []byte) session.FileChanged {
	return session.FileChanged{Call: call, Path: f.path, Target: f.real, Before: before, After: stamp(after)}
}

// write makes one change, and returns what it has logged.
func (s *changeSet) write(ctx context.Context, call string, c *change) ([]session.FileChanged, error) {
	w, doc := s.writer, c.after()
	// The way back is on disk before the file changes. It is bytes, since an
	// edit can take away all that told the encoding.
	back := fileChanged(call, doc.file, c.doc.bytes(), doc.bytes())
	back.Created, back.NewFolders = !doc.exists, doc.missingFolders()
	if c.deleted {
		back.After, back.Deleted, back.Mode = "", true, doc.mode
	}
	if err := w.host.Commit(back); err != nil {
		return nil, fmt.Errorf("nothing was written, since it could not be undone: %w", err)
	}
	logged := []session.FileChanged{back}
	if c.deleted {
		return logged, doc.remove()
	}
	err := w.docs.save(ctx, doc)
	if err == nil && c.from != nil {
		err = doc.chmod(c.from.mode)
	}
	if err != nil {
		return logged, err
	}
	// An editor may format as it saves, and that is part of this change.
	if saved, err := w.docs.load(ctx, doc.file); err == nil && saved.exists && stamp(saved.bytes()) != back.After {
		logged = append(logged, fileChanged(call, doc.file, doc.bytes(), saved.bytes()))
		w.host.Record(logged[1])
		c.text = saved.text
	}
	if !c.stale { // else the model still does not know all of it
		w.host.Record(session.FileSeen{Path: doc.real, Digest: digest(c.text)})
	}
	return logged, nil
}

func (s *changeSet) rollBack(ctx context.Context, made []session.FileChanged, cause error) error {
	if len(s.changes) == 1 {
		return cause
	}
	for _, file := range s.writer.undoer.undoEdits(ctx, made) {
		if file.Err != nil {
			cause = fmt.Errorf("%w\n%s could not be put back: %w", cause, file.Path, file.Err)
		}
	}
	s.writer.undoer.removeFolders(newFolders(made...))
	for _, c := range s.changes {
		if !c.stale && !c.unread {
			s.writer.host.Record(session.FileSeen{Path: c.doc.real, Digest: digest(c.doc.text)})
		}
	}
	return fmt.Errorf("the other files are as they were, because %w", cause)
}
