// Package logging sets up belay's own log: its levels, its file, and the wire trace. Known secrets are
// redacted from both stderr and the file.
package logging

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/redact"
)

// levelTrace adds each protocol message.
const levelTrace = slog.LevelDebug - 4

// Start sends records of a level and above to the file at path, which is made
// when the first comes. Warnings and errors also go to stderr, as does the
// first failure to write the file.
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
		slog.NewJSONHandler(redact.TerminalJSON(&file{path: path, stderr: stderr}), &slog.HandlerOptions{Level: level, ReplaceAttr: tidy}).WithAttrs([]slog.Attr{slog.Int("pid", os.Getpid())}),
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

// maxFile is the size at which the file is rotated to PATH.1.
const maxFile = 16 << 20

// Check makes the file at path, or says why no log can be written there.
func Check(path string) error {
	if info, err := os.Stat(path); err == nil && info.Mode()&os.ModeNamedPipe != 0 {
		return nil // closing it again would look like the end of the log to its reader
	}
	return appendTo(path, nil)
}

// A file is opened for each record, since any belay process may have moved it.
type file struct {
	path   string
	stderr io.Writer
	told   sync.Once // reports the first failure, which slog would drop
}

func (f *file) Write(record []byte) (int, error) {
	if info, err := os.Stat(f.path); err == nil && info.Mode().IsRegular() && info.Size() > maxFile {
		_ = os.Rename(f.path, f.path+".1") // if this fails, the file keeps growing
	}
	if err := appendTo(f.path, record); err != nil {
		f.told.Do(func() { fmt.Fprintln(f.stderr, "belay:", redact.Terminal(err.Error())) })
		return 0, err
	}
	return len(record), nil
}

func appendTo(path string, record []byte) error {
	if err := atomicfile.Append(path, record); err != nil {
		return fmt.Errorf("the log cannot be written: %w; name another file with --log-file", err)
	}
	return nil
}

// TraceEditor returns an editor's streams, with each line logged if the level is trace.
func TraceEditor(in io.Reader, out io.Writer) (io.Reader, io.Writer) {
	if !Tracing() {
		return in, out
	}
	return io.TeeReader(in, Lines("from editor")), io.MultiWriter(Lines("to editor"), out)
}

// ShowInfo also sends info records to stderr, for a server whose operator reads that. It is called after
// [Start].
func ShowInfo(stderr io.Writer) {
	text := slog.NewTextHandler(stderr, &slog.HandlerOptions{ReplaceAttr: tidy})
	slog.SetDefault(slog.New(slog.NewMultiHandler(slog.Default().Handler(), onlyInfo{text})))
}

// onlyInfo leaves out warnings and errors, which reach stderr already.
type onlyInfo struct{ slog.Handler }

func (onlyInfo) Enabled(_ context.Context, level slog.Level) bool { return level == slog.LevelInfo }

func (h onlyInfo) WithAttrs(attrs []slog.Attr) slog.Handler {
	return onlyInfo{h.Handler.WithAttrs(attrs)}
}

func (h onlyInfo) WithGroup(name string) slog.Handler { return onlyInfo{h.Handler.WithGroup(name)} }
