package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay/belay/session"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T) (*Store, *Log) {
	t.Helper()
	s, err := Open(t.Context(), filepath.Join(t.TempDir(), "state"))
	must(t, err)
	log, err := s.Create(t.Context(), "/project", "")
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(log.Close(), s.Close())) })
	return s, log
}

func add(log *Log, events ...session.Event) {
	for _, e := range events {
		log.Append(session.Record{At: time.Unix(1, 2), Event: e})
	}
}

func wantEvents(t *testing.T, log *Log, want ...session.Event) {
	t.Helper()
	records, err := log.store.Records(t.Context(), log.id)
	must(t, err)
	if !slices.EqualFunc(records, want, func(r session.Record, e session.Event) bool {
		return r.At.Equal(time.Unix(1, 2)) && reflect.DeepEqual(r.Event, e)
	}) {
		t.Errorf("got %+v\nwant %+v", records, want)
	}
}

func TestEveryKindOfEventComesBack(t *testing.T) {
	raw := json.RawMessage(`{"n":12345678901234567890}`)
	events := []session.Event{
		session.Prompt{Content: []session.Part{{Type: session.TextPart, Text: "'); --\x00é"}, {Type: session.ImagePart, Data: []byte{0xff}, MIME: "image/png"}}},
		session.Command{Text: "/tasks"},
		session.StepStart{},
		session.Reasoning{Text: "hm", Seal: &session.Seal{Provider: "p", Signature: []byte{0xfe}}},
		session.Text{Text: "hi"},
		session.StepEnd{Usage: session.Usage{Input: 1, CacheRead: 2}},
		session.ToolCall{ID: "c", Name: "read", Input: "{broken", Display: session.Display{Locations: []session.Location{{Path: "/a", Line: 3}}}},
		session.Permission{Call: "c", Allowed: true, Grants: []string{"g"}},
		session.CallStarted{Call: "c"},
		session.TaskAccepted{Call: "c", Handle: session.Handle{Source: "mcp", TaskID: "t", Detail: raw}},
		session.TaskStatus{Call: "c", Progress: session.Progress{State: session.Working, Done: 0.5}},
		session.Yielded{Call: "c"},
		session.Question{Call: "c", Key: "k", Schema: raw, Relayed: true},
		session.Answer{Call: "c", Key: "k", Verdict: session.Accepted, Content: raw},
		session.ToolResult{Call: "c", State: session.Failed, Content: session.Plain("no")},
		session.Notice{Level: session.LevelInfo, Text: "note"},
		session.Setting{Name: "model", Value: "a/b"},
		session.TurnEnd{Reason: session.StopError, Error: "why"},
	}
	s, log := start(t)
	add(log, events[:9]...)
	must(t, log.Close())
	log, _, err := s.Resume(t.Context(), log.id)
	must(t, err)
	add(log, events[9:]...)
	must(t, log.Close())
	wantEvents(t, log, events...)
}

func TestDeltasReachTheDiskJoinedAndUnasked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, log := start(t)
		sealed := session.Reasoning{Seal: &session.Seal{ID: "s"}}
		add(log, session.Reasoning{Text: "a"}, session.Reasoning{Text: "b"}, sealed, session.Text{Text: "c"}, session.Text{Text: "d"})
		<-time.After(2 * batchDelay)
		wantEvents(t, log, session.Reasoning{Text: "ab"}, sealed, session.Text{Text: "cd"})
	})
}

func TestFailedFlushLosesNothing(t *testing.T) {
	s, log := start(t)
	_, err := s.db.ExecContext(t.Context(), "CREATE TRIGGER broken BEFORE INSERT ON tasks BEGIN SELECT RAISE(FAIL, 'disk full'); END")
	must(t, err)
	log.PutTask(session.Task{ID: "c", Session: log.id})
	add(log, session.StepStart{})
	if err := log.Flush(); err == nil || !strings.Contains(err.Error(), "disk full") {
		t.Fatalf("got %v", err)
	}
	wantEvents(t, log)
	_, err = s.db.ExecContext(t.Context(), "DROP TRIGGER broken")
	must(t, err)
	add(log, session.StepEnd{})
	must(t, log.Flush())
	wantEvents(t, log, session.StepStart{}, session.StepEnd{})
	_, err = s.Task(t.Context(), "c")
	must(t, err)
}

func TestAFailedBatchIsTriedAgainUnasked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, log := start(t)
		_, err := s.db.ExecContext(t.Context(), "CREATE TRIGGER broken BEFORE INSERT ON events BEGIN SELECT RAISE(FAIL, 'disk full'); END")
		must(t, err)
		add(log, session.StepStart{})
		<-time.After(2 * batchDelay)
		wantEvents(t, log)
		_, err = s.db.ExecContext(t.Context(), "DROP TRIGGER broken")
		must(t, err)
		<-time.After(retryDelay)
		wantEvents(t, log, session.StepStart{})
	})
}

