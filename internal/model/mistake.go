package model

import (
	"encoding/json"
	"slices"
	"strings"
)

var (
	// callMarkup opens a call in the chat templates of Qwen, Llama, Claude, Mistral, Kimi and DeepSeek.
	callMarkup = pattern(`(?m)^\s*(<tool_call>|<function=|<(\w+:)?function_calls>|<(\w+:)?invoke name=|<\w+:tool_call>)|</tool_call>\s*\z|\[TOOL_CALLS\]|<\|tool_call|<\|python_tag\|>|<｜tool▁call`)
	quoted     = pattern("(?s)```.*?(```|\\z)|`[^`\n]*`")
)

// maxWrittenCall is more than any model writes in one reply. Searching a longer text would take copies of it.
const maxWrittenCall = 4 << 20

// Mistake detects a reply that has neither an answer nor a call, and returns what to tell the model and
// the user. It returns nothing for any other reply.
func (r Reply) Mistake(tools []Tool) (toModel, toUser string) {
	switch {
	case len(r.Calls) > 0:
	case strings.TrimSpace(r.Text) == "":
		return "Your last reply was empty. Answer the user in words, or call a tool. If you are waiting for a task, say so.",
			"the model gave an empty reply"
	case isWrittenCall(r.Text, tools):
		return "Your last reply has a tool call written as text, so nothing ran. Make the call through the tool-calling interface.",
			"the model wrote a tool call as text, which its server did not turn into a call"
	}
	return "", ""
}

// isWrittenCall reports whether a text has a tool call written out as markup. It ignores markup that is
// quoted as code, as in an explanation.
func isWrittenCall(text string, tools []Tool) bool {
	if len(text) > maxWrittenCall {
		return false
	}
	if strings.ContainsAny(text, "<[") && callMarkup().MatchString(quoted().ReplaceAllLiteralString(text, "")) {
		return true
	}
	var call struct {
		Name                  string
		Arguments, Parameters json.RawMessage
	}
	whole := strings.TrimPrefix(strings.Trim(strings.TrimSpace(text), "`"), "json")
	return json.Unmarshal([]byte(whole), &call) == nil && (call.Arguments != nil || call.Parameters != nil) &&
		slices.ContainsFunc(tools, func(t Tool) bool { return t.Name == call.Name })
}
