package agent

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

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

// persist is the one layer in which requests are retried. After each failure,
// emit gets a [session.Retracted]. No tool has run by then: calls come with a
// whole reply or not at all.
func (s *Session) persist(ctx context.Context, m *model.Model, request model.Request, emit func(session.Event)) (model.Reply, error) {
	for retries := uint32(0); ; retries++ {
		reply, err := m.Stream(ctx, request, emit)
		failure, failed := errors.AsType[*model.Failure](err)
		if !failed {
			return reply, err
		}
		emit(session.Retracted{})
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
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return reply, ctx.Err()
		}
	}
}

// aside asks a model something that is no part of the conversation, and counts it.
func (s *Session) aside(ctx context.Context, m *model.Model, purpose string, request model.Request) (string, model.Reply, error) {
	var text strings.Builder
	reply, err := s.persist(ctx, m, request, func(event session.Event) {
		switch e := event.(type) {
		case session.Text:
			text.WriteString(e.Text)
		case session.Retracted:
			text.Reset()
		}
	})
	if err == nil {
		s.charge(session.SideRequest{Purpose: purpose, Usage: reply.Usage, Cost: reply.Cost})
	}
	return text.String(), reply, err
}
