package storetest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/job/store"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/session"
)

func comesBackWhole(t *site) {
	want := Task("a")
	want.Arguments, want.Message = json.RawMessage(`{"n":12345678901234567890,"text":"\u0000é"}`), "a\x00b"
	t.must(t.join(1).Add(t.Context(), want, roomy))
	other := t.join(1)
	got, err := other.Get(t.Context(), "a")
	t.must(err)
	if !bytes.Equal(got.Arguments, want.Arguments) || got.Message != want.Message || got.Principal != "ada" || !got.Created.Equal(want.Created) {
		t.Errorf("got %+v", got)
	}
	for _, id := range []string{"b", "", "a\x00", "\xff", "a' OR ''='"} {
		if _, err := other.Get(t.Context(), id); !errors.Is(err, job.ErrNoTask) {
			t.Errorf("%q gives %v", id, err)
		}
	}
}

func endIsFinal(t *site) {
	s := t.join(1)
	s.add("a", "b")
	s.end("a", session.Cancelled)
	if r := s.end("a", session.Completed); r.State != session.Cancelled {
		t.Errorf("it became %s", r.State)
	}
	s.claims("b")
}

func listsArePaged(t *site) {
	s := t.join(1)
	var want []string
	for n := range store.PageSize + 2 {
		want = slices.Insert(want, 0, strconv.Itoa(n))
		s.add(want[0])
	}
	others := Task("other")
	others.Principal = "bob"
	t.must(s.Add(t.Context(), others, roomy))
	list := func(of store.Filter) (ids []string) {
		for cursor, more := "", true; more; more = cursor != "" {
			page, next, err := s.List(t.Context(), of, cursor)
			t.must(err)
			for _, r := range page {
				ids = append(ids, r.ID)
			}
			cursor = next
		}
		return ids
	}
	if got := list(store.Filter{Source: source, Principal: "ada"}); !slices.Equal(got, want) {
		t.Errorf("ada has %v", got)
	}
	if got := list(store.Filter{Source: source, Everyone: true}); !slices.Equal(got, append([]string{"other"}, want...)) {
		t.Errorf("everyone has %v", got)
	}
	if _, _, err := s.List(t.Context(), store.Filter{}, "x"); !errors.Is(err, job.ErrArguments) {
		t.Errorf("a bad cursor gives %v", err)
	}
}

// limitsHold has two servers on a machine with one worker.
func limitsHold(t *site) {
	s, twin := t.join(1), t.join(1)
	s.add("first")
	s.claims("first")
	var (
		adding sync.WaitGroup
		errs   [8]error
	)
	for i := range errs {
		adding.Go(func() {
			errs[i] = []*server{s, twin}[i%2].Add(t.Context(), Task(strconv.Itoa(i)), store.Limits{Workers: 1, Queue: 3})
		})
	}
	adding.Wait()
	if refused := slices.DeleteFunc(errs[:], func(err error) bool { return !errors.Is(err, job.ErrFull) }); len(refused) != 5 {
		t.Errorf("%d of 8 were refused by a queue of 3", len(refused))
	}
	moment, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if r, ok := twin.claim(moment); ok {
		t.Errorf("a full machine has claimed %s", r.ID)
	}
	if depth, err := s.Depth(t.Context(), source); depth != (store.Depth{Queued: 3, Running: 1}) {
		t.Errorf("the depth is %+v, %v", depth, err)
	}
	s.end("first", session.Completed)
	t.must(s.Release(t.Context(), "first"))
	twin.claim(t.Context())
}

func claimedOnce(t *site) {
	const count = 60
	servers := []*server{t.join(2), t.join(2), t.join(2)}
	ctx, done := context.WithTimeout(t.Context(), time.Minute)
	defer done()
	var (
		working sync.WaitGroup
		mu      sync.Mutex
		claims  = map[string]int{}
	)
	for _, s := range servers {
		working.Go(func() {
			for r, ok := s.claim(ctx); ok; r, ok = s.claim(ctx) {
				s.end(r.ID, session.Completed)
				t.must(s.Release(t.Context(), r.ID))
				mu.Lock()
				claims[r.ID]++
				if len(claims) == count {
					done()
				}
				mu.Unlock()
			}
		})
	}
	for n := range count {
		servers[n%3].add(strconv.Itoa(n))
	}
	working.Wait()
	if len(claims) != count || slices.Max(slices.Collect(maps.Values(claims))) != 1 {
		t.Errorf("the claims are %v", claims)
	}
}

