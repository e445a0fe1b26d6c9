package conversation

import (
	"context"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/model"
)

const (
	// keepAliveMargin is how long before the cache's end it is renewed. That leaves time for a few tries.
	keepAliveMargin = 30 * time.Second
	keepAliveRetry  = 8 * time.Second
)

// A cacheKeeper repeats the last request while the model waits, so that the provider keeps it in its cache.
type cacheKeeper struct {
	journal   *journal.Journal
	models    *Models
	requester *requester
	// mayPay reports whether the session's budget has room.
	mayPay func() bool

	mu      sync.Mutex
	running *lifetime.Group
}

// start takes a step that has just ended.
func (k *cacheKeeper) start(m *model.Model, request model.Request, reply model.Reply) {
	if !m.Cache().Renewable || reply.Usage.CacheRead+reply.Usage.CacheWrite == 0 || k.mayPay == nil {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.running = lifetime.NewGroup(context.Background())
	ctx := k.running.Context()
	k.running.Go(func() { k.keep(ctx, m, request, reply.Sent) })
}

// stop waits for a request that is under way to be cancelled.
func (k *cacheKeeper) stop() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.running != nil {
		k.running.Stop()
		k.running = nil
	}
}

// keep goes on until it has spent what losing the cache would cost. No one knows how long a
// wait will be, and this way none costs over twice the least that it could.
func (k *cacheKeeper) keep(ctx context.Context, m *model.Model, request model.Request, used time.Time) {
	terms := m.Cache()
	wait := time.Until(used.Add(terms.Life - keepAliveMargin))
	for left := math.Round(terms.Loss() / terms.Read); left > 0 && lifetime.Sleep(ctx, wait); {
		// Round drops the monotonic clock, which may stand still while the machine sleeps.
		if time.Since(used.Round(0)) >= terms.Life || !k.isWanted(m, &request) {
			return
		}
		sent := time.Now()
		reply, err := m.KeepAlive(ctx, request)
		if reply.Usage.Prompt() > 0 {
			k.requester.countCost(fold.KeepAlive, reply)
		}
		if err != nil {
			slog.Debug("the cache was not renewed", "model", m.Ref(), "error", err)
			wait = keepAliveRetry
			continue
		}
		if reply.Usage.CacheRead < reply.Usage.Prompt()/2 { // this provider's cache is not what belay takes it for
			return
		}
		used, left = sent, left-1
		wait = time.Until(used.Add(terms.Life - keepAliveMargin))
	}
}

// isWanted reports whether the model waits for a call, and its next request will extend this one.
// It brings in the repairs that the request has needed.
func (k *cacheKeeper) isWanted(m *model.Model, request *model.Request) bool {
	return k.models.isCurrent(m.Ref()) && k.mayPay() && journal.Get(k.journal, func(tx *journal.Tx) bool {
		isSame := len(tx.History.Messages()) == len(request.Messages) && tx.State.Settings[EffortSetting] == request.Effort
		request.Messages, request.Repairs = tx.History.Messages(), tx.State.Repairs[m.Ref()]
		return isSame && tx.State.HasCall((*fold.OpenCall).IsResultExpected)
	})
}
