package logging

import (
	"context"
	"io"
	"log/slog"
)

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
