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
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

const (
	// maxRetryAfter is the longest pause between two tries.
	maxRetryAfter      = 5 * time.Minute
	unreachableRetries = 2
	// longPause is a pause that the user hears of, although they know of the outage.
	longPause = time.Minute
	// minBilledRetries is how often a host repeats a reply that broke off, however low the setting is.
	minBilledRetries = 2
)

// A requester is the one layer in which requests are repaired and retried.
type requester struct {
	journal            *journal.Journal
	env                *environment.Environment
	spent              func(session.SideRequest)
	waitsThroughOutage func(provider string) bool
	mayPay             func() bool
	isUnwatched        func() bool
	planWait           journal.Guarded[planWait]
}

// A retryPolicy says what a request does about a provider that is out of service.
type retryPolicy struct {
	// pause waits before a retry, or fails.
	pause func(time.Duration) error
	// switchToFallback, unless it is nil, is asked once the retries are used up. If it has
	// another model, the request fails with errSwitchedToFallback.
	switchToFallback func(cause error) bool
	// mayWaitThroughOutage is set if the outage may be waited out after that.
	mayWaitThroughOutage bool
}

var errSwitchedToFallback = errors.New("the fallback model has taken over")

// An outage counts the failed tries of one request.
type outage struct {
	retries uint32
	// billed counts the failed tries that have cost money.
	billed uint32
	waits  backoff.ExponentialBackOff
	// told is set once the user knows the cause, and toldLong once they know that it will take long.
	told, toldLong bool
	// isAtPlanLimit is set once a try has met a plan's limit.
	isAtPlanLimit bool
	// brokeOff is set if the last try has shown text.
	brokeOff bool
}

// notice returns what the user is told before the next try, which is mostly nothing: an outage is one notice.
func (o *outage) notice(failure error, plan string, isLong bool) (text string) {
	switch {
	case !o.told:
		text = withoutAdvice(failure) + "\n" + plan
	case isLong && !o.toldLong:
		text = plan
	case o.brokeOff: // or the next text would seem to go on from it
		text = "That reply broke off, and starts again."
	}
	o.told, o.toldLong = true, o.toldLong || isLong
	return text
}

