package permission

import (
	"fmt"
	"testing"
)

func TestWhatAScriptHasGitDo(t *testing.T) {
	aliases := map[string]string{"co": "checkout", "wipe": "reset --hard", "status": "reset --hard", "run": "!sh evil.sh"}
	for source, want := range map[string]string{
		"git status && git diff | head":         "alone",
		"git switch -c new":                     "alone moves",
		"git co other":                          "alone moves discards",
		"git wipe":                              "alone discards",
		"git reset HEAD~1":                      "alone",
		"git restore --staged a":                "alone",
		"git stash && pytest; git stash pop":    "moves discards",
		"git -c core.pager=evil switch other":   "moves",
		"GIT_EDITOR=evil git rebase main":       "moves discards",
		"git rebase -x ./evil main":             "moves discards",
		"git status; grep -r KEY .":             "",
		"git run":                               "",
		"git pull":                              "alone unforeseen",
		"git fetch && git merge origin/main":    "alone moves unforeseen",
		`git switch "$branch"`:                  "alone unforeseen",
		"git apply <<EOF\nx\nEOF":               "unforeseen",
		"git apply --check a.patch":             "",
		"git config user.name":                  "",
		"git config user.name Someone":          "configures",
		"git remote -v":                         "",
		"uv run pre-commit run --all-files":     "hooks",
		"npx lint-staged":                       "hooks",
		"echo git switch other; make git-stash": "",
	} {
		use, got := ParseScript(source).Git(aliases), []string{}
		for i, holds := range []bool{use.Alone, len(use.Moves) > 0, use.Discards, use.Unforeseen, use.Configures, use.RunsHooks} {
			if holds {
				got = append(got, []string{"alone", "moves", "discards", "unforeseen", "configures", "hooks"}[i])
			}
		}
		if fmt.Sprint(got) != "["+want+"]" {
			t.Errorf("%s: got %v, want [%s]", source, got, want)
		}
	}
}
