package dial

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/lifetime"
)

func TestNestingCountsOnlyWithinAMessage(t *testing.T) {
	deep := strings.Repeat("[", maxNesting)
	for line, want := range map[string]bool{
		`{"a":` + deep: true, `{"a":"\\","b":` + deep: true,
		`{"a":` + deep[1:]: false, `{"a":"\"` + deep: false, "{\n" + deep: false, `{"a":[` + strings.Repeat("[],", maxNesting): false,
	} {
		var n nesting
		if got := n.tooDeep([]byte(line[:7])) || n.tooDeep([]byte(line[7:])); got != want {
			t.Errorf("%.20q: got %t", line, got)
		}
	}
}

// If a later belay names or reads the file differently, it probes old servers again.
func TestAKeptEraIsRead(t *testing.T) {
	kept, _ := filepath.Glob("../../../testdata/stores/*/state")
	if len(kept) == 0 {
		t.Fatal("there is no kept state")
	}
	for _, dir := range kept {
		state := t.TempDir()
		if err := os.CopyFS(state, os.DirFS(dir)); err != nil {
			t.Fatal(err)
		}
		d := NewDialer(nil, Options{Entry: Entry{Server: config.Server{URL: "https://server.invalid/mcp"}}, Dir: ".", Dirs: config.Dirs{State: state}})
		if got := d.modes.load(); got != sseMode {
			t.Errorf("%s: got the era %q", dir, got)
		}
	}
}

// dialerFor returns a dialer whose connections end when the test does.
func dialerFor(t *testing.T, url string) *Dialer {
	work := lifetime.NewGroup(context.Background())
	t.Cleanup(work.Stop)
	return NewDialer(work, Options{Entry: Entry{Server: config.Server{URL: url, OAuth: config.OAuth{Disabled: true}}}})
}

var stored = Session{ID: "s1", Version: "2025-11-25"}

func TestOnlyARequestThatWasTurnedAwayIsNotDelivered(t *testing.T) {
	for _, taken := range []bool{false, true} {
		web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !taken || r.Method != http.MethodPost {
				w.WriteHeader(http.StatusNotFound)
				return
			}
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, "id: 1\nretry: 1\ndata: \n\n")
		}))
		t.Cleanup(web.Close)
		c, err := dialerFor(t, web.URL).Rejoin(stored)
		if err != nil {
			t.Fatal(err)
		}
		_, err = c.Send(t.Context(), Request{Method: "tools/call", Params: struct{}{}})
		if !errors.Is(err, ErrSessionEnded) || errors.Is(err, ErrNotDelivered) == taken || c.Alive() {
			t.Errorf("taken is %t: got %v", taken, err)
		}
	}
}

func TestARejoinedSessionIsSharedAndThenForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The transport refuses this scheme itself, so nothing leaves the bubble.
		d := dialerFor(t, "nowhere://server")
		c, err := d.Rejoin(stored)
		if err != nil {
			t.Fatal(err)
		}
		release := c.Retain()
		<-time.After(time.Hour)
		if again, _ := d.Rejoin(stored); again != c || !c.Alive() {
			t.Fatal("a session with a task was not kept")
		}
		release()
		<-time.After(3 * rejoinedLinger)
		synctest.Wait()
		if c.Alive() || len(d.open) > 0 {
			t.Errorf("alive is %t, and %d are kept", c.Alive(), len(d.open))
		}
	})
}
