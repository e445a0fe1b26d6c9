package coding

import (
	"strings"
	"testing"

	"github.com/belay/belay/internal/tools/textedit"
)

func TestPatchTitleStartsWithWhatGoes(t *testing.T) {
	const update, deep = "@@\n-a\n+b\n", "a/very/long/path/that/leads/to/the/folder/"
	for body, want := range map[string]string{
		"*** Update File: a\n" + update:                                           "Edit a",
		"*** Update File: a\n" + update + "*** Delete File: b\n":                  "Delete b; edit a",
		"*** Update File: a\n*** Move to: b\n" + update:                           "Move a to b",
		"*** Delete File: a\n*** Add File: a\n+b\n":                               "Edit a",
		"*** Delete File: " + deep + "a\n*** Delete File: " + deep + "b\n":        "Delete a, b. Delete " + deep + "a, " + deep + "b",
		"*** Update File: " + deep + "a\n*** Move to: " + deep + "x/a\n" + update: "Move 1 file. Move " + deep + "a to " + deep + "x/a",
	} {
		files, err := textedit.ParsePatch("*** Begin Patch\n" + body + "*** End Patch")
		if got := patchTitle(files, strings.Clone); err != nil || got != want {
			t.Errorf("%q gives %q, %v; want %q", body, got, err, want)
		}
	}
}
