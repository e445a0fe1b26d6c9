package engine

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/belay/belay/internal/config/project"
	"github.com/belay/belay/internal/consent"
	"github.com/belay/belay/internal/engine/scope"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/tools/coding"
	"github.com/belay/belay/internal/tools/lsp"
	"github.com/belay/belay/tool"
)

// diagnosticsWait is how long an edit waits for language servers, the user's answer aside.
const diagnosticsWait = 2 * time.Second

// diagnostics gives a session's edits the errors that they have brought.
type diagnostics struct {
	servers *lsp.Pool
	scope   *scope.Scope
	consent *consent.LanguageServers
}

func (d diagnostics) afterEdit(ctx context.Context, _ tool.Call, changes []coding.Change) string {
	began := time.Now()
	batches := d.assign(ctx, changes)
	left := diagnosticsWait - time.Since(began)
	batches = slices.DeleteFunc(batches, func(b lsp.Batch) bool { return !d.consent.Allows(ctx, b.Spec) })

	ctx, cancel := context.WithTimeout(ctx, left)
	defer cancel()
	found := make([][]lsp.Problem, len(batches))
	var checking sync.WaitGroup
	for i, b := range batches {
		checking.Go(func() {
			var err error
			found[i], err = d.servers.Check(ctx, b.Spec, b.Changes)
			d.report(err)
		})
	}
	checking.Wait()
	return lsp.Describe(paths.Resolve(d.scope.Dir), slices.Concat(found...))
}

func (d diagnostics) assign(ctx context.Context, changes []coding.Change) []lsp.Batch {
	ctx, cancel := context.WithTimeout(ctx, diagnosticsWait)
	defer cancel()
	var projects []string
	for _, dir := range append([]string{d.scope.Dir}, d.scope.MoreDirs()...) {
		projects = append(projects, paths.Resolve(project.Folders(dir)[0]))
	}
	var written []lsp.Change
	for _, c := range changes {
		if !c.Deleted {
			written = append(written, lsp.Change{Path: paths.Resolve(c.Path), Before: c.Before, After: c.After})
		}
	}
	assigned, err := d.servers.Assign(ctx, d.scope.Settings().LanguageServers.InUse(), projects, written)
	for _, err := range append(assigned.Missing, err) {
		d.report(err)
	}
	return assigned.Batches
}

// report tells the user of what they can mend. The model hears of none of it.
func (d diagnostics) report(err error) {
	if failure, failed := errors.AsType[*lsp.Failure](err); failed {
		d.scope.WarnOnce(failure.Error())
	} else if err != nil {
		slog.Debug("an edit got no diagnostics", "why", err)
	}
}
