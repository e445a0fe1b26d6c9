// Package logging owns belay's own log: its levels, its file, and the wire
// trace. Nothing reaches either stderr or the file with a known secret in it.
package logging

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/belay/belay/internal/redact"
)

// levelTrace adds each protocol message.
const levelTrace = slog.LevelDebug - 4

// Start sends records of a level and above to the file at path, which is made
// when the first comes. Warnings and errors also go to stderr.
func Start(levelName, path string, stderr io.Writer) error {
	level, ok := map[string]slog.Level{
		"trace": levelTrace, "debug": slog.LevelDebug, "info": slog.LevelInfo,
		"warn": slog.LevelWarn, "warning": slog.LevelWarn, "error": slog.LevelError,
	}[strings.ToLower(strings.TrimSpace(levelName))]
	if !ok {
		return fmt.Errorf("the log level is error, warn, info, debug or trace, not %q", levelName)
	}
	slog.SetDefault(slog.New(slog.NewMultiHandler(
		slog.NewTextHandler(stderr, &slog.HandlerOptions{Level: max(level, slog.LevelWarn), ReplaceAttr: tidy}),
		slog.NewJSONHandler(redact.TerminalJSON(file(path)), &slog.HandlerOptions{Level: level, ReplaceAttr: tidy}).WithAttrs([]slog.Attr{slog.Int("pid", os.Getpid())}),
	)))
	return nil
}

func tidy(_ []string, a slog.Attr) slog.Attr {
	switch v := a.Value.Any().(type) {
	case slog.Level:
		if v == levelTrace {
			return slog.String(a.Key, "TRACE")
		}
	case string:
		return slog.String(a.Key, redact.String(v))
	case error:
		return slog.String(a.Key, redact.String(v.Error()))
	}
	return a
}

// maxFile is the size at which the file becomes PATH.1, in the place of the last.
const maxFile = 16 << 20

// A file is opened for each record, since any belay process may have moved it.
type file string

func (path file) Write(record []byte) (int, error) {
	name := string(path)
	if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() && info.Size() > maxFile {
		_ = os.Rename(name, name+".1") // then it grows on
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return 0, err
	}
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	n, err := f.Write(record)
	return n, errors.Join(err, f.Close())
}
