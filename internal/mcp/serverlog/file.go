package serverlog

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/belay/belay/internal/redact"
)

// maxFile is the size at which a file takes the place of the older one.
const maxFile = 256 << 10

// A file is opened for each write, since other sessions and processes share it and may have moved it.
type file string

// fileOf hashes the name, which may hold anything.
func fileOf(state, name string) file {
	sum := sha256.Sum256([]byte(name))
	return file(filepath.Join(state, "mcp", "logs", hex.EncodeToString(sum[:12])+".log"))
}

func (f file) older() string { return string(f) + ".1" }

func (f file) append(text string) error {
	path := string(f)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.Size()+int64(len(text)) > maxFile {
		if err := os.Rename(path, f.older()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = out.WriteString(text)
	return errors.Join(err, out.Close())
}

// Read returns a server's log, oldest first and safe for a terminal. It is empty if there is none.
func Read(state, name string) (string, error) {
	f := fileOf(state, name)
	older, olderErr := readPart(f.older())
	newer, newerErr := readPart(string(f))
	if err := errors.Join(olderErr, newerErr); err != nil {
		return "", fmt.Errorf("read the server's log: %w", err)
	}
	return redact.String(redact.Terminal(older + newer)), nil // the writer may not have known every secret
}

func readPart(path string) (string, error) {
	in, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	defer in.Close()
	data, err := io.ReadAll(io.LimitReader(in, 4*maxFile)) // writers that race can pass the limit a little
	return string(data), err
}
