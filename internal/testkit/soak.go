package testkit

// This file holds the ways in which a test upsets belay from outside.

// Deafen makes the editor stop reading until listen is called. Nothing else may
// use the editor meanwhile.
func (e *Editor) Deafen() (listen func()) {
	e.mu.Lock()
	return e.mu.Unlock
}

// PromptDeaf is [Editor.Prompt] and [Editor.Deafen] with nothing read in between.
func (e *Editor) PromptDeaf(s Session, text string) (turn Turn, listen func()) {
	listen = e.Deafen()
	r, id := &Request{editor: e, method: "session/prompt"}, encode(len(e.requests)+1)
	e.requests[string(id)] = r
	params := object{"sessionId": s.ID, "prompt": []object{textBlock(text)}}
	_ = e.SendRaw(message{ID: id, Method: r.method, Params: encode(params)}.line()) // the turn tells if belay has gone
	return Turn{r, e.screens[s.ID]}, listen
}

// Arguments returns the JSON that the job was called with.
func (j *Job) Arguments() string { return string(j.call.params.Arguments) }
