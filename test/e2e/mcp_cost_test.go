package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/testkit"
)

// BenchmarkTwentyServers times a new session until its stdio servers are all
// connected. They take 50 ms, 100 ms and so on, and the slowest takes a second.
func BenchmarkTwentyServers(b *testing.B) {
	r := newRig(b, testkit.ServerOptions{Dialect: testkit.NoTasks}, "")
	var servers []*testkit.Server
	for i := 1; i <= 20; i++ {
		server, err := r.world.Serve(testkit.ServerOptions{Name: fmt.Sprint("s", i), Dialect: testkit.NoTasks, Lag: time.Duration(i) * 50 * time.Millisecond})
		r.must(err)
		servers = append(servers, server)
	}
	for b.Loop() {
		session, err := r.editor.New(r.session.Dir, servers...)
		r.must(err)
		_, err = r.editor.Prompt(session, "/mcp").Wait()
		r.must(err)
		b.StopTimer()
		if screen := r.editor.Screen(session); strings.Count(screen, " connected ") != len(servers) {
			b.Fatal(screen)
		}
		r.must(r.editor.Close(session))
		b.StartTimer()
	}
}

// BenchmarkThousandTools times the turns after the first.
// The time per turn includes the scripted model's, and cpu-ms is belay's alone.
func BenchmarkThousandTools(b *testing.B) {
	for _, c := range []struct {
		name     string
		tools    int
		searches bool
	}{{"none", 0, false}, {"searched", 1000, true}} {
		b.Run(c.name, func(b *testing.B) {
			r := newRig(b, testkit.ServerOptions{Dialect: testkit.NoTasks, Fillers: c.tools}, "")
			r.launch()
			session, err := r.editor.New(r.session.Dir, r.server)
			r.must(err)
			turn := func() {
				r.world.Model.Queue(testkit.Reply{Text: "hello"})
				_, err := r.editor.Prompt(session, "hello").Wait()
				r.must(err)
			}
			if turn(); strings.Contains(r.world.Model.Heard(), "search_tools") != c.searches {
				b.Fatalf("want a search tool: %v", c.searches)
			}
			_, before := usage(b, r.editor.PID())
			for b.Loop() {
				turn()
			}
			_, after := usage(b, r.editor.PID())
			b.ReportMetric(float64((after-before).Milliseconds())/float64(b.N), "cpu-ms/op")
		})
	}
}
