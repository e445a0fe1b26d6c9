package search

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line overrides these
	_ = flag.Set("rapid.nofailfile", "true")
	m.Run()
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func plant(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func names(t *testing.T, tree Tree) (all []string) {
	t.Helper()
	files, err := tree.Files(t.Context())
	must(t, err)
	for file := range files {
		all = append(all, filepath.ToSlash(file[len(tree.Dir)+1:]))
	}
	return all
}

func program(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Skip(err)
	}
	return path
}

func TestFiles(t *testing.T) {
	dir := plant(t, map[string]string{
		"repo/.git/info/exclude": "mine", "repo/.gitignore": "*.log\n/sub/x", "repo/mine": "", "repo/a.go": "", "repo/a.tmp": "",
		"repo/sub/.gitignore": "!keep.log", "repo/sub/keep.log": "", "repo/sub/b.log": "", "repo/sub/x": "", "repo/sub/mine": "", "repo/sub/b.go": "",
		"repo/.git/trees/t/commondir": "../..", "tree/.git": "gitdir: ../repo/.git/trees/t\n", "tree/mine": "", "tree/c": "",
		".gitignore": "*.tmp", "plain/a.tmp": "", "plain/d": "",
	})
	_ = os.Symlink("../repo", filepath.Join(dir, "plain/link")) // Windows may refuse
	for _, c := range []struct{ dir, glob, want string }{
		{"repo", "", ".gitignore a.go a.tmp sub/.gitignore sub/b.go sub/keep.log"},
		{"repo/sub", "", ".gitignore b.go keep.log"},
		{"repo", "*.go", "a.go sub/b.go"},
		{"repo", "./*.{go,tmp}", "a.go a.tmp"},
		{"repo", "!sub/", ".gitignore a.go a.tmp"},
		{"tree", "", "c"},
		{"plain", "", "d"},
	} {
		if got := strings.Join(names(t, Tree{filepath.Join(dir, c.dir), dir, c.glob}), " "); got != c.want {
			t.Errorf("%q in %s: got %s; want %s", c.glob, c.dir, got, c.want)
		}
	}
}

func TestIgnoresWhatGitDoes(outer *testing.T) {
	git := program(outer, "git")
	dir := plant(outer, map[string]string{"a.x": "", "b1": "", "{a}": "", "#c": "", "d/a.x": "", "d/b1": "", "d/e/a.x": "", "d/e/f": "", "e/d": "", "e/f": ""})
	run := func(t rapid.TB, args ...string) string {
		cmd := exec.CommandContext(outer.Context(), git, args...)
		cmd.Dir, cmd.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.Output()
		must(t, err)
		return string(out)
	}
	run(outer, "init", "--template=")
	must(outer, os.Mkdir(filepath.Join(dir, ".git/info"), 0o700))
	line := rapid.StringMatching(`!?(/|\*\*/|d/|d/\*\*/)?(\*|\*\.x|a\.x|d|e|f|b\?|b\[\[:digit:\]\]|\[!a\]1|\{a\}|#c|\\#c)(/|/\*|/\*\*| |\r)?`)
	rapid.Check(outer, func(t *rapid.T) {
		for _, name := range []string{".git/info/exclude", ".gitignore", "d/.gitignore"} {
			must(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.Join(rapid.SliceOfN(line, 0, 3).Draw(t, name), "\n")+"\n"), 0o600))
		}
		got, want := names(outer, Tree{Dir: dir}), strings.Fields(run(t, "ls-files", "--others", "--exclude-standard"))
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Fatalf("got %q; git has %q", got, want)
		}
	})
}

var anyPattern = rapid.StringMatching(`(\(\?i\))?\^?((a|k|é|abc|-|\.|\\w|\\W|\\d|\\s|\\pL|\[\^a\]|\(a\|é\))(\*|\+|\?|\{2\})?(\\b|\\B|\|)?){1,3}\$?`)

