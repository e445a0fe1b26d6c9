package project

import (
	"slices"
	"testing"
)

func TestGlobsHoweverTheyAreWritten(t *testing.T) {
	want := []string{"*.{ts,tsx}", "src/**"}
	for _, written := range []string{
		"globs: *.{ts,tsx},src/**",
		"globs: *.{ts,tsx}, src/** # both",
		`globs: ["*.{ts,tsx}", 'src/**']`,
		"globs: [\n  \"*.{ts,tsx}\",\n  \"src/**\",\n]",
		"paths:\n  - \"*.{ts,tsx}\"\n  # a comment\n  - src/**",
		"Paths:\n- *.{ts,tsx}\n\n-\u00a0“src/**”",
		"paths:\n\t- *.{ts,tsx}\n\t- src/**",
		`applyTo: "*.{ts,tsx},src/**"`,
	} {
		var rule Instructions
		err := rule.parseRule("---\n"+written+"\ndescription: d\n---\ntext", OnRequest)
		if err != nil || rule.Timing != ForFiles || !slices.Equal(rule.Globs, want) || rule.written != "text" {
			t.Errorf("%q: got %+v, %v", written, rule, err)
		}
	}
	if err := new(Instructions).parseRule("---\nglobs: src/[a\n---\ntext", Always); err == nil {
		t.Error("a broken glob gave no error")
	}
}

func TestGlobsMatch(t *testing.T) {
	globs := []string{"*.ts", "!*.d.ts", "./docs/", "app/[id]/*.js"}
	for path, want := range map[string]bool{"a/b.ts": true, "a/b.d.ts": false, "docs/a/b": true, "a/docs/b": false, "app/[id]/a.js": true, "b.js": false} {
		if matchGlobs(globs, path) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}

func TestRepeatsAreLeftOut(t *testing.T) {
	const first = "# CLAUDE.md\n\nBe brief.\n\n## Back end\n\n### `make` tests\n\nRun this:\n\n```sh\n# all\nmake test\n```"
	for second, want := range map[string]string{
		first:                        "",
		"# AGENTS.md\nBe  brief. \n": "",
		"Be brief.\n\n  Be kind.":    "Be kind.",
		first + "\n\nThen lint.":     "# CLAUDE.md\n\n## Back end\n\n### `make` tests\nThen lint.",
		"## Front end\nBe brief.":    "## Front end\nBe brief.",
		"Be brief.\n- Really.":       "Be brief.\n- Really.",
		"Be brief.\n\n- Really.":     "Be brief.\n\n- Really.",
		"Be brief. Or not.":          "Be brief. Or not.",
		"## Back end\n### `make` tests\nRun this:\n```\ngo test\n```": "## Back end\n\n### `make` tests\nRun this:\n```\ngo test\n```",
	} {
		s := said{}
		if got := s.add(first, source{}); got != first {
			t.Fatalf("the first text became %q", got)
		}
		if got := s.add(second, source{}); got != want {
			t.Errorf("%q: got %q, want %q", second, got, want)
		}
	}
}

func TestARepeatStillOverrules(t *testing.T) {
	s := said{}
	s.add("## Style\nTabs.", source{"mine.md", "user"})
	s.add("## Style\nSpaces.", source{"AGENTS.md", "root"})
	if got, want := s.add("## Style\nTabs.", source{"sub/AGENTS.md", "sub"}), "## Style\nWhat mine.md says here holds."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
