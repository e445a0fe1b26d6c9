package lifetime

import (
	"testing"
	"time"
)

func TestStopWaitsAndRefusesMore(t *testing.T) {
	g := NewGroup(t.Context())
	var ended bool
	g.TryGo(func() { ended = !Sleep(g.Context(), time.Hour) })
	g.Drain()
	if g.TryGo(func() {}) || g.Context().Err() != nil {
		t.Error("a draining group must refuse new work, and leave the old")
	}
	g.Stop()
	if !ended {
		t.Error("Stop returned before the work had ended")
	}
}
