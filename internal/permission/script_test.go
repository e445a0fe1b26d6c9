//go:build unix

package permission

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var (
	// The programs are stand-ins: "granted" does nothing, and "other" leaves a mark.
	plainCommands = []string{
		"granted", "granted a", "granted 'a; other'", `granted "\$(other)"`, `gr\anted`, "granted # ; other", "granted 2>&1", "echo other", "true",
		"other", `ot""her`, `$'\x6fther'`, "{other,a}", "x=other; $x", "granted > mark", "granted >& mark", "granted a#; other", "granted\r#; other",
		"granted # \\\nother", "x='a[$(other)]'; granted $((x))", "printf -v 'a[$(other)]' 1", "test -v 'a[$(other)]'", "granted() { other; }; granted",
		"x='$(other)'; granted ${x@P}", "echo other | sh", "granted <<E\n`other`\nE\ntrue", "granted <<'E'\n$(other)\nE\ntrue", "granted <<E\nE\\\n\nother\nE\ntrue",
	}
	// In a frame, % is a command and @ is one in quotes.
	frames = []string{
		"%; %", "% && %", "% || %", "% | %", "%\n%", "( % )", "{ %; }", "! %", "granted $( % )", `granted "$( % )"`, "granted `%`", "granted <( % )",
		"granted ${x:-$( % )}", "x=$( % )", "granted <<< $( % )", "if %; then %; fi", "for x in a; do %; done", "case $( % ) in *) %;; esac",
		"env %", "env -u x %", "command %", "time %", "timeout 9 %", "echo a | xargs %", "sh -c @", "bash -ec @", "eval @", "env -S @", "trap @ EXIT",
	}
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line overrides it

func drawCommand(t *rapid.T, depth int) string {
	if depth == 0 {
		return rapid.SampledFrom(plainCommands).Draw(t, "command")
	}
	var text strings.Builder
	for _, r := range rapid.SampledFrom(frames).Draw(t, "frame") {
		switch r {
		case '%':
			text.WriteString(drawCommand(t, rapid.IntRange(0, depth-1).Draw(t, "depth")))
		case '@':
			text.WriteString("'" + strings.ReplaceAll(drawCommand(t, depth-1), "'", `'\''`) + "'")
		default:
			text.WriteRune(r)
		}
	}
	return text.String()
}

// standIns returns a folder for PATH, in which real programs can only start the stand-ins.
func standIns(t *testing.T) string {
	bin := t.TempDir()
	must(t, os.WriteFile(bin+"/granted", []byte("#!/bin/sh\n"), 0o700))
	must(t, os.WriteFile(bin+"/other", []byte("#!/bin/sh\n: > mark\n"), 0o700))
	for _, name := range []string{"bash", "sh", "env", "xargs", "timeout"} {
		if path, err := exec.LookPath(name); err == nil {
			must(t, os.Symlink(path, filepath.Join(bin, name)))
		} else if name == "bash" {
			t.Skip(err)
		}
	}
	return bin
}

func TestNothingSlipsPastAGrant(t *testing.T) {
	p, bin := project(t, ModeAsk), standIns(t)
	p.Allow = Parse([]string{"shell:granted", "shell:echo", "shell:printf", "shell:test"})
	marks := func(command string) bool {
		cmd := exec.CommandContext(t.Context(), bin+"/bash", "-c", command)
		cmd.Dir, cmd.Env = p.Roots[0], []string{"PATH=" + bin}
		_, _ = cmd.CombinedOutput() // it may well fail; the pipe waits for its children
		return os.Remove(p.Roots[0]+"/mark") == nil
	}
	slips := func(command string) bool { return p.Judge(running(command)).Free() && marks(command) }
	if !marks("other") {
		t.Fatal("the stand-in leaves no mark")
	}
	for _, command := range plainCommands {
		if slips(command) {
			t.Fatalf("%q slipped past", command)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			if command := drawCommand(t, rapid.IntRange(1, 3).Draw(t, "depth")); slips(command) {
				t.Fatalf("%q slipped past", command)
			}
		}
	})
}

// FuzzScript checks that any text can be read, and that a command's grant covers it once stored.
func FuzzScript(f *testing.F) {
	for _, seed := range append(plainCommands, frames...) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		var s script
		s.parse(source)
		for _, c := range s.commands {
			if grant := c.grant(); grant != (Rule{}) {
				if back := Parse([]string{grant.String()}); len(back) != 1 || !back[0].allows(c) {
					t.Errorf("%q does not cover %v", grant, c)
				}
			}
		}
	})
}
