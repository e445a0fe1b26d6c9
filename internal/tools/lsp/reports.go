package lsp

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

const (
	pullMethod = "textDocument/diagnostic"
	// retryPause is the time before a busy server is asked again.
	retryPause = 50 * time.Millisecond
	// maxPushes bounds the reports that are kept between two checks.
	maxPushes = 256
)

// reports receives a server's notifications and requests, and gets its diagnostics by push or pull,
// whichever it offers. It is safe for concurrent use.
type reports struct {
	// changed receives when the fields below may have changed.
	changed lifetime.Signal

	mu     sync.Mutex
	pull   bool
	pushed []push // the newest is last
}

func newReports() *reports { return &reports{changed: lifetime.NewSignal()} }

func (r *reports) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	r.changed.Notify()
}

func (r *reports) offerPull() { r.update(func() { r.pull = true }) }

func (r *reports) notified(method string, params json.RawMessage) {
	if method != "textDocument/publishDiagnostics" {
		return
	}
	p, err := jsonrpc.DecodeParams[push](params)
	if err != nil || p.Version == 0 { // without a version, it may be about any earlier text
		return
	}
	r.update(func() {
		r.pushed = slices.DeleteFunc(r.pushed, func(old push) bool { return old.URI == p.URI && old.Version <= p.Version })
		r.pushed = append(r.pushed[max(0, len(r.pushed)+1-maxPushes):], p)
	})
}

func (r *reports) asked(_ context.Context, method string, params json.RawMessage) (any, error) {
	switch method {
	case "client/registerCapability":
		p, err := jsonrpc.DecodeParams[registerParams](params)
		if slices.Contains(p.Registrations, registration{pullMethod}) {
			r.offerPull()
		}
		return nil, err
	case "workspace/configuration":
		p, err := jsonrpc.DecodeParams[configurationParams](params)
		return make([]*struct{}, len(p.Items)), err // a null for each, which means the default
	case "client/unregisterCapability", "window/workDoneProgress/create", "window/showMessageRequest", "workspace/diagnostic/refresh":
		return nil, nil
	}
	return nil, jsonrpc.Errorf(jsonrpc.MethodNotFound, "belay has no method %q", method)
}

// collect returns the diagnostics of these versions of files, by path.
func (r *reports) collect(ctx context.Context, client *jsonrpc.Client, versions map[string]int) (map[string][]diagnostic, error) {
	all := map[string][]diagnostic{}
	for path, version := range versions {
		var err error
		if all[path], err = r.await(ctx, client, path, version); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// await also notices if the server starts to offer pulling while it waits for a push.
func (r *reports) await(ctx context.Context, client *jsonrpc.Client, path string, version int) ([]diagnostic, error) {
	for {
		r.mu.Lock()
		canPull, pushed := r.pull, slices.Clone(r.pushed)
		r.mu.Unlock()
		if canPull {
			return pull(ctx, client, path)
		}
		if i := slices.IndexFunc(pushed, func(p push) bool { return p.Version == version && isURIOf(p.URI, path) }); i >= 0 {
			return pushed[i].Diagnostics, nil
		}
		select {
		case <-r.changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// isURIOf tolerates servers that escape a URI, or write a drive letter, in their own way.
func isURIOf(uri, path string) bool {
	file, _ := block.ParseFileURI(uri)
	named := filepath.Clean(file.Path)
	return uri == fileURI(path) || named == path || runtime.GOOS == "windows" && strings.EqualFold(named, path)
}

func pull(ctx context.Context, client *jsonrpc.Client, path string) ([]diagnostic, error) {
	var report pulled
	err := lifetime.Retry(ctx, retryPause, asksForRetry, func() (err error) {
		report, err = jsonrpc.Call[pulled](ctx, client, pullMethod, documentParams{documentID{URI: fileURI(path)}})
		return err
	})
	if err == nil && report.Kind == "unchanged" {
		err = errors.New("the server referred to a report that belay did not name")
	}
	return report.Items, err
}

func asksForRetry(err error) bool {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && (refusal.Code == contentModified || refusal.Code == serverCancelled)
}
