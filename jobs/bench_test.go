//go:build unix

package jobs_test

import (
	"bufio"
	"database/sql"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay/belay/internal/sqlite"
)

// roundTrips returns a function that makes one request on stdio, without polling.
func roundTrips(b *testing.B, s *site) func(method string, params object) value {
	server, c := s.open(), &client{version: modern, tasks: true}
	in, toServer := io.Pipe()
	fromServer, out := io.Pipe()
	c.work.Go(func() { _ = server.Serve(b.Context(), in, out) }) // a failure shows in the replies
	b.Cleanup(func() { in.Close(); out.Close(); c.work.Wait() })
	replies := bufio.NewReader(fromServer)
	return func(method string, params object) value {
		_, err := toServer.Write(encode(c.message(method, params)))
		must(b, err)
		line, err := replies.ReadString('\n')
		must(b, err)
		reply := parse(line)
		expect(b, reply, "error", "null")
		return reply.at("result")
	}
}

var blocked = object{"name": "gated", "arguments": object{"gate": "never"}}

func BenchmarkAccept(b *testing.B) {
	b.Run("task", func(b *testing.B) {
		call := roundTrips(b, newSite(b, "workers: 1\nqueue: 32"))
		call("tools/call", blocked) // takes the worker, so that the others start no process
		for b.Loop() {
			id := call("tools/call", blocked).at("taskId").String()
			b.StopTimer()
			call("tasks/cancel", object{"taskId": id})
			b.StartTimer()
		}
	})
	b.Run("durable-write", func(b *testing.B) {
		db, err := sqlite.Open(b.Context(), filepath.Join(b.TempDir(), "bare.db"), []string{"CREATE TABLE t (data TEXT)"})
		must(b, err)
		defer db.Close()
		for row := strings.Repeat("x", 300); b.Loop(); {
			_, err := db.ExecContext(b.Context(), "INSERT INTO t VALUES (?)", row)
			must(b, err)
		}
	})
}

func BenchmarkGet(b *testing.B) {
	for _, stored := range []int{100, 100_000} {
		b.Run(fmt.Sprint(stored), func(b *testing.B) {
			s := newSite(b, "")
			call := roundTrips(b, s)
			task := object{"taskId": call("tools/call", object{"name": "script", "arguments": object{"text": "true"}}).at("taskId").v}
			until(b, "the task's end", func() bool { return call("tasks/get", task).is("status", "completed") })
			db, err := sql.Open(sql.Drivers()[0], s.stateFiles("jobs.db")[0])
			must(b, err)
			defer db.Close()
			until(b, "the copies to be stored", func() bool {
				_, err := db.ExecContext(b.Context(), `WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i+1 FROM n WHERE i < ?)
					INSERT INTO tasks (id, source, principal, queued, expires, data)
					SELECT hex(randomblob(13)), source, principal, 0, expires, data FROM n, (SELECT * FROM tasks LIMIT 1)`, stored)
				return err == nil // the server may be writing
			})
			for b.Loop() {
				call("tasks/get", task)
			}
		})
	}
}

func BenchmarkMemoryOfALoudJob(b *testing.B) {
	if _, err := os.Stat("/proc/self/status"); err != nil {
		b.Skip("needs /proc")
	}
	peak := func(pid int) (mb float64) {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		must(b, err)
		_, rest, _ := strings.Cut(string(status), "VmHWM:")
		_, err = fmt.Sscan(rest, &mb)
		must(b, err)
		return mb / 1024
	}
	for _, megabytes := range []int{1, 1000} {
		b.Run(fmt.Sprint(megabytes, "MB"), func(b *testing.B) {
			for b.Loop() {
				s := newSite(b, "")
				c, server := s.spawn(modern)
				id := c.start("script", object{"text": fmt.Sprintf("yes a line of output | head -c %d000000; exec sh gated.sh a", megabytes)})
				_, runner := s.started("a")
				b.ReportMetric(peak(runner), "runner-MB")
				s.put("a", "")
				c.result(id)
				b.ReportMetric(peak(server.Process.Pid), "server-MB")
				must(b, c.pipe.Close())
			}
		})
	}
}
