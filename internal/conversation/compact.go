package conversation

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
)

// replyReserve is left free for the reply, and keptTokens is what compaction leaves as it
// is. Both shrink with a small window.
const (
	replyReserve = 16_000
	keptTokens   = 20_000
)

// ErrNothingOlder means that there is nothing to compact.
var ErrNothingOlder = errors.New("there is nothing older to sum up")

// A compactor puts a summary in the place of the history's first messages.
type compactor struct {
	journal   *journal.Journal
	requester *requester
}

// compactOlder summarizes all but the newest messages. Unless the provider has reported an overflow,
// it does so only if that frees a fair part of the window, or it would run again at every step.
func (c *compactor) compactOlder(ctx context.Context, m *model.Model, messages []fold.Message, overflows int) error {
	cut := compactionPoint(messages, m.Window(), overflows)
	if cut == 0 || overflows == 0 && tokensOf(messages[:cut]) < 2*summaryTokens(m) {
		return ErrNothingOlder
	}
	return c.compact(ctx, m, cut, "")
}

// compactionPoint returns how many messages to summarize. Each overflow halves what is kept,
// whatever size the window is believed to have.
func compactionPoint(messages []fold.Message, window int64, overflows int) int {
	stay, most := min(keptTokens, window/4), window/2
	if overflows > 0 {
		half := tokensOf(messages) / 2
		stay, most = min(stay, half)>>(overflows-1), min(most, half)>>(overflows-1)
	}
	return fold.CompactionPoint(messages, stay, most)
}

func tokensOf(messages []fold.Message) (size int64) {
	for _, message := range messages {
		size += message.Tokens()
	}
	return size
}

// compact sums up the first cut messages, or all if there are fewer.
func (c *compactor) compact(ctx context.Context, m *model.Model, cut int, focus string) error {
	id := strings.ToLower(rand.Text()[:9])
	older := journal.Get(c.journal, func(tx *journal.Tx) []fold.Message {
		tx.Record(session.CompactionStarted{ID: id})
		messages := tx.History.Messages()
		return messages[:min(cut, len(messages))]
	})
	summary, err := summarize(ctx, c.requester, m, older, focus)
	if err != nil {
		c.journal.Record(session.CompactionEnded{ID: id, Error: redact.String(err.Error())})
		return err
	}
	return journal.Get(c.journal, func(tx *journal.Tx) error {
		summary += summaryAppendix(&tx.State)
		if asked := tx.History.PromptsBefore(len(older)); asked != "" {
			summary += "\nThe user's request in this turn, in their words:\n" + abridge(asked, summaryTokens(m)/2)
		}
		return tx.Commit(session.CompactionEnded{ID: id, Summary: summary, Replaced: len(older)})
	})
}

// summaryAppendix lists the running tasks and the known files, which no summary may lose.
func summaryAppendix(state *fold.State) string {
	const mostFiles = 60
	var b strings.Builder
	for _, c := range state.Calls() {
		if !c.Private {
			fmt.Fprintf(&b, "\nStill running, as task %s: %s %s", c.ID, c.Name, fold.Title(c.Input))
		}
	}
	files := slices.DeleteFunc(slices.Sorted(maps.Keys(state.Seen)), func(path string) bool { return state.Seen[path] == "" })
	if len(files) > 0 {
		fmt.Fprintf(&b, "\nFiles read or changed: %s", strings.Join(files[:min(len(files), mostFiles)], ", "))
	}
	if len(files) > mostFiles {
		fmt.Fprintf(&b, ", and %d more", len(files)-mostFiles)
	}
	return b.String()
}
