package hook

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/claudecode"
	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/tools/textedit"
	"github.com/belay/belay/tool"
)

// A claudeCall is a call as Claude Code would have made it. A patch is one for each of its files.
type claudeCall struct {
	// tool is belay's for such a call, and path the file that it is about.
	tool, path string
	input      map[string]any
}

// claudeKeys are the arguments that Claude Code names otherwise, by belay's tool and name.
var claudeKeys = map[string]map[string]string{
	"shell":    {"background": "run_in_background", "outside_sandbox": "dangerouslyDisableSandbox"},
	"grep":     {"ignore_case": "-i", "limit": "head_limit"},
	"subagent": {"agent": "subagent_type"},
}

// claudeCalls returns at least one.
func claudeCalls(e Event) []claudeCall {
	call := claudeCall{tool: e.Tool, input: map[string]any{}}
	_ = json.Unmarshal(e.Input, &call.input) // the tool refuses what is no object
	if call.input == nil {
		call.input = map[string]any{}
	}
	for own, theirs := range claudeKeys[e.Tool] {
		if value, ok := call.input[own]; ok {
			call.input[theirs] = value
		}
	}
	if len(e.Paths) > 0 {
		call.path = e.Paths[0]
	}
	switch e.Tool {
	case "read", "write":
		call.input["file_path"] = call.path
	case "edit":
		call.input["file_path"] = call.path
		joinEdits(call.input, e.Input)
	case "apply_patch":
		patch, _ := call.input["input"].(string)
		if calls := patchCalls(patch, e.Dir); len(calls) > 0 {
			return calls
		}
	}
	return []claudeCall{call}
}

// joinEdits shows all the replacements of a call to a guard that knows of only one.
func joinEdits(into map[string]any, input json.RawMessage) {
	type replacement struct {
		Old string `json:"old_string"`
		New string `json:"new_string"`
	}
	var call struct {
		replacement
		Edits []replacement
	}
	if json.Unmarshal(input, &call) != nil || len(call.Edits) == 0 {
		return
	}
	if call.Old != "" {
		call.Edits = slices.Insert(call.Edits, 0, call.replacement)
	}
	var before, after []string
	for _, r := range call.Edits {
		before, after = append(before, r.Old), append(after, r.New)
	}
	into["old_string"], into["new_string"] = strings.Join(before, "\n"), strings.Join(after, "\n")
}

func patchCalls(patch, dir string) (calls []claudeCall) {
	files, _ := textedit.ParsePatch(patch) // the tool refuses it then
	for _, f := range files {
		var before, after []string
		for _, hunk := range f.Hunks {
			for _, line := range hunk.Lines {
				if line.Mark != '+' {
					before = append(before, line.Text)
				}
				if line.Mark != '-' {
					after = append(after, line.Text)
				}
			}
		}
		old, edited := strings.Join(before, "\n"), strings.Join(after, "\n")
		path := filepath.Clean(paths.From(dir, f.Path))
		if f.Op == textedit.OpAdd {
			calls = append(calls, writeCall(path, f.Text))
			continue
		}
		calls = append(calls, claudeCall{"edit", path, map[string]any{"file_path": path, "old_string": old, "new_string": edited}})
		if f.MoveTo != "" {
			calls = append(calls, writeCall(filepath.Clean(paths.From(dir, f.MoveTo)), edited))
		}
	}
	return calls
}

func writeCall(path, content string) claudeCall {
	return claudeCall{"write", path, map[string]any{"file_path": path, "content": content}}
}

// nameFor returns the name by which a hook knows the call, and whether the hook is for it.
// called is the tool that the model has called.
func (c claudeCall) nameFor(h config.Hook, called string) (name string, matches bool) {
	names := claudecode.Names(c.tool)
	if i := slices.IndexFunc(names, h.MatchesName); i >= 0 {
		return names[i], true
	}
	// A hook that guards edits must hold whichever tool the model makes them with.
	return names[0], h.Claude == nil && (h.MatchesName(called) || h.Matches(called))
}

// meets reports whether one of the rules names the call, or there are none.
func (c claudeCall) meets(rules []permission.Rule, e Event) bool {
	text := func(key string) string {
		value, _ := c.input[key].(string)
		return value
	}
	needs := []tool.Need{{Access: permission.Call, Target: c.tool}, {Access: tool.Query, Target: c.tool}}
	switch c.tool {
	case "shell":
		needs = append(needs, tool.Need{Access: tool.Execute, Target: text("command")})
	case "subagent":
		needs = append(needs, tool.Need{Access: permission.Delegate, Target: text("agent")})
	case "edit", "write":
		needs = append(needs, tool.Need{Access: tool.Write, Target: c.path})
	case "read", "grep", "glob":
		needs = append(needs, tool.Need{Access: tool.Read, Target: cmp.Or(c.path, e.Dir)})
	case "fetch":
		return true // the hook judges the address itself
	}
	policy := permission.Policy{Mode: permission.ModeFull, Roots: []string{paths.Resolve(e.Dir)}, Deny: rules}
	return len(rules) == 0 || !policy.Judge(needs...).Free()
}
