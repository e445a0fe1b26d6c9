package acpserver

import (
	"sync"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// A frontend is the editor as one session sees it.
type frontend struct {
	conn *conn
	// released is closed once the editor knows the session, and id is set.
	released chan struct{}
	id       string
	resumed  bool
	dir      string

	// These belong to show and status, which the session calls one at a time.
	replaying bool
	cards     view.Cards
	step      string // the name of the model's newest reply
	midSpeech bool   // the last update was a piece of a message
	busy      bool
	woken     bool                 // the open turn has no prompt, whose reply would say how it ended
	lastEnded string               // says which background task ended last, until the model's next step
	terminals map[string]*terminal // by call, until it ends
	unsent    []*view.Card         // the open cards that changed in the replay
	meter     *session.Meter       // the replay's last
	postponed []session.Record     // notices that wait for a turn
	title     string

	menus menus

	mu       sync.Mutex
	held     []any // the updates from before the release
	standing standing
	waits    []*wait
	visits   map[string][]string // by call: the URL elicitations that are not complete
}

func newFrontend(c *conn) *frontend {
	return &frontend{conn: c, released: make(chan struct{}), visits: map[string][]string{}, terminals: map[string]*terminal{}}
}

func (f *frontend) bind() agent.Frontend {
	can := f.conn.can
	front := agent.Frontend{
		Show: f.show, Status: f.status, Changed: f.refresh, Permit: f.permit, Ask: f.ask,
		Wakes: can.v2 || can.queuesPrompts, WakesIsGuess: !can.v2,
	}
	if can.terminals {
		front.Output = f.printOutput
	}
	if f.conn.can.read {
		front.ReadFile = f.readFile
	}
	if f.conn.can.write {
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
	f.sendLocked(update)
}

func (f *frontend) sendLocked(update any) {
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
