package checkpoint

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
)

// A store holds the contents of one project's files, for all the sessions in it and in
// any number of processes. A scan holds its lock shared, and pruning holds it alone.
type store struct {
	state, project string
	mirror         mirror
	// added counts the bytes that have come since the last look at the store's size.
	added atomic.Int64
}

// projectName names the store of the project in this folder.
func projectName(dir string) string {
	sum := sha256.Sum256([]byte(dir))
	return hex.EncodeToString(sum[:10])
}

func storesFolder(state string) string { return filepath.Join(state, "contents") }

// sessionFolder holds a session's checkpoints and its tree.
func sessionFolder(state, session string) string {
	return filepath.Join(state, "checkpoints", filepath.Base(session))
}

func newStore(state, project string) *store {
	s := &store{state: state, project: filepath.Base(project)}
	s.mirror = mirror{store: s, folder: s.path("git"), copied: new(atomic.Int64)}
	return s
}

func (s *store) path(names ...string) string {
	return filepath.Join(storesFolder(s.state), s.project, filepath.Join(names...))
}

func (s *store) object(name Hash) string { return s.path("objects", name.String()) }

// lock lies beside the store, since it must outlast the store's removal.
func (s *store) lock() *flock.Flock { return flock.New(s.path() + ".lock") }

// lockShared waits while another process prunes the store.
func (s *store) lockShared(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(storesFolder(s.state), 0o700); err != nil {
		return nil, err
	}
	lock := s.lock()
	if _, err := lock.TryRLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// join makes the store, and notes that a session has contents in it.
func (s *store) join(session string) error {
	for _, folder := range []string{s.path("objects"), s.path("sessions"), filepath.Join(sessionFolder(s.state, session), changesFolder)} {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return err
		}
	}
	return os.WriteFile(s.path("sessions", session), nil, 0o600)
}

// put stores a content. It is not synced to disk, since each read checks it against its hash.
func (s *store) put(content io.ReadSeeker) (Hash, error) {
	name, err := HashOf(content, "")
	if err != nil {
		return "", err
	}
	size, err := rewind(content)
	if kept, _ := Lstat(s.object(name)); err == nil && kept.Kind == File && kept.Size == size {
		return name, nil
	}
	draft, err := os.CreateTemp(s.path("objects"), draftPrefix)
	if err != nil {
		return "", err
	}
	_, err = io.Copy(draft, content)
	if _, isInMemory := content.(*bytes.Reader); err == nil && !isInMemory {
		name, err = HashOf(draft, "") // the file may have changed meanwhile
	}
	if err = errors.Join(err, draft.Close()); err == nil {
		err = os.Rename(draft.Name(), s.object(name))
	}
	if err != nil {
		_ = os.Remove(draft.Name()) // or pruning does
		return "", err
	}
	s.added.Add(size)
	return name, nil
}

const draftPrefix = "draft-"
