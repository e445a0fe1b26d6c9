//go:build unix

package jobs_test

import (
	"net/http"
	"strings"
	"testing"
)

func TestHealthAndMetrics(t *testing.T) {
	t.Parallel()
	s := newSite(t, "workers: 1\n"+tokens)
	url := s.listen()
	if status, body := get(t, url, "/healthz", ""); status != http.StatusOK || body != "ok\n" {
		t.Errorf("/healthz: %d %q", status, body)
	}
	shows := func(lines ...string) {
		t.Helper()
		for _, line := range lines {
			until(t, line, func() bool {
				_, page := get(t, url, "/metrics", bobToken)
				return strings.Contains(page, "\n"+line+"\n")
			})
		}
	}
	c := dial(url, annToken, &client{t: t, version: modern, tasks: true})
	c.start("gated", object{"gate": "a"})
	queued := c.start("gated", object{"gate": "b"})
	shows("belay_jobs_store_up 1", "belay_jobs_queued 1", "belay_jobs_running 1", `belay_jobs_wait_seconds_count{tool="gated"} 1`)
	c.about("tasks/cancel", queued)
	s.put("a", "")
	shows("# TYPE belay_jobs_run_seconds histogram", "belay_jobs_queued 0", "belay_jobs_running 0",
		`belay_jobs_ended_total{tool="gated",outcome="cancelled"} 1`, `belay_jobs_ended_total{tool="gated",outcome="completed"} 1`,
		`belay_jobs_run_seconds_bucket{tool="gated",le="14400"} 1`, `belay_jobs_run_seconds_bucket{tool="gated",le="+Inf"} 1`)
}
