package sandbox

import (
	"context"
	"fmt"
	"path/filepath"
	"time"
)

// A Review is what is needed when a sandboxed command has ended. It is stored beside the command's output,
// for a belay that picks the command up.
type Review struct {
	// OnFailure is the line for the model if the command fails. Always is for one that succeeds.
	OnFailure string `json:"onFailure"`
	Always    string `json:"always,omitempty"`
	// Watched are the paths that Before has read.
	Watched []string `json:"watched,omitempty"`
	Before  snapshot `json:"before,omitempty"`
}

// Review reads the watched paths, just before the command starts.
func (c Confinement) Review() Review {
	return Review{OnFailure: c.explainFailure(), Always: c.explainUnseen(), Watched: c.watched, Before: takeSnapshot(c.watched)}
}

// Finish asks the user about each protected path that a command has changed, and takes back what they do
// not allow. It returns what the model must know of that, or "". If ctx has ended, it only warns the user.
func (s *Session) Finish(ctx context.Context, r Review) string {
	now := takeSnapshot(r.Watched)
	changed := r.Before.changes(context.WithoutCancel(ctx), now)
	if len(changed) == 0 {
		return ""
	}
	names := listPaths(s.opts.Dir, changed)
	if ctx.Err() == nil && s.opts.Keep(ctx, changed) == nil {
		return ""
	}
	if ctx.Err() != nil {
		s.opts.Warn(fmt.Sprintf("While a sandboxed command ran, %s changed, which can decide what runs later. If that was not you, look at it.", names))
		return ""
	}
	aside := filepath.Join(s.folder(), "taken-back", time.Now().Format("20060102-150405.000"))
	if err := r.Before.restore(changed, takeSnapshot(r.Watched), aside); err != nil {
		s.opts.Warn(fmt.Sprintf("A command changed %s, and that could not be taken back: %v", names, err))
		return fmt.Sprintf("It changed %s, which is protected. The change was not allowed, and could not be taken back.", names)
	}
	s.opts.Warn(fmt.Sprintf("A command's change to %s was taken back. What it wrote is in %s.", names, aside))
	return fmt.Sprintf("It changed %s, which is protected. The change was not allowed, so it was taken back; do not try it another way.", names)
}
