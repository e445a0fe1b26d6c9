package task

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/session"
)

// A Peer connects the follower to the task's server and to the user.
type Peer interface {
	// Request sends a request. A refusal is a [*jsonrpc.Error].
	Request(ctx context.Context, method string, params Params) (json.RawMessage, error)
	// Report passes on the task's state, message and count, which is zero if it has none.
	Report(state session.TaskState, message string, count Count)
	// Answer returns the client's answer to the server's request.
	Answer(ctx context.Context, key string, request Request) (json.RawMessage, error)
}

const (
	// minInterval keeps a server that asks for 1 ms from making us spin.
	minInterval = 20 * time.Millisecond
	// pollTimeout ends a poll on a connection that died silently, as happens when a laptop sleeps.
	pollTimeout = 20 * time.Second
	// Slow polls fall on a common tick, because waking the process costs more
	// than a poll does.
	tick = 500 * time.Millisecond
)

// errCancelled means that someone else cancelled the task on its server.
var errCancelled = errors.New("the task was cancelled on its server")

// ErrTimeout means that a task made no progress for longer than the settings allow.
var ErrTimeout = errors.New("the task timed out")

// A Follower follows one task until it ends. Pushed statuses make it quick, and polls make it reliable.
type Follower struct {
	// LeaveResult keeps Run from asking for a core task's result, which a server may
	// hand out only once. A task that completes then has an empty one.
	LeaveResult bool

	id      string
	dialect Dialect
	timing  config.Tasks
	peer    Peer

	pushed chan Status // holds the newest push
	active lifetime.Signal
	// steps brings the outcome of each request back to Run's goroutine, which owns the fields below.
	steps    chan func()
	requests sync.WaitGroup

	last        Status
	changed     time.Time
	outage      backoff.BackOff // set while the server is unreachable
	refusals    int             // errors from tasks/result so far
	timer       *time.Timer
	polling     bool
	again       bool               // a push came during the poll, which may therefore be stale
	abortResult context.CancelFunc // set while tasks/result is open, and aborts it
	inputs      map[string]*input

	ended  bool
	result json.RawMessage
	err    error
}

// NewFollower returns a follower for the task with this ID.
func NewFollower(id string, dialect Dialect, timing config.Tasks, peer Peer) *Follower {
	return &Follower{
		id: id, dialect: dialect, timing: timing, peer: peer,
		pushed: make(chan Status, 1), active: lifetime.NewSignal(), steps: make(chan func()),
	}
}

// Push takes a status that the server pushed. A zero status asks for a poll. It never blocks.
func (f *Follower) Push(s Status) {
	for {
		select {
		case f.pushed <- s:
			return
		case old := <-f.pushed:
			if old.State.Ended() {
				s = old
			}
		}
	}
}

// Active notes a sign of life, such as a progress notification. It never blocks.
func (f *Follower) Active() { f.active.Notify() }

// Run returns the task's result as tools/call would have. first is the status
// that came with the handle, and zero when re-attaching. Run leaves the task
// running when ctx ends or it times out.
func (f *Follower) Run(ctx context.Context, first Status) (json.RawMessage, error) {
	ctx, stop := context.WithCancel(ctx)
	defer f.requests.Wait()
	defer stop()
	f.changed, f.timer = time.Now(), time.NewTimer(0)
	defer f.timer.Stop()
	if first.ID != "" {
		f.last = first // for its interval
		f.timer.Reset(f.delay())
		f.last = Status{}
		f.receive(ctx, first)
	}
	for !f.ended {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-f.timer.C:
			f.poll(ctx)
		case s := <-f.pushed:
			f.receive(ctx, s)
		case <-f.active:
			f.changed = time.Now()
		case step := <-f.steps:
			if ctx.Err() == nil {
				step()
			}
		}
	}
	return f.result, f.err
}

// background runs work on another goroutine, and then the function that it returns on Run's.
func (f *Follower) background(ctx context.Context, work func() (then func())) {
	f.requests.Go(func() {
		then := work()
		select {
		case f.steps <- then:
		case <-ctx.Done():
		}
	})
}

// receive takes a status that did not come from a poll. The extension's results and questions are fetched
// again, because a notification's numbers have been decoded as floats, and the reply to tools/call need
// not have them at all.
func (f *Follower) receive(ctx context.Context, s Status) {
	if s.State == "" || f.dialect == Extension && s.State != session.Working {
		f.poll(ctx)
		return
	}
	f.again = f.polling
	f.observe(ctx, s)
}

