// Package conversation owns the exchange with the model: the system prompt, one
// step with its retries and repairs, clearing and compaction, the provider's cache, and the limits
// that stop a runaway turn. It reads and writes a journal, and knows no turn, call or frontend.
package conversation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/belay/belay/internal/config/environment"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

// The settings in a session's log that the conversation reads.
const (
	ModelSetting  = "model"
	EffortSetting = "effort"
	// SystemSetting is a frontend's system prompt, and SystemModeSetting is "append" or "replace".
	SystemSetting     = "system"
	SystemModeSetting = "systemMode"
)

// Options connect a conversation to its surroundings.
type Options struct {
	Journal *journal.Journal
	Env     *environment.Environment
	// Folder is the session's own, which the model may read.
	Folder string
	// Workspace returns where the model works.
	Workspace func() Workspace
	// HasUnread reports whether something waits that a request made earlier lacks.
	HasUnread func(*journal.Tx) bool
	// Spent is told of each request once it is in the journal.
	Spent func(session.SideRequest)
	// MayPay reports whether limits.cost leaves money to keep the provider's cache alive, or to repeat a reply
	// that broke off. If it is nil, no cache is kept alive.
	MayPay func() bool
	// WaitsThroughOutage, unless it is nil, reports whether a provider's outage is waited out
	// however long it lasts.
	WaitsThroughOutage func(provider string) bool
	// IsUnwatched reports whether no person watches the session. That decides whether a ChatGPT plan may be
	// used, and whether its limit is waited out.
	IsUnwatched func() bool
	// Drafting is [model.Request.Drafting] for each step.
	Drafting func([]model.Draft)
}

// A Conversation is safe for concurrent use, with one step at a time.
type Conversation struct {
	Models     *Models
	opts       Options
	requester  *requester
	compactor  *compactor
	transcript *transcript
	keeper     *cacheKeeper
	fallback   *fallback
	prefix     maskedTexts
}

// New returns a conversation, which must be closed.
func New(opts Options) *Conversation {
	c := &Conversation{opts: opts, Models: &Models{journal: opts.Journal, env: opts.Env}}
	c.requester = &requester{journal: opts.Journal, env: opts.Env, spent: opts.Spent, waitsThroughOutage: opts.WaitsThroughOutage, mayPay: opts.MayPay, isUnwatched: opts.IsUnwatched}
	opts.Journal.Update(func(tx *journal.Tx) { tx.Observe(c.requester.endPlanWait) })
	c.fallback = &fallback{journal: opts.Journal, env: opts.Env, models: Models{journal: opts.Journal, env: opts.Env}}
	c.transcript = newTranscript(opts.Journal, opts.Folder)
	c.compactor = &compactor{journal: opts.Journal, requester: c.requester, transcript: c.transcript}
	c.keeper = &cacheKeeper{journal: opts.Journal, models: c.Models, requester: c.requester, mayPay: opts.MayPay}
	return c
}

// Close stops keeping the cache alive, and frees the models' connections.
func (c *Conversation) Close() {
	c.keeper.stop()
	c.Models.Close()
	c.fallback.models.Close()
}

// ErrOutdated means that a step was given up between two tries, since its request
// is out of date. The next step makes it anew.
var ErrOutdated = errors.New("the request is out of date")

// A ToolLister returns the tools to describe to a model.
type ToolLister func(*model.Model) []model.Tool

// maxOverflows bounds the tries when a provider's window is smaller than declared.
const maxOverflows = 4

// Step gets one reply from the model, or from the fallback model while that is out of service.
func (c *Conversation) Step(ctx context.Context, offer ToolLister) (model.Reply, error) {
	m, err := c.Models.Open(ctx)
	if err != nil {
		return model.Reply{}, err
	}
	c.keeper.stop()
	if err := c.startStep(ctx); err != nil {
		return model.Reply{}, err
	}
	// Once replies that broke off have been paid for, the two models stop taking turns.
	hasPaid, mayFallBack := false, true
	for chosen := m.Ref(); ; {
		if fallbackRef, active := c.fallback.activeRef(chosen); active {
			reply, err := c.askFallback(ctx, chosen, fallbackRef, offer)
			if err == nil || ctx.Err() != nil || errors.Is(err, ErrOutdated) {
				return reply, err
			}
			c.fallback.failed(err)
			mayFallBack = !hasPaid && !isBilled(err)
		}
		reply, err := c.ask(ctx, m, offer, retryPolicy{
			pause: func(wait time.Duration) error { return c.pause(ctx, chosen, wait) },
			switchToFallback: func(cause error) bool {
				hasPaid = isBilled(cause)
				return mayFallBack && c.fallback.start(chosen, cause)
			},
			mayWaitThroughOutage: true,
		})
		if !errors.Is(err, errSwitchedToFallback) {
			return reply, err
		}
	}
}

