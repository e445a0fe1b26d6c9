package conversation

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
)

// keptTokens is what compaction leaves as it is. It shrinks with a small window.
const keptTokens = 20_000

// ErrNothingOlder means that there is nothing to compact.
var ErrNothingOlder = errors.New("there is nothing older to sum up")

var errFailedBefore = errors.New("a summary of about this history has failed")

// A compactor puts a summary in the place of the history's first messages.
type compactor struct {
	journal    *journal.Journal
	requester  *requester
	transcript *transcript
	// retryAbove is the size of a request up to which no summary is tried unasked, since one has failed.
	retryAbove int64
}

// A compaction is the making of one summary.
type compaction struct {
	model *model.Model
	// request is the one that would be sent without the summary. room is the most that one may take.
	request model.Request
	room    int64
	// overflows counts the provider's refusals of this step.
	overflows int
	// focus is what the user wants the summary to be about, or "".
	focus string
}

// compactOlder summarizes all but the newest messages. Unless the provider has reported an overflow,
// it does so only if that frees a fair part of the window, or it would run again at every step.
// The newest results begin at the message newest, unless that is 0. They stay too, if they leave room.
func (c *compactor) compactOlder(ctx context.Context, job compaction, newest int) error {
	if job.overflows == 0 && job.request.Size <= c.retryAbove {
		return errFailedBefore
	}
	messages := job.request.Messages
	cut := compactionPoint(messages, job.model.Window(), job.overflows)
	if 0 < newest && newest < cut && tokensOf(messages[newest:]) <= job.room/2 {
		cut = newest
	}
	if cut == 0 {
		return ErrNothingOlder
	}
	appendix := journal.Get(c.journal, func(tx *journal.Tx) string { return job.appendix(tx, cut) })
	if job.overflows == 0 && tokensOf(messages[:cut]) < 2*summaryTokens(job.model)+fold.Tokens(appendix) {
		return ErrNothingOlder
	}
	err := c.compact(ctx, job, cut)
	if err != nil && ctx.Err() == nil {
		c.retryAbove = job.request.Size + job.request.Size/4 // each try is paid for
	}
	return err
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
func (c *compactor) compact(ctx context.Context, job compaction, cut int) error {
	id := strings.ToLower(rand.Text()[:9])
	isWarm := journal.Get(c.journal, func(tx *journal.Tx) bool {
		tx.Record(session.CompactionStarted{ID: id}) // it adds the last reply to the messages
		job.request.Size += tokensOf(tx.History.Messages()[len(job.request.Messages):])
		job.request.Messages = tx.History.Messages()
		return tx.State.Cache.IsWarm(job.model.Ref(), job.model.Cache().Life)
	})
	cut = min(cut, len(job.request.Messages))
	summary, err := summarize(ctx, c.requester, job, cut, isWarm)
	if err != nil {
		c.journal.Record(session.CompactionEnded{ID: id, Error: redact.String(err.Error())})
		return err
	}
	c.retryAbove = 0
	c.transcript.save(ctx) // without the summary the session could not go on, so a failure only warns
	return journal.Get(c.journal, func(tx *journal.Tx) error {
		return tx.Commit(session.CompactionEnded{ID: id, Summary: summary + job.appendix(tx, cut), Replaced: cut})
	})
}
