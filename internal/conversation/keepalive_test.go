package conversation

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/session"
)

func TestTheCacheIsKeptWhileTheModelWaits(t *testing.T) {
	for _, c := range []struct {
		name     string
		prepare  func(r *rig, call string)
		wait     time.Duration
		requests int
		isKept   bool
	}{
		{name: "a short wait", wait: 4 * time.Minute, isKept: true},
		{name: "a build", wait: 20 * time.Minute, requests: 4, isKept: true},
		{name: "until it has cost as much as the loss", wait: 10 * time.Hour, requests: 24},
		{name: "through an outage", wait: 7 * time.Minute, requests: 1, isKept: true, prepare: func(r *rig, _ string) {
			r.provider.change(func() { r.provider.failures = 2 })
		}},
		{name: "not for a server", wait: time.Hour, prepare: func(r *rig, call string) {
			r.journal.Record(session.Yielded{Call: call, Unawaited: true})
		}},
		{name: "not after a change of effort", wait: time.Hour, prepare: func(r *rig, _ string) {
			r.journal.Record(session.Setting{Name: EffortSetting, Value: "low"})
		}},
		{name: "not where it does not help", wait: time.Hour, requests: 1, prepare: func(r *rig, _ string) {
			r.provider.change(func() { clear(r.provider.expiry) })
		}},
	} {
		inBubble(c.name, t, func(t *testing.T) {
			r := newRig(t, nil)
			r.prompt(words("Build", 20_000))
			call := r.start("shell", 10)
			if c.prepare != nil {
				c.prepare(r, call)
			}
			synctest.Sleep(c.wait)
			r.finish(call, 10)
			r.endTurn()
			isKept := r.last().read > 20_000
			synctest.Sleep(time.Hour) // no one waits now
			if n := len(r.provider.requestsOf(keepAliveRequest)); n != c.requests || isKept != c.isKept {
				t.Errorf("after %d requests, the cache is kept: %t", n, isKept)
			}
			if cost := r.state().Cache.KeepAliveCost; (cost > 0) != (c.requests > 0) {
				t.Errorf("they are counted as $%f", cost)
			}
		})
	}
}

func TestTheCacheIsNotKeptBeyondTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r *rig
		r = newRig(t, func(_ *config.Limits, opts *Options) {
			opts.MayPay = func() bool { return r.state().Cache.KeepAliveCost == 0 }
		})
		r.prompt("Build")
		r.start("shell", 10)
		synctest.Sleep(time.Hour)
		if n := len(r.provider.requestsOf(keepAliveRequest)); n != 1 {
			t.Errorf("%d requests", n)
		}
	})
}

func TestASubagentsWaitDoesNotWarmItsParentsCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		parent := newRig(t, nil)
		parent.prompt("Delegate")
		parent.endTurn()
		synctest.Sleep(time.Hour)
		child := newRig(t, func(_ *config.Limits, opts *Options) {
			opts.Spent = func(request session.SideRequest) {
				parent.journal.Update(func(tx *journal.Tx) { CountCost(tx, request) })
			}
		})
		child.prompt("Build")
		child.start("shell", 10)
		synctest.Sleep(10 * time.Minute)
		cache := parent.state().Cache
		if len(child.provider.requestsOf(keepAliveRequest)) == 0 || cache.IsWarm(cache.Model, 5*time.Minute) {
			t.Errorf("the parent's cache was last used %v ago", time.Since(cache.At))
		}
	})
}
