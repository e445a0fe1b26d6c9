//go:build !linux

package proc

// Adopt does nothing here: only Linux lets a process inherit its descendants' orphans.
func Adopt() {}

// Reap does nothing here.
func (g *Group) Reap(<-chan struct{}) {}

// HasOrphans reports whether a leader that has exited has left processes running.
func (g *Group) HasOrphans() bool { return g.alive() }

func markDescendants() uint64 { return 0 }

func hasMark(int, uint64) bool { return false }
