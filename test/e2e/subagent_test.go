package e2e

import (
	"strings"
	"testing"

	"github.com/belay/belay/internal/testkit"
)

// Parent and child ask the model side by side, so no queue of replies fits.
func TestSubagentInTheBackground(t *testing.T) {
	r := newRig(t, testkit.ServerOptions{Dialect: testkit.Core}, "mode: full\ntasks: {yieldAfter: 1ms}\n")
	r.world.Model.Improvise(func(heard string) testkit.Reply {
		child, first := strings.Contains(heard, "user: build it"), !strings.Contains(heard, "assistant:")
		switch {
		case first && child:
			return testkit.Reply{Calls: []testkit.Call{{Name: "jobs__build", Arguments: "{}"}}}
		case first:
			return testkit.Reply{Calls: []testkit.Call{{Name: "subagent", Arguments: `{"prompt": "build it"}`}}}
		case strings.Contains(heard, "artifact-7"):
			return testkit.Reply{Text: "the child's report"}
		case strings.Contains(heard, "the child's report"):
			return testkit.Reply{Text: "the parent has read it"}
		}
		return testkit.Reply{Text: "meanwhile"}
	})
	r.editor.Prompt(r.session, "go")
	job := r.nextJob()
	r.shows("meanwhile")
	job.Finish("artifact-7")
	r.shows("the parent has read it")
}
