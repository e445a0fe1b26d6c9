package engine

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

func TestDiskIsCheckedWhileTheEditorIsSlow(t *testing.T) {
	home, project := t.TempDir(), paths.Resolve(t.TempDir())
	put := func(name, text string) error { return os.WriteFile(filepath.Join(project, name), []byte(text), 0o600) }
	for _, name := range []string{"own.txt", "rejected.txt", "unsaved.txt"} {
		must(t, put(name, "old\n"))
	}
	var (
		isSlow, holdsEdit atomic.Bool
		unanswered        atomic.Int32
	)
	editor := frontend.Frontend{
		Permit: allow,
		ReadFile: func(ctx context.Context, path string) (string, error) {
			if isSlow.Load() {
				unanswered.Add(1)
				<-ctx.Done()
				return "", ctx.Err()
			}
			if filepath.Base(path) == "unsaved.txt" && holdsEdit.Load() {
				return "new\n", nil
			}
			text, err := os.ReadFile(path)
			return string(text), err
		},
		WriteFile: func(_ context.Context, path, text string) error {
			if filepath.Base(path) == "unsaved.txt" {
				holdsEdit.Store(true)
				return nil
			}
			return put(filepath.Base(path), text)
		},
	}
	edit := func(name string) modelCall {
		return modelCall{name, "edit", `{"path": "` + name + `", "old_string": "old", "new_string": "new"}`}
	}
	done := reply{Text: "done", Finish: "stop"}
	r := newRig(t, home, []reply{
		{Calls: []modelCall{edit("own.txt"), edit("rejected.txt"), edit("unsaved.txt")}, Finish: "tool_calls"},
		done,
		{Calls: []modelCall{{"restore", "restore", `{"path": "own.txt"}`}}, Finish: "tool_calls"},
		done,
	}, editor, testTool("restore", func(context.Context, tool.Call) (tool.Result, error) {
		return tool.Text("restored"), put("own.txt", "old\n")
	}))
	defer r.close()
	r.adopt(r.registry.NewSession(t.Context(), OpenOptions{Dir: project, Frontend: editor}))
	remarks := func() string {
		var texts []string
		for _, record := range r.stored() {
			if remark, ok := record.Event.(session.Remark); ok {
				texts = append(texts, remark.Text)
			}
		}
		return strings.Join(texts, "\n")
	}
	must(t, r.send("edit").Wait().Err)

	isSlow.Store(true)
	must(t, put("rejected.txt", "old\n"))
	must(t, r.send("restore").Wait().Err)
	if got := remarks(); !strings.Contains(got, "rejected.txt was put back") {
		t.Errorf("the model was not told of the change on disk: %s", got)
	}
	if n := unanswered.Load(); n != 3 {
		t.Errorf("the slow editor was asked %d times, want once for each of 3 files", n)
	}

	isSlow.Store(false)
	must(t, r.send("go on").Wait().Err)
	if got := remarks(); strings.Contains(got, "own.txt") || strings.Contains(got, "unsaved.txt") {
		t.Errorf("the model was told of a change that no one else has made: %s", got)
	}
}
