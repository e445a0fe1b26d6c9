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
	// A message that is typed before Zed has drawn the end of a turn can stay in its queue.
	say := func(text, reply, want string) {
		t.Helper()
		zed.send(text)
		zed.wire.turnEnds()
		zed.screen.shows(reply)
		zed.fileHolds("notes.txt", want)
	}
	edit := calls(testkit.Call{Name: "edit", Arguments: `{"path": "notes.txt", "old_string": "two", "new_string": "2"}`})

	world.Model.Queue(edit, says("It is a digit now."))
	say("Use a digit", "digit now", tidied)
	say("/diff", "Changed", tidied)
	say("/undo", "Restored", untidy)
	zed.screen.save("undo")
	say("/redo", "Redone", tidied)
	say("/undo", "Until your next prompt", untidy)

	// Zed tidies only what is written through it, and belay writes to the disk while
	// Zed has not reloaded a file. Reading the screen above has given it time for that.
	world.Model.ExpectNewPrefix()
	world.Model.Queue(edit, says("It is a digit again."))
	say("Once more", "digit again", tidied)
}
