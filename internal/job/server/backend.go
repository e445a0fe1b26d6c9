// Package server is the job server's side of MCP: both dialects of tasks, on stdio and on streamable HTTP.
//
// A modern client speaks protocol version 2026-07-28 or later, and a legacy client an earlier one.
package server

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/job/store"
	"github.com/belay/belay/session"
)

// A Backend stores and runs tasks. Each method that names a task checks the
// principal, and fails with [job.ErrNoTask] for another's.
type Backend interface {
	Tools() []job.Tool
	// Submit returns once the task is on disk. Plain calls are submitted too,
	// so that the same limits hold for them.
	Submit(ctx context.Context, r job.Request) (job.Task, error)
	Get(ctx context.Context, principal, id string) (job.Task, error)
	// List returns a page, newest first. A bad cursor is [job.ErrArguments].
	List(ctx context.Context, principal, cursor string) (page []job.Task, next string, err error)
	// Watch yields the task as it is, and then at each change until it has ended.
	Watch(ctx context.Context, principal, id string) iter.Seq2[job.Task, error]
	// Cancel returns the task, and whether it had ended before.
	Cancel(ctx context.Context, principal, id string) (t job.Task, late bool, err error)
	// Answer ignores answers whose Key is not that of an open question.
	Answer(ctx context.Context, principal, id string, answers []session.Answer) error
	// Log returns a command's output so far, as valid UTF-8.
	Log(ctx context.Context, principal, id string) (io.ReadCloser, error)
	// OnChange calls listener with tasks that may have changed, of any principal, until stop is called.
	// The listener must not block.
	OnChange(listener func(id string)) (stop func())
	Depth(ctx context.Context) (store.Depth, error)
}

// watch is [Backend.Watch], retried during outages. The job exists by now, so a client that was told to
// try again would run it twice.
func watch(ctx context.Context, b Backend, principal, id string) iter.Seq2[job.Task, error] {
	return func(yield func(job.Task, error) bool) {
		_ = job.RetryWhileUnavailable(ctx, func() error { // only the end of ctx makes it fail
			for t, err := range b.Watch(ctx, principal, id) {
				if errors.Is(err, job.ErrUnavailable) {
					return err
				}
				if !yield(t, err) {
					break
				}
			}
			return nil
		})
	}
}
