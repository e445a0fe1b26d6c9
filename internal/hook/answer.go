package hook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
)

const noReason = "it gave no reason"

// An Answer is what a hook has said, beside an objection.
type Answer struct {
	// Context is for the model, and Warnings are for the user.
	Context, Warnings []string
	// Questions are its reasons for having the user asked before the call runs.
	Questions []string
}

func (a Answer) and(b Answer) Answer {
	return Answer{slices.Concat(a.Context, b.Context), slices.Concat(a.Warnings, b.Warnings), slices.Concat(a.Questions, b.Questions)}
}

// output is the JSON with which a hook answers Claude Code.
type output struct {
	Continue                                    *bool
	StopReason, Decision, Reason, SystemMessage string
	// Many scripts write these at the top, though they belong below.
	specificOutput
	HookSpecificOutput json.RawMessage
}

type specificOutput struct {
	PermissionDecision, PermissionDecisionReason, AdditionalContext string
	UpdatedInput                                                    map[string]any
}

// readAnswer reads a hook's stdout. Its error is an [Objection].
// An "allow" is no answer: only the user's own rules spare a question.
func readAnswer(h config.Hook, given input, stdout []byte) (a Answer, objection error) {
	stdout = plaintext.Decode(stdout)
	out, isJSON := parseOutput(stdout)
	event := given.Event.Event
	if !isJSON && h.Claude != nil && (event == SessionStart || event == Prompt) {
		out.AdditionalContext = string(stdout)
	}
	a.Context, a.Warnings = unlessEmpty(out.AdditionalContext), unlessEmpty(out.SystemMessage)
	reason := cleanText(cmp.Or(out.PermissionDecisionReason, out.Reason, out.StopReason, noReason))
	decisions := []string{strings.ToLower(out.PermissionDecision), strings.ToLower(out.Decision)}
	stops := out.Continue != nil && !*out.Continue
	switch {
	case stops && event == TurnEnd: // the turn ends, as the hook wants
	case stops, slices.Contains(decisions, "deny"), slices.Contains(decisions, "block"):
		return a, Objection(reason)
	case event == BeforeTool && changes(given.ToolInput, out.UpdatedInput):
		// To run the call as it was would get round the hook, and to change it would run what no card shows.
		wanted, _ := json.Marshal(out.UpdatedInput) // it was JSON
		return a, Objection("it wants the call made with these arguments instead, so call again: " + cleanText(string(wanted)))
	case slices.Contains(decisions, "ask"), slices.Contains(decisions, "defer"):
		a.Questions = []string{reason}
	}
	return a, nil
}

// parseOutput skips the lines before the JSON, such as a tool's own notes.
func parseOutput(stdout []byte) (out output, isJSON bool) {
	const mostTries = 100
	rest, tries := stdout, 0
	for line := range bytes.Lines(stdout) {
		if bytes.HasPrefix(bytes.TrimSpace(line), []byte("{")) && tries < mostTries {
			var value json.RawMessage
			if tries++; json.NewDecoder(bytes.NewReader(rest)).Decode(&value) == nil {
				_ = json.Unmarshal(value, &out) // a field of another type is skipped, and a denial still counts
				isJSON = true
			}
		}
		rest = rest[len(line):]
	}
	if len(out.HookSpecificOutput) > 0 {
		_ = json.Unmarshal(out.HookSpecificOutput, &out.specificOutput) // the same
	}
	return out, isJSON
}

func changes(input, updated map[string]any) bool {
	for key, value := range updated {
		if key != "description" && !reflect.DeepEqual(input[key], value) {
			return true
		}
	}
	return false
}

func unlessEmpty(text string) []string {
	if text = cleanText(text); text == "" {
		return nil
	}
	return []string{text}
}

func cleanText(text string) string {
	return plaintext.Head(redact.String(strings.ToValidUTF8(strings.TrimSpace(text), "")), maxText)
}
