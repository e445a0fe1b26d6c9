package e2e

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/testkit"
	"github.com/belay/belay/session"
)

// The limits are for each second that passed, so a slow machine cannot break them.
func TestFloodOfProgress(t *testing.T) {
	t.Parallel()
	for _, dialect := range []testkit.Dialect{testkit.Core, testkit.Extension} {
		r := newRig(t, testkit.ServerOptions{Dialect: dialect}, "")
		r.editor.Prompt(r.session, "/tool jobs__build {}")
		job := r.nextJob()
		r.shows("queued")

		began, before := time.Now(), r.editor.Updates(r.session)
		const ticks = 15000
		pace := time.NewTicker(10 * time.Millisecond)
		for i := 1; i <= ticks; i++ {
			if job.Progress(float64(i), ticks, fmt.Sprint("tick ", i)); i%100 == 0 {
				<-pace.C
			}
		}
		pace.Stop()
		r.shows(fmt.Sprint("tick ", ticks))
		updates, rows := r.editor.Updates(r.session)-before, count[session.TaskStatus](r.records())
		seconds := time.Since(began).Seconds()
		t.Logf("%s: %d ticks in %.1f s gave %d updates and %d rows", dialect, ticks, seconds, updates, rows)
		if float64(updates) > 10*seconds || float64(rows) > 2+seconds {
			t.Errorf("want at most 10 updates and one row a second")
		}
	}
}

// BenchmarkThousandTasks reports what it costs belay's process to follow 1,000
// tasks. One operation is two rounds of polls.
func BenchmarkThousandTasks(b *testing.B) {
	for _, dialect := range []testkit.Dialect{testkit.Core, testkit.Extension} {
		for _, transport := range []string{"stdio", "http"} {
			b.Run(string(dialect)+"/"+transport, func(b *testing.B) {
				followThousand(b, testkit.ServerOptions{Dialect: dialect, HTTP: transport == "http", Poll: 5 * time.Second})
			})
		}
	}
}

func followThousand(b *testing.B, options testkit.ServerOptions) {
	const tasks = 1000
	r := newRig(b, options, "tasks: {yieldAfter: 1s}")
	r.editor.User.Choose(testkit.AllowAlways)
	r.world.Model.Queue(testkit.Reply{Text: "hello"})
	_, err := r.editor.Prompt(r.session, "hello").Wait()
	r.must(err)
	idleMB, _ := usage(b, r.editor.PID())

	calls := slices.Repeat([]testkit.Call{{Name: "jobs__build", Arguments: "{}"}}, tasks)
	r.world.Model.Queue(testkit.Reply{Calls: calls}, testkit.Reply{Text: "all started"})
	r.editor.Prompt(r.session, "build everything")
	for range tasks {
		r.nextJob()
	}
	r.shows("all started")

	polls := func() int { return strings.Count(r.server.Log(), "\ntasks/get ") }
	pollsBefore := polls()
	_, cpuBefore := usage(b, r.editor.PID())
	for b.Loop() {
		<-time.After(2 * options.Poll)
	}
	mb, cpu := usage(b, r.editor.PID())
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(mb-idleMB, "MB-added")
	b.ReportMetric(100*(cpu-cpuBefore).Seconds()/b.Elapsed().Seconds(), "%core")
	b.ReportMetric(float64(polls()-pollsBefore)/b.Elapsed().Seconds(), "polls/s")
}

// usage returns a process's resident memory and its processor time so far.
func usage(b *testing.B, pid int) (mb float64, cpu time.Duration) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		b.Skip("this benchmark needs Linux's /proc")
	}
	field := func(n int) int { // as proc(5) counts them
		v, err := strconv.Atoi(strings.Fields(string(stat))[n-1])
		if err != nil {
			b.Fatal(err)
		}
		return v
	}
	const clockTick = 10 * time.Millisecond
	return float64(field(24)*os.Getpagesize()) / 1e6, time.Duration(field(14)+field(15)) * clockTick
}
