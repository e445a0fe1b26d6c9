package task

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"

	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// An input is a question of the task, remembered so that it is asked once
// however many polls repeat it.
type input struct {
	withdraw context.CancelFunc
	answer   json.RawMessage // set from the user's answer until the server has it
	sending  bool
}

// syncInputs asks the new questions, and withdraws those that the server
// dropped. An answer that did not get through is sent again.
func (f *Follower) syncInputs(ctx context.Context, open map[string]Request) {
	for key, in := range f.inputs {
		if _, ok := open[key]; !ok {
			in.withdraw()
			delete(f.inputs, key)
		}
	}
	for key, request := range open {
		if in := f.inputs[key]; in != nil {
			f.deliver(ctx, key, in)
		} else {
			f.ask(ctx, key, request)
		}
	}
}

func (f *Follower) ask(ctx context.Context, key string, request Request) {
	asking, withdraw := context.WithCancel(ctx)
	in := &input{withdraw: withdraw}
	if f.inputs == nil {
		f.inputs = map[string]*input{}
	}
	f.inputs[key] = in
	f.background(ctx, func() func() {
		answer, err := f.peer.Answer(asking, key, request)
		if err != nil && asking.Err() == nil {
			slog.Warn("a task's request cannot be answered", "method", request.Method, "error", err)
			answer = json.RawMessage(`{"action":"decline"}`)
		}
		return func() {
			in.answer = answer
			f.deliver(ctx, key, in)
		}
	})
}

func (f *Follower) deliver(ctx context.Context, key string, in *input) {
	if in.answer == nil || in.sending {
		return
	}
	in.sending = true
	params := Params{TaskID: f.id, Responses: map[string]json.RawMessage{key: in.answer}}
	f.background(ctx, func() func() {
		bounded, cancel := context.WithTimeout(ctx, pollTimeout)
		defer cancel()
		_, err := f.peer.Request(bounded, "tasks/update", params)
		return func() {
			in.sending = false
			refusal, refused := errors.AsType[*jsonrpc.Error](err)
			switch {
			case err == nil:
				in.answer = nil
				f.poll(ctx)
			case refused && refusal.Code == jsonrpc.InvalidParams && f.inputs[key] == in:
				// The same answer would be refused forever, so the next poll asks again.
				in.withdraw()
				delete(f.inputs, key)
			}
		}
	})
}
