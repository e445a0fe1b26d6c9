//go:build unix

package jobs_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/belay/belay/jobs"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

var asker = jobs.Job{
	Name: "ask", Description: "Asks.", Async: true,
	Func: func(ctx context.Context, _ json.RawMessage, call tool.Call) (tool.Result, error) {
		a, err := call.Ask(ctx, session.Question{Message: "Who?", Schema: json.RawMessage(`{"type":"object","properties":{"who":{"type":"string"}}}`)})
		return tool.Result{Content: session.Plain(string(a.Verdict) + string(a.Content))}, err
	},
}

const answered = `accept{"who":"Ann"}`

var yes = object{"action": "accept", "content": object{"who": "Ann"}}

func answerAll(requests value) object {
	answers := object{}
	for key := range requests.v.(object) {
		answers[key] = yes
	}
	return answers
}

func TestQuestionInATask(t *testing.T) {
	everyWay(t, func(c *client) { c.tasks, c.forms = true, true }, func(t *testing.T, _ *site, c *client) {
		id := c.start("ask", nil)
		task := c.reaches(id, "input_required")
		if c.version == modern {
			c.call("tasks/update", object{"taskId": id, "inputResponses": answerAll(task.at("inputRequests"))})
		} else {
			c.begin("tasks/result", object{"taskId": id})
			c.send(object{"id": c.await("method", "elicitation/create", "params.message", "Who?").at("id").v, "result": yes})
		}
		expect(t, c.result(id), "content.0.text", answered, "structuredContent", "null")
	}, asker)
}

func TestQuestionInAPlainCall(t *testing.T) {
	everyWay(t, withForms, func(t *testing.T, _ *site, c *client) {
		call := c.begin("tools/call", c.tool("ask", nil))
		if c.version == modern {
			round := c.reply(call).at("result")
			call = c.begin("tools/call", object{"name": "ask", "requestState": round.at("requestState").v, "inputResponses": answerAll(round.at("inputRequests"))})
		} else {
			c.send(object{"id": c.await("method", "elicitation/create").at("id").v, "result": yes})
		}
		expect(t, c.reply(call), "result.content.0.text", answered)
	}, asker)
}

func TestQuestionThatCannotBeShownIsDismissed(t *testing.T) {
	everyWay(t, plain, func(t *testing.T, _ *site, c *client) {
		expect(t, c.call("tools/call", c.tool("ask", nil)), "result.content.0.text", "cancel")
	}, asker)
}
