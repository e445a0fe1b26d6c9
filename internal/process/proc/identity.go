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
// The leader's ID is not enough. It is also the ID of the group's Unix session, but once that is empty,
// the system may reuse it for an unrelated process, which may start a session too.
type identity struct {
	// System is the [systemID] for which the other fields are valid.
	System string `json:"system"`
	// Leader is zero until the group has started.
	Leader int `json:"leader,omitempty"`
	// Exited is set once the leader has exited.
	Exited bool `json:"exited,omitempty"`
	// Owned is the last instant at which the leader's ID was known to be the group's.
	Owned instant `json:"owned,omitempty"`
	// Mark, unless it is zero, is inherited by each of the group's processes, whatever its Unix session;
	// see [markDescendants].
	Mark uint64 `json:"mark,omitempty"`
}

var thisSystem = sync.OnceValue(systemID)

// leaderIDReused reports whether an unrelated process now has the leader's ID.
func (id *identity) leaderIDReused(all table) bool {
	p, ok := all[id.Leader]
	return ok && !p.zombie && (id.Exited || p.started > id.Owned)
}

// ownsSession reports whether the Unix session with the leader's ID is still the group's. One process in
// it that started no later than Owned proves that, since an unrelated session could only have started
// afterwards.
func (id *identity) ownsSession(all table) bool {
	if id.Leader == 0 || id.leaderIDReused(all) {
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
