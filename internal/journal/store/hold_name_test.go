package store

import (
	"testing"
)

// macOS takes its name from the network that it is on.
func TestAHostIsFoundAfterTheMachineIsRenamed(t *testing.T) {
	locks := Locks{folder: t.TempDir()}
	locks.SetSocket("socket")
	h, err := locks.hold(t.Context(), "id")
	if err != nil {
		t.Fatal(err)
	}
	defer h.release()
	h.announce(func(self *Holder) { self.Host = "on-another-network.local" })
	if holder, held := (&Locks{folder: locks.folder}).Holder("id"); !held || holder.Socket != "socket" {
		t.Errorf("held: %v, by %+v", held, holder)
	}
}
