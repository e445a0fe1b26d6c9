package calls

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// Drafts shows the calls of a reply while the model is still writing them, which can take a minute.
// Nothing of that is logged. It is safe for concurrent use.
type Drafts struct {
	Journal *journal.Journal
	Front   *frontend.Slot

	mu     sync.Mutex
	tools  []tool.Tool
	drafts []draft
	timer  *time.Timer
}

type draft struct {
	id, name string
	// head is the start of the input, and size its whole length so far.
	head  []byte
	size  int
	began time.Time
	shown bool
}

const (
	// A call that is whole within firstDraftAfter needs no draft. A reply's later calls wait longer,
	// since their cards would push the first one's request out of sight.
	firstDraftAfter = 150 * time.Millisecond
	laterDraftAfter = 1500 * time.Millisecond
	draftInterval   = 500 * time.Millisecond
	draftHead       = 2 << 10
)

// Offer says which tools the next reply may call.
func (d *Drafts) Offer(tools []tool.Tool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.tools = tools
}

// Update takes the calls of the reply so far.
func (d *Drafts) Update(calls []model.Draft) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for i, c := range calls {
		if c.Name == "" {
			break
		}
		if i == len(d.drafts) || d.drafts[i].name != c.Name {
			d.drafts = append(d.drafts[:i], draft{id: NewID(), name: c.Name, began: time.Now()})
		}
		known := &d.drafts[i]
		known.head, known.size = append(known.head[:0], c.Input[:min(len(c.Input), draftHead)]...), len(c.Input)
	}
	d.drafts = d.drafts[:min(len(d.drafts), len(calls))]
	if d.timer == nil && len(d.drafts) > 0 {
		d.timer = time.AfterFunc(firstDraftAfter, d.tick)
	}
}

func (d *Drafts) tick() {
	defer fault.CatchPanic(nil) // a tool's Display gets arguments that are not whole
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.timer == nil {
		return
	}
	d.timer.Reset(draftInterval)
	var shown []session.ToolCall
	for i := range d.drafts {
		c := &d.drafts[i]
		// The cards keep the order of the calls, so one that takes long brings out those before it.
		isSlow := func(later draft) bool { return later.shown || time.Since(later.began) > laterDraftAfter }
		c.shown = i == 0 || slices.ContainsFunc(d.drafts[i:], isSlow)
		if c.shown {
			shown = append(shown, c.describe(find(d.tools, c.name)))
		}
	}
	d.show(shown)
}

func (d *Drafts) show(calls []session.ToolCall) {
	d.Journal.Update(func(tx *journal.Tx) { d.Front.ShowDrafts(tx, calls) })
}

func (c draft) describe(target tool.Tool) session.ToolCall {
	call := session.ToolCall{ID: c.id, Name: c.name}
	if target.Display != nil {
		call.Display = target.Display(wholeMembers(c.head))
		// Until an argument has gone into the title, that shows only defaults, as in "Write .".
		if call.Title == target.Display(json.RawMessage("{}")).Title {
			call.Title = c.name
		}
	}
	call.Title = redact.Mask(cmp.Or(strings.TrimSpace(call.Title), c.name)) + " …"
	if c.size >= 1000 {
		call.Title += fmt.Sprintf(" %d kB", c.size/1000)
	}
	call.Locations = nil // an editor would open a file that may not exist
	return call
}

// wholeMembers returns an object of the members that the start of a JSON object has in full.
func wholeMembers(head []byte) json.RawMessage {
	members := map[string]json.RawMessage{}
	decoder := json.NewDecoder(bytes.NewReader(head))
	for _, err := decoder.Token(); err == nil && decoder.More(); {
		var value json.RawMessage
		token, _ := decoder.Token() // then the value fails too
		name, _ := token.(string)
		err = decoder.Decode(&value)
		if err == nil {
			members[name] = value
		}
	}
	whole, _ := json.Marshal(members) // they came from JSON
	return whole
}

// Finish ends the drafts, and returns the reply's calls. Each has an ID of belay's, which is its draft's if it had one.
func (d *Drafts) Finish(replied []fold.Call) []session.ToolCall {
	d.mu.Lock()
	defer d.mu.Unlock()
	made := make([]session.ToolCall, len(replied))
	var kept []session.ToolCall
	for i, c := range replied {
		made[i] = session.ToolCall{ID: NewID(), ModelID: c.ID, Name: c.Name, Input: cmp.Or(strings.TrimSpace(c.Input), "{}")}
		if i < len(d.drafts) && d.drafts[i].name == c.Name && d.drafts[i].shown {
			made[i].ID, kept = d.drafts[i].id, append(kept, d.drafts[i].describe(find(d.tools, c.Name)))
		}
	}
	if d.timer != nil {
		d.timer.Stop()
		d.show(kept)
	}
	d.timer, d.drafts = nil, nil
	return made
}
