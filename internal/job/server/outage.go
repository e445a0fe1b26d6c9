package server

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/belay/belay/internal/job"
)

// outagePause is the time between tries while the database is away.
const outagePause = time.Second

// watch is [Backend.Watch] through outages. The job exists by now, so a client that
// was told to try again would run it twice.
func watch(ctx context.Context, b Backend, principal, id string) iter.Seq2[job.Task, error] {
	return func(yield func(job.Task, error) bool) {
		_ = throughOutage(ctx, func() error { // only the end of ctx makes it fail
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

// throughOutage tries again for as long as the database is away, or until ctx ends.
func throughOutage(ctx context.Context, try func() error) error {
	for {
		err := try()
		if !errors.Is(err, job.ErrUnavailable) {
			return err
		}
		select {
		case <-time.After(outagePause):
		case <-ctx.Done():
			return err
		}
	}
}
