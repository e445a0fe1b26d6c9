//go:build unix

package permission

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"github.com/belay/belay/tool"
)

func TestDenialsOfCommandLines(t *testing.T) {
	for _, c := range []struct{ deny, command, want string }{
		{"write:sub", "sed -i s/a/b/ sub/key.pem", "refused"},
		{"write:sub", "sed -Ei.bak s/a/b/ s*/*.pem", "refused"},
		{"write:sub", "perl -pi -e s/a/b/ sub/key.pem", "refused"},
		{"write:sub", "ruby -i -pe 1 sub/key.pem", "refused"},
		{"write:sub", "gofmt -w sub", "refused"},
		{"write:sub", "git rm -qf sub/key.pem", "refused"},
		{"write:sub", "truncate -s0 sub/key.pem", "refused"},
		{"write:sub", "dd of=sub/new", "refused"},
		{"write:sub", "sed -i s/a/b/ a.go", "free"},
		{"write:sub", "sed s/a/b/ sub/key.pem", "free"},
		{"write:sub", "ruby -Ilib sub/key.pem", "free"},
		{"write:sub", "perl -Mstrict sub/key.pem", "free"},
		{"shell:git push", `git commit -m "$(cat message)"`, "free"},
		{"shell:git push", `git commit -m "$(git push)"`, "refused"},
		{"shell:git push", `git "$verb"`, "refused"},
		{"shell:git push", `git -C "$PWD" push`, "refused"},
		{"shell:git\u00a0push", "git push", "refused"},
		{"shell:git\u00a0push", "git pull", "free"},
	} {
		p := project(t, ModeFull)
		p.Deny = Parse([]string{c.deny})
		if got := outcome(p.Judge(running(c.command))); got != c.want {
			t.Errorf("under %q, %s is %s, want %s", c.deny, c.command, got, c.want)
		}
	}
}

func TestAPatternIsNoPath(t *testing.T) {
	p := project(t, ModeAsk)
	for command, want := range map[string]string{
		"grep '/' a.go": "free", "grep -A 2 -e / a.go": "free", "cut -d / -f1 a.go": "free", "find . -name .env": "free", "grep .env a.go": "free",
		"grep x /": "asked", "grep -e x .env": "asked", "grep -f .env a.go": "asked",
	} {
		if got := outcome(p.Judge(tool.Need{Access: ExecuteReadOnly, Target: command})); got != want {
			t.Errorf("%s is %s, want %s", command, got, want)
		}
	}
}

func TestJudgingAGlobCanBeCancelled(t *testing.T) {
	p := project(t, ModeAsk)
	pattern := p.Roots[0] + "/../*/*"
	want, err := filepath.Glob(pattern)
	must(t, err)
	if got := expand(t.Context(), pattern); len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("the glob gives %q, want %q", got, want)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got := expand(ctx, pattern); got != nil {
		t.Errorf("a cancelled glob has read on to %q", got)
	}
	if v := p.JudgeContext(ctx, running("ls */*")); !errors.Is(v.Refusal, context.Canceled) {
		t.Errorf("the verdict is %+v", v)
	}
}

func TestOnlyARuleThatSpellsAPathOutShowsIt(t *testing.T) {
	p := project(t, ModeAuto)
	outside := filepath.Join(filepath.Dir(p.Roots[0]), "outside")
	p.Allow = Parse([]string{"read:" + outside + "/secret", "read:" + outside + "/dir/**", "read:" + outside + "/*.txt", "read:" + outside + "/key.pem", "read:a.go"})
	p.Deny = Parse([]string{"read:*.pem"})
	if got := p.SpelledOutReads(); !slices.Equal(got, []string{outside + "/secret", outside + "/dir"}) {
		t.Errorf("got %q", got)
	}
}