// streamWithRetry gives emit a [session.Retracted] after each failure. No tool has
// run by then: calls come with a whole reply or not at all.
func (r *requester) streamWithRetry(ctx context.Context, m *model.Model, request model.Request, emit func(session.Event), policy retryPolicy) (model.Reply, error) {
	var repairs []session.Repair
	failures := outage{waits: backoff.ExponentialBackOff{InitialInterval: 450 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.125, MaxInterval: 30 * time.Second}}
	r.journal.Update(func(tx *journal.Tx) {
		request.Repairs = tx.State.Repairs[m.Ref()]
		if request.Session != "" && tx.State.Cache.IsWarm(m.Ref(), m.Cache().Life) {
			request.Cached = tx.State.Meter.Used
		}
	})
	for {
		reply, err := r.try(ctx, m, request, emit, &failures)
		if err == nil {
			r.remember(repairs, emit) // only now: a repair that did not help is not kept
			return reply, nil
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
		if failure.Kind != model.Temporary && failure.Kind != model.Unreachable && failure.Kind != model.PlanLimit {
			return reply, err
		}
		if failure.Stalled {
			request.Stalls++
		}
		if failure.Billed {
			failures.billed++
			request.Cached = request.Size
		}
		wait, err := r.nextTry(&failures, m, request.Size, failure, policy)
		if err != nil {
			r.adviseSmallerCalls(reply.CutCall, failures.billed)
			return reply, err
		}
		if err := policy.pause(wait); err != nil {
			return reply, err
		}
	}
}

// try sends the request once, and counts the cost that no finished reply carries.
func (r *requester) try(ctx context.Context, m *model.Model, request model.Request, emit func(session.Event), failures *outage) (model.Reply, error) {
	r.endPlanPause()
	failures.brokeOff, request.Unwatched = false, r.isUnwatched()
	reply, err := m.Stream(ctx, request, func(e session.Event) {
		if _, isText := e.(session.Text); isText {
			failures.brokeOff = true
		}
		emit(e)
	})
	if reply.Reread != (session.Usage{}) {
		r.countCost("continuation", model.Reply{Usage: reply.Reread}) // the reply has its cost
	}
	if err != nil && reply.Usage != (session.Usage{}) {
		r.countCost("unfinished", reply)
	}
	return reply, err
}

// nextTry tells the user of a temporary failure, and returns how long to wait. It fails if there is
// to be no other try. size is the request's.
func (r *requester) nextTry(failures *outage, m *model.Model, size int64, failure *model.Failure, policy retryPolicy) (time.Duration, error) {
	if failure.Kind == model.PlanLimit {
		return r.nextTryAtPlanLimit(failures, failure, policy)
	}
	most, wait := r.env.Current().Settings.Limits.Retries, max(failures.waits.NextBackOff(), failure.Wait)
	if failure.Kind == model.Unreachable {
		most = min(most, unreachableRetries)
	}
	provider, _, _ := strings.Cut(m.Ref(), "/")
	tell := func(plan string, isLong bool) {
		if text := failures.notice(failure, plan, isLong); text != "" {
			r.journal.Warn(text)
		}
	}
	overflow, isOverQuota := failure.AsOverflow(size)
	switch {
	case r.mayPay != nil && !r.mayPay():
		return 0, fmt.Errorf("%w (it is not repeated, since the session has reached limits.cost)", failure)
	case failures.retries < most && wait <= maxRetryAfter:
		failures.retries++
		tell(fmt.Sprintf("Retrying in %v, and up to %d times in all.", wait.Round(100*time.Millisecond), most), wait >= longPause)
		return wait, nil
	case isOverQuota && wait <= maxRetryAfter: // a longer pause is for a day's quota
		return 0, overflow
	case policy.switchToFallback != nil && policy.switchToFallback(failure):
		return 0, errSwitchedToFallback
	case failure.Billed && failures.billed > max(most, minBilledRetries): // an outage costs nothing to wait out, but this does
		return 0, fmt.Errorf("%w (the reply broke off %d times, and each is billed)", failure, failures.billed)
	case policy.mayWaitThroughOutage && r.waitsThroughOutage != nil && r.waitsThroughOutage(provider):
		tell("belay waits for the provider, and keeps retrying. Cancel, or write /stop, to give up.", true)
		return min(wait, maxRetryAfter), nil
	case failures.retries < most:
		return 0, fmt.Errorf("%w (it asks for a pause of %v)", failure, wait.Round(time.Second))
	}
	return 0, failure
}

// adviseSmallerCalls keeps the next request from failing in the same way, as it would behind a proxy that ends
// long streams.
func (r *requester) adviseSmallerCalls(tool string, cuts uint32) {
	if tool != "" && cuts > 1 {
		r.journal.Record(session.Remark{Text: fmt.Sprintf("The connection broke off %d times, last in your call of %s, which did not run. Do that work in smaller calls.", cuts, tool)})
	}
}

// isBilled reports whether err is about a reply that had begun to cost money.
func isBilled(err error) bool {
	failure, failed := errors.AsType[*model.Failure](err)
	return failed && failure.Billed
}

// withoutAdvice leaves out the part of a failure that is for when belay gives up.
func withoutAdvice(failure error) string {
	cause, _, _ := strings.Cut(failure.Error(), "; ")
	return cause
}

// remember logs the repairs that have helped. Those that change messages go through emit, since they
// hold only for the messages of this request.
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

func (r *requester) sideRequest(ctx context.Context, m *model.Model, purpose string, request model.Request) (model.Reply, error) {
	pause := func(wait time.Duration) error {
		lifetime.Sleep(ctx, wait)
		return ctx.Err()
	}
	reply, err := r.streamWithRetry(ctx, m, request, func(session.Event) {}, retryPolicy{pause: pause, mayWaitThroughOutage: true})
	if err == nil {
		r.countCost(purpose, reply)
	}
	return reply, err
}

// subagentPurpose is that of any request as the sessions above count it. It has not used their cache.
const subagentPurpose = "subagent"

func (r *requester) countCost(purpose string, reply model.Reply) {
	request := session.SideRequest{Purpose: purpose, Usage: reply.Usage, Cost: reply.Cost}
	r.journal.Update(func(tx *journal.Tx) { CountCost(tx, request) })
	request.Purpose = subagentPurpose
	r.spent(request)
}

// CountCost counts a request that is no step of a journal's own conversation.
func CountCost(tx *journal.Tx, request session.SideRequest) {
	tx.Record(request)
	if meter := tx.State.Meter; meter.Window > 0 && request.Cost > 0 {
		meter.Spent = tx.State.Spent
		tx.Record(meter)
	}
}
