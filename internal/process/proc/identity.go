package proc

import (
	"context"
	"encoding/json"
	"io"
	"sync"
	"syscall"
)

// An identity tells a group's processes from all others. It is a stored format.
//
// The leader's ID is not enough. It names the group's session too, but once that is
// empty, the system may give it to a stranger, who may start a session of their own.
type identity struct {
	// System is the [systemID] on which the other fields hold.
	System string `json:"system"`
	// Leader is zero until the group has started.
	Leader int `json:"leader,omitempty"`
	// Exited is set once the leader has exited.
	Exited bool `json:"exited,omitempty"`
	// Owned is the last instant at which the leader's ID was known to be the group's.
	Owned instant `json:"owned,omitempty"`
	// Mark, unless it is zero, is on each of the group's processes, in whatever session.
	Mark uint64 `json:"mark,omitempty"`
}

var thisSystem = sync.OnceValue(systemID)

// taken reports whether a stranger has the leader's ID.
func (id *identity) taken(all table) bool {
	p, ok := all[id.Leader]
	return ok && !p.zombie && (id.Exited || p.started > id.Owned)
}

// ownsSession reports whether the session with the leader's ID is still the group's.
// One process in it that is as old as Owned proves that, since a stranger's session
// has only younger ones.
func (id *identity) ownsSession(all table) bool {
	if id.Leader == 0 || id.taken(all) {
		return false
	}
	for _, p := range all {
		if p.session == id.Leader && p.started != 0 && p.started <= id.Owned {
			return true
		}
	}
	return false
}

// members returns the living processes that are sure to be the group's.
func (id *identity) members() table {
	before := now()
	all := processes()
	owned := id.ownsSession(all)
	if owned {
		id.Owned = max(id.Owned, before)
	}
	return all.living(func(pid int, p process) bool {
		return owned && p.session == id.Leader || id.Mark != 0 && hasMark(pid, id.Mark)
	})
}

func (id *identity) alive() bool { return len(id.members()) > 0 }

func (id *identity) signal(sig syscall.Signal) { id.members().signal(sig) }

// writeTo adds a line to a record. The group runs on if that fails, as on a full disk.
func (id *identity) writeTo(record io.Writer) { _ = json.NewEncoder(record).Encode(id) }

// readIdentity returns the last whole line of a record, if that was written on this system.
func readIdentity(record io.Reader) (last identity, ok bool) {
	for lines := json.NewDecoder(record); ; {
		var next identity
		if lines.Decode(&next) != nil {
			return last, ok && last.System == thisSystem()
		}
		last, ok = next, true
	}
}

// StopRecorded is [Group.Stop] for a group whose starter has died. It reads what
// [StartRecorded] wrote, and reports whether any of the group was left.
func StopRecorded(ctx context.Context, record io.Reader) bool {
	id, ok := readIdentity(record)
	if !ok || !id.alive() {
		return false
	}
	stop(ctx, &id)
	return true
}