func (c *Conversation) askFallback(ctx context.Context, chosen, fallbackRef string, offer ToolLister) (model.Reply, error) {
	m, err := c.fallback.models.OpenRef(ctx, fallbackRef)
	if err != nil {
		return model.Reply{}, err
	}
	return c.ask(ctx, m, offer, retryPolicy{pause: func(wait time.Duration) error { return c.pause(ctx, chosen, wait) }})
}

// ask sends one request. It shortens the history first if that pays or seems needed, and again if the provider
// reports an overflow. It never refuses a request on its own estimate.
func (c *Conversation) ask(ctx context.Context, m *model.Model, offer ToolLister, policy retryPolicy) (model.Reply, error) {
	defer c.adviseOnWindow(m)
	var overflow error
	for overflows := 0; ; overflows++ {
		request, err := c.fittingRequest(ctx, m, offer, overflow, overflows)
		if err != nil {
			return model.Reply{}, err
		}
		request.Drafting = c.opts.Drafting
		reply, err := c.requester.streamWithRetry(ctx, m, request, func(e session.Event) { c.opts.Journal.Stream(ctx, e) }, policy)
		if err == nil {
			c.endStep(ctx, m, request, reply)
			return reply, nil
		}
		failure, failed := errors.AsType[*model.Failure](err)
		if !failed || failure.Kind != model.Overflow || overflows == maxOverflows {
			return reply, err
		}
		if failure.Truncated { // the model knows its window now, and the server takes any size
			return reply, ErrOutdated
		}
		if failure.Quota > 0 {
			c.opts.Journal.WarnOnce(fmt.Sprintf("Your account allows %s %d tokens a minute, so belay keeps each request below that. "+
				"A higher rate limit would let the model keep more in view.", m.Ref(), failure.Quota))
		}
		overflow = err
		m.Overflowed(failure, request.Size)
	}
}

func (c *Conversation) adviseOnWindow(m *model.Model) {
	if advice := m.WindowAdvice(); advice != "" {
		c.opts.Journal.WarnOnce(advice)
	}
}

// startStep waits for the disk only once calls run in the background. A step's
// start then decides where their results stand in the history, and losing it in a
// crash would rewrite what the model has read.
func (c *Conversation) startStep(ctx context.Context) error {
	c.transcript.offer(ctx)
	return journal.Get(c.opts.Journal, func(tx *journal.Tx) error {
		if tx.State.HasYielded {
			return tx.Commit(session.StepStart{})
		}
		tx.Record(session.StepStart{})
		return nil
	})
}

func (c *Conversation) endStep(ctx context.Context, m *model.Model, request model.Request, reply model.Reply) {
	c.opts.Journal.Stream(ctx, session.StepEnd{Usage: reply.Usage, Model: m.Ref(), Cost: reply.Cost, HasCalls: len(reply.Calls) > 0})
	c.recordMeter(m, cmp.Or(reply.Usage.Prompt(), request.Size)+reply.Usage.Output)
	c.opts.Spent(session.SideRequest{Purpose: subagentPurpose, Usage: reply.Usage, Cost: reply.Cost})
	c.keeper.start(m, request, reply)
}

func (c *Conversation) recordMeter(m *model.Model, used int64) {
	c.opts.Journal.Update(func(tx *journal.Tx) {
		tx.Record(session.Meter{Used: used, Window: m.Window(), Spent: tx.State.Spent})
	})
}

func (c *Conversation) request(m *model.Model, offer ToolLister) model.Request {
	r := model.Request{Session: c.opts.Journal.Log().Info().ID, Tools: offer(m)}
	place, files := c.opts.Workspace(), c.opts.Env.Current().Files
	c.opts.Journal.Update(func(tx *journal.Tx) {
		r.System, r.Tools = c.prefix.mask(tx, systemPrompt(tx.State.Settings, place, files), r.Tools)
		r.Messages, r.Effort = tx.History.Messages(), tx.State.Settings[EffortSetting]
		r.Stable = []int{len(replyPositions(r.Messages[:tx.History.Cleared()], 0))}
		overhead := fold.Tokens(r.System)
		for _, t := range r.Tools {
			overhead += t.Tokens()
		}
		r.Size = tx.History.Tokens(overhead)
	})
	return r
}

// pause waits before a retry, and ends early if the user chooses another model. It fails with
// [ErrOutdated] then, and also if the settings have changed or something has arrived that the
// request lacks.
func (c *Conversation) pause(ctx context.Context, chosen string, wait time.Duration) error {
	pausing, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	_ = c.opts.Journal.Await(pausing, func(tx *journal.Tx) bool {
		ref, _ := c.Models.Ref(tx)
		return ref != chosen || c.IsAtPlanLimit(tx) && c.opts.HasUnread(tx) // a message must not lie unanswered for hours
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if !c.Models.isCurrent(chosen) || journal.Get(c.opts.Journal, c.opts.HasUnread) {
		return ErrOutdated
	}
	return nil
}

// SideRequest asks a model something that is no part of the conversation, and counts it.
func (c *Conversation) SideRequest(ctx context.Context, m *model.Model, purpose string, request model.Request) (model.Reply, error) {
	return c.requester.sideRequest(ctx, m, purpose, request)
}
