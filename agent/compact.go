package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
)

const (
	// reserve is left free for the reply, and keep is what compaction leaves as
	// it is. Both shrink with a small window.
	reserve = 16_000
	keep    = 20_000
	// maxOverflows bounds the tries when a provider's window is smaller than declared.
	maxOverflows = 4
)

var errNothingOlder = errors.New("there is nothing older to sum up")

// fitting streams the conversation's next reply, and makes room first if it must.
// An estimate never refuses a request: only the provider knows.
func (s *Session) fitting(ctx context.Context, m *model.Model, build func() model.Request) (model.Reply, error) {
	var overflow error
	for overflows := 0; ; overflows++ {
		request, window := build(), m.Window()
		if overflow != nil || request.Size > window-min(reserve, window/4) {
			err := s.compact(ctx, m, request.Messages, cutFor(request.Messages, window, overflows), overflow != nil)
			before := request.Size
			switch request = build(); {
			case ctx.Err() != nil:
				return model.Reply{}, ctx.Err()
			case overflow != nil && (err != nil || overflows > 1 && request.Size >= before):
				err = cmp.Or(err, errors.New("the summary is no shorter"))
				return model.Reply{}, fmt.Errorf("%w; compacting does not help (%w), so shorten the prompt or choose a model with a larger context", overflow, err)
			}
		}
		reply, err := s.persist(ctx, m, request, s.emit, func(wait time.Duration) error { return s.pauseStep(ctx, m, wait) })
		failure, failed := errors.AsType[*model.Failure](err)
		if !failed || failure.Kind != model.Overflow || overflows == maxOverflows {
			return reply, err
		}
		overflow = err
		m.Overflowed(failure, request.Size)
	}
}

// cutFor returns how many messages to sum up. Each overflow halves what stays,
// whatever the window is taken to be.
func cutFor(messages []fold.Message, window int64, overflows int) int {
	stay, most := min(keep, window/4), window/2
	if overflows > 0 {
		half := tokensOf(messages) / 2
		stay, most = min(stay, half)>>(overflows-1), min(most, half)>>(overflows-1)
	}
	return fold.Cut(messages, stay, most)
}

func tokensOf(messages []fold.Message) (size int64) {
	for _, message := range messages {
		size += message.Tokens()
	}
	return size
}

// compact sums up the first cut messages. Unless it must, it does so only if
// that frees a fair part of the window, or it would run again at every step.
func (s *Session) compact(ctx context.Context, m *model.Model, messages []fold.Message, cut int, must bool) error {
	if cut == 0 || !must && tokensOf(messages[:cut]) < 2*summaryTokens(m) {
		return errNothingOlder
	}
	end := session.CompactionEnded{ID: newCallID(), Replaced: cut}
	s.emit(session.CompactionStarted{ID: end.ID})
	return s.finishCompaction(ctx, m, end, messages[:cut], "")
}

func (s *Session) finishCompaction(ctx context.Context, m *model.Model, end session.CompactionEnded, old []fold.Message, focus string) error {
	summary, err := s.summarize(ctx, m, old, focus)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.record(session.CompactionEnded{ID: end.ID, Error: redact.String(err.Error())})
		return err
	}
	end.Summary = summary + s.standing()
	if asked := s.history.Asked(end.Replaced); asked != "" {
		end.Summary += "\nThe user's request in this turn, in their words:\n" + abridge(asked, summaryTokens(m)/2)
	}
	err = s.commit(end)
	request, _ := s.request(m)
	s.recordMeter(m, request.Size)
	return err
}

// standing lists what no summary may lose. It needs s.mu.
func (s *Session) standing() string {
	const mostFiles = 60
	var b strings.Builder
	for _, c := range s.state.Calls() {
		if !c.Private {
			fmt.Fprintf(&b, "\nStill running, as task %s: %s %s", c.ID, c.Name, fold.Title(c.Input))
		}
	}
	files := slices.DeleteFunc(slices.Sorted(maps.Keys(s.state.Seen)), func(path string) bool { return s.state.Seen[path] == "" })
	if len(files) > 0 {
		fmt.Fprintf(&b, "\nFiles read or changed: %s", strings.Join(files[:min(len(files), mostFiles)], ", "))
	}
	if len(files) > mostFiles {
		fmt.Fprintf(&b, ", and %d more", len(files)-mostFiles)
	}
	return b.String()
}

// recordMeter needs s.mu.
func (s *Session) recordMeter(m *model.Model, used int64) {
	s.record(session.Meter{Used: used, Window: m.Window(), Spent: s.state.Spent})
}

// compactCommand sums up the whole conversation, since the user wants the room.
func (s *Session) compactCommand(t *Turn, focus string) (_ string, err error) {
	var (
		m   *model.Model
		old []fold.Message
		end = session.CompactionEnded{ID: newCallID()}
	)
	s.locked(func() {
		if len(s.history.Messages()) == 0 {
			err = errNothingOlder
		} else if m, err = s.openModel(t.ctx); err == nil {
			s.record(session.CompactionStarted{ID: end.ID})
			old = s.history.Messages()
		}
	})
	if errors.Is(err, errNothingOlder) {
		return "There is nothing to compact yet.", nil
	}
	if end.Replaced = len(old); err == nil {
		err = s.finishCompaction(t.ctx, m, end, old, focus)
	}
	if err != nil {
		return "", err
	}
	return "The conversation was summed up.", nil
}
