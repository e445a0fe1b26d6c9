package server

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/VictoriaMetrics/metrics"
)

// bucketBounds are in seconds. They range from a start on an idle server to an overnight build.
var bucketBounds = []float64{0.005, 0.025, 0.1, 0.5, 1, 5, 15, 60, 300, 900, 3600, 14400}

// Metrics count what this server's tasks do, for Prometheus. Go's quoting serves for
// labels, since the names of jobs and outcomes are plain ASCII.
type Metrics struct{ set *metrics.Set }

// NewMetrics returns metrics that have counted nothing.
func NewMetrics() *Metrics { return &Metrics{metrics.NewSet()} }

// Started records how long a task was queued.
func (m *Metrics) Started(tool string, waited time.Duration) {
	m.observe("belay_jobs_wait_seconds", tool, waited)
}

// Ended records how a task ended. ran is zero for one that never started.
func (m *Metrics) Ended(tool, outcome string, ran time.Duration) {
	m.set.GetOrCreateCounter(fmt.Sprintf("belay_jobs_ended_total{tool=%q,outcome=%q}", tool, outcome)).Inc()
	if ran > 0 {
		m.observe("belay_jobs_run_seconds", tool, ran)
	}
}

func (m *Metrics) observe(name, tool string, d time.Duration) {
	seconds := max(d, 0).Seconds() // two machines' clocks may differ
	m.set.GetOrCreatePrometheusHistogramExt(fmt.Sprintf("%s{tool=%q}", name, tool), bucketBounds).Update(seconds)
}

func (m *Metrics) serve(ctx context.Context, w http.ResponseWriter, b Backend) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	metrics.ExposeMetadata(true) // the TYPE lines, which the library only has a global switch for
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	var up uint64
	if depth, err := b.Depth(ctx); err == nil {
		up = 1
		metrics.WriteGaugeUint64(w, "belay_jobs_queued", uint64(depth.Queued))
		metrics.WriteGaugeUint64(w, "belay_jobs_running", uint64(depth.Running))
	}
	metrics.WriteGaugeUint64(w, "belay_jobs_store_up", up)
	m.set.WritePrometheus(w)
}
