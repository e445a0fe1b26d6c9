package permission

import (
	"fmt"
	"testing"

	"github.com/belay/belay/tool"
)

func TestFetchRules(t *testing.T) {
	allow := Parse([]string{"fetch:*.Docs.example", "fetch:localhost:3000", "host:sandbox.example"})
	deny := Parse([]string{"fetch:secret.docs.example"})
	for address, want := range map[string]string{
		"go.docs.example:443":     "free",
		"localhost:3000":          "free",
		"secret.docs.example:443": "refused",
		"docs.example:443":        "[fetch:docs.example]",
		"mydocs.example:80":       "[fetch:mydocs.example]",
		"sandbox.example:8443":    "[fetch:sandbox.example:8443]",
		"localhost:80":            "[fetch:localhost:80]",
		"[::1]:443":               "[fetch:[::1]:443]",
		"*.example:443":           "[]",
	} {
		for _, mode := range Modes {
			v := Policy{Mode: mode, Allow: allow, Deny: deny}.Judge(tool.Need{Access: Fetch, Target: address})
			got, want := fmt.Sprint(v.Grants), want
			if v.Free() {
				got = "free"
			} else if v.Refusal != nil {
				got = "refused"
			}
			if mode == ModeFull && want != "refused" {
				want = "free"
			}
			if got != want {
				t.Errorf("%s in %s: %s, want %s", address, mode, got, want)
			}
		}
	}
	if (Policy{Mode: ModeAuto, Allow: allow}).Judge(tool.Need{Access: Connect, Target: "localhost:3000"}).Free() {
		t.Error("a rule for fetch lets a command out of the sandbox")
	}
}
