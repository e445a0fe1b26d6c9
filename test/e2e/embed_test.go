package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/belay/belay/internal/testkit"
)

// The example is a module of its own, so it compiles only if the public API is enough.
func TestEmbeddingExample(t *testing.T) {
	program := filepath.Join(t.TempDir(), "embed.exe")
	build := exec.CommandContext(t.Context(), "go", "build", "-C", "../../examples/embed", "-mod=readonly", "-buildvcs=false", "-ldflags=-w", "-o", program)
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOWORK=auto")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	world, err := testkit.NewWorld(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	world.Model.Queue(testkit.Reply{Calls: []testkit.Call{{Name: "clock", Arguments: "{}"}}}, testkit.Reply{Text: "It is late."})
	run := exec.CommandContext(t.Context(), program, "what time is it?")
	run.Dir, run.Env = t.TempDir(), world.Env
	if out, err := run.Output(); err != nil || string(out) != "It is late." {
		t.Errorf("got %q, %v", out, err)
	}
	if heard := world.Model.Heard(); !regexp.MustCompile(`(?m)^tool: \d{4}-\d\d-\d\dT`).MatchString(heard) {
		t.Errorf("the model did not get the time:\n%s", heard)
	}
	if err := world.Close(); err != nil {
		t.Error(err)
	}
}
