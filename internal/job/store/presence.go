package store

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

// A Presence is how the servers of one machine know of each other: each holds a lock in
// the state folder for as long as it lives.
type Presence struct {
	// Self names this server. A name is never used again.
	Self string
	dir  string
	lock *flock.Flock
}

// NewPresence returns the presence of a server that has not entered yet.
func NewPresence(state string) *Presence {
	p := &Presence{Self: strings.ToLower(rand.Text()), dir: filepath.Join(state, "jobs", "servers")}
	p.lock = flock.New(filepath.Join(p.dir, p.Self))
	return p
}

// Enter takes the lock.
func (p *Presence) Enter() error {
	err := os.MkdirAll(p.dir, 0o700)
	if err == nil {
		err = p.lock.Lock()
	}
	if err != nil {
		return fmt.Errorf("register the job server: %w", err)
	}
	return nil
}

// Leave gives it up.
func (p *Presence) Leave() error {
	err := p.lock.Close()
	_ = os.Remove(p.lock.Path()) // a missing lock is a dead server too
	return err
}

// Dead returns those of these servers that have died.
func (p *Presence) Dead(servers []string) []string {
	return slices.DeleteFunc(servers, func(server string) bool {
		lock := flock.New(filepath.Join(p.dir, filepath.Base(server)))
		dead, _ := lock.TryLock()
		_ = lock.Close()
		if dead {
			_ = os.Remove(lock.Path())
		}
		return !dead
	})
}
