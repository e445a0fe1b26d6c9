package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/engine/scope"
	"github.com/belay/belay/internal/hook"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/tools/coding"
	"github.com/belay/belay/session"
)

// hooks runs the user's commands on a session's events.
type hooks struct {
	journal *journal.Journal
	scope   *scope.Scope
	writer  *coding.Writer
	secrets *secrets
	written *writtenFiles
	life    context.Context
	work    *sync.WaitGroup
	// ctx is for the hooks that run in the background. It ends shortly after life does.
	ctx     context.Context
	cancel  context.CancelFunc
	running journal.Guarded[int] // of those

	// lastPrompt waits for its turn to have asked for trust.
	lastPrompt atomic.Pointer[checkedPrompt]

	// starting guards started, the sessionStart hooks that have run.
	starting sync.Mutex
	started  []string
}

func newHooks(life context.Context, work *sync.WaitGroup, j *journal.Journal, within *scope.Scope, writer *coding.Writer, known *secrets, written *writtenFiles) *hooks {
	h := &hooks{journal: j, scope: within, writer: writer, secrets: known, written: written, life: life, work: work}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	j.Update(func(tx *journal.Tx) { tx.Observe(h.taskEnded) })
	return h
}

// runOne runs a hook, passes on what it says to the model and the user, and returns its reasons for asking the user.
func (h *hooks) runOne(ctx context.Context, one config.Hook, e hook.Event) (questions []string, err error) {
	if one.Claude != nil && one.Claude.Async {
		waited := *one.Claude
		waited.Async, one.Claude = false, &waited
		h.journal.Update(func(tx *journal.Tx) { h.runInBackground(tx, []config.Hook{one}, e) })
		return nil, nil
	}
	e.Session, e.Mode = h.journal.Log().Info().ID, h.scope.Mode()
	place, e := h.placeFor(one, e)
	answer, err := hook.Run(ctx, one, place, e)
	if err != nil || len(answer.Context) > 0 { // the model may read what it has printed
		h.secrets.refreshAll()
	}
	for _, text := range answer.Context {
		h.journal.Record(session.Remark{Text: "The user's hook says: " + text})
	}
	for _, text := range answer.Warnings {
		h.scope.WarnOnce(text)
	}
	return answer.Questions, err
}

// matching returns the hooks that are for an event, which it completes.
func (h *hooks) matching(all []config.Hook, e *hook.Event) []config.Hook {
	e.Dir = h.scope.Dir
	return hook.Matching(all, *e)
}

// run runs hooks in order, and returns their objections. Other failures go to the user.
func (h *hooks) run(ctx context.Context, all []config.Hook, e hook.Event) (objections error) {
	for _, one := range h.matching(all, &e) {
		_, err := h.runOne(ctx, one, e)
		if objection, ok := errors.AsType[hook.Objection](err); ok {
			objections = errors.Join(objections, fmt.Errorf("the user's %s hook objects: %w", e.Event, objection))
		} else if err != nil && ctx.Err() == nil {
			h.journal.Warn(err.Error())
		}
	}
	return objections
}

// runAndTellModel is run, and passes objections on to the model. It reports whether there were any.
func (h *hooks) runAndTellModel(ctx context.Context, all []config.Hook, e hook.Event) bool {
	began := time.Now()
	err := h.run(ctx, all, e)
	if len(all) > 0 {
		h.written.afterHooks(ctx, began)
	}
	if err != nil {
		h.journal.Record(session.Remark{Text: err.Error()})
	}
	return err != nil
}

// runInBackground runs hooks that no one waits for.
func (h *hooks) runInBackground(tx *journal.Tx, all []config.Hook, e hook.Event) {
	if all = h.matching(all, &e); len(all) == 0 || h.life.Err() != nil {
		return
	}
	*h.running.In(tx)++
	h.work.Go(func() {
		h.runAndTellModel(h.ctx, all, e)
		h.journal.Update(func(tx *journal.Tx) {
			*h.running.In(tx)--
			tx.Wake()
		})
	})
}

func (h *hooks) noneRunning(tx *journal.Tx) bool { return *h.running.In(tx) == 0 }
