package server

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"
)

// Metrics count what this server's tasks do, in Prometheus's text format. It is written
// here because a library's start would slow every launch of belay. The zero value is ready.
//
// Go's quoting serves for labels, as the names of jobs and outcomes are plain ASCII.
type Metrics struct {
	mu       sync.Mutex
	waits    histograms
	runs     histograms
	outcomes map[string]int // by their labels
}

// Started notes how long a task was queued.
func (m *Metrics) Started(tool string, waited time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.waits.observe(tool, waited)
}

// Ended notes how a task ended. ran is zero for one that never started.
func (m *Metrics) Ended(tool, outcome string, ran time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.outcomes == nil {
		m.outcomes = map[string]int{}
	}
	m.outcomes[fmt.Sprintf("tool=%q,outcome=%q", tool, outcome)]++
	if ran > 0 {
		m.runs.observe(tool, ran)
	}
}

func (m *Metrics) serve(ctx context.Context, w http.ResponseWriter, b Backend) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	var page bytes.Buffer // so that a slow reader holds no lock
	up := 0
	if depth, err := b.Depth(ctx); err == nil {
		up = 1
		writeGauge(&page, "belay_jobs_queued", "Tasks that wait for a worker, in the whole service.", depth.Queued)
		writeGauge(&page, "belay_jobs_running", "Tasks that run, in the whole service.", depth.Running)
	}
	writeGauge(&page, "belay_jobs_store_up", "Whether the store answers.", up)
	m.write(&page)
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = page.WriteTo(w) // it fails only when the client has gone
}

func (m *Metrics) write(w io.Writer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.waits.write(w, "belay_jobs_wait_seconds", "Time from a call to its start.")
	m.runs.write(w, "belay_jobs_run_seconds", "Time from a task's start to its end.")
	const ended = "belay_jobs_ended_total"
	writeHeading(w, ended, "counter", "Tasks that have ended.")
	for _, labels := range slices.Sorted(maps.Keys(m.outcomes)) {
		fmt.Fprintf(w, "%s{%s} %d\n", ended, labels, m.outcomes[labels])
	}
}

func writeHeading(w io.Writer, name, kind, help string) {
	fmt.Fprintf(w, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, kind)
}

func writeGauge(w io.Writer, name, help string, value int) {
	writeHeading(w, name, "gauge", help)
	fmt.Fprintf(w, "%s %d\n", name, value)
}
