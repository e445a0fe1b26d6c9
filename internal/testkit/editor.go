package testkit

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// An Editor drives one `belay acp`. It hides the version of ACP, so that scenarios
// do not depend on it.
type Editor struct {
	*Process
	*Conn
	*Display
	// User answers belay's questions, and Files its requests for files.
	User  *User
	Files *Buffers

	v2 bool
}

// Launch starts `belay acp` in dir, in a process group of its own. Call [Editor.Initialize] next.
func (w *World) Launch(dir string, flags ...string) (*Editor, error) {
	load := loadSchema
	if w.V2 {
		load = loadV2Schema
	}
	schema, err := load()
	if err != nil {
		return nil, err
	}
	display := &Display{v2: w.V2, screens: map[string]*screen{}}
	conn := &Conn{batches: w.V2, schema: schema, faults: &w.faults, sawResult: display.noteSession, requests: map[string]*Request{}}
	e := &Editor{Conn: conn, Display: display, User: &User{conn: conn, choice: AllowOnce}, Files: &Buffers{}, v2: w.V2}
	conn.handle = e.serve
	cmd := w.command(dir, append([]string{"acp"}, flags...)...)
	leadGroup(cmd)
	cmd.Stdout = &lineWriter{each: conn.receive}
	if conn.stdin, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	w.editors = append(w.editors, e)
	e.Process, err = w.start(cmd)
	conn.process = e.Process
	return e, err
}

// incoming is the params of any request or notification from belay.
type incoming struct {
	SessionID, Message, URL string
	Update, ToolCall        update
	Subject                 struct{ ToolCall update }
	Options                 []permissionOption
}

// serve hands a request or notification from belay to the part that deals with it.
func (e *Editor) serve(m message) (answer *message) {
	var params incoming
	if err := json.Unmarshal(m.Params, &params); err != nil {
		e.faults.addf("read %s: %w", m.Method, err)
	}
	if e.v2 {
		params.ToolCall = params.Subject.ToolCall
	}
	switch {
	case m.Method == "$/cancel_request":
		var withdrawn struct{ RequestID json.RawMessage }
		_ = json.Unmarshal(m.Params, &withdrawn) // the schema has checked it
		e.User.forget(withdrawn.RequestID)
	case m.Method == "auth/status_update":
	case m.Method == "elicitation/complete" && e.User.takesForms():
		e.showEverywhere(entry{kind: "visited"})
	case e.screenOf(params.SessionID) == nil:
		e.faults.addf("%s names a session that the editor has not been given: %.200s", m.Method, m.Params)
	case m.Method == "session/update":
		if err := e.apply(params.SessionID, params.Update); err != nil {
			e.faults.addf("%w: %.500s", err, m.Params)
		}
	case m.Method == "elicitation/create" && e.User.takesForms():
		e.show(params.SessionID, entry{kind: "asks", text: params.Message + " " + params.URL})
		return e.User.fillIn(m)
	case strings.HasPrefix(m.Method, "fs/") && e.Files.offered():
		return e.Files.serve(m)
	case m.Method == "session/request_permission":
		e.showDiff(params.SessionID, params.ToolCall)
		return e.User.decide(m, params.ToolCall.ToolCallID, params.Options)
	default:
		e.faults.addf("belay used %s, which the editor did not offer", m.Method)
	}
	return nil
}

// PressAllow is Zed's key for "allow", which answers the oldest open request. It waits until that is on the
// thread's last card, and the card matches.
func (e *Editor) PressAllow(s Session, card *regexp.Regexp) error {
	return Until(fmt.Sprintf("the oldest request to be on the last card, which matches %#q", card), func() bool {
		last := e.lastEntry(s)
		return card.MatchString(last.title) && e.User.allowOldest(last.call)
	})
}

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
	e.User.offerForms()
	return e.initialize(object{"elicitation": object{"form": object{}, "url": object{}}})
}

// InitializeWithFiles shakes hands, offering to read and write files.
func (e *Editor) InitializeWithFiles() error {
	e.Files.offer()
	return e.initialize(object{"fs": object{"readTextFile": true, "writeTextFile": true}})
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
	e.clear(s.ID)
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
