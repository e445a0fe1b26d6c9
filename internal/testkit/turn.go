package testkit

import (
	"encoding/json"
)

// A Turn is a prompt that has been sent.
type Turn struct {
	editor  *Editor
	request *Request
	screen  *screen
}

// Prompt sends text, and after it any further content blocks.
func (e *Editor) Prompt(s Session, text string, blocks ...json.RawMessage) Turn {
	if !e.v2 { // there, belay echoes it
		e.show(s.ID, entry{kind: "user", text: text})
	}
	screen, prompt := e.screenOf(s.ID), append([]json.RawMessage{encode(textBlock(text))}, blocks...)
	return Turn{e, e.Send("session/prompt", object{"sessionId": s.ID, "prompt": prompt}), screen}
}

// Steer sends text into the open turn, and returns what became of it.
func (e *Editor) Steer(s Session, text string) (outcome string, err error) {
	var result struct{ Outcome string }
	err = e.Send(steering, object{"sessionId": s.ID, "prompt": []object{textBlock(text)}}).Wait(&result)
	return result.Outcome, err
}

func textBlock(text string) object { return object{"type": "text", "text": text} }

// Wait waits for the turn to end, and returns why it did. In v2 that is when
// the session is idle, and the background work that the prompt caused has ended.
func (t Turn) Wait() (stopReason string, err error) {
	if t.editor.v2 {
		return t.waitForRest()
	}
	var result struct{ StopReason string }
	err = t.request.Wait(&result)
	return result.StopReason, err
}

// waitForRest is how a turn ends in v2, where the reply only acknowledges the prompt.
func (t Turn) waitForRest() (stopReason string, err error) {
	var receipt struct{ MessageID string }
	if err := t.request.Wait(&receipt); err != nil {
		return "", err
	}
	var end state
	err = t.editor.until("the session's rest", &t.editor.Display.mu, func() (ok bool) {
		end, ok = t.screen.restAfter(receipt.MessageID)
		return ok
	})
	if failure := new(RPCError); json.Unmarshal(end.Error, failure) == nil {
		return "", failure
	}
	return end.StopReason, err
}

// Cancel stops a session's turn, and withdraws open questions as ACP demands.
func (e *Editor) Cancel(s Session) error {
	cancel := notification("session/cancel", object{"sessionId": s.ID}).line()
	return e.SendRaw(append(cancel, e.User.withdraw()...))
}
