//go:build unix

package queue

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/job/store"
	"github.com/belay/belay/internal/job/store/storetest"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/session"
)

// Limit: Command or job | a job's result | the first 8 KiB and the last 32 KiB
func TestLimitOfAResult(t *testing.T) {
	const kept = 40 << 10
	for size, fits := range map[int]bool{kept: true, kept + 1: false} {
		run, output := runner.Attach(t.TempDir()), bytes.Repeat([]byte("#"), size)
		must(t, os.WriteFile(run.LogPath(), output, 0o600))
		var r store.Record
		commandEnding(run, runner.Status{Size: int64(size), Tail: output[:32<<10], Exit: &runner.Exit{}})(&r)
		if got := session.TextOf(r.Result.Content); strings.Count(got, "#") != kept || strings.HasPrefix(got, string(output)) != fits {
			t.Errorf("of %d bytes, the result has %d", size, strings.Count(got, "#"))
		}
	}
}

// countedReads is a store of tasks that never change.
type countedReads struct {
	store.Store
	count atomic.Int64
}

func (c *countedReads) Get(_ context.Context, id string) (store.Record, error) {
	c.count.Add(1)
	return storetest.Task(id), nil
}

func TestWaitingCostsFewReads(t *testing.T) {
	const followers = 1000
	for tasks, most := range map[int]int64{1: 4, followers: 1000} {
		synctest.Test(t, func(t *testing.T) {
			reads := new(countedReads)
			rs := &records{Store: reads, pollEvery: pollInterval}
			for n := range followers {
				go func() {
					for _, err := range rs.follow(t.Context(), strconv.Itoa(n%tasks)) {
						if err != nil {
							return
						}
					}
				}()
			}
			time.Sleep(2*time.Second + time.Microsecond)
			before := reads.count.Load()
			time.Sleep(time.Second)
			if got := reads.count.Load() - before; got == 0 || got > most {
				t.Errorf("%d tasks cost %d reads a second", tasks, got)
			}
		})
	}
}

// breakDisk puts a file where the runners' folders go.
func breakDisk(t *testing.T, state string) (mend func()) {
	runs := filepath.Join(state, "jobs", "runs")
	must(t, os.MkdirAll(filepath.Dir(runs), 0o700))
	must(t, os.WriteFile(runs, nil, 0o600))
	return func() { must(t, os.Remove(runs)) }
}

func TestATaskWaitsUntilItsMachineIsWell(t *testing.T) {
	opts := witnessedJobs(t, "source")
	opts.Workers = 1
	mend := sync.OnceFunc(breakDisk(t, opts.State))
	q, err := Open(t.Context(), opts)
	must(t, err)
	defer func() { must(t, q.Close(t.Context())) }()
	ids := []string{"a", "b", "c"}
	for _, id := range ids {
		_, err := q.Submit(t.Context(), job.Request{ID: id, Tool: "command"})
		must(t, err)
	}
	for i, id := range ids {
		var last store.Record
		for last, err = range q.records.follow(t.Context(), id) {
			if must(t, err); last.Queued && strings.Contains(last.Message, "state folder cannot be written") {
				mend()
			}
		}
		if last.State != session.Completed || (last.FailedStarts == 1) != (i == 0) {
			t.Errorf("%s is %s after %d failed starts: %s", id, last.State, last.FailedStarts, last.Message)
		}
	}
	if runs, _ := os.ReadFile(filepath.Join(opts.Dir, "runs")); string(runs) != "ran\nran\nran\n" {
		t.Errorf("the runs are %q", runs)
	}
}

// Limit: Job | tries at a task that machines cannot start | 5
func TestLimitOfFailedStarts(t *testing.T) {
	for tries, want := range map[int]session.TaskState{4: session.Working, 5: session.Failed} {
		r := storetest.Task("task")
		r.Tool, r.FailedStarts = "command", tries-1
		opts := witnessedJobs(t, r.Source)
		breakDisk(t, opts.State)
		q, err := Open(t.Context(), opts)
		must(t, err)
		must(t, q.records.Add(t.Context(), r, store.Limits{Workers: 1}))
		q.wake.Notify()
		for r, err = range q.records.follow(t.Context(), r.ID) {
			if must(t, err); r.FailedStarts == tries {
				break
			}
		}
		if r.State != want {
			t.Errorf("after %d tries it is %s: %s", tries, r.State, r.Message)
		}
		must(t, q.Close(t.Context()))
	}
}
