package coding

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/belay/belay/internal/tools/textedit"
)

// titleWidth is how much of a title every editor shows.
const titleWidth = 72

// patchTitle starts with what is deleted and moved. If an editor would cut that off, it is summed up first.
func patchTitle(files []textedit.FilePatch, short func(name string) string) string {
	deleted, moved, edited := patchEffects(files, short)
	full := listEffects(deleted, moved, edited)
	fits := func(text string) bool { return utf8.RuneCountInString(text) <= titleWidth }
	if fits(listEffects(deleted, moved, nil)) {
		return cmp.Or(full, "Edit")
	}
	if d, m, _ := patchEffects(files, filepath.Base); len(d) == len(deleted) && len(m) == len(moved) && fits(listEffects(d, m, nil)) {
		return listEffects(d, m, countFiles(edited)) + ". " + full
	}
	return listEffects(countFiles(deleted), countFiles(moved), countFiles(edited)) + ". " + full
}

func patchEffects(files []textedit.FilePatch, nameOf func(string) string) (deleted, moved, edited []string) {
	for i, f := range files {
		name, list := nameOf(f.Path), &edited
		addedAgain := slices.ContainsFunc(files[i+1:], func(later textedit.FilePatch) bool { return later.Op == textedit.OpAdd && later.Path == f.Path })
		switch {
		case f.Op == textedit.OpDelete && !addedAgain:
			list = &deleted
		case f.MoveTo != "" && nameOf(f.MoveTo) != name:
			name, list = name+" to "+nameOf(f.MoveTo), &moved
		}
		if !slices.Contains(*list, name) {
			*list = append(*list, name)
		}
	}
	return deleted, moved, edited
}

func listEffects(deleted, moved, edited []string) string {
	var parts []string
	for i, names := range [][]string{deleted, moved, edited} {
		if len(names) > 0 {
			parts = append(parts, []string{"delete ", "move ", "edit "}[i]+strings.Join(names, ", "))
		}
	}
	if text := strings.Join(parts, "; "); text != "" {
		return strings.ToUpper(text[:1]) + text[1:]
	}
	return ""
}

func countFiles(names []string) []string {
	switch len(names) {
	case 0:
		return nil
	case 1:
		return []string{"1 file"}
	}
	return []string{fmt.Sprintf("%d files", len(names))}
}
