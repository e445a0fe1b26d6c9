package textedit

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
)

func update(body string) string { return begin + "\n*** Update File: f\n" + body + end + "\n" }

func TestApply(t *testing.T) {
	for name, c := range map[string]struct{ text, body, want string }{
		"context":              {"a\nb\nc\n", "@@\n a\n-b\n+B\n c\n", "a\nB\nc\n"},
		"no first @@":          {"a\nb\n", "-b\n+B\n", "a\nB\n"},
		"anchor":               {"f() {\n x\n}\ng() {\n x\n}\n", "@@ g()\n- x\n+ y\n", "f() {\n x\n}\ng() {\n y\n}\n"},
		"anchor repeated":      {"f\nx\n", "@@ f\n f\n-x\n", "f\n"},
		"after an anchor":      {"f\nx\n", "@@ f\n+new\n", "f\nnew\nx\n"},
		"in order":             {"x\nx\n", "@@\n-x\n+1\n@@\n-x\n+2\n", "1\n2\n"},
		"at the end":           {"x\nx\n", "@@\n-x\n+2\n*** End of File\n", "x\n2\n"},
		"append":               {"a", "@@\n+b\n", "a\nb"},
		"crlf":                 {"a\r\nb\r\n", "@@\n a\n+n\n b\n", "a\r\nn\r\nb\r\n"},
		"context is kept":      {"“a”  \nb\n", "@@\n \"a\"\n-b\n", "“a”  \n"},
		"bare empty line":      {"a\n\nb\n", "@@ -1,3 +1,3 @@\n a\n\n-b\n+c\n", "a\n\nc\n"},
		"parted hunks":         {"a\nb\nc\n", "@@\n-a\n+A\n\n@@\n-c\n+C\n", "A\nb\nC\n"},
		"parted insert":        {"f\nx\n\ng\n", "@@ f\n+new\n\n@@\n-g\n", "f\nnew\nx\n\n"},
		"anchor and end":       {"f\nx\n", "@@ f\n+new\n*** End of File\n", "f\nx\nnew\n"},
		"two places":           {"x\ny\nx\n", "@@\n-x\n", "error: hunk 1: it fits 2 places"},
		"two loose places":     {"\tx\n\t\tx\n", "@@\n-    x\n", "error: hunk 1: it fits 2 places"},
		"three for two":        {"x\nx\nx\n", "@@\n-x\n+1\n@@\n-x\n+2\n", "error: hunk 1: it fits 3 places"},
		"next hunk decides":    {"x\ny\nx\n", "@@\n-x\n@@\n-y\n", "x\n"},
		"anchor's block":       {"f:\n x\ng:\n x\n", "@@ f:\n- x\n", "f:\ng:\n x\n"},
		"brace below":          {"f()\n{\n x\n}\ng()\n{\n x\n}\n", "@@ f()\n- x\n", "f()\n{\n}\ng()\n{\n x\n}\n"},
		"anchor's section":     {"[a]\nn\nx\n\n[b]\nx\n", "@@ [a]\n-x\n", "[a]\nn\n\n[b]\nx\n"},
		"line before":          {"a\nx\nb\nx\n", "@@ a\n-x\n", "a\nb\nx\n"},
		"block before exact":   {"f:\n x\ng:\n  x\n", "@@ f:\n-  x\n+  y\n", "f:\n y\ng:\n  x\n"},
		"twice in the block":   {"f:\n x\n y\n x\n", "@@ f:\n- x\n", "error: hunk 1: it fits 2 places"},
		"anchor twice":         {"A:\n f:\n  x\nB:\n f:\n  x\n", "@@ f:\n-  x\n", "error: hunk 1: it fits 2 places"},
		"insert, anchor twice": {"f\nf\n", "@@ f\n+x\n", "error: hunk 1: it fits 2 places"},
		"two anchors":          {"A:\n f:\n  x\nB:\n f:\n  x\n", "@@ A:\n@@ f:\n-  x\n", "A:\n f:\nB:\n f:\n  x\n"},
		"same anchor again":    {"f:\n a\n x\ng:\n x\n", "@@ f:\n- a\n@@ f:\n- x\n", "f:\ng:\n x\n"},
		"anchor's whole word":  {"fn ab()\n x\nfn a()\n x\n", "@@ fn a\n- x\n", "fn ab()\n x\nfn a()\n"},
		"deeper":               {"    a\n", "@@\n a\n+if b:\n+  c\n+\n", "    a\n    if b:\n      c\n\n"},
		"shallower":            {"  a\n", "@@\n     a\n+  b\n", "  a\nb\n"},
		"spaces for tabs":      {"\tif a:\n\t\tb\n", "@@\n     if a:\n-        b\n+        c\n+    d\n", "\tif a:\n\t\tc\n\td\n"},
		"unknown depth":        {"\ta\n", "@@\n     a\n+        b\n", "error: hunk 1: its indent is not the file's"},
		"left of the margin":   {"a\n", "@@\n     a\n+b\n", "error: hunk 1: its indent is not the file's"},
		"other nesting":        {"if a:\n  b\nc\n", "@@\n   b\n   c\n+  d\n", "error: hunk 1: its lines are nested otherwise"},
		"missing":              {"alpha one\n", "@@\n-alpha two\n", "error: hunk 1: its context is not in the file"},
		"out of order":         {"a\nb\n", "@@\n-b\n@@\n-a\n", "error: hunk 2: its lines are at line 1"},
		"doubtful anchor":      {"x\nx\n", "@@ nope\n-x\n", "error: hunk 1: the line \"nope\" after @@ is not in the file"},
	} {
		files, err := ParsePatch(update(c.body))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		got, err := ApplyHunks(t.Context(), c.text, files[0].Hunks, false)
		if err != nil && !strings.HasPrefix("error: "+err.Error(), c.want) || err == nil && got != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestParseNamesTheFault(t *testing.T) {
	for text, want := range map[string]string{
		"--- a/f\n+++ b/f\n":                   "does not start",
		begin + "\n*** Add File: f\n+a\n":      "cut short",
		begin + "\n" + end:                     "has 0 files",
		begin + "\n*** Add File: f\na\n" + end: "line 3 of the patch, for f: each line",
		begin + "\n*** Rename File: f\n" + end: "line 2 of the patch is not",
		update("@@\n a\nb\n"):                  "line 5 of the patch, for f: a line must",
		update(""):                             "line 2 of the patch, for f: it has no change",
	} {
		if _, err := ParsePatch(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

// FuzzPatch holds that a patch which applies changes the number of lines by just what it says.
func FuzzPatch(f *testing.F) {
	f.Add(update("@@ a\n a\n-b\n+c\n*** End of File\n"), "a\r\nb\n")
	f.Add("<<EOF\n"+begin+"\n*** Add File: g\n+x\n*** Delete File: h\n*** Update File: f\n*** Move to: i\n+y\n"+end+"\nEOF", "")
	f.Fuzz(func(t *testing.T, patch, text string) {
		files, _ := ParsePatch(patch)
		text += "\n"
		for _, file := range files {
			if file.Path == "" {
				t.Error("a section has no path")
			}
			want := strings.Count(text, "\n")
			for _, h := range file.Hunks {
				for _, line := range h.Lines {
					want += map[byte]int{'+': 1, '-': -1}[line.Mark]
				}
			}
			if got, err := ApplyHunks(t.Context(), text, file.Hunks, false); err == nil && strings.Count(got, "\n") != want {
				t.Errorf("%q on %q gives %q, which has not %d lines", patch, text, got, want)
			}
		}
	})
}

// Each of these searches would take minutes.
func TestStopEndsASearch(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	text, lines := strings.Repeat("x\n", 1<<20), slices.Repeat([]HunkLine{{' ', "x"}}, 1<<18)
	if _, err := ApplyHunks(ctx, text, []Hunk{{Anchors: []string{"x"}, Lines: lines}}, false); !errors.Is(err, context.Canceled) {
		t.Errorf("a patch: %v", err)
	}
	if _, _, err := new(Encoding).Replace(ctx, text, strings.Repeat(" x\n", 1<<18), "y", false); !errors.Is(err, context.Canceled) {
		t.Errorf("an edit: %v", err)
	}
}
