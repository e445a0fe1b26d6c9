package undo

import (
	"bytes"
	"errors"
	"io"
	"os"
	"syscall"

	"github.com/belay/belay/internal/undo/checkpoint"
)

// A version is what a path holds at one time. The zero value is for one that does not exist.
type version struct {
	checkpoint.Entry
	// anyMode is set if Mode is not known, as in the log of an edit.
	anyMode bool
	// contentHash is all that is known of the content that an edit has written.
	contentHash string
	// open is nil if the content is not available.
	open func() (io.ReadSeekCloser, error)
}

func kind(k checkpoint.Kind) checkpoint.Entry {
	return checkpoint.Entry{Stat: checkpoint.Stat{Kind: k}}
}

// stored returns a version that a checkpoint names.
func stored(e checkpoint.Entry, contents *checkpoint.Reader) version {
	return version{Entry: e, open: func() (io.ReadSeekCloser, error) { return contents.Open(e) }}
}

// inMemory returns a file's version with these bytes.
func inMemory(data []byte) version {
	v := version{Entry: kind(checkpoint.File), anyMode: true, contentHash: contentHash(data)}
	v.open = func() (io.ReadSeekCloser, error) { return checkpoint.InMemory(data), nil }
	v.Object, _ = checkpoint.HashOf(bytes.NewReader(data), "") // memory does not fail
	v.Size = int64(len(data))
	return v
}

// onDisk returns the version that a path has now. It does not follow a link.
func onDisk(path string) (version, error) {
	stat, err := checkpoint.Lstat(path)
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return version{}, nil
	}
	return version{Entry: checkpoint.Entry{Stat: stat}, open: func() (io.ReadSeekCloser, error) {
		if stat.Kind == checkpoint.Link {
			target, err := os.Readlink(path)
			return checkpoint.InMemory([]byte(target)), err
		}
		return os.Open(path)
	}}, err
}

var errNoCopy = errors.New("belay has no copy of it")

func (v version) withContent(use func(content io.ReadSeeker) error) error {
	if v.open == nil {
		return errNoCopy
	}
	content, err := v.open()
	if err != nil {
		return err
	}
	defer content.Close()
	return use(content)
}

func (v version) read() (data []byte, err error) {
	if v.Size > maxInMemory {
		return nil, ErrTooLarge
	}
	err = v.withContent(func(content io.ReadSeeker) (err error) {
		data, err = io.ReadAll(content)
		return err
	})
	return data, err
}

// hash returns the content's hash, by the same algorithm as like, or "" if it cannot be read.
func (v version) hash(like checkpoint.Hash) (name checkpoint.Hash) {
	if v.Object != "" && (like == "" || len(v.Object) == len(like)) {
		return v.Object
	}
	if v.withContent(func(content io.ReadSeeker) (err error) {
		name, err = checkpoint.HashOf(content, like)
		return err
	}) != nil {
		return ""
	}
	return name
}

// is reports whether two versions have the same kind, mode and content.
func (v version) is(other version) bool {
	return (v.anyMode || other.anyMode || v.Mode == other.Mode) && v.sameContent(other)
}

func (v version) sameContent(other version) bool {
	switch {
	case v.Kind != other.Kind:
		return false
	case !v.Kind.HasContent():
		return true
	case v.contentHash != "" && other.contentHash != "":
		return v.contentHash == other.contentHash
	case v.open == nil && v.contentHash != "":
		return other.sameContent(v)
	case other.open == nil && other.contentHash != "":
		data, err := v.read()
		return err == nil && contentHash(data) == other.contentHash
	case v.Kind == checkpoint.File && v.Size != other.Size:
		return false
	case v.Object != "" && other.Object != "" && len(v.Object) == len(other.Object):
		return v.Object == other.Object
	case v.Changed != 0 && v.Stat == other.Stat && !v.Racy && !other.Racy:
		return true
	case other.Object != "":
		return v.hash(other.Object) == other.Object
	case v.Object != "":
		return other.hash(v.Object) == v.Object
	}
	if a, b := v.hash(""), other.hash(""); a != "" && b != "" {
		return a == b
	}
	return v.Modified == other.Modified // one of them was too large for a copy
}

// isBlob reports whether git's blob with this hash has this content. The empty hash stands for no
// file.
func (v version) isBlob(blob checkpoint.Hash) (same bool) {
	if blob == "" || !v.Kind.HasContent() {
		return blob == "" && !v.Kind.HasContent()
	}
	if v.Blob == blob || v.Object == blob {
		return true
	}
	_ = v.withContent(func(content io.ReadSeeker) error { // then it is not known to be
		same, _ = checkpoint.MatchBlob(content, v.hash(""), blob)
		return nil
	})
	return same
}
