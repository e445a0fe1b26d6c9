package lsp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// startLimit is how long a server may take to answer its first request.
const startLimit = time.Minute

// errReplaced ends a server that has not failed. The next check starts another.
var errReplaced = errors.New("the language server is started anew")

// A server is one run of a spec's program.
type server struct {
	spec Spec
	key  string
	// life ends when the server does, with the reason as its cause.
	life context.Context
	end  context.CancelCauseFunc
	// gone is closed once its processes are.
	gone chan struct{}

	// idle holds the conversation while the server is ready and no check has taken it.
	idle chan *conversation
}

// A conversation is the state that a server has been sent. One check at a time owns it.
type conversation struct {
	documents *documents
	reports   *reports
	disk      snapshot
}

func newServer(spec Spec) *server {
	s := &server{spec: spec, key: spec.Key(), gone: make(chan struct{}), idle: make(chan *conversation, 1)}
	s.life, s.end = context.WithCancelCause(context.Background())
	return s
}

// fail does nothing to a server that has ended already.
func (s *server) fail(err error) { s.end(&Failure{s.spec.Name, err}) }

// run returns once the server's processes are gone.
func (s *server) run() {
	defer close(s.gone)
	defer fault.CatchPanic(s.fail)
	disk, err := scan(s.life, s.spec) // before the server reads anything, so that no change is missed
	if err != nil {
		s.fail(err)
		return
	}
	child, err := startChild(s.spec)
	if err != nil {
		s.fail(err)
		return
	}
	stream, heard := newFrames(child.stdout, child.stdin), newReports()
	client := jsonrpc.NewClient(stream, jsonrpc.ClientHandler{Notified: heard.notified, Asked: heard.asked})
	defer func() {
		child.stop()
		<-client.Done()
		client.Flush(context.Background())
	}()

	err = s.initialize(client, heard)
	if err != nil && !errors.Is(err, jsonrpc.ErrDisconnected) {
		s.fail(err)
		return
	}
	if err == nil {
		s.idle <- &conversation{documents: newDocuments(client, s.spec), reports: heard, disk: disk}
	}
	select {
	case <-s.life.Done():
	case <-client.Done():
		if errors.Is(stream.err, errFraming) {
			s.fail(stream.err)
		} else {
			s.fail(child.whyEnded())
		}
	}
}

func (s *server) initialize(client *jsonrpc.Client, heard *reports) error {
	ctx, cancel := context.WithTimeout(s.life, startLimit)
	defer cancel()
	root := fileURI(s.spec.Root)
	result, err := jsonrpc.Call[initializeResult](ctx, client, "initialize", initializeParams{
		ProcessID: os.Getpid(), RootURI: root, Folders: []folder{{URI: root, Name: filepath.Base(s.spec.Root)}},
		Capabilities: capabilities, Options: s.spec.Options,
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("it did not answer within %v", startLimit)
	}
	if err != nil {
		return fmt.Errorf("it did not start: %w", err)
	}
	if offer := string(result.Capabilities.Diagnostics); offer != "" && offer != "null" && offer != "false" {
		heard.offerPull()
	}
	client.Notify("initialized", struct{}{})
	return nil
}

// check shows the server the files as they were and then as they are, and compares.
func (s *server) check(ctx context.Context, changes []Change) (problems []Problem, err error) {
	ctx, stop := lifetime.Either(ctx, s.life)
	defer stop()
	select {
	case c := <-s.idle:
		defer func() { s.idle <- c }()
		if err = s.catchUp(ctx, c, changes); err == nil {
			problems, err = c.compare(ctx, changes)
		}
	case <-ctx.Done():
		err = ctx.Err()
	}
	if errors.Is(err, jsonrpc.ErrDisconnected) {
		<-ctx.Done() // run is about to set the cause
	}
	if err != nil && s.life.Err() != nil {
		return nil, context.Cause(s.life)
	}
	return problems, err
}

// catchUp tells the server what has happened on disk since the last check.
func (s *server) catchUp(ctx context.Context, c *conversation, changes []Change) error {
	now, err := scan(ctx, s.spec)
	if errors.Is(err, errTooManyFiles) {
		s.fail(err)
	}
	if err != nil {
		return err
	}
	if !maps.Equal(now.packages, c.disk.packages) {
		s.end(errReplaced) // too many files have changed to list, and servers cache failed lookups
		return errReplaced
	}
	// A file that stayed open would hide a command's later changes to it.
	c.documents.closeUnless(func(path string) bool {
		return slices.ContainsFunc(changes, func(c Change) bool { return c.Path == path })
	})
	c.documents.announce(now.since(c.disk))
	c.disk = now
	return nil
}

func (c *conversation) compare(ctx context.Context, changes []Change) (problems []Problem, err error) {
	before, after := map[string]string{}, map[string]string{}
	for _, change := range changes {
		after[change.Path] = change.After
		if change.Before != "" { // an empty file's errors must not cancel out those of a new one
			before[change.Path] = change.Before
		}
	}
	old, err := c.reports.collect(ctx, c.documents.client, c.documents.show(before))
	// Even after a timeout, the server must end up with the current texts.
	versions := c.documents.show(after)
	if err != nil {
		return nil, err
	}
	now, err := c.reports.collect(ctx, c.documents.client, versions)
	if err != nil {
		return nil, err
	}
	for _, change := range changes {
		problems = append(problems, newErrors(change, old[change.Path], now[change.Path])...)
	}
	return problems, nil
}
