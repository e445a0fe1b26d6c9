package coding

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode/utf8"

	"github.com/belay/belay/internal/textedit"
)

// A document is a text file as the user sees it: the editor's buffer if there
// is one, else the disk.
type document struct {
	file
	exists   bool
	text     string
	encoding textedit.Encoding
	// direct is set if the editor would not keep the file's bytes.
	direct bool
	// conflict is set if text is the disk's, and the editor has other unsaved text.
	conflict bool
}

// digest names a text whatever its line ends, which editors change as they read.
func digest(text string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")))
	return hex.EncodeToString(sum[:12])
}

// load returns a document that does not exist, and no error, for a missing file.
func (w *Workspace) load(ctx context.Context, f file) (document, error) {
	doc := document{file: f, direct: !f.inProject}
	data, info, err := f.readAll()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return doc, err
	}
	if doc.exists = err == nil; doc.exists {
		if doc.text, doc.encoding, err = textedit.Decode(data); err != nil {
			return doc, fmt.Errorf("%s is %w, of %d bytes", f.path, err, len(data))
		}
	}
	doc.direct = doc.direct || !doc.encoding.IsUTF8() || !utf8.ValidString(doc.text)
	read := w.Host.Editor().Read
	if read == nil || doc.direct {
		return doc, nil
	}
	// An editor that cannot read the file leaves the disk's text standing.
	buffer, err := read(ctx, f.path)
	switch {
	case err != nil:
		return doc, ctx.Err()
	case !doc.exists:
		doc.text, doc.exists = buffer, buffer != "" && !w.buffers.known(f.real) // else it has been deleted
		if !doc.exists {
			doc.text = ""
		}
	default:
		stale, unsaved := w.buffers.compare(f.real, digest(buffer), digest(doc.text), info.ModTime())
		if doc.conflict, doc.direct = stale && unsaved, stale; !stale {
			doc.text = buffer
		}
	}
	return doc, nil
}

// save writes through the editor where it can, so that its buffer and its own
// undo keep up.
func (w *Workspace) save(ctx context.Context, doc document, text string) error {
	if doc.conflict {
		return fmt.Errorf("%s has changed on disk, and has unsaved changes in the editor too; ask the user to save or reload it", doc.path)
	}
	if err := doc.makeFolder(); err != nil {
		return err
	}
	if write := w.Host.Editor().Write; write != nil && !doc.direct {
		if err := write(ctx, doc.path, text); err != nil {
			return fmt.Errorf("the editor did not write %s: %w", doc.path, err)
		}
		w.buffers.forget(doc.real)
		return nil
	}
	if doc.encoding != (textedit.Encoding{}) {
		text = strings.TrimPrefix(text, "\ufeff") // an editor may have passed the mark on
	}
	data, err := doc.encoding.Encode(text)
	if err != nil {
		return err
	}
	return doc.replace(data)
}
