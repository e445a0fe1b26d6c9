package testkit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// A Session is what an editor must remember to come back to one.
type Session struct {
	ID      string
	Dir     string
	Servers []*Server
}

func (e *Editor) params(s Session) object {
	servers := []object{}
	for _, server := range s.Servers {
		entry := object{"type": "http", "name": server.Name, "url": server.URL(), "headers": []object{}}
		if command := server.Command(); command != nil {
			entry = object{"name": server.Name, "command": command[0], "args": command[1:], "env": []object{}}
			if e.v2 {
				entry["type"] = "stdio"
			}
		}
		servers = append(servers, entry)
	}
	params := object{"cwd": s.Dir, "mcpServers": servers}
	if s.ID != "" {
		params["sessionId"] = s.ID
	}
	return params
}

// Initialize shakes hands, offering none of an editor's optional abilities.
func (e *Editor) Initialize() error { return e.initialize(object{}) }

func (e *Editor) initialize(abilities object) error {
	params := object{"protocolVersion": 1, "clientCapabilities": abilities}
	if e.v2 {
		params = object{"protocolVersion": 2, "capabilities": abilities, "info": object{"name": "testkit", "version": "1"}}
	}
	return e.Send("initialize", params).Wait(nil)
}

// InitializeAsZed shakes hands in v1 with Zed's name, offering its terminals. On
// the screen, one reads <terminal in DIR "OUTPUT" exit CODE>.
func (e *Editor) InitializeAsZed() error {
	return e.Send("initialize", object{
		"protocolVersion": 1, "clientInfo": object{"name": "zed", "version": "1"},
		"clientCapabilities": object{"_meta": object{"terminal_output": true}},
	}).Wait(nil)
}

// InitializeWithForms shakes hands, offering elicitation by form and by URL.
// Each one is a line "asks: MESSAGE URL" on the screen, and its completion a line "visited".
func (e *Editor) InitializeWithForms() error {
	e.mu.Lock()
	e.forms = true
	e.mu.Unlock()
	return e.initialize(object{"elicitation": object{"form": object{}, "url": object{}}})
}

// Fill sets the response to later elicitations, and gives it to those that
// are open: at first all stay so.
func (e *Editor) Fill(response json.RawMessage) {
	e.mu.Lock()
	open := e.unfilled
	e.filling, e.unfilled = response, nil
	e.mu.Unlock()
	for _, id := range open {
		_ = e.SendRaw(message{ID: id, Result: response}.line()) // belay may have been killed
	}
}

// New opens a session in dir, with these servers beside those in the settings.
func (e *Editor) New(dir string, servers ...*Server) (Session, error) {
	s := Session{Dir: dir, Servers: servers}
	var result struct{ SessionID string }
	err := e.Send("session/new", e.params(s)).Wait(&result)
	s.ID = result.SessionID
	return s, err
}

// Load comes back to a session and asks for a replay.
func (e *Editor) Load(s Session) error {
	params := e.params(s)
	if !e.v2 {
		return e.reopen("session/load", s, params)
	}
	params["replayFrom"] = object{"type": "start"}
	return e.reopen("session/resume", s, params)
}

// Resume comes back to a session without a replay.
func (e *Editor) Resume(s Session) error { return e.reopen("session/resume", s, e.params(s)) }

func (e *Editor) reopen(method string, s Session, params object) error {
	e.mu.Lock()
	e.screens[s.ID] = &screen{v2: e.v2}
	e.mu.Unlock()
	return e.Send(method, params).Wait(nil)
}

// Close frees a session.
func (e *Editor) Close(s Session) error {
	return e.Send("session/close", object{"sessionId": s.ID}).Wait(nil)
}

// Delete removes a session.
func (e *Editor) Delete(s Session) error {
	return e.Send("session/delete", object{"sessionId": s.ID}).Wait(nil)
}

// SetOption sets one of a session's options, and returns the value that it then has.
func (e *Editor) SetOption(s Session, id, value string) (string, error) {
	var result struct {
		ConfigOptions []struct {
			ID, ConfigID string
			CurrentValue any // a string or a bool
		}
	}
	params := object{"sessionId": s.ID, "configId": id, "value": value}
	if value == "true" || value == "false" {
		params["type"], params["value"] = "boolean", value == "true"
	} else if e.v2 {
		params["type"] = "id"
	}
	if err := e.Send("session/set_config_option", params).Wait(&result); err != nil {
		return "", err
	}
	for _, option := range result.ConfigOptions {
		if option.ID == id || option.ConfigID == id {
			return fmt.Sprint(option.CurrentValue), nil
		}
	}
	return "", fmt.Errorf("the response lacks the option %q", id)
}

// A Listing is one line of the list of sessions.
type Listing struct{ SessionID, Cwd, Title string }

// List returns every page of the sessions in dir, or of all if dir is empty.
func (e *Editor) List(dir string) (pages [][]Listing, err error) {
	params := object{}
	if dir != "" {
		params["cwd"] = dir
	}
	for {
		var page struct {
			Sessions   []Listing
			NextCursor string
		}
		if err := e.Send("session/list", params).Wait(&page); err != nil {
			return nil, err
		}
		pages = append(pages, page.Sessions)
		if page.NextCursor == "" {
			return pages, nil
		}
		params["cursor"] = page.NextCursor
	}
}

// A Turn is a prompt that has been sent.
type Turn struct {
	request *Request
	screen  *screen
}

