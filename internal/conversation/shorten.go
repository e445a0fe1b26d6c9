package conversation

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/model"
)

// This file decides when the history is cleared, and when it is summed up.

// replyReserve is left free for the reply. It shrinks with a small window.
const replyReserve = 16_000

// room returns the size above which a request is too long.
func (c *Conversation) room(m *model.Model) int64 {
	room := m.Window() - min(replyReserve, m.Window()/4)
	at := c.opts.Env.Current().Settings.Limits.CompactAt
	if at > 0 {
		room = min(room, int64(at))
	}
	// Past a price tier, the whole request costs more. A user who has chosen a size wants that size.
	if tier := m.PriceRisesAt(); tier > 0 && at == config.DefaultCompactAt {
		room = min(room, tier-tier/20) // the size of a request is an estimate
	}
	return room
}

// fittingRequest returns the step's request, with a shorter history if that pays or is needed.
func (c *Conversation) fittingRequest(ctx context.Context, m *model.Model, offer ToolLister, overflow error, overflows int) (model.Request, error) {
	job := compaction{model: m, request: c.request(m, offer), room: c.room(m), overflows: overflows}
	plan, isDue := c.planClearing(job)
	isNeeded := overflow != nil || job.request.Size > job.room
	mayCompact := c.opts.Env.Current().Settings.Limits.CompactAt > 0
	summaryPays := isDue && mayCompact && plan.summaryPays(m.Cache(), summaryTokens(m))
	if isDue && !summaryPays && c.transcript.save(ctx) {
		return c.clearedRequest(ctx, job, plan, offer)
	}
	if !isNeeded && !summaryPays {
		return job.request, nil
	}
	switch err := c.compactor.compactOlder(ctx, job, plan.event.Results); {
	case ctx.Err() != nil:
		return job.request, ctx.Err()
	case err != nil && overflow != nil:
		return job.request, cannotFit(overflow, err)
	case err != nil && summaryPays && c.transcript.save(ctx):
		return c.clearedRequest(ctx, job, plan, offer)
	case err != nil:
		return job.request, nil
	}
	request, err := c.shortenedRequest(ctx, m, offer)
	if err == nil && overflows > 1 && request.Size >= job.request.Size {
		err = cannotFit(overflow, errors.New("the summary is no shorter"))
	}
	return request, err
}

// clearedRequest carries a clearing out. The transcript must have been saved.
func (c *Conversation) clearedRequest(ctx context.Context, job compaction, plan clearing, offer ToolLister) (model.Request, error) {
	c.opts.Journal.Record(plan.event)
	request, err := c.shortenedRequest(ctx, job.model, offer)
	request.Stable = append(request.Stable, job.request.Stable...) // the cache has only that one so far
	return request, err
}

func cannotFit(overflow, why error) error {
	return fmt.Errorf("%w; compacting does not help (%w), so shorten the prompt or choose a model with a larger context", overflow, why)
}

// shortenedRequest starts the step again, so that the model hears where to find what it has just lost.
func (c *Conversation) shortenedRequest(ctx context.Context, m *model.Model, offer ToolLister) (model.Request, error) {
	err := c.startStep(ctx)
	request := c.request(m, offer)
	c.recordMeter(m, request.Size)
	return request, err
}

// planClearing returns what could be cleared from a request, and whether the time for that has come.
func (c *Conversation) planClearing(job compaction) (plan clearing, isDue bool) {
	m, size := job.model, job.request.Size
	keep := min(int64(c.opts.Env.Current().Settings.Limits.KeepResults), m.Window()/4)
	if keep == 0 || size < keep || job.overflows > 0 {
		return plan, false
	}
	c.opts.Journal.Update(func(tx *journal.Tx) {
		plan = newClearing(tx, keep)
		isDue = plan.pays(m.Cache(), tx.State.Cache.IsWarm(m.Ref(), m.Cache().Life))
	})
	plan.event.DropsThoughts = m.BindsThoughts()
	if size > job.room { // if a summary would soon follow, it had better come now and read from the cache
		isDue = size-plan.freed <= job.room*3/4
	}
	return plan, isDue && plan.freed >= min(keep, job.room/4)/2
}

// Compact sums up the whole conversation. It fails with [ErrNothingOlder] if there is none.
func (c *Conversation) Compact(ctx context.Context, focus string, offer ToolLister) error {
	if journal.Get(c.opts.Journal, func(tx *journal.Tx) bool { return len(tx.History.Messages()) == 0 }) {
		return ErrNothingOlder
	}
	m, err := c.Models.Open(ctx)
	if err != nil {
		return err
	}
	c.keeper.stop()
	if err := c.compactor.compact(ctx, compaction{model: m, request: c.request(m, offer), room: c.room(m), focus: focus}, math.MaxInt); err != nil {
		return err
	}
	c.recordMeter(m, c.request(m, offer).Size)
	return nil
}
