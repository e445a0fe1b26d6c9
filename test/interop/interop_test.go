//go:build interop

// Package interop puts belay between programs that other people wrote: the ACP
// client acpx, MCP servers on the official TypeScript and Python SDKs, and the
// official conformance suite. Only the model is scripted. Run it with `make interop`.
package interop

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/testkit"
)

func TestCoreTaskOnServerEverything(t *testing.T) {
	followTask(t, "node_modules/@modelcontextprotocol/server-everything/dist/index.js",
		testkit.Call{Name: "peer__simulate-research-query", Arguments: `{"topic": "ropes"}`},
		"Gathering sources|Analyzing content|Synthesizing findings|Generating report", "Research Report: ropes")
}

// acpx has no forms, so the choice reaches it as a request for permission, and
// it takes the first.
func TestQuestionOnServerEverything(t *testing.T) {
	followTask(t, "node_modules/@modelcontextprotocol/server-everything/dist/index.js",
		testkit.Call{Name: "peer__simulate-research-query", Arguments: `{"topic": "python", "ambiguous": true}`},
		"Continuing with interpretation|Synthesizing findings|Generating report", "python (programming)")
}

func TestExtensionTaskOnTypeScriptSDK(t *testing.T) {
	followTask(t, "task-server.js", testkit.Call{Name: "peer__bake", Arguments: "{}"},
		"Kneading|Proving|Baking", "One loaf of rye")
}

// followTask has acpx drive one turn, in which the model makes this call.
// The servers keep real time, so any one of their stages counts as progress.
func followTask(t *testing.T, server string, call testkit.Call, stages, result string) {
	world, err := testkit.NewWorld(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, world.Close()) })
	server, err = filepath.Abs(server)
	must(t, err)
	must(t, world.WriteSettings(world.ModelSettings()+fmt.Sprintf("mcpServers: {peer: {command: node, args: [%q]}}\n", server)))
	world.Model.Queue(testkit.Reply{Calls: []testkit.Call{call}}, testkit.Reply{Text: "All done."})

	wire := string(runACPX(t, world))
	checkSchema(t, wire)

	if heard := world.Model.Heard(); !strings.Contains(heard, result) {
		t.Errorf("the model never got %q:\n%s", result, heard)
	}
	for _, want := range [][]string{
		{`"status":"in_progress"`, stages},
		{`"status":"completed"`, regexp.QuoteMeta(result)},
		{`"stopReason":"end_turn"`},
	} {
		if !hasLine(wire, want) {
			t.Errorf("no message matches %q:\n%s", want, wire)
		}
	}
}

// runACPX returns the messages of both sides, a line each.
func runACPX(t *testing.T, world *testkit.World) []byte {
	acpx, err := filepath.Abs("node_modules/.bin/acpx")
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, acpx, "--agent", fmt.Sprintf("%q acp", world.Binary), "--approve-all", "--format", "json", "exec", "go")
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = t.TempDir(), world.Env, &stderr, 10*time.Second
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("acpx: %v\n%s%s", err, out, &stderr)
	}
	return out
}

// checkSchema validates the agent's half of a transcript. The transcript does
// not say who sent what, and both sides count ids from the start, so a response
// is taken to answer the newest open request with its id.
func checkSchema(t *testing.T, wire string) {
	schema, err := testkit.ACPSchema()
	must(t, err)
	fromClient := regexp.MustCompile(`^(initialize|authenticate|session/(new|prompt|cancel|close))$`).MatchString
	open := map[string][]string{}
	for line := range strings.Lines(wire) {
		var m struct {
			ID     json.RawMessage
			Method string
		}
		must(t, json.Unmarshal([]byte(line), &m))
		id, answers := string(m.ID), ""
		if n := len(open[id]); m.Method == "" && n > 0 {
			answers, open[id] = open[id][n-1], open[id][:n-1]
		} else if id != "" {
			open[id] = append(open[id], m.Method)
		}
		if fromClient(m.Method) || answers != "" && !fromClient(answers) {
			continue
		}
		if err := schema.Check([]byte(line), answers); err != nil {
			t.Errorf("%s: %v", line, err)
		}
	}
}

// hasLine reports whether one line matches all the patterns.
func hasLine(text string, patterns []string) bool {
	for line := range strings.Lines(text) {
		all := true
		for _, pattern := range patterns {
			all = all && regexp.MustCompile(pattern).MatchString(line)
		}
		if all {
			return true
		}
	}
	return false
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