func (f *Follower) poll(ctx context.Context) {
	f.again = f.polling
	if f.polling {
		return
	}
	f.polling = true
	f.background(ctx, func() func() {
		bounded, cancel := context.WithTimeout(ctx, pollTimeout)
		defer cancel()
		var s Status
		reply, err := f.peer.Request(bounded, "tasks/get", Params{TaskID: f.id})
		if err == nil {
			s, err = ParseStatus(reply)
		}
		return func() { f.polled(ctx, s, err) }
	})
}

func (f *Follower) polled(ctx context.Context, s Status, err error) {
	stale := f.again && err == nil && !s.State.Ended()
	f.polling, f.again = false, false
	switch {
	case isGone(err) && f.abortResult != nil && f.last.State.Ended():
		f.fetchResult(ctx) // a server may forget a task while its result is on the way
	case isGone(err):
		f.end(nil, lost(err))
	case err != nil:
		f.loseContact(err)
	case !stale:
		f.observe(ctx, s)
		f.checkTimeout()
	}
	if stale {
		f.timer.Reset(minInterval)
	} else {
		f.timer.Reset(f.delay())
	}
}

func (f *Follower) observe(ctx context.Context, s Status) {
	if f.last.State.Ended() {
		s = f.last // an ended task cannot go back to work
	}
	if !s.State.Ended() && s.State != session.InputRequired {
		s.State = session.Working // and so is any unknown state
	}
	moved := s.Meta.Count != f.last.Meta.Count || s.Meta.Queued != f.last.Meta.Queued
	if s.State != f.last.State || s.Message != f.last.Message || moved || f.outage != nil {
		f.changed = time.Now()
		if !s.State.Ended() {
			f.peer.Report(s.State, s.Message, s.Meta.Count)
		}
	}
	f.last, f.outage = s, nil
	switch {
	case s.State == session.Cancelled:
		f.end(nil, withMessage(errCancelled, s.Message))
	case f.dialect == Core && f.LeaveResult:
		if s.State.Ended() {
			s.Result = json.RawMessage("{}")
			f.end(s.outcome())
		}
	case f.dialect == Core && s.State != session.Working:
		f.fetchResult(ctx)
	case s.State.Ended():
		f.end(s.outcome())
	case f.dialect == Extension:
		f.syncInputs(ctx, s.Inputs)
	}
}

// checkTimeout runs only on a fresh status, so that neither an outage nor a
// laptop's sleep counts against a task. Nor does the user's time to answer, or
// a wait for one of the job server's workers.
func (f *Follower) checkTimeout() {
	if f.last.Meta.Queued {
		f.changed = time.Now()
	}
	limit := f.timing.Timeout
	if limit > 0 && f.last.State == session.Working && time.Since(f.changed) >= limit {
		f.end(nil, fmt.Errorf("%w: it did not change for %v (the setting tasks.timeout)", ErrTimeout, limit))
	}
}

// pollInterval is the time between polls while the server answers.
func (f *Follower) pollInterval() time.Duration {
	return max(min(cmp.Or(f.last.interval(), f.timing.PollInterval), f.timing.MaxPollInterval), minInterval)
}

func (f *Follower) loseContact(err error) {
	if f.outage != nil {
		return
	}
	// Each wait is between half and all of a doubling interval, so that tasks do not all return at once.
	longest := f.timing.MaxPollInterval
	f.outage = &backoff.ExponentialBackOff{
		InitialInterval: min(2*f.pollInterval(), longest) / 4 * 3, MaxInterval: longest / 4 * 3, Multiplier: 2, RandomizationFactor: 1.0 / 3,
	}
	f.peer.Report(session.Unreachable, err.Error(), Count{})
}

func (f *Follower) delay() time.Duration {
	if f.outage != nil {
		return max(f.outage.NextBackOff(), minInterval)
	}
	d := f.pollInterval()
	if d >= 8*tick {
		d = time.Until(time.Now().Add(d).Truncate(tick))
	}
	if f.timing.Timeout > 0 && f.last.State == session.Working {
		d = min(d, f.timing.Timeout-time.Since(f.changed))
	}
	return max(d, minInterval)
}

func (f *Follower) end(result json.RawMessage, err error) {
	f.ended, f.result, f.err = true, result, err
}
