package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

const (
	firstRetry = 500 * time.Millisecond
	maxBackoff = 30 * time.Second
	// maxRetryAfter is the longest that a provider is waited for.
	maxRetryAfter      = 5 * time.Minute
	unreachableRetries = 2
)

// errOutdated ends the retries of a step's request, so that it is made anew.
var errOutdated = errors.New("the request is out of date")

// persist is the one layer in which requests are retried. After each failure,
// emit gets a [session.Retracted]. No tool has run by then: calls come with a
// whole reply or not at all. pause waits before a retry, or fails.
func (s *Session) persist(ctx context.Context, m *model.Model, request model.Request, emit func(session.Event), pause func(time.Duration) error) (model.Reply, error) {
	var repairs []session.Repair
	s.locked(func() { request.Repairs = s.state.Repairs[m.Ref()] })
	for retries := uint32(0); ; {
		reply, err := m.Stream(ctx, request, emit)
		if err != nil && reply.Usage != (session.Usage{}) {
			s.charge(session.SideRequest{Purpose: "unfinished", Usage: reply.Usage, Cost: reply.Cost})
		}
		failure, failed := errors.AsType[*model.Failure](err)
		if !failed {
			if err == nil { // a repair that did not help is not kept
				s.remember(repairs, emit)
			}
			return reply, err
		}
		emit(session.Retracted{})
		if repair, ok := m.Repair(request, failure); ok {
			slog.Debug("a refused request is repaired", "model", m.Ref(), "rule", repair.Rule)
			request, repairs = request.With(repair), append(repairs, repair)
			continue
		}
		most := s.config().Limits.Retries
		switch failure.Kind {
		case model.Passing:
		case model.Unreachable:
			most = min(most, unreachableRetries)
		case model.BadImage:
			if m.LeaveOutImages(request) {
				s.warn(fmt.Sprintf("%v\nImages are left out for this model from now on.", err))
				continue
			}
			most = 0
		default:
			most = 0
		}
		wait := min(firstRetry<<min(retries, 10), maxBackoff)
		if wait = max(wait-rand.N(wait/4), failure.Wait); retries >= most {
			return reply, err
		}
		if wait > maxRetryAfter {
			return reply, fmt.Errorf("%w (it asks for a pause of %v)", err, wait.Round(time.Second))
		}
		cause, _, _ := strings.Cut(err.Error(), "; ") // the advice is for when belay gives up
		s.warn(fmt.Sprintf("%s\nRetrying in %v (%d of %d).", cause, wait.Round(100*time.Millisecond), retries+1, most))
		if err := pause(wait); err != nil {
			return reply, err
		}
		retries++
	}
}

// remember logs repairs. Those of the messages go to emit, as they hold only for
// the messages of its request.
func (s *Session) remember(repairs []session.Repair, emit func(session.Event)) {
	var images int
	for _, r := range repairs {
		if r.Rule == fold.DropThoughts || r.Rule == fold.DropImages {
			emit(r)
		} else {
			s.emit(r)
		}
		images += len(r.Images)
	}
	if images > 0 {
		s.warn(fmt.Sprintf("The provider refused the request for its images, so the model no longer sees %d of them.", images))
	}
}

// pauseStep ends early if the user chooses another model, and fails then or if
// there is news that the request lacks.
func (s *Session) pauseStep(ctx context.Context, m *model.Model, wait time.Duration) (err error) {
	pausing, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	_ = s.await(pausing, func() bool {
		ref, _ := s.modelRef()
		return s.model != m && ref != m.Ref() // any reload drops the model
	})
	s.locked(func() {
		if s.model != m || s.unread() {
			err = errOutdated
		}
	})
	return cmp.Or(ctx.Err(), err)
}

// aside asks a model something that is no part of the conversation, and counts it.
func (s *Session) aside(ctx context.Context, m *model.Model, purpose string, request model.Request) (string, model.Reply, error) {
	reply, err := s.persist(ctx, m, request, func(session.Event) {}, func(wait time.Duration) error {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
		return ctx.Err()
	})
	if err == nil {
		s.charge(session.SideRequest{Purpose: purpose, Usage: reply.Usage, Cost: reply.Cost})
	}
	return reply.Text, reply, err
}