func TestMatcherAgreesWithRegexp(t *testing.T) {
	anyLine := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "abc", "K", "\u212a", "é", "É", "1", " ", "-", "\xff", "\xc3"}), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		pattern := anyPattern.Draw(t, "pattern")
		e, err := compile(pattern)
		must(t, err)
		m, exact := e.matcher(), regexp.MustCompile(pattern)
		for _, parts := range rapid.SliceOfN(rapid.SliceOfN(anyLine, 1, 3), 20, 20).Draw(t, "texts") {
			text, want := "", -1
			for i, part := range parts {
				line := strings.Join(part, "")
				if want < 0 && exact.MatchString(line) {
					want = len(text)
				}
				text += line + []string{"\n", "\r\n"}[i%2]
			}
			if got := m.next([]byte(text)); got != want {
				t.Fatalf("in %q: got %d; want %d", text, got, want)
			}
		}
	})
}

func TestALongTextGivesItsFirstMatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e, err := compile(rapid.SampledFrom([]string{`\d[a-c]\d`, `^\d\w+$`, `\d\pL\d\b`}).Draw(t, "pattern"))
		must(t, err)
		m := e.matcher()
		for range 5 { // the later texts meet states that are known
			var text []byte
			for range 8 {
				filler := strings.Repeat("a 1 ", rapid.IntRange(0, 30).Draw(t, "width")) + "\n"
				text = append(text, strings.Repeat(filler, rapid.IntRange(0, 60).Draw(t, "lines"))...)
				text = append(text, rapid.SampledFrom([]string{"", "", "é", "1a\n1", "1b2", "1é2\n"}).Draw(t, "odd")...)
			}
			if got, want := m.next(text), firstMatch(e.exact, text); got != want {
				t.Fatalf("got %d; want %d", got, want)
			}
		}
	})
}

func TestGrep(t *testing.T) {
	long := strings.Repeat("y", 2*blockSize)
	for _, c := range []struct {
		text string
		q    Query
		want string
	}{
		{"1\n2\nx\n4\n5\n6\nx\nx\n9\n10", Query{Around: 1, Limit: 9}, "2-2 3:x 4-4 6-6 7:x 8:x 9-9"},
		{"x\n2\n3\n4\nx", Query{Around: 1, Limit: 1}, "1:x 2-2 more"},
		{"x\nx", Query{Limit: 2}, "1:x 2:x"},
		{"x\nx", Query{Limit: 1, PerFile: 1}, "1:x"},
		{"x\r\n", Query{Limit: 1}, "1:x"},
		{"x\x00", Query{Limit: 1}, ""},
		{"\xff\xfex\x00", Query{Limit: 1}, "1:x"},
		{strings.Repeat("\n", blockSize) + "x", Query{Around: 1, Limit: 1}, fmt.Sprintf("%d- %d:x", blockSize, blockSize+1)},
		{"caf\xe9 x", Query{Limit: 1}, "1:café x"},
		{"\xe9\n" + strings.Repeat(strings.Repeat("y", 1023)+"\n", maxWhole>>10) + "\xe9x", Query{Limit: 1}, fmt.Sprintf("%d:éx", maxWhole>>10+2)},
		{"\ufeffx", Query{Limit: 1}, "1:x"},
		{strings.Repeat("\n", blockSize/4-1) + "éx", Query{Limit: 1}, fmt.Sprintf("%d:éx", blockSize/4)},
		{long + "x", Query{Limit: 1}, "1:[…]" + long[:width/4] + "x"},
	} {
		c.q.Pattern = "x$"
		found, more, err := Grep(t.Context(), slices.Values([]string{filepath.Join(plant(t, map[string]string{"f": c.text}), "f")}), c.q)
		must(t, err)
		var got []string
		for _, file := range found {
			for _, line := range file.Lines {
				got = append(got, fmt.Sprint(line.Number, map[bool]string{true: ":", false: "-"}[line.Match], line.Text))
			}
		}
		if more {
			got = append(got, "more")
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%.40q: got %q; want %s", c.text, got, c.want)
		}
	}
}
