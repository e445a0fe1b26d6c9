package testkit

import (
	"bytes"
	"encoding/json"
	"strings"
	"sync"
)

// A Display is what an editor shows of its sessions.
type Display struct {
	v2 bool

	mu      sync.Mutex
	screens map[string]*screen // by session
}

// Screen returns a session as the user sees it now, one entry a line:
//
//	user: build it
//	thought: The build tool fits.
//	tool in_progress: TITLE | CONTENT
//	agent: It is under way.
//	notice: warning TITLE DESCRIPTION
//	compaction: completed
//
// A call that v2 reports as cancelled shows as failed, as it does in v1.
func (d *Display) Screen(s Session) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if screen := d.screens[s.ID]; screen != nil {
		return screen.String()
	}
	return ""
}

// Titles returns every title that a session's tool calls have had, a line each.
func (d *Display) Titles(s Session) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return strings.Join(d.screens[s.ID].titles, "\n")
}

// Meter returns a session's newest usage, as in "meter: 900 of 8000, $0.25".
func (d *Display) Meter(s Session) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.screens[s.ID].meter
}

// Updates counts a session's updates so far.
func (d *Display) Updates(s Session) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.screens[s.ID].updates
}

// States returns the states that a session has been in, a line each, as in
// "idle end_turn, 1 in the background". The last line starts with "now".
func (d *Display) States(s Session) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	var lines []string
	for _, state := range d.screens[s.ID].states {
		lines = append(lines, state.String())
	}
	if n := len(lines); n > 0 {
		lines[n-1] = "now " + lines[n-1]
	}
	return strings.Join(lines, "\n")
}

// noteSession opens a screen for the session that a response names. An update
// that comes sooner is one that a real editor drops.
func (d *Display) noteSession(result json.RawMessage) {
	var named struct{ SessionID string }
	if json.Unmarshal(result, &named) == nil && named.SessionID != "" && d.screenOf(named.SessionID) == nil {
		d.clear(named.SessionID)
	}
}

// clear gives a session an empty screen.
func (d *Display) clear(id string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.screens[id] = &screen{v2: d.v2}
}

// screenOf returns a session's screen, which d.mu guards, or nil.
func (d *Display) screenOf(id string) *screen {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.screens[id]
}

func (d *Display) apply(id string, u update) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.screens[id].apply(u)
}

// showDiff shows a call beside the question about it, if it has a diff.
func (d *Display) showDiff(id string, call update) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if bytes.Contains(call.Content, []byte(`"diff"`)) {
		_ = d.screens[id].applyCall(call)
	}
}

// show adds an entry of the editor's own to a session's screen, if it has one.
func (d *Display) show(id string, e entry) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if screen := d.screens[id]; screen != nil {
		screen.entries = append(screen.entries, &e)
	}
}

func (d *Display) showEverywhere(e entry) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, screen := range d.screens {
		screen.entries = append(screen.entries, new(e))
	}
}

func (d *Display) lastEntry(s Session) entry {
	d.mu.Lock()
	defer d.mu.Unlock()
	if entries := d.screens[s.ID].entries; len(entries) > 0 {
		return *entries[len(entries)-1]
	}
	return entry{}
}
