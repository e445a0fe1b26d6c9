package config

import (
	"strings"
	"testing"
)

func TestAMistypedMatchIsRefused(t *testing.T) {
	hook := func(match string) string {
		return "hooks:\n  beforeTool:\n    - {command: [guard], match: '" + match + "'}\n"
	}
	for _, match := range []string{"(shell|edit", "shell|edit)", "*__(build|edit)", "[a-z", "*[a|b]", "(?!read).*", "+edit", `edit\h`, "*edit$", "*__a|^edit", "edit.**", "*{a,b}"} {
		if _, err := load(t, hook(match)); err == nil || !strings.Contains(err.Error(), "config.yaml:3") || !strings.Contains(err.Error(), "regular expression") {
			t.Errorf("%s: got %v", match, err)
		}
	}
	for _, match := range []string{"", "Edit", "*", "*dit", "?dit", "*__build | edit", "*[^x]it", "(shell|edit)", "^ed.*$"} {
		if s, err := load(t, hook(match)); err != nil || !s.Hooks.BeforeTool[0].Matches("edit") {
			t.Errorf("%s does not match edit: %v", match, err)
		}
	}
}
