package conversation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/belay/belay/internal/config/environment"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

const (
	// maxRetryAfter is the longest that a provider is waited for.
	maxRetryAfter      = 5 * time.Minute
	unreachableRetries = 2
)

// A requester is the one layer in which requests are repaired and retried.
type requester struct {
	journal *journal.Journal
	env     *environment.Environment
	spent   func(session.SideRequest)
}

// streamWithRetry gives emit a [session.Retracted] after each failure. No tool has
// run by then: calls come with a whole reply or not at all. pause waits before a
// retry, or fails.
func (r *requester) streamWithRetry(ctx context.Context, m *model.Model, request model.Request, emit func(session.Event), pause func(time.Duration) error) (model.Reply, error) {
	var (
		repairs []session.Repair
		retries uint32
		waits   = backoff.ExponentialBackOff{InitialInterval: 450 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.125, MaxInterval: 30 * time.Second}
	)
	request.Repairs = journal.Get(r.journal, func(tx *journal.Tx) []string { return tx.State.Repairs[m.Ref()] })
	for {
		reply, err := m.Stream(ctx, request, emit)
		if err == nil {
			r.remember(repairs, emit) // only now: a repair that did not help is not kept
			return reply, nil
		}
		if reply.Usage != (session.Usage{}) {
			r.charge("unfinished", reply)
		}
		failure, failed := errors.AsType[*model.Failure](err)
		if !failed {
			return reply, err
		}
		emit(session.Retracted{})
		if repair, ok := m.Repair(request, failure); ok {
			slog.Debug("a refused request is repaired", "model", m.Ref(), "rule", repair.Rule)
			request, repairs = request.With(repair), append(repairs, repair)
			continue
		}
		if failure.Kind == model.BadImage && m.LeaveOutImages(request) {
			r.journal.Warn(fmt.Sprintf("%v\nImages are left out for this model from now on.", err))
			continue
		}
		most, wait := r.retriesFor(failure), max(waits.NextBackOff(), failure.Wait)
		if retries >= most {
			return reply, err
		}
		if wait > maxRetryAfter {
			return reply, fmt.Errorf("%w (it asks for a pause of %v)", err, wait.Round(time.Second))
		}
		retries++
		cause, _, _ := strings.Cut(err.Error(), "; ") // the advice is for when belay gives up
		r.journal.Warn(fmt.Sprintf("%s\nRetrying in %v (%d of %d).", cause, wait.Round(100*time.Millisecond), retries, most))
		if err := pause(wait); err != nil {
			return reply, err
		}
	}
}

func (r *requester) retriesFor(failure *model.Failure) uint32 {
	switch most := r.env.Current().Settings.Limits.Retries; failure.Kind {
	case model.Passing:
		return most
	case model.Unreachable:
		return min(most, unreachableRetries)
	}
	return 0
}

// remember logs repairs. Those of the messages go to emit, as they hold only for
// the messages of its request.
func (r *requester) remember(repairs []session.Repair, emit func(session.Event)) {
	var images int
	for _, repair := range repairs {
		if repair.Rule == fold.DropThoughts || repair.Rule == fold.DropImages {
			emit(repair)
		} else {
			r.journal.Record(repair)
		}
		images += len(repair.Images)
	}
	if images > 0 {
		r.journal.Warn(fmt.Sprintf("The provider refused the request for its images, so the model no longer sees %d of them.", images))
	}
}

func (r *requester) aside(ctx context.Context, m *model.Model, purpose string, request model.Request) (model.Reply, error) {
	reply, err := r.streamWithRetry(ctx, m, request, func(session.Event) {}, func(wait time.Duration) error {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
		return ctx.Err()
	})
	if err == nil {
		r.charge(purpose, reply)
	}
	return reply, err
}

func (r *requester) charge(purpose string, reply model.Reply) {
	request := session.SideRequest{Purpose: purpose, Usage: reply.Usage, Cost: reply.Cost}
	r.journal.Update(func(tx *journal.Tx) { Charge(tx, request) })
	r.spent(request)
}

// Charge counts a request that is no step of a journal's own conversation.
func Charge(tx *journal.Tx, request session.SideRequest) {
	tx.Record(request)
	if meter := tx.State.Meter; meter.Window > 0 && request.Cost > 0 {
		meter.Spent = tx.State.Spent
		tx.Record(meter)
	}
}
