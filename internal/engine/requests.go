package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/ui/view"
)

// Requests are what a session waits for from its user, for a client that has not opened it.
type Requests struct {
	session string
	// engine is nil if the session is not open in this process. It then waits for nothing here.
	engine *engine
}

// Requests returns those of a session.
func (reg *Registry) Requests(id string) Requests { return Requests{id, reg.live.get(id)} }

// List returns them, the oldest first.
func (r Requests) List() []frontend.Pending {
	if r.engine == nil {
		return nil
	}
	return journal.Get(r.engine.journal, r.list)
}

func (r Requests) list(tx *journal.Tx) []frontend.Pending {
	return append(r.engine.front.Pending.All(tx), r.engine.calls.Relayed(tx)...)
}

// Answer answers the request with this ID, or the only one for "", and returns which it was.
func (r Requests) Answer(id string, reply frontend.Reply) (answered frontend.Pending, err error) {
	if r.engine == nil {
		return r.pick(nil, id)
	}
	r.engine.journal.Update(func(tx *journal.Tx) {
		if answered, err = r.pick(r.list(tx), id); err == nil {
			err = answered.Answer(tx, reply)
		}
	})
	return answered, err
}

func (r Requests) pick(open []frontend.Pending, id string) (frontend.Pending, error) {
	if id != "" {
		open = slices.DeleteFunc(open, func(p frontend.Pending) bool { return p.ID != id })
	}
	switch {
	case len(open) == 1:
		return open[0], nil
	case len(open) > 1:
		var lines []string
		for _, p := range open {
			lines = append(lines, p.ID+"  "+view.Line(p.Call.Title))
		}
		return frontend.Pending{}, fault.Invalid("the session has several requests, so answer one by its own ID:\n%s", strings.Join(lines, "\n"))
	case id != "":
		return frontend.Pending{}, fmt.Errorf("request %s is no longer open, or its ID is mistyped; `belay sessions show` names those that are", id)
	}
	return frontend.Pending{}, fmt.Errorf("session %s waits for no answer; `belay sessions send` writes to it", r.session)
}
