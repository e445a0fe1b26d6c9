package conversation

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

// Each request pays a little for an old result. Clearing it pays once, and much more, for all that
// follows it, since that is no longer in the cache. So results leave in batches.

// A clearing is what could be cleared from the history now. Its sizes are in tokens.
type clearing struct {
	event session.Cleared
	// freed is what would leave, and uncached what the next request would not find in the cache for that.
	freed, uncached int64
	// carried adds up what would leave over the requests that could have done without it.
	carried int64
	// left is what would be left of all the messages that are cleared by then, and steps counts the replies in those.
	left  int64
	steps int
}

// keptReplies is how many of the newest replies keep their arguments. Older ones have had their
// effect, and a file's text is in the file.
const keptReplies = 3

// newClearing leaves the newest keep tokens of results.
func newClearing(tx *journal.Tx, keep int64) (c clearing) {
	all, start := tx.History.Messages(), tx.History.Cleared()
	c.event = session.Cleared{Results: start, Arguments: start, Keep: callsToKeep(all[start:], &tx.State)}
	// Go through the requests since the last clearing. Each has ended before a reply, or ends now.
	ends := append(replyPositions(all, start), len(all))
	var newest int64 // the size of the results that would stay
	oldest, previous := 0, start
	for i, end := range ends {
		newest += resultTokens(all[previous:end])
		previous = end
		for ; oldest < i && newest-resultTokens(all[c.event.Results:ends[oldest]]) >= keep; oldest++ {
			for _, m := range all[c.event.Results:ends[oldest]] {
				newest -= m.ResultTokens()
				c.freed += m.Tokens() - m.WithResultsCleared(c.event.Keep).Tokens()
			}
			c.event.Results = ends[oldest]
		}
		if i > keptReplies {
			m := all[ends[i-keptReplies-1]]
			c.freed += m.Tokens() - m.WithArgumentsCleared(c.event.Keep).Tokens()
			c.event.Arguments = ends[i-keptReplies]
		}
		c.carried += c.freed
	}
	c.uncached = tokensOf(all[start:]) - c.freed
	c.left, c.steps = tokensOf(all[:start]), len(replyPositions(all[:c.event.Results], 0))
	for _, m := range all[start:c.event.Results] {
		c.left += m.WithResultsCleared(c.event.Keep).WithArgumentsCleared(c.event.Keep).Tokens()
	}
	return c
}

func resultTokens(messages []fold.Message) (size int64) {
	for _, m := range messages {
		size += m.ResultTokens()
	}
	return size
}

// callsToKeep returns the calls that the model needs however old they are.
func callsToKeep(messages []fold.Message, state *fold.State) (keep []string) {
	var lastPlan []string
	for _, m := range messages {
		for _, b := range m.Assistant {
			switch c := b.Call; {
			case c == nil:
			case c.Name == "plan":
				lastPlan = []string{c.ID}
			case c.Name == "propose_plan", c.Name == "ask_user", state.Call(c.ID) != nil:
				keep = append(keep, c.ID)
			case c.Name == "read" && strings.Contains(c.Input, "SKILL.md"): // its result is instructions
				keep = append(keep, c.ID)
			}
		}
	}
	return slices.Concat(keep, lastPlan)
}

// pays reports whether to clear now: when carrying has cost as much as clearing will. That makes the
// sum of both smallest, as for any stock that is bought in batches. Clearing costs nothing while the cache is cold.
func (c clearing) pays(terms model.CacheTerms, isWarm bool) bool {
	return !isWarm || float64(c.carried)*terms.Read >= float64(c.uncached)*terms.Loss()
}

// worthSummarizing keeps summaries rare, although they would often be cheapest: they lose detail, and the user waits for them.
const worthSummarizing = 20_000

// mostClearedSteps bounds the placeholders in a history, whatever they cost. Each request takes longer
// to encode for every message that it has.
const mostClearedSteps = 500

// summaryPays reports whether a summary of this size should take the place of the clearing. The cache is lost either way.
// It wants the cost back within half as many steps as the session has taken since the last one.
func (c clearing) summaryPays(terms model.CacheTerms, summary int64) bool {
	saved := float64(c.left-summary) * float64(c.steps) * terms.Read
	cost := float64(c.left+c.freed+c.uncached)*terms.Read + float64(summary)*(terms.Output+terms.Write)
	return c.steps >= mostClearedSteps || terms.Output > 0 && c.left >= worthSummarizing && saved >= 2*cost
}

// replyPositions returns the indexes of the model's messages, from start on.
func replyPositions(messages []fold.Message, start int) (positions []int) {
	for i := start; i < len(messages); i++ {
		if messages[i].Assistant != nil {
			positions = append(positions, i)
		}
	}
	return positions
}
