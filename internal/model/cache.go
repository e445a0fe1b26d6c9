package model

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/belay/belay/session"
)

// CacheTerms are the rules of a model's prompt cache.
type CacheTerms struct {
	// Read and Write are the prices of a token that is in the cache and of one that is not, as multiples of the price of input.
	Read, Write float64
	// Output is the price of a token of the reply, likewise. It is zero if the model is free or has no known price.
	Output float64
	// Life is how long the cache lasts. It is a generous guess unless Renewable is set, in which case each use starts it anew.
	Life      time.Duration
	Renewable bool
}

// Loss is what a token costs more when it is not in the cache.
func (t CacheTerms) Loss() float64 { return max(t.Write-t.Read, 0) }

// usualCacheRead stands for a price that is unknown or zero. A local model's cache saves time as others save money.
const usualCacheRead = 0.1

// Cache returns the rules of the model's prompt cache.
func (m *Model) Cache() CacheTerms {
	terms := CacheTerms{Read: usualCacheRead, Write: 1, Life: time.Hour}
	if p := m.facts.Price; p.Input > 0 {
		terms.Read, terms.Write = cmp.Or(p.CacheRead, p.Input)/p.Input, cmp.Or(p.CacheWrite, p.Input)/p.Input
		terms.Output = p.Output / p.Input
	}
	if m.name().family == claude && !m.facts.OnPlan { // a keep-alive would use up the plan
		terms.Life, terms.Renewable = 5*time.Minute, true
	}
	return terms
}

// BindsThoughts reports whether the provider refuses a thought once a message before it has changed.
func (m *Model) BindsThoughts() bool {
	name := m.name()
	return name.family == claude && (name.version == 0 || name.version >= 501)
}

func (m *Model) name() modelName { return m.provider.modelName(m.id) }

// keepAliveTokens is the smallest limit for a reply that every provider accepts.
const keepAliveTokens = 16

// KeepAlive sends a request again, so that the provider's cache holds it for longer. It returns only the usage and the cost.
func (m *Model) KeepAlive(ctx context.Context, req Request) (Reply, error) {
	// A model with a budget for thinking needs a limit above that, so the reply is cut off as it begins.
	streaming, cancel := context.WithCancel(ctx)
	defer cancel()
	req.keepsAlive, req.Drafting = true, nil
	reply, err := m.Stream(streaming, req, func(session.Event) {
		if m.hasThinkingBudget(req) {
			cancel()
		}
	})
	if streaming.Err() != nil {
		err = ctx.Err()
	}
	return Reply{Usage: reply.Usage, Cost: reply.Cost}, err
}

// hasThinkingBudget reports whether the request's effort reaches the model as a number of tokens.
// A gateway takes a level, and makes that number from the reply's limit.
func (m *Model) hasThinkingBudget(req Request) bool {
	gen, _ := m.name().generation()
	return (m.facts.budgeted || gen.budgeted) && !slices.Contains([]string{"", "none"}, m.effort(req))
}

// maxCacheMarks is how many marks Claude takes beside the one on the system prompt.
const maxCacheMarks = 3

// cacheMarks returns the messages to mark for Claude's cache, which holds a request only up to its marks.
// One is on the last message of the request before: Anthropic looks back only 20 blocks from a mark, and
// many parallel calls add more than that.
func cacheMarks[M any](req Request, messages []M, isReply func(M) bool) (marks []int) {
	var beforeReplies []int
	for i, message := range messages {
		if isReply(message) && i > 0 {
			beforeReplies = append(beforeReplies, i-1)
		}
	}
	if !req.Final {
		marks = append(marks, len(messages)-1)
	}
	for _, replies := range req.Stable {
		if 0 < replies && replies < len(beforeReplies) {
			marks = append(marks, beforeReplies[replies])
		}
	}
	if n := len(beforeReplies); n > 0 && !slices.Contains(marks, beforeReplies[n-1]) {
		marks = append(marks, beforeReplies[n-1])
	}
	return marks[:min(len(marks), maxCacheMarks)]
}
