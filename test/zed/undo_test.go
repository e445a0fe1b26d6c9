//go:build zed && linux

package zed

import (
	"testing"

	"github.com/belay/belay/internal/testkit"
)

// TestUndo has a file that Zed changes as it saves: it trims the lines, and ends the last.
func TestUndo(t *testing.T) {
	const untidy, tidied = "one  \ntwo", "one\n2\n"
	world := newWorld(t)
	must(t, world.WriteSettings(world.ModelSettings()+"mode: edit\n"))
	zed := newEditor(t, world, map[string]string{"notes.txt": untidy, "check.sh": project["check.sh"]})
	zed.open()
	say := func(text, want string) {
		zed.send(text)
		zed.wire.turnEnds()
		zed.fileHolds("notes.txt", want)
	}
	edit := calls(testkit.Call{Name: "edit", Arguments: `{"path": "notes.txt", "old_string": "two", "new_string": "2"}`})

	world.Model.Queue(edit, says("It is a digit now."))
	say("Use a digit", tidied)
	say("/diff", tidied)
	say("/undo", untidy)
	zed.screen.shows("Restored")
	zed.screen.save("undo")
	say("/redo", tidied)
	say("/undo", untidy)

	world.Model.ExpectNewPrefix()
	world.Model.Queue(edit, says("It is a digit again."))
	say("Once more", tidied)
}
