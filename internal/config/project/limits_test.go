package project

import (
	"fmt"
	"strings"
	"testing"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
)

// checkLimit fills a project up to a limit, and one past it. Only the second may have a problem.
func checkLimit(t *testing.T, limit int, problem string, fill func(tree tree, n int)) {
	t.Helper()
	for n, want := range map[int]string{limit: "", limit + 1: problem} {
		tree := newTree(t)
		fill(tree, n)
		files := tree.load(Files{}).WithImports(permission.Policy{Roots: []string{paths.Resolve(tree.dir)}})
		if got := strings.Join(files.Problems, "\n"); (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("at %d: got %q, want %q", n, got, want)
		}
	}
}

// Limit: File | instructions, a command, a skill, a subagent | 256 KiB
func TestLimitOfAFile(t *testing.T) {
	for _, name := range []string{"AGENTS.md", ".claude/commands/a.md", ".claude/skills/a/SKILL.md", ".claude/agents/a.md"} {
		const head = "---\nname: a\ndescription: d\n---\n"
		checkLimit(t, 256<<10, "256 KiB", func(tree tree, n int) { tree.write(name, head+strings.Repeat("x", n-len(head))) })
	}
}

// Limit: File | all instructions together; a folder of rules | 1 MiB; 500 files
func TestLimitsOfAllInstructions(t *testing.T) {
	checkLimit(t, 1<<20, "more than 1024 KiB", func(tree tree, n int) {
		for i, letter := range []string{"a", "b", "c", "d", "e"} {
			tree.write(".claude/rules/"+letter+".md", strings.Repeat(letter, (n+i)/5))
		}
	})
	checkLimit(t, 500, "more than 500 rules", func(tree tree, n int) {
		for i := range n {
			tree.write(fmt.Sprintf(".claude/rules/%d.md", i), fmt.Sprint("rule ", i))
		}
	})
}

// Limit: File | imports in instructions | 5 deep; 64 files and 256 KiB in all
func TestLimitsOfImports(t *testing.T) {
	checkLimit(t, 5, "5 files deep", func(tree tree, n int) {
		tree.write("AGENTS.md", "@1")
		for i := 1; i <= n; i++ {
			tree.write(fmt.Sprint(i), fmt.Sprint("@", i+1))
		}
		tree.write(fmt.Sprint(n), "the end")
	})
	checkLimit(t, 64, "at most 64 files", func(tree tree, n int) {
		var list string
		for i := range n {
			tree.write(fmt.Sprint(i), "x")
			list += fmt.Sprint(" @", i)
		}
		tree.write("AGENTS.md", list)
	})
	checkLimit(t, 256<<10, "more than 256 KiB", func(tree tree, n int) {
		tree.write("AGENTS.md", "@a @b")
		tree.write("a", strings.Repeat("a", 1000))
		tree.write("b", strings.Repeat("b", n-1000))
	})
}

// Limit: File | `@` words in one file of instructions | 256
func TestLimitOfMentions(t *testing.T) {
	if got := len(mentions(strings.Repeat("@a ", 257) + "`code` @b")); got != 256 {
		t.Errorf("%d words count", got)
	}
}

// Limit: File | a folder of rules, of subagents or of Claude Code's commands | 100 folders
func TestLimitOfFolders(t *testing.T) {
	for _, kind := range []string{"rules", "agents", "commands"} {
		checkLimit(t, 100, "more than 100 folders", func(tree tree, n int) {
			for i := range n - 1 { // the top one counts too
				tree.write(fmt.Sprintf(".claude/%s/%d/other.txt", kind, i), "")
			}
		})
	}
}

// Limit: File | shell lines of a command | 32; 120 s each
func TestLimitOfShellLines(t *testing.T) {
	for lines, fits := range map[int]bool{32: true, 33: false} {
		tree := newTree(t)
		tree.write(".claude/commands/c.md", strings.Repeat("!`ls`\n", lines))
		if _, err := tree.load(Files{}).Commands[0].Prompt(Invocation{}); (err == nil) != fits {
			t.Errorf("%d lines: %v", lines, err)
		}
	}
}