func adoption(t *site) {
	s := t.join(2)
	s.add("a")
	if r, err := s.Get(t.Context(), "a"); !r.Queued || err != nil {
		t.Errorf("before its claim: %+v, %v", r, err)
	}
	s.claims("a")
	if taken, err := t.join(2).Adopt(t.Context(), source); len(taken) != 0 || err != nil {
		t.Errorf("took %v, %v from a living server", taken, err)
	}
	t.must(s.stop())
	for _, want := range []int{1, 0} {
		if taken, err := t.join(2).Adopt(t.Context(), source); len(taken) != want || err != nil || want == 1 && !taken[0].Launching {
			t.Errorf("took %v, %v, want %d", taken, err, want)
		}
	}
}

func logs(t *site) {
	s := t.join(1)
	s.add("a")
	s.claims("a")
	run, err := new(runner.Pool).Start(s.RunFolder("a"), runner.Spec{Command: []string{"seq", "1", "200000"}, Dir: t.state, Env: os.Environ(), Once: true})
	t.must(err)
	status, err := run.Wait(t.Context(), func(runner.Status) {})
	t.must(err)
	if status.Exit.Code != 0 {
		t.Skip("seq cannot be run:", status.Exit)
	}
	// This is what a server does when it restarts after sharing a part.
	for _, upTo := range []runner.Status{{Size: 7}, {Size: 300_000}, status} {
		_, err := s.ShareLog(t.Context(), "a", upTo, 0)
		t.must(err)
	}
	log, err := t.join(1).OpenLog(t.Context(), "a")
	t.must(err)
	defer log.Close()
	got, err := io.ReadAll(log)
	want, _ := os.ReadFile(run.LogPath())
	t.must(err)
	if !bytes.Equal(got, want) || len(want) < 1<<20 {
		t.Errorf("the log has %d bytes, want %d", len(got), len(want))
	}
}

func expiry(t *site) {
	s := t.join(1)
	for _, id := range []string{"ended", "running"} {
		old := Task(id)
		old.Created = old.Created.Add(-2 * old.TTL)
		t.must(s.Add(t.Context(), old, roomy))
	}
	_, err := s.Update(t.Context(), "ended", func(r *store.Record) { r.State = session.Completed })
	t.must(cmp.Or(err, s.Expire(t.Context())))
	page, _, err := s.List(t.Context(), store.Filter{Source: source, Everyone: true}, "")
	if _, gone := s.Get(t.Context(), "ended"); !errors.Is(gone, job.ErrNoTask) || len(page) != 1 || page[0].ID != "running" {
		t.Errorf("got %v, and the list %v, %v", gone, page, err)
	}
}

func goesBack(t *site) {
	s := t.join(1)
	s.add("a")
	first, _ := s.claim(t.Context())
	t.must(s.Requeue(t.Context(), first, "back"))
	if r, err := s.Get(t.Context(), "a"); err != nil || !r.Queued || r.Launching || r.Message != "back" || r.FailedStarts != 1 {
		t.Fatalf("got %+v, %v", r, err)
	}
	second, _ := s.claim(t.Context())
	t.must(s.Requeue(t.Context(), first, "a retry whose first try had committed"))
	if r, err := s.Get(t.Context(), "a"); err != nil || r.Queued {
		t.Fatalf("the second claim was taken back: %+v, %v", r, err)
	}

	s.end("a", session.Cancelled)
	t.must(s.Requeue(t.Context(), second, "back"))
	if r, err := s.Get(t.Context(), "a"); err != nil || r.Queued || r.Message != "ended" {
		t.Fatalf("an ended task went back: %+v, %v", r, err)
	}
	s.add("b")
	s.claims("b")
}
