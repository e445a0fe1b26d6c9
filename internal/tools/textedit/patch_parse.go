package textedit

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// An Op is what a patch does to a file.
type Op int

// The operations.
const (
	OpAdd Op = iota
	OpUpdate
	OpDelete
)

// A FilePatch is one section of a patch.
type FilePatch struct {
	Op           Op
	Path, MoveTo string
	// Text is that of a file that is added.
	Text  string
	Hunks []Hunk
}

// A Hunk is one place that changes.
type Hunk struct {
	// Anchors are lines that come before it in the file, in order.
	Anchors []string
	Lines   []HunkLine
	// AtEnd is set if its last line is the file's.
	AtEnd bool
}

// oldLines returns the lines that the file must have.
func (h Hunk) oldLines() (old []string) {
	for _, line := range h.Lines {
		if line.Mark != '+' {
			old = append(old, line.Text)
		}
	}
	return old
}

// A HunkLine is context, removed or added, by its Mark: a space, a minus or a plus.
type HunkLine struct {
	Mark byte
	Text string
}

// MaxPatchFiles is how many sections a patch may have.
const MaxPatchFiles = 100

const (
	begin, end = "*** Begin Patch", "*** End Patch"
	moveTo     = "*** Move to:"
	endOfFile  = "*** End of File"
)

var patchHeaders = map[Op]string{OpAdd: "*** Add File:", OpUpdate: "*** Update File:", OpDelete: "*** Delete File:"}

// ParsePatch reads a patch. Text around it, such as a shell's here-document, is ignored.
func ParsePatch(text string) ([]FilePatch, error) {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	first := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) == begin })
	if first < 0 {
		return nil, fmt.Errorf("the patch does not start with the line %q", begin)
	}
	last := len(lines) - 1
	for last > first && strings.TrimSpace(lines[last]) != end {
		last--
	}
	if last == first {
		return nil, fmt.Errorf("the patch does not end with the line %q, so it may be cut short", end)
	}
	var files []FilePatch
	for n := first + 1; n < last; {
		file, isHeader := header(lines[n])
		if !isHeader {
			if line := strings.TrimSpace(lines[n]); line != "" && line != begin && line != end {
				return nil, fmt.Errorf("line %d of the patch is not %q, %q or %q with a path", n+1, patchHeaders[OpAdd], patchHeaders[OpUpdate], patchHeaders[OpDelete])
			}
			n++
			continue
		}
		from := n + 1
		for n++; n < last && !endsSection(lines[n]); n++ {
		}
		if at, err := file.read(lines[from:n]); err != nil {
			return nil, fmt.Errorf("line %d of the patch, for %s: %w", from+at+1, file.Path, err)
		}
		files = append(files, file)
	}
	if len(files) == 0 || len(files) > MaxPatchFiles {
		return nil, fmt.Errorf("the patch has %d files, and must have 1 to %d", len(files), MaxPatchFiles)
	}
	return files, nil
}

func header(line string) (FilePatch, bool) {
	for op, prefix := range patchHeaders {
		if path, ok := strings.CutPrefix(line, prefix); ok && strings.TrimSpace(path) != "" {
			return FilePatch{Op: op, Path: strings.TrimSpace(path)}, true
		}
	}
	return FilePatch{}, false
}

func endsSection(line string) bool {
	_, isHeader := header(line)
	return isHeader || strings.TrimRight(line, " \t") == end
}

// read takes a section's lines. With an error it returns the index of the line at fault.
func (f *FilePatch) read(lines []string) (int, error) {
	for len(lines) > 0 && lines[len(lines)-1] == "" {
		lines = lines[:len(lines)-1] // they only separate it from the next section
	}
	switch {
	case f.Op == OpUpdate:
		return f.readHunks(lines)
	case f.Op == OpDelete && len(lines) > 0:
		return 0, errors.New("a file that is deleted takes no lines")
	}
	var text strings.Builder
	for i, line := range lines {
		if line != "" && line[0] != '+' {
			return i, errors.New("each line of a new file must start with +")
		}
		text.WriteString(strings.TrimPrefix(line, "+") + "\n")
	}
	f.Text = text.String()
	return 0, nil
}

// unifiedRange matches the line numbers of a unified diff, which models sometimes add.
var unifiedRange = regexp.MustCompile(`^-\d+(,\d+)? \+\d+(,\d+)? @@.*`)

func (f *FilePatch) readHunks(lines []string) (int, error) {
	var h Hunk
	bare := 0 // pending empty lines, which are context only if the hunk continues
	keepBare := func() {
		h.Lines, bare = append(h.Lines, slices.Repeat([]HunkLine{{Mark: ' '}}, bare)...), 0
	}
	endHunk := func() {
		bare = 0
		if h.Lines != nil {
			f.Hunks, h = append(f.Hunks, h), Hunk{}
		}
	}
	for i, line := range lines {
		switch {
		case i == 0 && strings.HasPrefix(line, moveTo):
			f.MoveTo = strings.TrimSpace(line[len(moveTo):])
		case strings.HasPrefix(line, "@@"):
			endHunk()
			if anchor := unifiedRange.ReplaceAllString(strings.TrimSpace(line[2:]), ""); anchor != "" && anchor != "@@" {
				h.Anchors = append(h.Anchors, anchor)
			}
		case strings.TrimRight(line, " \t") == endOfFile:
			keepBare()
			h.AtEnd = h.Lines != nil
			endHunk()
		case line == "" && h.Lines == nil:
		case line == "":
			bare++
		case strings.IndexByte(" -+", line[0]) >= 0:
			keepBare()
			h.Lines = append(h.Lines, HunkLine{line[0], line[1:]})
		default:
			return i, errors.New("a line must start with a space, - or +, or be @@")
		}
	}
	endHunk()
	if f.Hunks == nil && f.MoveTo == "" {
		return -1, errors.New("it has no change")
	}
	return 0, nil
}
