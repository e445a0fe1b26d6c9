package task

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/session"
)

const (
	working = `{"status":"working"}`
	queued  = `{"status":"working","_meta":{"io.github.belay.belay/queued":true}}`
	done    = `{"status":"completed","result":"ok"}`
	asking  = `{"status":"input_required","inputRequests":{"k":{"method":"elicitation/create"}}}`
	// These stand for what a server does instead of replying.
	down, gone, busy, away, hang, slowOK = "down", "gone", "busy", "away", "hang", "slow"
)

// A script has the replies to each method in order. The last one repeats.
type script map[string][]string

type fakePeer struct {
	mu     sync.Mutex
	script script
	began  time.Time
	polls  []time.Duration
	story  []string
}

func (p *fakePeer) Request(ctx context.Context, method string, _ Params) (json.RawMessage, error) {
	p.mu.Lock()
	replies := p.script[method]
	p.script[method] = replies[min(1, len(replies)-1):]
	if method == "tasks/get" {
		p.polls = append(p.polls, time.Since(p.began))
	} else {
		p.story = append(p.story, method)
	}
	p.mu.Unlock()
	switch replies[0] {
	case down:
		return nil, errors.New("503")
	case gone:
		return nil, jsonrpc.Errorf(jsonrpc.InvalidParams, "no")
	case busy:
		return nil, jsonrpc.Errorf(jsonrpc.InternalError, "database is locked")
	case away:
		return nil, Unavailable()
	case hang:
		<-ctx.Done()
		return nil, ctx.Err()
	case slowOK:
		<-time.After(time.Minute)
		return json.RawMessage(`"ok"`), nil
	}
	return json.RawMessage(replies[0]), nil
}

func (p *fakePeer) Report(state session.TaskState, _ string, _ Count) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.story = append(p.story, string(state))
}

func (p *fakePeer) Answer(context.Context, string, Request) (json.RawMessage, error) {
	p.Report("asked", "", Count{})
	<-time.After(100 * time.Millisecond)
	return json.RawMessage(`{}`), nil
}

// follow re-attaches to a scripted task, and returns its result or error as text.
func follow(t *testing.T, dialect Dialect, s script, meanwhile func(*Follower)) (p *fakePeer, outcome string, took time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		p = &fakePeer{script: s, began: time.Now()}
		f := NewFollower("t", dialect, config.Tasks{PollInterval: time.Second, MaxPollInterval: 5 * time.Second, Timeout: time.Minute}, p)
		if meanwhile != nil {
			meanwhile(f)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		result, err := f.Run(ctx, Status{})
		if outcome, took = string(result), time.Since(p.began); err != nil {
			outcome = err.Error()
		}
	})
	return p, outcome, took
}

func TestIntervals(t *testing.T) {
	for ms, want := range map[string]time.Duration{
		"250": 250 * time.Millisecond, "null": time.Second, "0": time.Second, "-5": time.Second, `"soon"`: time.Second,
		"1": minInterval, "60000": 5 * time.Second, "1e300": 5 * time.Second,
	} {
		for dialect, field := range map[Dialect]string{Core: "pollInterval", Extension: "pollIntervalMs"} {
			status := fmt.Sprintf(`{"status":"working",%q:%s}`, field, ms)
			p, _, _ := follow(t, dialect, script{"tasks/get": {status, status, done}, "tasks/result": {`"ok"`}}, nil)
			if !slices.Equal(p.polls, []time.Duration{0, want, 2 * want}) {
				t.Errorf("%s: polls at %v", status, p.polls)
			}
		}
	}
}

