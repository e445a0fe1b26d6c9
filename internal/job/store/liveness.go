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

// A Liveness tells which of a machine's servers are alive: each holds a file lock in the state folder for
// as long as it lives.
type Liveness struct {
	// Self names this server. A name is never used again.
	Self string
	dir  string
	lock *flock.Flock
}

// NewLiveness returns the Liveness of a server that has not taken its lock yet.
func NewLiveness(state string) *Liveness {
	p := &Liveness{Self: strings.ToLower(rand.Text()), dir: filepath.Join(state, "jobs", "servers")}
	p.lock = flock.New(filepath.Join(p.dir, p.Self))
	return p
}

// Enter takes the lock.
func (p *Liveness) Enter() error {
	err := os.MkdirAll(p.dir, 0o700)
	if err == nil {
		err = p.lock.Lock()
	}
	if err != nil {
		return fmt.Errorf("register the job server: %w", err)
	}
	return nil
}

// Leave releases the lock.
func (p *Liveness) Leave() error {
	err := p.lock.Close()
	_ = os.Remove(p.lock.Path()) // a missing lock is a dead server too
	return err
}

// Dead returns those of these servers that have died.
func (p *Liveness) Dead(servers []string) []string {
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
