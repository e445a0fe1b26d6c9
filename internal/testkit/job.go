package testkit

import (
	"bytes"
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"
)

// A Job is a slow call, as a task or not. It moves only when the test says so.
type Job struct {
	server *Server
	call   *exchange
	id     string // empty for a plain call
	done   chan struct{}

	state, text      string // text is the status message, and at last the result
	question         object // while the state is input_required
	created, updated time.Time
	sinks            []sink // streams that a core task's messages may take
	subscriptions    []*exchange
	resultStream     sink // the open tasks/result

	// pushing keeps an older status from being sent after a newer one.
	pushing sync.Mutex
}

var taskMethods = map[Dialect][]string{
	Core:      {"tasks/get", "tasks/cancel", "tasks/result", "tasks/list"},
	Extension: {"tasks/get", "tasks/cancel", "tasks/update"},
}

// NextJob waits for a job that it has not returned before.
func (s *Server) NextJob() (job *Job, err error) {
	err = Until("a slow call to reach "+s.Name, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.taken < len(s.jobs) {
			job = s.jobs[s.taken]
			s.taken++
		}
		return job != nil
	})
	return job, err
}

// Jobs returns every job so far, oldest first.
func (s *Server) Jobs() []*Job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.jobs)
}

// ID returns the task's id on the server.
func (j *Job) ID() string { return j.id }

// IsTask reports whether the job runs as a task.
func (j *Job) IsTask() bool { return j.id != "" }

// State returns the job's status by MCP's names.
func (j *Job) State() string {
	j.server.mu.Lock()
	defer j.server.mu.Unlock()
	return j.state
}

// Report changes the task's status message.
func (j *Job) Report(text string) { j.set("working", text) }

// Claim gives the task a status that MCP does not have.
func (j *Job) Claim(status string) { j.set(status, "said "+status) }

// Forget makes the server deny that the task exists.
func (j *Job) Forget() { j.set("forgotten", "") }

// Ask makes the task wait for a form with the one field "answer": any text, or
// one of the choices. The answer sets it working again.
func (j *Job) Ask(question string, choices ...string) {
	field := object{"type": "string"}
	if len(choices) > 0 {
		field["enum"] = choices
	}
	j.wait(object{"mode": "form", "message": question, "requestedSchema": object{"type": "object", "properties": object{"answer": field}}})
}

// AskToVisit makes the task wait for the user to open a page.
func (j *Job) AskToVisit(url string) {
	j.wait(object{"mode": "url", "message": "sign in", "url": url, "elicitationId": "visit"})
}

func (j *Job) wait(question object) {
	if j.server.Dialect == Core {
		question["_meta"] = object{"io.modelcontextprotocol/related-task": object{"taskId": j.id}}
	}
	j.server.mu.Lock()
	j.question = question
	attended := j.resultStream
	j.server.mu.Unlock()
	j.set("input_required", "needs input")
	if attended != nil {
		j.putQuestion(attended)
	}
}

// Finish ends the job with a result.
func (j *Job) Finish(result string) { j.set("completed", result) }

// Fail ends the job with an error.
func (j *Job) Fail(reason string) { j.set("failed", reason) }

// Progress sends a progress notification, and reports whether it could: the
// call must have had a token, and a stream to the client must be open.
func (j *Job) Progress(done, total float64, text string) bool {
	token := j.call.params.Meta.ProgressToken
	params := object{"progressToken": token, "progress": done, "total": total, "message": text}
	return token != nil && j.send(notification("notifications/progress", params))
}