func TestWaysToAnEnd(t *testing.T) {
	const failed = `{"status":"failed","statusMessage":"no disk","error":{"message":"ENOSPC"}}`
	type list = []string
	for name, tt := range map[string]struct {
		dialect        Dialect
		get, other     list // other answers tasks/result and tasks/update
		story, outcome string
	}{
		"unknown status":          {Extension, list{`{"status":"pondering"}`, working, done}, nil, "working", "ok"},
		"unreadable status":       {Extension, list{`[]`, done}, nil, "unreachable", "ok"},
		"poll that hangs":         {Extension, list{hang, working, done}, nil, "unreachable working", "ok"},
		"forgotten":               {Extension, list{working, gone}, nil, "working", "outcome is unknown"},
		"cancelled elsewhere":     {Core, list{`{"status":"cancelled"}`}, nil, "", "cancelled on its server"},
		"failure":                 {Extension, list{failed}, nil, "", "no disk: ENOSPC"},
		"core failure":            {Core, list{failed}, list{down}, "tasks/result tasks/result tasks/result tasks/result", "no disk"},
		"database away":           {Extension, list{away, working, done}, nil, "unreachable working", "ok"},
		"away for the result":     {Core, list{done}, list{away, away, away, away, `"ok"`}, strings.Repeat("tasks/result unreachable ", 4) + "tasks/result", "ok"},
		"result refused once":     {Core, list{done}, list{busy, `"ok"`}, "tasks/result tasks/result", "ok"},
		"result always refused":   {Core, list{done}, list{busy}, "tasks/result tasks/result tasks/result tasks/result", "database is locked"},
		"long in the queue":       {Extension, append(slices.Repeat(list{queued}, 99), done), nil, "working", "ok"},
		"no result":               {Extension, list{`{"status":"completed"}`}, nil, "", "sent no result"},
		"going backwards":         {Core, list{done, working}, list{down, `"ok"`}, "tasks/result unreachable tasks/result", "ok"},
		"forgotten on delivery":   {Core, list{done, gone}, list{slowOK}, "tasks/result", "ok"},
		"result that hangs":       {Core, list{done}, list{hang, slowOK}, "tasks/result unreachable tasks/result", "ok"},
		"core question":           {Core, list{asking}, list{slowOK}, "input_required tasks/result", "ok"},
		"question's line dies":    {Core, list{asking, done}, list{hang, `"ok"`}, "input_required tasks/result tasks/result", "ok"},
		"question is asked once":  {Extension, append(slices.Repeat(list{asking}, 99), done), list{`{}`}, "input_required asked tasks/update", "ok"},
		"lost answer is resent":   {Extension, list{asking, asking, asking, done}, list{down, `{}`}, "input_required asked tasks/update tasks/update", "ok"},
		"refused answer is asked": {Extension, list{asking, asking, done}, list{gone, `{}`}, "input_required asked tasks/update asked tasks/update", "ok"},
	} {
		p, outcome, _ := follow(t, tt.dialect, script{"tasks/get": tt.get, "tasks/result": tt.other, "tasks/update": tt.other}, nil)
		if story := strings.Join(p.story, " "); story != tt.story || !strings.Contains(outcome, tt.outcome) {
			t.Errorf("%s: got %q and %q, want %q and %q", name, story, outcome, tt.story, tt.outcome)
		}
	}
}

func TestOutageBacksOffAndIsNoTimeout(t *testing.T) {
	replies := slices.Concat([]string{working}, slices.Repeat([]string{down}, 50), []string{working, done})
	p, outcome, _ := follow(t, Extension, script{"tasks/get": replies}, nil)
	if story := strings.Join(p.story, " "); story != "working unreachable working" || outcome != `"ok"` {
		t.Fatalf("got %q and %q", story, outcome)
	}
	for i := 4; i <= 50; i++ {
		if gap := p.polls[i] - p.polls[i-1]; gap < 2500*time.Millisecond || gap > 5*time.Second {
			t.Errorf("poll %d comes after %v", i, gap)
		}
	}
}

func TestTimeoutCountsFromTheLastChange(t *testing.T) {
	changing := append(slices.Repeat([]string{working}, 30), `{"status":"working","statusMessage":"linking"}`)
	for want, meanwhile := range map[time.Duration]func(*Follower){
		90 * time.Second:          nil,
		140500 * time.Millisecond: func(f *Follower) { time.AfterFunc(80500*time.Millisecond, f.Active) },
	} {
		if _, outcome, took := follow(t, Core, script{"tasks/get": changing}, meanwhile); took != want || !strings.Contains(outcome, "tasks.timeout") {
			t.Errorf("got %q after %v, want a timeout after %v", outcome, took, want)
		}
	}
}

func TestPushDoesNotWaitForAPoll(t *testing.T) {
	for _, dialect := range []Dialect{Core, Extension} {
		_, outcome, took := follow(t, dialect, script{"tasks/get": {working, done}, "tasks/result": {`"ok"`}}, func(f *Follower) {
			time.AfterFunc(time.Millisecond, func() { f.Push(Status{Summary: Summary{State: session.Completed}}) })
		})
		if outcome != `"ok"` || took != time.Millisecond {
			t.Errorf("%s: got %q after %v", dialect, outcome, took)
		}
	}
}

func TestCreated(t *testing.T) {
	for reply, want := range map[string]Dialect{
		`{"task":{"taskId":"t","pollInterval":"odd"}}`: Core, `{"resultType":"task","taskId":"t"}`: Extension, `{"content":[],"taskId":"t"}`: "",
	} {
		if s, got, ok := Created([]byte(reply)); got != want || ok != (s.ID == "t") {
			t.Errorf("%s: got %+v in %q", reply, s, got)
		}
	}
}
