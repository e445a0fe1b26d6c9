package dial

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/redact"
)

// maxLogFile is the size at which the file is rotated. One older file is kept.
const maxLogFile = 256 << 10

// A logFile is opened for each write, since other sessions and processes share it and may have moved it.
type logFile string

// logFileOf hashes the server's name, which may contain any character.
func logFileOf(state, name string) logFile {
	sum := sha256.Sum256([]byte(name))
	return logFile(filepath.Join(state, "mcp", "logs", hex.EncodeToString(sum[:12])+".log"))
}

func (f logFile) older() string { return string(f) + ".1" }

func (f logFile) append(text string) error {
	path := string(f)
	if info, err := os.Stat(path); err == nil && info.Size()+int64(len(text)) > maxLogFile {
		if err := os.Rename(path, f.older()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return atomicfile.Append(path, []byte(text))
}

// ReadLog returns a server's log, oldest first and safe for a terminal. It is empty if there is none.
func ReadLog(state, name string) (string, error) {
	f := logFileOf(state, name)
	older, olderErr := readLogPart(f.older())
	newer, newerErr := readLogPart(string(f))
	if err := errors.Join(olderErr, newerErr); err != nil {
		return "", fmt.Errorf("read the server's log: %w", err)
	}
	return redact.String(redact.Terminal(older + newer)), nil // the writer may not have known every secret
}

func readLogPart(path string) (string, error) {
	in, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	defer in.Close()
	data, err := io.ReadAll(io.LimitReader(in, 4*maxLogFile)) // writers that race can pass the limit a little
	return string(data), err
}
