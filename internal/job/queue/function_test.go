package queue

import (
	"context"
	"testing"
	"time"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/job/store"
	"github.com/belay/belay/internal/job/store/storetest"
	"github.com/belay/belay/session"
)

// A lostCommit is a store whose first change lands and is answered by a client, while the
// one who made it hears of an outage.
type lostCommit struct {
	store.Store
	over bool
}

func (s *lostCommit) Update(ctx context.Context, id string, change func(*store.Record)) (store.Record, error) {
	if s.over {
		return s.Store.Update(ctx, id, change)
	}
	s.over = true
	if _, err := s.Store.Update(ctx, id, func(r *store.Record) {
		change(r)
		for key := range r.Questions {
			r.Answer(session.Answer{Key: key, Verdict: session.Dismissed})
		}
	}); err != nil {
		return store.Record{}, err
	}
	return store.Record{}, job.ErrUnavailable
}

func TestQuestionOutlastsAnOutage(t *testing.T) {
	db, err := store.OpenSQLite(t.Context(), t.TempDir())
	must(t, err)
	defer func() { must(t, db.Close()) }()
	must(t, db.Add(t.Context(), storetest.Task("a"), store.Limits{Queue: 1}))
	call := funcCall{records: &records{Store: &lostCommit{Store: db}, pollEvery: time.Second}, id: "a"}
	answer, err := call.Ask(t.Context(), session.Question{Message: "Sure?"})
	must(t, err)
	r, err := db.Get(t.Context(), "a")
	if must(t, err); answer.Verdict != session.Dismissed || r.State != session.Working {
		t.Errorf("the answer is %+v, and the task %+v", answer, r)
	}
}
