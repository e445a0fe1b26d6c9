package frontend

import (
	"context"
	"time"

	"github.com/belay/belay/internal/fault"
)

// How long a remote editor gets. A write may wait for a formatter.
const (
	readPatience  = 3 * time.Second
	writePatience = 20 * time.Second
)

// Reader returns the frontend's ReadFile, or nil. It may fail with [fault.ErrEditorAway].
func (a *Attachment) Reader() func(ctx context.Context, path string) (string, error) {
	if a == nil || a.ReadFile == nil {
		return nil
	}
	return func(ctx context.Context, path string) (string, error) {
		return a.askEditor(ctx, readPatience, func(ctx context.Context) (string, error) { return a.ReadFile(ctx, path) })
	}
}

// Writer returns the frontend's WriteFile, or nil. It may fail with [fault.ErrEditorAway].
func (a *Attachment) Writer() func(ctx context.Context, path, text string) error {
	if a == nil || a.WriteFile == nil {
		return nil
	}
	return func(ctx context.Context, path, text string) error {
		_, err := a.askEditor(ctx, writePatience, func(ctx context.Context) (string, error) { return "", a.WriteFile(ctx, path, text) })
		return err
	}
}

// askEditor stops waiting for a remote editor after patience. The request stays open
// then, and the editor gets no other until it has answered.
func (a *Attachment) askEditor(ctx context.Context, patience time.Duration, request func(context.Context) (string, error)) (string, error) {
	if !a.Remote {
		return request(ctx)
	}
	if a.overdue.Load() > 0 {
		return "", fault.ErrEditorAway
	}
	var (
		text string
		err  error
	)
	asking, withdraw := context.WithCancel(a.attached)
	finished := make(chan struct{})
	go func() {
		defer withdraw()
		defer close(finished)
		text, err = fault.CallCatchingPanic(func() (string, error) { return request(asking) })
	}()
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	select {
	case <-finished:
		if err != nil && a.attached.Err() != nil {
			return "", fault.ErrEditorAway
		}
		return text, err
	case <-ctx.Done():
		withdraw()
		return "", ctx.Err()
	case <-timeout.C:
		a.overdue.Add(1)
		context.AfterFunc(asking, func() { a.overdue.Add(-1) })
	case <-a.attached.Done():
	}
	return "", fault.ErrEditorAway
}
