package server

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"time"
)

// bucketBounds are in seconds, from the start on an idle server to a night's build.
var bucketBounds = [...]float64{0.005, 0.025, 0.1, 0.5, 1, 5, 15, 60, 300, 900, 3600, 14400}

type histogram struct {
	atMost [len(bucketBounds)]int
	count  int
	sum    float64
}

// histograms are by tool.
type histograms map[string]histogram

func (hs *histograms) observe(tool string, d time.Duration) {
	if *hs == nil {
		*hs = histograms{}
	}
	seconds := max(d, 0).Seconds() // two machines' clocks may differ
	h := (*hs)[tool]
	h.count++
	h.sum += seconds
	for i, bound := range bucketBounds {
		if seconds <= bound {
			h.atMost[i]++
		}
	}
	(*hs)[tool] = h
}

func (hs *histograms) write(w io.Writer, name, help string) {
	writeHeading(w, name, "histogram", help)
	for _, tool := range slices.Sorted(maps.Keys(*hs)) {
		h := (*hs)[tool]
		for i, bound := range bucketBounds {
			fmt.Fprintf(w, "%s_bucket{tool=%q,le=\"%g\"} %d\n", name, tool, bound, h.atMost[i])
		}
		fmt.Fprintf(w, "%s_bucket{tool=%q,le=\"+Inf\"} %d\n", name, tool, h.count)
		fmt.Fprintf(w, "%s_sum{tool=%q} %g\n", name, tool, h.sum)
		fmt.Fprintf(w, "%s_count{tool=%q} %d\n", name, tool, h.count)
	}
}
