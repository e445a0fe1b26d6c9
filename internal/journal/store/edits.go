package store

import (
	"bytes"
	"encoding/json"
	"errors"

	udiff "github.com/aymanbagabas/go-udiff"

	"github.com/belay/belay/session"
)

// Each change of a file holds all its old content. For a large file that is changed again,
// the store keeps only how that differs from the old content of the change before.
const (
	fileEditKind = "file_changed_again"
	largeFile    = 8 << 10
	// maxRemembered is how many bytes of old contents a writer holds for that.
	maxRemembered = 8 << 20
)

// A fileEdit is a [session.FileChanged] with splices in the place of Before. It is a stored format.
type fileEdit struct {
	session.FileChanged
	Splices []splice `json:"splices"`
}

// A splice replaces the bytes from Start up to End.
type splice struct {
	Start int    `json:"start"`
	End   int    `json:"end"`
	Bytes []byte `json:"bytes,omitempty"`
}

// oldContents holds the Before of each large file's last change, by path.
type oldContents map[string][]byte

// with returns a copy that has seen a change, without the other files that no longer fit.
func (files oldContents) with(change session.FileChanged) oldContents {
	next, size := oldContents{}, len(change.Before)
	for path, content := range files {
		size += len(content)
		if path != change.Path && size <= maxRemembered {
			next[path] = content
		}
	}
	if len(change.Before) >= largeFile {
		next[change.Path] = change.Before
	}
	return next
}

func (files oldContents) shorten(change session.FileChanged) (edit fileEdit, isShorter bool) {
	last, known := files[change.Path]
	if !known {
		return edit, false
	}
	size := 0
	for _, e := range udiff.Lines(string(last), string(change.Before)) {
		edit.Splices, size = append(edit.Splices, splice{e.Start, e.End, []byte(e.New)}), size+len(e.New)+32
	}
	// The way back must not rest on a library's idea of text.
	if again, err := spliced(last, edit.Splices); err != nil || !bytes.Equal(again, change.Before) || size > len(change.Before)/2 {
		return edit, false
	}
	edit.FileChanged = change
	edit.Before = nil
	return edit, true
}

func spliced(content []byte, splices []splice) ([]byte, error) {
	out, done := make([]byte, 0, len(content)), 0
	for _, s := range splices {
		if s.Start < done || s.End < s.Start || s.End > len(content) {
			return nil, errors.New("a file's change does not fit the one before")
		}
		out, done = append(append(out, content[done:s.Start]...), s.Bytes...), s.End
	}
	return append(out, content[done:]...), nil
}

// decode returns a row's event. With brief, it does not work a file's old content out.
func (files oldContents) decode(kind string, data []byte, brief bool) (session.Event, error) {
	if kind != fileEditKind {
		event, err := session.Decode(kind, data)
		if change, ok := event.(session.FileChanged); ok && !brief {
			files[change.Path] = change.Before
		}
		return event, err
	}
	var edit fileEdit
	err := json.Unmarshal(data, &edit)
	if err == nil && !brief {
		edit.Before, err = spliced(files[edit.Path], edit.Splices)
		files[edit.Path] = edit.Before
	}
	return edit.FileChanged, err
}
