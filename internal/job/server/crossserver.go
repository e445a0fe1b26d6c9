package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/session"
)

// This file handles a client's messages about a request that is open on another server. They reach that
// server through the store.

// An askID is the id of a request that puts a question to the client. It names the
// question, since the answer may come to another server.
type askID struct {
	peer, serial, task, key string
}

func (a askID) encode() json.RawMessage {
	id, _ := json.Marshal(fmt.Sprintf("ask/%s/%s/%s/%s", a.peer, a.serial, a.task, a.key)) // a string cannot fail
	return id
}

func parseAskID(id json.RawMessage) (_ askID, ok bool) {
	var text string
	_ = json.Unmarshal(id, &text) // an ID that is not a string is not an askID
	fields := strings.SplitN(text, "/", 5)
	if len(fields) != 5 || fields[0] != "ask" {
		return askID{}, false
	}
	return askID{fields[1], fields[2], fields[3], fields[4]}, true
}

// forward applies a response or a notification to the task that it is about.
func (s *httpSession) forward(ctx context.Context, m jsonrpc.Message) (err error) {
	switch {
	case m.IsResponse():
		err = s.forwardAnswer(ctx, m)
	case m.Method == "notifications/cancelled":
		if params, unreadable := jsonrpc.DecodeParams[cancellation](m.Params); unreadable == nil {
			_, _, err = s.backend.Cancel(ctx, s.principal, s.session.callID(params.RequestID))
		}
	}
	if errors.Is(err, job.ErrNoTask) {
		return nil // most requests have no task
	}
	return err
}

func (s *httpSession) forwardAnswer(ctx context.Context, m jsonrpc.Message) error {
	asked, ok := parseAskID(m.ID)
	if !ok || asked.peer == s.name || confirmsCancellation(m.Error) {
		return nil
	}
	var reply response
	if json.Unmarshal(m.Result, &reply) != nil {
		reply = response{}
	}
	return s.backend.Answer(ctx, s.principal, asked.task, []session.Answer{reply.answer(asked.key)})
}

// confirmsCancellation recognises the errors with which clients answer a request that was cancelled. Its
// question stays open for the next client.
func confirmsCancellation(refusal *jsonrpc.Error) bool {
	const requestCancelled = -32800
	return refusal != nil && (refusal.Code == 0 || refusal.Code == requestCancelled)
}

// plainCallID returns the ID for the task of a plain call, or none if any will do.
func (r *request) plainCallID(ctx context.Context) string {
	if r.session == "" {
		return ""
	}
	id := r.session.callID(r.id)
	if _, err := r.backend.Get(ctx, r.principal, id); !errors.Is(err, job.ErrNoTask) {
		return "" // the client uses a request's id twice
	}
	return id
}

// discoverTasks adds the tasks that the session starts on other servers to its feed,
// until ctx ends.
func (s *httpSession) discoverTasks(ctx context.Context) {
	suffix := s.session.taskSuffix()
	defer s.backend.OnChange(func(id string) {
		if strings.HasSuffix(id, suffix) {
			s.feed.discover(id)
		}
	})()
	newest, _, _ := s.backend.List(ctx, s.principal, "") // without pushes, the client polls
	for _, t := range newest {
		if strings.HasSuffix(t.ID, suffix) && !t.State.Ended() {
			s.feed.discover(t.ID)
		}
	}
	<-ctx.Done()
}