func TestListPagesThroughTies(t *testing.T) {
	s, _ := start(t) // a session in another folder
	var want, got []string
	for i := range pageSize + 3 {
		id := fmt.Sprintf("s%03d", i)
		_, err := s.db.ExecContext(t.Context(), "INSERT INTO sessions (id, dir, title, updated) VALUES (?, '/many', 'a title', ?)", id, i/10)
		must(t, err)
		want = slices.Insert(want, 0, id)
	}
	for cursor, more := "", true; more; more = cursor != "" {
		page, next, err := s.List(t.Context(), "/many", cursor)
		must(t, err)
		for _, info := range page {
			got = append(got, info.ID)
		}
		cursor = next
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	if _, _, err := s.List(t.Context(), "", "nonsense"); !errors.Is(err, ErrBadCursor) {
		t.Errorf("a made-up cursor: %v", err)
	}
}

func TestUnusedSessionsDoNotPileUp(t *testing.T) {
	s, open := start(t)
	create := func(events ...session.Event) string {
		log, err := s.Create(t.Context(), "/project", "")
		must(t, err)
		add(log, events...)
		must(t, log.Close())
		return log.id
	}
	untitled := create(session.Prompt{})
	var newest string
	for range 3 * keepNewest {
		newest = create(session.Setting{Name: "mode", Value: "edit"})
	}
	for _, id := range []string{open.id, untitled, newest} {
		_, err := s.Info(t.Context(), id)
		must(t, err)
	}
	var rows int
	must(t, s.db.QueryRowContext(t.Context(), "SELECT count(*) FROM sessions").Scan(&rows))
	locks, err := filepath.Glob(filepath.Join(s.dir, "locks", "*.lock"))
	must(t, err)
	if want := keepNewest + 2; rows != want || len(locks) != want {
		t.Errorf("%d sessions and %d locks are left, want %d", rows, len(locks), want)
	}
	if page, _, err := s.List(t.Context(), "", ""); err != nil || len(page) != 1 || page[0].ID != untitled {
		t.Errorf("listed %v, %v", page, err)
	}
}

func TestFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	s, _ := start(t)
	must(t, filepath.Walk(s.dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestOneWriterAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, log := start(t)
		_, _, err := s.Resume(t.Context(), log.id)
		for _, err := range []error{err, s.Delete(t.Context(), log.id)} {
			if _, held := errors.AsType[*HeldError](err); !held || !strings.Contains(err.Error(), fmt.Sprint(os.Getpid())) {
				t.Fatalf("got %v, want the holder's name", err)
			}
		}
		log.Leaving()
		holder := log.held.path
		time.AfterFunc(time.Second, func() { _ = os.Remove(holder) })
		time.AfterFunc(2*time.Second, func() { log.Touch("last words", time.Now()); _ = log.Close() })
		next, _, err := s.Resume(t.Context(), log.id)
		must(t, err)
		if info := next.Info(); info.Title != "last words" {
			t.Errorf("the next writer has %+v", info)
		}
		must(t, next.Close())
	})
}

func TestTasksAreMarkedAndGoWithTheirSession(t *testing.T) {
	s, log := start(t)
	task := session.Task{ID: "abc", Session: log.id, Handle: session.Handle{TaskID: "remote"}}
	log.PutTask(task)
	must(t, log.Flush())
	must(t, s.RequestCancel(t.Context(), "abc"))
	log.PutTask(task)
	must(t, log.Close())
	if ids, err := log.CancelRequests(t.Context()); !slices.Equal(ids, []string{"abc"}) {
		t.Errorf("to cancel: %v, %v", ids, err)
	}
	for prefix, want := range map[string]int{"ab": 1, "rem": 1, "%": 0} {
		if found, err := s.FindTasks(t.Context(), prefix); len(found) != want || err != nil {
			t.Errorf("%q finds %v, %v", prefix, found, err)
		}
	}
	must(t, s.Delete(t.Context(), log.id))
	if left, err := s.Tasks(t.Context(), ""); len(left) > 0 || err != nil {
		t.Errorf("left: %v, %v", left, err)
	}
	if _, _, err := s.Resume(t.Context(), log.id); !errors.Is(err, ErrNotFound) {
		t.Errorf("resuming it: %v", err)
	}
}

func TestALongLogIsScannedWithoutHoldingTheDatabase(t *testing.T) {
	s, log := start(t)
	var want []session.Event
	for n := range 7 {
		want = append(want, session.Command{Text: strings.Repeat(fmt.Sprint(n), pageBytes/3)})
	}
	add(log, want...)
	must(t, log.Flush())

	var got []session.Event
	for r, err := range s.Scan(t.Context(), log.id) {
		must(t, err)
		got = append(got, r.Event)
		_, err = s.Info(t.Context(), log.id) // the store has one connection
		must(t, err)
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %d records that differ from the %d that were written", len(got), len(want))
	}
}