// Prompt sends text, and after it any further content blocks.
func (e *Editor) Prompt(s Session, text string, blocks ...json.RawMessage) Turn {
	e.mu.Lock()
	screen := e.screens[s.ID]
	if screen != nil && !e.v2 { // there, belay echoes it
		screen.entries = append(screen.entries, &entry{kind: "user", text: text})
	}
	e.mu.Unlock()
	prompt := append([]json.RawMessage{encode(textBlock(text))}, blocks...)
	return Turn{e.Send("session/prompt", object{"sessionId": s.ID, "prompt": prompt}), screen}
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
	if t.request.editor.v2 {
		return t.waitForRest()
	}
	var result struct{ StopReason string }
	err = t.request.Wait(&result)
	return result.StopReason, err
}

// Cancel stops a session's turn, and withdraws open questions as ACP demands.
func (e *Editor) Cancel(s Session) error {
	lines := notification("session/cancel", object{"sessionId": s.ID}).line()
	e.mu.Lock()
	for _, question := range e.open {
		outcome := object{"outcome": object{"outcome": "cancelled"}}
		lines = append(lines, message{ID: question.ID, Result: encode(outcome)}.line()...)
	}
	e.open = nil
	e.mu.Unlock()
	return e.SendRaw(lines)
}

// A Choice is how the user answers a request for permission.
type Choice string

// The choices.
const (
	AllowOnce   Choice = "allow_once"
	AllowAlways Choice = "allow_always"
	Reject      Choice = "reject_once"
	LeaveOpen   Choice = "open"
	// AllowInProject is an option's ID, since its kind is that of AllowAlways.
	AllowInProject Choice = "allow_project"
)

// Choose sets the answer to later requests for permission. It starts as [AllowOnce].
func (e *Editor) Choose(c Choice) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.choice = c
}

// Questions counts the requests for permission so far.
func (e *Editor) Questions() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.questions
}

// Screen returns a session as the user sees it now, one entry a line:
//
//	user: build it
//	thought: The build tool fits.
//	tool in_progress: TITLE | CONTENT
//	agent: It is under way.
//	notice: warning TITLE DESCRIPTION
//	compaction: completed
//
// A call that v2 reports as cancelled shows as failed, as it does in v1.
func (e *Editor) Screen(s Session) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	if screen := e.screens[s.ID]; screen != nil {
		return screen.String()
	}
	return ""
}

// Titles returns every title that a session's tool calls have had, a line each.
func (e *Editor) Titles(s Session) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return strings.Join(e.screens[s.ID].titles, "\n")
}

// Meter returns a session's newest usage, as in "meter: 900 of 8000, $0.25".
func (e *Editor) Meter(s Session) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.screens[s.ID].meter
}

// Updates counts a session's updates so far.
func (e *Editor) Updates(s Session) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.screens[s.ID].updates
}

// noteSession opens a screen for the session that a response names. An update
// that comes sooner is one that a real editor drops.
func (e *Editor) noteSession(result json.RawMessage) {
	var named struct{ SessionID string }
	if json.Unmarshal(result, &named) == nil && named.SessionID != "" && e.screens[named.SessionID] == nil {
		e.screens[named.SessionID] = &screen{v2: e.v2}
	}
}

// handle takes a request or notification from belay, with e.mu held.
func (e *Editor) handle(m message) (answer *message) {
	var params struct {
		SessionID, Message, URL string
		Update, ToolCall        update
		Subject                 struct{ ToolCall update }
		Options                 []struct{ OptionID, Kind string }
	}
	if err := json.Unmarshal(m.Params, &params); err != nil {
		e.faults.addf("read %s: %w", m.Method, err)
	}
	if e.v2 {
		params.ToolCall = params.Subject.ToolCall
	}
	if screen := e.screens[params.SessionID]; screen != nil && bytes.Contains(params.ToolCall.Content, []byte(`"diff"`)) {
		_ = screen.applyCall(params.ToolCall) // the user sees the diff beside the question
	}
	switch screen := e.screens[params.SessionID]; {
	case m.Method == "$/cancel_request":
	case m.Method == "elicitation/complete" && e.forms:
		for _, screen := range e.screens {
			screen.entries = append(screen.entries, &entry{kind: "visited"})
		}
	case screen == nil:
		e.faults.addf("%s names a session that the editor has not been given: %.200s", m.Method, m.Params)
	case m.Method == "session/update":
		if err := screen.apply(params.Update); err != nil {
			e.faults.addf("%w: %.500s", err, m.Params)
		}
	case m.Method == "elicitation/create" && e.forms:
		screen.entries = append(screen.entries, &entry{kind: "asks", text: params.Message + " " + params.URL})
		if e.filling != nil {
			return &message{ID: m.ID, Result: e.filling}
		}
		e.unfilled = append(e.unfilled, m.ID)
	case strings.HasPrefix(m.Method, "fs/") && e.buffers != nil:
		return e.serveFile(m)
	case m.Method != "session/request_permission":
		e.faults.addf("belay used %s, which the editor did not offer", m.Method)
	case e.choice == LeaveOpen:
		e.questions++
		e.open = append(e.open, m)
	default:
		e.questions++
		for _, option := range params.Options {
			if Choice(option.Kind) == e.choice || Choice(option.OptionID) == e.choice {
				outcome := object{"outcome": "selected", "optionId": option.OptionID}
				return &message{ID: m.ID, Result: encode(object{"outcome": outcome})}
			}
		}
		e.faults.addf("a request for permission lacks the option %s", e.choice)
	}
	return nil
}
