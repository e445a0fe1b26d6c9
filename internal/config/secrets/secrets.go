// Package secrets stores keys and tokens: in the system's keyring where there is one, and otherwise in
// private files.
package secrets

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
	"github.com/zalando/go-keyring"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/lifetime"
)

const (
	service = "belay"
	// inKeyring is the content of a secret's file if the secret is in the keyring. So the keyring, which
	// is slow and may prompt, is asked only for secrets that it has.
	inKeyring = "(in the keyring)"
)

// A Store holds secrets by name. The zero value holds none.
type Store struct {
	Dir string
	// FilesOnly keeps new secrets out of the keyring.
	FilesOnly bool
}

func (s Store) path(name string) string {
	sum := sha256.Sum256([]byte(name))
	return filepath.Join(s.Dir, hex.EncodeToString(sum[:12]))
}

// Get returns a secret, or nothing if there is none.
func (s Store) Get(name string) (string, error) {
	if s.Dir == "" {
		return "", nil
	}
	data, err := os.ReadFile(s.path(name))
	value := string(data)
	if value == inKeyring {
		value = ""
		err = withKeyring(func() (err error) { value, err = keyring.Get(service, name); return err })
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, keyring.ErrNotFound) {
		return "", fmt.Errorf("read the stored secret: %w", err)
	}
	return value, nil
}

// Read is [Store.Get] that gives up when ctx ends. A keyring can wait for the user and cannot be
// interrupted, so that read is left to finish in the background.
func (s Store) Read(ctx context.Context, name string) (string, error) {
	if !s.Has(name) {
		return "", nil
	}
	return lifetime.Await(ctx, func() (string, error) { return s.Get(name) })
}

// InFile returns a secret if it is kept in a file that can be read, and else nothing. It does not open the keyring.
func (s Store) InFile(name string) string {
	data, _ := os.ReadFile(s.path(name))
	if s.Dir == "" || string(data) == inKeyring {
		return ""
	}
	return string(data)
}

// Has reports whether a secret is stored, without opening the keyring.
func (s Store) Has(name string) bool {
	_, err := os.Stat(s.path(name))
	return s.Dir != "" && err == nil
}

// Modified returns when a secret last changed, or zero if there is none. It
// does not open the keyring.
func (s Store) Modified(name string) time.Time {
	info, err := os.Stat(s.path(name))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Where says where a stored secret is.
func (s Store) Where(name string) string {
	if data, _ := os.ReadFile(s.path(name)); string(data) == inKeyring {
		return "the system's keyring"
	}
	return s.path(name)
}

// Update replaces a secret with the result of change, and removes it if that is empty. One change runs at
// a time, among all processes.
func (s Store) Update(ctx context.Context, name string, change func(old string) (string, error)) error {
	return s.locked(ctx, name, func() error {
		old, err := s.Get(name)
		if err != nil {
			return err
		}
		value, err := change(old)
		if err != nil || value == old && value != "" {
			return err
		}
		return s.put(name, value)
	})
}

// Set stores a secret, or removes it if the value is empty. It also replaces one
// that cannot be read.
func (s Store) Set(ctx context.Context, name, value string) error {
	return s.locked(ctx, name, func() error { return s.put(name, value) })
}

func (s Store) locked(ctx context.Context, name string, change func() error) error {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(s.path(name) + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return fmt.Errorf("wait for the stored secret: %w", err)
	}
	defer lock.Close()
	return change()
}

func (s Store) put(name, value string) error {
	path := s.path(name)
	was, _ := os.ReadFile(path)
	if value != "" && !s.FilesOnly && withKeyring(func() error { return keyring.Set(service, name, value) }) == nil {
		value = inKeyring
	} else if string(was) == inKeyring {
		err := withKeyring(func() error { return keyring.Delete(service, name) })
		if err != nil && !errors.Is(err, keyring.ErrNotFound) && value == "" {
			return fmt.Errorf("remove the secret from the keyring: %w", err)
		}
	}
	if value == "" {
		return os.RemoveAll(path)
	}
	return atomicfile.WriteSynced(path, []byte(value))
}

// withKeyring skips the keyring on a Linux without a session bus, where asking would start one.
func withKeyring(use func() error) error {
	if runtime.GOOS == "linux" && os.Getenv("DBUS_SESSION_BUS_ADDRESS") == "" {
		return errors.New("the desktop's keyring cannot be reached from here")
	}
	return use()
}
