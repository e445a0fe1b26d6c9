package store

import (
	"encoding/json"
	"os"
	"time"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/session"
)

// A Record is a task as it is stored.
type Record struct {
	job.Task
	// Seq orders the tasks by their arrival.
	Seq int64 `json:"-"`
	// Source names the set of jobs that Tool is one of.
	Source    string          `json:"source"`
	Tool      string          `json:"tool"`
	Principal string          `json:"principal,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	// RunsOn are the labels that its machine must have, sorted.
	RunsOn []string `json:"runsOn,omitempty"`
	// Command is set if a runner runs it, and not a function in its server.
	Command bool                      `json:"command,omitempty"`
	Answers map[string]session.Answer `json:"answers,omitempty"`

	// Machine is the host name of the machine that claimed it, and Started is when.
	Machine string    `json:"machine,omitempty"`
	Started time.Time `json:"started,omitzero"`
	// Launching is set from the claim until the job is known to have begun.
	Launching bool `json:"launching,omitempty"`
	// FailedStarts counts the claims whose machine could not start it.
	FailedStarts int `json:"failedStarts,omitempty"`
}

// Claim notes that this machine is about to start the task.
func (r *Record) Claim() {
	r.Machine, _ = os.Hostname() // it is only for people to read
	r.Message, r.Started, r.Launching = "running", time.Now(), true
	r.Updated = r.Started
}

// Unclaim takes a claim back, because its machine could not start the task.
func (r *Record) Unclaim(message string) {
	r.Machine, r.Message, r.Started, r.Launching = "", message, time.Time{}, false
	r.Updated = time.Now()
	r.FailedStarts++
}

// End makes the record final. Its TTL counts from its creation, but a client
// always has at least half of it left to fetch the result.
func (r *Record) End(state session.TaskState, message string, result *job.Result) {
	r.State, r.Message, r.Result, r.Questions, r.Answers = state, message, result, nil, nil
	r.Queued = false
	r.TTL = max(r.TTL, (time.Since(r.Created) + r.TTL/2).Truncate(time.Millisecond))
}

// Expires returns when an ended task is forgotten, and nil for any other.
func (r *Record) Expires() *time.Time {
	if !r.State.Ended() {
		return nil
	}
	return new(r.Created.Add(r.TTL + time.Millisecond))
}

// View returns the task as a client sees it. A running one never expires.
func (r *Record) View() job.Task {
	t := r.Task
	if age := time.Since(t.Created); !t.State.Ended() && age > t.TTL/2 {
		t.TTL *= 2 + age/t.TTL
	}
	return t
}

// Answer records the answer to a question, and closes the question.
func (r *Record) Answer(a session.Answer) {
	if r.Answers == nil {
		r.Answers = map[string]session.Answer{}
	}
	r.Answers[a.Key] = a
	delete(r.Questions, a.Key)
	if len(r.Questions) == 0 {
		r.State = session.Working
	}
}
