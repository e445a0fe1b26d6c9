//go:build zed && linux

package zed

import (
	"strings"
	"testing"
)

// TestCRLFEdit has a file whose diff crashes Zed if it has CR in it.
func TestCRLFEdit(t *testing.T) {
	const notes = "# 説明\r\n\r\n日本語の行です。\r\n次の行 before\r\n最後の行です。これで終わり。"
	world := newWorld(t)
	zed := newEditor(t, world, map[string]string{"notes.txt": notes, "check.sh": project["check.sh"]})
	zed.open()

	world.Model.Queue(
		calls(call("read", "path", "notes.txt")),
		calls(call("edit", "path", "notes.txt", "old_string", "before", "new_string", "after")),
		says("The line is changed."),
	)
	zed.send("Change the notes")
	zed.awaitRequest(`"type":"diff"`)
	zed.wire.hasExactly(0, `"(old|new)Text":"[^"]*\\r`)
	zed.screen.save("consent")

	zed.openThreadAgain("Change the notes")
	zed.awaitRequest(`"type":"diff"`)
	zed.wire.hasExactly(0, `"(old|new)Text":"[^"]*\\r`)
	zed.screen.save("return")

	zed.allow()
	zed.screen.shows("line is changed")
	zed.fileHolds("notes.txt", strings.Replace(notes, "before", "after", 1)+"\r\n") // Zed ends the last line as it saves
	zed.screen.save("edit")
}

func TestPatchOfSeveralFiles(t *testing.T) {
	const patch = `*** Begin Patch
*** Update File: pkg/__init__.py
@@
-VERSION = "1.0"
+VERSION = "1.1"
*** Add File: changelog.txt
+1.1: a faster cart
*** Delete File: obsolete.txt
*** End Patch`
	world := newWorld(t)
	// Only OpenAI's models are offered apply_patch.
	must(t, world.WriteSettings(strings.ReplaceAll(world.ModelSettings(), "coder", "gpt-5-codex")))
	zed := newEditor(t, world, projectWith("obsolete.txt", "Nothing reads this.\n"))
	zed.open()

	world.Model.Queue(calls(call("apply_patch", "input", patch)), says("The release is prepared."))
	zed.send("Prepare the release")
	zed.awaitRequest(`"type":"diff"`)
	zed.screen.shows("new file")
	zed.screen.shows("deleted")
	zed.screen.save("consent")

	zed.allow()
	zed.wire.turnEnds()
	zed.fileHolds("pkg/__init__.py", edited)
	zed.fileHolds("changelog.txt", "1.1: a faster cart\n")
	zed.fileIsMissing("obsolete.txt")
	zed.screen.shows("release is prepared")
	zed.screen.save("patch")
}
