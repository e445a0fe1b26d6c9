package coding

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/tools/textedit"
	"github.com/belay/belay/internal/undo"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A change is what one call does to one file.
type change struct {
	undo.Edit
	// unread is set if the model has never seen the file, and stale if it has changed since.
	unread, stale bool
	// whole is set if the text does not come from the old one.
	whole bool
}

func (c *change) errStale() error {
	return fmt.Errorf("%s has changed since you read it, so nothing was written; read it again", c.Doc.Path)
}

// checkLoss refuses to drop text that the model has not seen, and that may be nowhere else.
func (c *change) checkLoss() error {
	if c.stale {
		return c.errStale()
	}
	if c.Doc.Unsaved && c.unread {
		return fmt.Errorf("%s has unsaved changes in the editor, so nothing was written; read it first, and keep them", c.Doc.Path)
	}
	return nil
}

func (c *change) overwrite(text string) error {
	if c.Doc.HasBOM() {
		text = strings.TrimPrefix(text, plaintext.MarkUTF8) // or it would have two
	}
	c.Text, c.whole = textedit.LikeLines(text, c.Doc.Text), true
	return c.checkLoss()
}

// maxDiff is the size up to which a diff holds the whole file, as editors expect.
const maxDiff = 64 << 10

func (c *change) diff() session.Diff {
	was, is, line := textedit.Changed(c.Doc.Text, c.Text)
	if len(c.Doc.Text)+len(c.Text) <= maxDiff {
		was, is = c.Doc.Text, c.Text
	}
	return session.Diff{Path: c.Doc.Path, Line: line, Old: was, New: is, Created: !c.Doc.Exists, Deleted: c.Deleted}
}

// A changeSet is the changes of one call, which are made all or none.
type changeSet struct {
	writer  *Writer
	files   map[string]undo.File // by the names that the model gave
	needs   []tool.Need
	changes []*change
}

// newChangeSet takes the names of all the files that may be added.
func newChangeSet(w *Writer, names ...string) *changeSet {
	s := &changeSet{writer: w, files: map[string]undo.File{}}
	for _, name := range names {
		s.files[name] = w.names.file(name)
		s.needs = append(s.needs, tool.Need{Access: tool.Write, Target: s.files[name].Path})
	}
	return s
}

// add has rewrite work out a file's change. A second for one file goes on from the first.
func (s *changeSet) add(ctx context.Context, name string, rewrite func(*change) error) error {
	w, f := s.writer, s.files[name]
	i := slices.IndexFunc(s.changes, func(c *change) bool { return c.Doc.Real == f.Real })
	if i < 0 {
		doc, err := w.docs.Load(ctx, f)
		err = cmp.Or(err, w.docs.CheckWritable(doc))
		if err != nil {
			return err
		}
		learnSecrets(doc)
		seen := w.session.Seen(f.Real)
		i, s.changes = len(s.changes), append(s.changes, &change{
			Edit: undo.Edit{Doc: doc, Text: doc.Text}, unread: seen == "", stale: doc.Exists && seen != "" && seen != undo.Digest(doc.Text),
		})
	}
	if err := rewrite(s.changes[i]); err != nil {
		return err
	}
	_, err := s.changes[i].After().Encoding.Encode(s.changes[i].Text)
	return err
}

// action returns what makes the changes, or what gives the model their refusal.
func (s *changeSet) action(refusal error) (tool.Action, error) {
	// In the background, a later edit of the same file could overtake this one.
	action := tool.Action{Needs: s.needs, Foreground: true}
	if refusal == nil {
		for _, c := range s.changes {
			action.Diffs = append(action.Diffs, c.diff())
			if c.From != nil { // or a move would be a way to read a secret
				action.Needs = append(action.Needs, readNeed(c.From.Path))
			}
		}
		action.Run = s.run
		return action, nil
	}
	if s.readable(slices.Collect(maps.Values(s.files))...) {
		return action, refusal
	}
	// The refusal quotes a file, which the model may not read without consent.
	action.Run = func(context.Context, tool.Call) (tool.Result, error) { return tool.Result{}, refusal }
	return action, nil
}

func (s *changeSet) readable(files ...undo.File) bool {
	policy := s.writer.session.Policy()
	return !slices.ContainsFunc(files, func(f undo.File) bool { return !policy.Judge(readNeed(f.Path)).Free() })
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
		report = append(report, describeChange(c, w.names.short, s.readable(c.Doc.File))...)
		changed = append(changed, Change{Path: c.Doc.Path, Before: c.Doc.Text, After: c.Text, Deleted: c.Deleted})
	}
	report = append(report, w.diagnose(ctx, call, changed))
	return tool.Text(strings.TrimSpace(strings.Join(report, "\n"))), nil
}

// refresh fails unless each change is still the one that the user has agreed to.
func (s *changeSet) refresh(ctx context.Context) error {
	for _, c := range s.changes {
		doc, err := s.writer.docs.Load(ctx, c.Doc.File)
		err = cmp.Or(err, s.writer.docs.CheckWritable(doc))
		if err != nil {
			return err
		}
		if doc.Exists != c.Doc.Exists || doc.Text != c.Doc.Text {
			return fmt.Errorf("%s changed while the user was being asked, so nothing was written; read it again", doc.Path)
		}
		c.Doc = doc
	}
	return nil
}

func (s *changeSet) writeAll(ctx context.Context, call string) error {
	var edits []*undo.Edit
	for _, c := range s.changes {
		edits = append(edits, &c.Edit)
	}
	defer s.writer.names.sandbox.ExcludeChanges()()
	if err := s.writer.edits.Apply(ctx, call, edits); err != nil {
		return err
	}
	for _, c := range s.changes {
		if !c.stale && !c.Deleted { // else the model still does not know all of it
			s.writer.session.Record(session.FileSeen{Path: c.Doc.Real, Digest: undo.Digest(c.Text)})
		}
	}
	return nil
}
