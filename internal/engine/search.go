package engine

import (
	"context"

	"github.com/belay/belay/internal/journal/find"
	"github.com/belay/belay/session"
)

// A Hit is a session that a search has found.
type Hit struct {
	Summary
	// Snippet is a line of the session around the words.
	Snippet string `json:"snippet"`
}

// Search returns the newest sessions that match the query, and whether there are more.
func (o Overview) Search(ctx context.Context, query find.Query) (_ []Hit, more bool, _ error) {
	o.viewer.learnSecrets()
	found, more, err := find.Sessions(ctx, o.store, o.state, query)
	if err != nil {
		return nil, false, err
	}
	infos := make([]session.Info, len(found))
	for i, match := range found {
		infos[i] = match.Info
	}
	tasks, err := o.viewer.list(ctx, "")
	if err != nil {
		return nil, false, err
	}
	summaries, err := o.summarize(ctx, infos, tasks)
	hits := make([]Hit, len(summaries))
	for i, s := range summaries {
		hits[i] = Hit{s, found[i].Snippet}
	}
	return hits, more, err
}

// learnSecrets is for a process that masks text without having opened a session.
func (v taskViewer) learnSecrets() {
	settings, _ := v.settings() // broken settings must not keep a session's text back
	learnOwnSecrets(settings)
}
