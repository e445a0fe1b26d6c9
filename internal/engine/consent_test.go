package engine

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/session"
)

func callOnce(name, input string) []reply {
	return []reply{{Calls: []modelCall{{"a", name, input}}, Finish: "tool_calls"}}
}

func TestARequestSaysWhatItIsAboutByTypes(t *testing.T) {
	for _, c := range []struct {
		mode, tool, input string
		kind              session.PermissionKind
		reason            session.ReasonKind
		subject           string
	}{
		{"ask", "slow", `{}`, session.PermitCall, session.ReasonToolEffects, "slow"},
		{"ask", "shell", `{"command":"make all"}`, session.PermitCall, session.ReasonRunsProgram, "make"},
		{"ask", "shell", `{"command":"$(cat script)"}`, session.PermitCall, session.ReasonUnpredictable, ""},
		{"ask", "fetch", `{"url":"http://127.0.0.1:9/"}`, session.PermitCall, session.ReasonFetches, "127.0.0.1:9"},
		{"plan", "propose_plan", `{"plan":"Do it."}`, session.PermitPlan, session.ReasonEndsPlan, "ask"},
	} {
		var got session.PermissionRequest
		r := newRig(t, t.TempDir(), callOnce(c.tool, c.input), frontend.Frontend{
			Permit: func(_ context.Context, request session.PermissionRequest) (session.Decision, error) {
				got = request
				return session.Reject, nil
			},
		})
		must(t, r.session.SetOption(t.Context(), modeOption, c.mode))
		must(t, r.send("go").Wait().Err)
		r.close()
		if got.Kind != c.kind || len(got.Reasons) == 0 || got.Reasons[0].Kind != c.reason || got.Reasons[0].Subject != c.subject {
			t.Errorf("%s %s asks %s, because %#v", c.tool, c.input, got.Kind, got.Reasons)
		}
	}
}

func TestAYesDoesNotOutweighWhatChangedWhileTheUserWasAsked(t *testing.T) {
	for want, change := range map[string]func(*rig){
		"plan mode": func(r *rig) { must(t, r.session.SetOption(t.Context(), modeOption, "plan")) },
		"settings deny this": func(r *rig) {
			path := filepath.Join(r.home, "config.yaml")
			settings, err := os.ReadFile(path)
			must(t, err)
			must(t, os.WriteFile(path, append(settings, `permissions: {deny: ["tool:slow"]}`...), 0o600))
			r.session.engine.scope.Reload()
		},
	} {
		var r *rig
		r = newRig(t, t.TempDir(), callOnce("slow", "{}"), frontend.Frontend{
			Permit: func(context.Context, session.PermissionRequest) (session.Decision, error) {
				change(r)
				return session.AllowOnce, nil
			},
		})
		must(t, r.send("go").Wait().Err)
		if log, _ := json.Marshal(r.stored()); !strings.Contains(string(log), want) || strings.Contains(string(log), "worked") {
			t.Errorf("the call was not refused with %q: %s", want, log)
		}
		r.close()
	}
}
