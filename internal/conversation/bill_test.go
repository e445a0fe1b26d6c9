package conversation

import (
	"flag"
	"math"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay/belay/internal/config"
)

var seeds = flag.Uint64("seeds", 1, "how many sessions of each shape TestBill plays")

// A shape describes a kind of session. Each size and time is the mean of an exponential distribution.
type shape struct {
	name         string
	turns, steps int
	// argument and result are tokens of a call.
	argument, result float64
	// One call in slowEvery takes as long as wait. The user takes as long as pause over a prompt.
	slowEvery   int
	wait, pause time.Duration
}

var shapes = []shape{
	{name: "short", turns: 2, steps: 6, argument: 80, result: 1000, pause: 30 * time.Second},
	{name: "read-heavy", turns: 4, steps: 15, argument: 20, result: 3500, pause: 30 * time.Second},
	{name: "write-heavy", turns: 4, steps: 20, argument: 1500, result: 100, pause: 30 * time.Second},
	{name: "wait-heavy", turns: 3, steps: 12, argument: 100, result: 1500, slowEvery: 4, wait: 15 * time.Minute, pause: 30 * time.Second},
	{name: "on and off", turns: 10, steps: 5, argument: 300, result: 1500, pause: 20 * time.Minute},
}

// play returns what the provider has billed for one session.
func (s shape) play(t *testing.T, seed uint64, change func(*config.Limits, *Options)) (dollars float64) {
	synctest.Test(t, func(t *testing.T) {
		r, random := newRig(t, change), rand.New(rand.NewPCG(seed, 0))
		about := func(mean float64) float64 { return min(random.ExpFloat64(), 4) * mean }
		for range s.turns {
			synctest.Sleep(time.Duration(about(float64(s.pause))))
			r.prompt(words("Please", int(about(60))))
			for range s.steps {
				id := r.start("read", int(about(s.argument)))
				if s.slowEvery > 0 && random.IntN(s.slowEvery) == 0 {
					synctest.Sleep(time.Duration(about(float64(s.wait))))
				}
				synctest.Sleep(5 * time.Second)
				r.finish(id, int(about(s.result)))
			}
			r.endTurn()
		}
		r.provider.change(func() { dollars = r.provider.dollars })
		if counted := r.state().Spent; math.Abs(counted-dollars) > 1e-6 {
			t.Errorf("belay has counted $%f of $%f", counted, dollars)
		}
	})
	return dollars
}

// TestBill is the benchmark of the bill. Its clock is simulated, so its figures are the same on any machine.
func TestBill(t *testing.T) {
	plain := func(limits *config.Limits, opts *Options) { limits.KeepResults, opts.MayPay = 0, nil }
	for _, s := range shapes {
		var with, without, worst float64
		for seed := range *seeds {
			a, b := s.play(t, seed, nil), s.play(t, seed, plain)
			with, without, worst = with+a, without+b, max(worst, a/b)
		}
		n := float64(*seeds)
		t.Logf("%-12s $%.2f, against $%.2f with nothing cleared or kept alive: %.2f, and at worst %.2f", s.name, with/n, without/n, with/without, worst)
		if with > without { // a single session may end before its one clearing has paid
			t.Errorf("%s sessions cost more than with nothing cleared or kept alive", s.name)
		}
	}
}
