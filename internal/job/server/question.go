package server

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/session"
)

const elicit = "elicitation/create"

type elicitation struct {
	Mode    string          `json:"mode,omitempty"`
	Message string          `json:"message"`
	Schema  json.RawMessage `json:"requestedSchema,omitempty"`
	URL     string          `json:"url,omitempty"`
	ID      string          `json:"elicitationId,omitempty"`
	Meta    resultMeta      `json:"_meta,omitzero"`
}

func elicitationOf(q session.Question) elicitation {
	if q.URL != "" {
		return elicitation{Mode: "url", Message: q.Message, URL: q.URL}
	}
	if len(q.Schema) == 0 {
		q.Schema = json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return elicitation{Mode: "form", Message: q.Message, Schema: q.Schema}
}

func inputRequests(questions map[string]session.Question) map[string]task.Request {
	requests := make(map[string]task.Request, len(questions))
	for key, q := range questions {
		params, _ := json.Marshal(elicitationOf(q)) // the store has held the question as JSON
		requests[key] = task.Request{Method: elicit, Params: params}
	}
	return requests
}

// A response is the result of an elicitation.
type response struct {
	Action  session.Verdict            `json:"action"`
	Content map[string]json.RawMessage `json:"content"`
}

// answer treats anything but accept and decline as dismissed.
func (r response) answer(key string) session.Answer {
	a := session.Answer{Key: key, Verdict: r.Action}
	switch {
	case r.Action != session.Accepted && r.Action != session.Declined:
		a.Verdict = session.Dismissed
	case r.Action == session.Accepted && r.Content != nil:
		a.Content, _ = json.Marshal(r.Content) // it was decoded from JSON
	}
	return a
}

// field returns the value given in a form of one field, or nil. Some clients
// send it under a name of their own.
func (r response) field(name string) json.RawMessage {
	for key, value := range r.Content {
		if r.Action == session.Accepted && (key == name || len(r.Content) == 1) {
			return value
		}
	}
	return nil
}

type responses map[string]response

func (rs responses) answers() []session.Answer {
	var answers []session.Answer
	for key, r := range rs {
		answers = append(answers, r.answer(key))
	}
	return answers
}

// canAskInRounds reports whether the questions can be the result of a call,
// which the client then repeats with the answers.
func (t protocol) canAskInRounds(questions map[string]session.Question) bool {
	for _, q := range questions {
		if !t.canShow(q) {
			return false
		}
	}
	return t.modern() && len(questions) > 0
}

func (t protocol) anotherRound(questions map[string]session.Question, state string) any {
	return struct {
		envelope
		Requests map[string]task.Request `json:"inputRequests"`
		State    string                  `json:"requestState,omitempty"`
	}{envelope{ResultType: "input_required"}, inputRequests(questions), state}
}

// A questioner puts a job's questions to the client while a request is open.
type questioner struct {
	*request
	taskID string
	meta   resultMeta
	asked  map[string]context.CancelFunc // the open questions, by key
	asking sync.WaitGroup
}

func (r *request) newQuestioner(taskID string, meta resultMeta) *questioner {
	return &questioner{request: r, taskID: taskID, meta: meta, asked: map[string]context.CancelFunc{}}
}

// update asks the questions that are new, and cancels those that are gone.
func (v *questioner) update(ctx context.Context, open map[string]session.Question) {
	for key, withdraw := range v.asked {
		if _, ok := open[key]; !ok {
			withdraw()
			delete(v.asked, key)
		}
	}
	for key, q := range open {
		if v.asked[key] == nil && (!v.modern() || !v.canShow(q)) {
			ctx, withdraw := context.WithCancel(ctx)
			v.asked[key] = withdraw
			v.asking.Go(func() { v.ask(ctx, key, q) })
		}
	}
}

// ask dismisses a question that the client cannot show, or its job would wait for ever.
func (v *questioner) ask(ctx context.Context, key string, q session.Question) {
	var reply response
	if v.canShow(q) {
		params := elicitationOf(q)
		params.Meta = v.meta
		if q.URL != "" {
			params.ID = v.taskID + "/" + key
		}
		result, err := v.elicit(ctx, v.send, v.taskID, key, params)
		if err != nil || json.Unmarshal(result, &reply) != nil {
			reply = response{}
		}
	}
	if ctx.Err() != nil {
		return // the question stays open for the next client
	}
	err := job.RetryWhileUnavailable(ctx, func() error {
		return v.backend.Answer(ctx, v.principal, v.taskID, []session.Answer{reply.answer(key)})
	})
	if err != nil && ctx.Err() == nil {
		slog.Warn("an answer did not reach its job", "task", v.taskID, "error", err)
	}
}

func (v *questioner) end() {
	for _, withdraw := range v.asked {
		withdraw()
	}
	v.asking.Wait()
}
