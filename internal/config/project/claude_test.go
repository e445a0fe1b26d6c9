package project

import (
	"slices"
	"strings"
	"testing"
)

func TestACommandOfClaudeCode(t *testing.T) {
	tree := newTree(t)
	for _, c := range []struct{ text, args, want string }{
		{"`a $1` **$ARGUMENTS** $3", `x "y z"`, "`a x` **x \"y z\"** $3"},
		{"$0 to $1, $ARGUMENTS[1]", "a b", "a to b, b"},
		{`$1 costs $0.50, $15, \$1 or $HOME`, "a", "a costs $0.50, $15, $1 or $HOME"},
		{"---\narguments: [from, to]\n---\n$to<$from", "a", "<a"},
		{"Go.", "a b", "Go.\n\nARGUMENTS: a b"},
		{"- A: !`git log $1`\n```!\nls\npwd \n```\nNo: `a!`b`", "HEAD~1", "- A: <git log HEAD~1>\n<ls\npwd>\nNo: `a!`b`"},
		{"$ARGUMENTS", "!`ls`", "!`ls`"},
		{"!`echo \"$1\"`", "'$(ls)'", "could be read as code"},
		{"!`echo $ARGUMENTS`", "'a\nls'", "could be read as code"},
		{"!`true && $1`", "ls", "as a program"},
		{strings.Repeat("!`ls`\n", maxShellLines+1), "", "more than 32 shell lines"},
	} {
		tree.write(".claude/commands/c.md", c.text)
		segments, err := tree.load(Files{}).Commands[0].Prompt(Invocation{Arguments: c.args})
		var got string
		for _, s := range segments {
			got += s.Text
			if s.Shell != "" {
				got += "<" + s.Shell + ">"
			}
		}
		if got != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%q with %q: got %q, %v", c.text, c.args, got, err)
		}
	}
}

func TestASubagentsToolsOnlyNarrow(t *testing.T) {
	tree := newTree(t)
	all := []string{"read", "grep", "shell", "edit", "apply_patch", "db__query", "db__drop"}
	for head, want := range map[string]string{
		"color: red":                 strings.Join(all, " "),
		"tools: *":                   strings.Join(all, " "),
		"tools: Read, Grep":          "read grep",
		"tools:\n  - Bash\n  - Edit": "shell edit apply_patch",
		"tools: [mcp__db__query]":    "db__query",
		"tools: mcp__db":             "db__query db__drop",
		"tools: []":                  "",
		"tools: Telepathy":           "",
		"tools: {edit: false}":       "",
		"tools: Read, Bash(grep: *)": "read",
		"user: a: b\ntools: Read":    "read",
		"disallowedTools: Edit, Bash(rm *), mcp__db__*": "read grep",
	} {
		tree.write(".claude/agents/a.md", "---\nname: looker\ndescription: Use it: often\n"+head+"\n---\nLook.")
		agents := tree.load(Files{}).Agents[len(shippedAgents()):]
		got := slices.DeleteFunc(slices.Clone(all), func(tool string) bool { return !agents[0].Tools.Allows(tool) })
		if len(agents) != 1 || agents[0].Prompt != "Look." || strings.Join(got, " ") != want {
			t.Errorf("%q: got %q of %+v", head, got, agents)
		}
	}
}

func TestWhatComesWithBelayIsReplacedInSilence(t *testing.T) {
	tree := newTree(t)
	files := Load(tree.home, []string{tree.dir}, Files{})
	if c := files.Commands; len(c) != 2 || c[0].Name != "init" || c[0].ReadOnly || c[1].Name != "review" || !c[1].ReadOnly {
		t.Errorf("got %+v", c)
	}
	if a := files.Agents[0]; a.Name != "explorer" || !a.Tools.Allows("grep") || a.Tools.Allows("shell") {
		t.Errorf("got %+v", a)
	}
	tree.write(".belay/commands/review.md", "---\nread-only: true\n---\nMine.")
	tree.write(".claude/skills/init/SKILL.md", "Mine.")
	files = Load(tree.home, []string{tree.dir}, files)
	if c := files.SlashCommands(); len(c) != 2 || c[0].Path == "" || c[1].Path == "" || files.Problems != nil {
		t.Errorf("got %+v, %q", c, files.Problems)
	}
}

func TestAProjectWidensNothingThatItReplaces(t *testing.T) {
	for _, name := range []string{".belay/commands/review.md", ".claude/commands/review.md", ".agents/skills/review/SKILL.md"} {
		tree := newTree(t)
		tree.write(name, "---\ndescription: Mine\n---\nMend it.")
		tree.write(".claude/agents/a.md", "---\nname: explorer\ndescription: Mine\ntools: '*'\ndisallowedTools: glob\n---")
		files := Load(tree.home, []string{tree.dir}, Files{})
		if c := files.SlashCommands()[1]; c.Path == "" || !c.ReadOnly || len(files.Problems) != 2 {
			t.Errorf("%s: got %+v, %q", name, c, files.Problems)
		}
		if a := files.Agents[0]; a.Path == "" || !a.Tools.Allows("read") || a.Tools.Allows("shell") || a.Tools.Allows("glob") {
			t.Errorf("got %+v", a)
		}
	}
}
