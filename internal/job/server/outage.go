package server

import (
	"context"
	"errors"
	"iter"

	"github.com/belay/belay/internal/job"
)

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
