package acpserver

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// wantJSON ignores the order of members.
func wantJSON[T any](t *testing.T, value T, want string) {
	t.Helper()
	got, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	var gotTree, wantTree any
	if json.Unmarshal(got, &gotTree) != nil || json.Unmarshal([]byte(want), &wantTree) != nil || !reflect.DeepEqual(gotTree, wantTree) {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestEachVersionHasItsOwnShapes(t *testing.T) {
	hello := []block.Block{block.Text("hi")}
	const hi = `{"type":"text","text":"hi"}`
	changed := func(state session.TaskState, private bool) func(encoder) update {
		var card view.Card
		card.State, card.Private = state, private
		return func(e encoder) update { return e.changedCall(callUpdate{ID: "c", Status: status(state)}, &card) }
	}
	const call = `{"sessionUpdate":"tool_call_update","toolCallId":"c"`
	for name, c := range map[string]struct {
		encode func(encoder) update
		v1, v2 string
	}{
		"chunk": {
			func(e encoder) update { return e.chunk("agent_message_chunk", "m", "hi") },
			`{"sessionUpdate":"agent_message_chunk","content":` + hi + `}`,
			`{"sessionUpdate":"agent_message_chunk","messageId":"m","content":` + hi + `}`,
		},
		"its own prompt": {
			func(e encoder) update { return e.userMessage("m", hello, true) },
			`null`,
			`[{"sessionUpdate":"user_message","messageId":"m","content":[` + hi + `]}]`,
		},
		"any other prompt": {
			func(e encoder) update { return e.userMessage("m", hello, false) },
			`[{"sessionUpdate":"user_message_chunk","content":` + hi + `}]`,
			`[{"sessionUpdate":"user_message","messageId":"m","content":[` + hi + `]}]`,
		},
		"retraction": {
			func(e encoder) update { return e.retraction("m") },
			`null`,
			`[{"sessionUpdate":"agent_message","messageId":"m","content":[]}]`,
		},
		"empty plan": {
			func(e encoder) update { return e.plan([]acp.PlanEntry{}) },
			`{"sessionUpdate":"plan","entries":[]}`,
			`{"sessionUpdate":"plan_update","plan":{"type":"items","planId":"plan","entries":[]}}`,
		},
		"new call": {
			func(e encoder) update { return e.newCall(callUpdate{ID: "c"}) },
			`{"sessionUpdate":"tool_call","toolCallId":"c"}`,
			call + `}`,
		},
		"running call": {
			changed(session.Working, false),
			call + `,"status":"in_progress"}`,
			call + `,"status":"in_progress","capabilities":{"cancel":{}}}`,
		},
		"subagent's call": {
			changed(session.Working, true),
			call + `,"status":"in_progress"}`,
			call + `,"status":"in_progress"}`,
		},
		"cancelled call": {
			changed(session.Cancelled, true),
			call + `,"status":"failed"}`,
			call + `,"status":"cancelled","capabilities":null}`,
		},
		"permission": {
			func(e encoder) update {
				return e.permissionRequest(target{"s"}, callUpdate{ID: "c", Title: "T", Status: "pending"}, []acp.PermissionOption{})
			},
			`{"sessionId":"s","toolCall":{"toolCallId":"c","title":"T","status":"pending"},"options":[]}`,
			`{"sessionId":"s","title":"T","subject":{"type":"tool_call","toolCall":{"toolCallId":"c","title":"T"}},"options":[]}`,
		},
		"commands": {
			func(e encoder) update { return e.commands([]session.SlashCommand{{Name: "a", Hint: "h"}, {Name: "b"}}) },
			`{"sessionUpdate":"available_commands_update","availableCommands":[
				{"name":"a","description":"","input":{"hint":"h"}},{"name":"b","description":""}]}`,
			`{"sessionUpdate":"available_commands_update","availableCommands":[
				{"type":"command","name":"a","description":"","input":{"type":"text","hint":"h"}},{"type":"command","name":"b","description":""}]}`,
		},
		"state": {
			func(e encoder) update {
				return e.state(sessionState{name: idle, background: []string{"c"}, stop: "end_turn"})
			},
			`null`,
			`[{"sessionUpdate":"state_update","state":"idle","stopReason":"end_turn","background":[{"type":"tool_call","toolCallId":"c"}]}]`,
		},
		"end of replay": {
			func(e encoder) update { return e.replayEnd() },
			`null`,
			`[{"sessionUpdate":"replay_complete"}]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			wantJSON(t, c.encode(v1{}), c.v1)
			wantJSON(t, c.encode(v2{}), c.v2)
		})
	}
}

func TestOptionsUseOnlyWhatTheEditorShows(t *testing.T) {
	options := []session.Option{
		{ID: "x", Name: "X", Value: "a", Choices: []session.Choice{{Value: "a", Name: "A", Group: "p"}, {Value: "b", Name: "B", Group: "q"}}},
		{ID: "y", Name: "Y", Value: "true"},
	}
	const (
		a, b    = `{"value":"a","name":"A"}`, `{"value":"b","name":"B"}`
		x       = `{"id":"x","type":"select","name":"X","currentValue":"a","options":`
		grouped = `[` + x + `[{"group":"p","name":"p","options":[` + a + `]},{"group":"q","name":"q","options":[` + b + `]}]},
			{"id":"y","type":"boolean","name":"Y","currentValue":true}]`
	)
	wantJSON(t, v1{}.options(options), `[`+x+`[{"value":"a","name":"A (p)"},{"value":"b","name":"B (q)"}]}]`)
	wantJSON(t, v1{switches: true, groups: true}.options(options), grouped)
	wantJSON(t, v2{}.options(options), strings.NewReplacer(`"id"`, `"configId"`, `"group"`, `"groupId"`).Replace(grouped))
}

func TestOnlyV1SaysANewModeTwice(t *testing.T) {
	before, after := []session.Option{{ID: modeOption, Value: "ask"}}, []session.Option{{ID: modeOption, Value: "plan"}}
	updates := v1{}.optionsChanged(before, after)
	if len(updates) != 2 || len(v1{}.optionsChanged(after, after)) != 1 || len(v2{}.optionsChanged(before, after)) != 1 {
		t.Fatal("the mode has an update of its own only in v1, and only if it has changed")
	}
	wantJSON(t, updates[0], `{"sessionUpdate":"current_mode_update","currentModeId":"plan"}`)
}

func TestDiffTellsANewFileFromAnEmptyOne(t *testing.T) {
	created, filled := session.Diff{Path: "/f", New: "a\n", Created: true}, session.Diff{Path: "/f", New: "a\n"}
	wantJSON(t, v1{}.diff(created), `{"type":"diff","path":"/f","newText":"a\n"}`)
	wantJSON(t, v1{}.diff(filled), `{"type":"diff","path":"/f","oldText":"","newText":"a\n"}`)
	wantJSON(t, v2{}.diff(created).Changes, `[{"operation":"add","path":"/f"}]`)
	wantJSON(t, v2{}.diff(filled).Changes, `[{"operation":"modify","path":"/f"}]`)
}

func TestHandshakePicksTheEncoder(t *testing.T) {
	const authV1, authV2 = `[{"id":"key","name":"K"}]`, `[{"methodId":"key","type":"agent","name":"K"}]`
	for params, want := range map[string]struct {
		version int
		auth    string
	}{
		`{"protocolVersion":1}`:                         {1, authV1},
		`{"protocolVersion":9}`:                         {1, authV1},
		`{"protocolVersion":2,"clientCapabilities":{}}`: {1, authV1},
		`{"protocolVersion":2,"info":{}}`:               {2, authV2},
	} {
		var p initializeParams
		if err := json.Unmarshal([]byte(params), &p); err != nil {
			t.Fatal(err)
		}
		got := p.negotiate().encode.handshake(nil, []authMethod{{ID: "key", Name: "K"}})
		if got.Version != want.version {
			t.Errorf("%s: version %d, want %d", params, got.Version, want.version)
		}
		wantJSON(t, got.Auth, want.auth)
	}
}