func (s *Server) startJob(x *exchange, asTask bool) *Job {
	now := time.Now()
	j := &Job{
		server: s, call: x, done: make(chan struct{}), sinks: []sink{x.send},
		state: "working", text: "queued", created: now, updated: now,
	}
	if asTask {
		j.id = rand.Text()
	}
	if s.Curious {
		j.Ask("which branch?")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs = append(s.jobs, j)
	return j
}

// findJob returns the newest job that matches, or nil.
func (s *Server) findJob(matches func(*Job) bool) *Job {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range slices.Backward(s.jobs) {
		if matches(j) {
			return j
		}
	}
	return nil
}

func (s *Server) cancelCall(requestID []byte) {
	if j := s.findJob(func(j *Job) bool { return !j.IsTask() && bytes.Equal(j.call.ID, requestID) }); j != nil {
		j.set("cancelled", "cancelled")
	}
}

func ended(state string) bool {
	return slices.Contains([]string{"completed", "failed", "cancelled", "forgotten"}, state)
}

func (j *Job) set(state, text string) {
	j.server.mu.Lock()
	if ended(j.state) {
		j.server.mu.Unlock()
		return
	}
	j.state, j.text, j.updated = state, text, time.Now()
	subscriptions := j.subscriptions
	j.server.mu.Unlock()

	for _, x := range subscriptions {
		j.push(x)
	}
	if j.IsTask() && j.server.Dialect == Core && j.server.Pushes {
		j.send(notification("notifications/tasks/status", j.view()))
	}
	if ended(state) {
		close(j.done)
	}
}

// send takes the newest of the job's streams that is still open, or else the session's.
func (j *Job) send(m message) bool {
	j.server.mu.Lock()
	sinks := append([]sink{j.server.sessions[j.call.session]}, j.sinks...)
	j.server.mu.Unlock()
	for _, send := range slices.Backward(sinks) {
		if send != nil && send(m) {
			return true
		}
	}
	return false
}

// view is the task in the server's dialect.
func (j *Job) view() object {
	j.server.mu.Lock()
	defer j.server.mu.Unlock()
	view := object{"taskId": j.id, "status": j.state, "createdAt": j.created.UTC(), "lastUpdatedAt": j.updated.UTC()}
	if j.state != "completed" {
		view["statusMessage"] = j.text
	}
	unit := ""
	if j.server.Dialect == Extension {
		unit = "Ms"
		switch j.state {
		case "completed":
			view["result"] = object{"resultType": "complete", "content": []object{textBlock(j.text)}}
		case "failed":
			view["error"] = RPCError{Code: -32603, Message: j.text}
		case "input_required":
			view["inputRequests"] = object{"question": object{"method": "elicitation/create", "params": j.question}}
		}
	}
	view["ttl"+unit] = time.Hour.Milliseconds()
	if j.server.Poll != 0 {
		view["pollInterval"+unit] = j.server.Poll.Milliseconds()
	}
	return view
}

// outcome blocks until the job ends. It returns nothing if no response is due.
func (j *Job) outcome(ctx context.Context) (object, *RPCError) {
	select {
	case <-ctx.Done():
		return nil, nil
	case <-j.done: // from here on the job does not change
	}
	switch {
	case j.state == "completed":
		return textResult(j.text), nil
	case j.state == "cancelled" && !j.IsTask():
		return nil, nil
	}
	return nil, &RPCError{Code: -32603, Message: j.text}
}

func (s *Server) serveTask(ctx context.Context, x *exchange) (object, *RPCError) {
	visible := func(j *Job) bool { return j.IsTask() && j.call.session == x.session }
	if x.Method == "tasks/list" {
		tasks := []object{}
		for _, j := range s.Jobs() {
			if visible(j) {
				tasks = append(tasks, j.view())
			}
		}
		return object{"tasks": tasks}, nil
	}
	j := s.findJob(func(j *Job) bool { return j.id == x.params.TaskID && visible(j) && j.state != "forgotten" })
	if j == nil {
		return nil, &RPCError{Code: -32602, Message: "no such task"}
	}
	switch x.Method {
	case "tasks/result":
		j.attachStream(x)
		return j.outcome(ctx)
	case "tasks/update":
		j.answered()
	case "tasks/cancel":
		j.set("cancelled", "cancelled")
	}
	if s.Dialect == Extension && x.Method != "tasks/get" {
		return object{}, nil
	}
	return j.view(), nil
}

// attachStream takes the stream of a tasks/result, and puts the open question on it.
func (j *Job) attachStream(x *exchange) {
	j.server.mu.Lock()
	j.sinks = append(j.sinks, x.send)
	j.resultStream = x.send
	j.server.mu.Unlock()
	j.putQuestion(x.send)
}

func (j *Job) putQuestion(send sink) {
	j.server.mu.Lock()
	state, question := j.state, j.question
	j.server.mu.Unlock()
	if state == "input_required" {
		send(message{ID: encode(j.id + "/" + rand.Text()), Method: "elicitation/create", Params: encode(question)})
	}
}

func (j *Job) answered() {
	if j.server.Curious {
		j.Finish("answered")
	} else {
		j.Report("answered")
	}
}

// answered takes the response to a core task's question.
func (s *Server) answered(x *exchange) {
	if j := s.findJob(func(j *Job) bool { return j.IsTask() && bytes.Contains(x.ID, []byte(j.id)) }); j != nil && x.Error == nil {
		j.answered()
	}
}

// subscribe serves subscriptions/listen until the client goes.
func (s *Server) subscribe(ctx context.Context, x *exchange) {
	var jobs []*Job
	ids := []string{}
	for _, id := range x.params.Notifications.TaskIDs {
		if j := s.findJob(func(j *Job) bool { return j.id == id }); j != nil && s.Pushes {
			jobs, ids = append(jobs, j), append(ids, id)
		}
	}
	x.send(notification("notifications/subscriptions/acknowledged",
		object{"notifications": object{"taskIds": ids}, "_meta": subscriptionMeta(x)}))
	for _, j := range jobs {
		s.mu.Lock()
		j.subscriptions = append(j.subscriptions, x)
		s.mu.Unlock()
		j.push(x) // the test may have moved the job before the client listened
	}
	<-ctx.Done()
}

func (j *Job) push(subscription *exchange) {
	j.pushing.Lock()
	defer j.pushing.Unlock()
	view := j.view()
	view["_meta"] = subscriptionMeta(subscription)
	subscription.send(notification("notifications/tasks", view))
}

func subscriptionMeta(x *exchange) object {
	return object{"io.modelcontextprotocol/subscriptionId": x.ID}
}

// Arguments returns the JSON that the job was called with.
func (j *Job) Arguments() string { return string(j.call.params.Arguments) }
