package conversation

import (
	"context"
	"sync"

	"github.com/belay/belay/internal/config/environment"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/model"
)

// Models opens the session's model, and keeps it until the settings or the choice change.
type Models struct {
	journal *journal.Journal
	env     *environment.Environment

	mu      sync.Mutex
	open    *model.Model
	version int // of the snapshot from which it was opened
}

// Ref returns the model that the user has chosen, or else the usual one.
func (ms *Models) Ref(tx *journal.Tx) (string, error) {
	if ref := tx.State.Settings[ModelSetting]; ref != "" {
		return ref, nil
	}
	return ms.env.Current().UsualModel()
}

// Chosen is Ref outside an update.
func (ms *Models) Chosen() (string, error) {
	if ref := journal.Get(ms.journal, func(tx *journal.Tx) string { return tx.State.Settings[ModelSetting] }); ref != "" {
		return ref, nil
	}
	return ms.env.Current().UsualModel()
}

// Open returns the session's model. It waits for local servers to list theirs.
func (ms *Models) Open(ctx context.Context) (*model.Model, error) {
	if _, err := ms.env.Ready(ctx); err != nil {
		return nil, err
	}
	ref, err := ms.Chosen()
	if err != nil {
		return nil, err
	}
	return ms.OpenRef(ctx, ref)
}

// OpenRef returns the model that ref names. It holds no lock while a keyring is read.
func (ms *Models) OpenRef(ctx context.Context, ref string) (*model.Model, error) {
	env := ms.env.Current()
	ms.mu.Lock()
	m, version := ms.open, ms.version
	ms.mu.Unlock()
	if m != nil && m.Ref() == ref && version == env.Version && !m.KeyRefused() { // the user may have stored another key since
		return m, nil
	}
	m, err := model.Open(ctx, env.Settings, ref)
	if err != nil {
		return nil, err
	}
	ms.replace(m, env.Version)
	return m, nil
}

// isCurrent reports whether ref is still the chosen model, and was opened under the current
// settings.
func (ms *Models) isCurrent(ref string) bool {
	chosen, _ := ms.Chosen()
	ms.mu.Lock()
	defer ms.mu.Unlock()
	return chosen == ref && ms.version == ms.env.Current().Version
}

func (ms *Models) replace(m *model.Model, version int) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if ms.open != nil {
		ms.open.Close()
	}
	ms.open, ms.version = m, version
}

// Close frees the model's connections.
func (ms *Models) Close() { ms.replace(nil, 0) }
