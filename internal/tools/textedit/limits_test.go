package textedit

import (
	"fmt"
	"testing"
)

// Limit: Model | replacements in an `edit`; files in a patch | 200; 100
func TestLimitOfFilesInAPatch(t *testing.T) {
	for files, fits := range map[int]bool{100: true, 101: false} {
		text := "*** Begin Patch\n"
		for n := range files {
			text += fmt.Sprintf("*** Delete File: %d\n", n)
		}
		if _, err := ParsePatch(text + "*** End Patch"); (err == nil) != fits {
			t.Errorf("%d files: %v", files, err)
		}
	}
}
