//go:build interop

package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay/belay/internal/testkit"
)

// The set-up under test is the one in the manual.
func TestNeovimShowsProgress(t *testing.T) {
	plugins := os.Getenv("NVIM_PLUGINS")
	if plugins == "" {
		t.Skip("needs nvim, and NVIM_PLUGINS=/path/to/codecompanion.nvim,/path/to/plenary.nvim")
	}
	manual, err := os.ReadFile("../../docs/editors.md")
	must(t, err)
	_, setup, _ := strings.Cut(string(manual), "```lua\n")
	setup, _, _ = strings.Cut(setup, "```")
	script, err := filepath.Abs("neovim.lua")
	must(t, err)

	world, server := worldWithJobs(t)
	must(t, world.WriteSettings(world.ModelSettings()+fmt.Sprintf("tasks: {yieldAfter: 10ms}\nmcpServers: {jobs: {url: %q}}\n", server.URL())))
	world.Model.Queue(testkit.Reply{Calls: build}, testkit.Reply{Text: "Now I wait."}, testkit.Reply{Text: "It is built."})
	setup = strings.ReplaceAll(setup, "/path/to/belay", world.Binary)
	drive(t, world, server, func(string) {}, "nvim", "--headless", "--clean", "-l", script, plugins, setup)
	if heard := world.Model.Heard(); !strings.Contains(heard, "artifact-1") {
		t.Errorf("the model never got the result:\n%s", heard)
	}
}
