//go:build unix

package jobs_test

import "testing"

// twoServers returns a client whose session and stream are on one server, and the
// address of another on the same store.
func twoServers(s *site, c *client) (first, second string) {
	first, second = s.listen(), s.listen()
	dial(first, "", c)
	return first, second
}

func TestAnswerGoesToAnotherServer(t *testing.T) {
	t.Parallel()
	c := &client{t: t, version: core, forms: true}
	first, second := twoServers(newSite(t, "", asker), c)
	c.url = second // it knows from the session's ID alone that the client shows forms
	call := c.begin("tools/call", c.tool("ask", nil))
	question := c.await("method", "elicitation/create")
	c.url = first
	c.send(object{"id": question.at("id").v, "result": yes})
	expect(t, c.reply(call), "result.content.0.text", answered)
}

func TestPlainCallIsCancelledOnAnotherServer(t *testing.T) {
	t.Parallel()
	s, c := newSite(t, ""), &client{t: t, version: core}
	_, second := twoServers(s, c)
	call := c.begin("tools/call", c.tool("gated", object{"gate": "a"}))
	kept := c.begin("tools/call", c.tool("gated", object{"gate": "b"}))
	command, _ := s.started("a")
	c.url = second
	c.withdraw(call)
	gone(t, command)
	s.put("b", "")
	expect(t, c.reply(kept), "result.content.0.text", "~opened b")
}

func TestStatusIsPushedByAnotherServer(t *testing.T) {
	t.Parallel()
	s, c := newSite(t, ""), &client{t: t, version: core, tasks: true}
	first, second := twoServers(s, c)
	id := c.start("gated", object{"gate": "a"})
	other := dial(first, "", &client{t: t, version: core, tasks: true}).start("gated", object{"gate": "a"})

	moved := &client{t: t, version: core, url: second, header: c.header}
	stream := moved.request(t.Context(), object{})
	stream.Method = "GET"
	moved.work.Go(func() { moved.exchange(stream) })
	t.Cleanup(moved.work.Wait)
	moved.await("params.taskId", id, "params.statusMessage", "step 1/2")
	s.put("a", "")
	moved.await("params.taskId", id, "params.status", "completed")
	if heard := moved.all("params.taskId", other); heard != nil {
		t.Errorf("another session's task was pushed: %s", heard)
	}
}

func TestRequestIDMayBeUsedTwice(t *testing.T) {
	t.Parallel()
	c := newSite(t, "").overHTTP(&client{t: t, version: core})
	for _, word := range []string{"one", "two"} {
		c.lastID = 0
		c.begin("tools/call", c.tool("say", object{"word": word}))
		until(t, "the answer "+word, func() bool { return len(c.all("result.isError", "false")) == map[string]int{"one": 1, "two": 2}[word] })
	}
}
