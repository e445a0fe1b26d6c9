package acpserver

import (
	"sync"
	"sync/atomic"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/jsonrpc"
	"github.com/belay/belay/internal/view"
)

// A frontend is the editor as one session sees it.
type frontend struct {
	conn *conn
	// released is closed once the editor knows the session, and id is set.
	released  chan struct{}
	id        string
	replaying atomic.Bool

	// These belong to show, which the session calls one event at a time.
	cards     view.Cards
	midSpeech bool // the last update was a piece of a message

	menus menus

	mu     sync.Mutex
	held   []any               // the updates from before the release
	asking map[string]int      // by call: the permission requests that are open
	visits map[string][]string // by call: the URL elicitations that are not complete
}

func newFrontend(c *conn) *frontend {
	return &frontend{conn: c, released: make(chan struct{}), asking: map[string]int{}, visits: map[string][]string{}}
}

func (f *frontend) bind() agent.Frontend {
	front := agent.Frontend{Show: f.show, Changed: f.refresh, Permit: f.permit, Ask: f.ask}
	if f.conn.caps.Fs.ReadTextFile {
		front.ReadFile = f.readFile
	}
	if f.conn.caps.Fs.WriteTextFile {
		front.WriteFile = f.writeFile
	}
	return front
}

// release sends the updates that were held, and all later ones at once.
func (f *frontend) release(id string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.id != "" || id == "" {
		return
	}
	f.id = id
	for _, update := range f.held {
		f.conn.update(id, update)
	}
	f.held = nil
	close(f.released)
}

func (f *frontend) send(update any) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.id == "" {
		f.held = append(f.held, update)
	} else {
		f.conn.update(f.id, update)
	}
}

func (c *conn) update(id string, update any) {
	c.out.Send(jsonrpc.Notify(acp.ClientMethodSessionUpdate, struct {
		target
		Update any `json:"update"`
	}{target{id}, update}))
}
