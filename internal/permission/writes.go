package permission

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/lazy"
	"github.com/belay/belay/tool"
)

// filePrograms change nothing but the files that their arguments name.
var filePrograms = strings.Fields("cp mv rm mkdir rmdir touch chmod ln tee truncate sed sort gofmt goimports rustfmt clang-format black shfmt")

// sedWritesOrRuns finds sed's commands and flags w and e.
var sedWritesOrRuns = lazy.Regexp(`\b[gpiI\d]*[wWe](\s|;|$)`)

// Writes returns the files that the script may change, if that is plainly all that it does.
// It may take other words for files too. A glob stays as it is.
func (s Script) Writes() (names []string, plain bool) {
	var written, entered []word
	for _, r := range s.parsed.files {
		if r.access == tool.Write {
			written = append(written, r.target)
		}
	}
	for _, c := range s.parsed.commands {
		switch name := program(c.argv[0]); {
		case name == "cd" && entered == nil && c.entersNamedFolder():
			entered = c.argv[1:]
		case name == "cd":
			return nil, false
		case c.isPassive():
		case c.changesOnlyItsFiles():
			for _, o := range c.operands() {
				if name != "cp" || o.access == tool.Write {
					written = append(written, o.word)
				}
			}
		default:
			return nil, false
		}
	}
	isUnknown := func(w word) bool { return w.unknown && !w.glob }
	if s.parsed.opaque != "" || s.parsed.detaches || slices.ContainsFunc(written, isUnknown) {
		return nil, false
	}
	for _, w := range written {
		if w.text == "" || slices.Contains(devices, w.text) {
			continue
		}
		names = append(names, w.text)
		for _, dir := range entered { // the word may come before the cd or after it
			names = append(names, dir.text+"/"+w.text)
		}
	}
	return names, true
}

func (c command) entersNamedFolder() bool {
	return len(c.argv) == 2 && !c.argv[1].unknown && !strings.HasPrefix(c.argv[1].text, "-")
}

func (c command) changesOnlyItsFiles() bool {
	name := program(c.argv[0])
	reachesFurther := name == "sed" && slices.ContainsFunc(c.argv[1:], func(w word) bool {
		return w.text != "-e" && sedWritesOrRuns().MatchString(w.text)
	})
	return c.hasPlainEnv() && slices.Contains(filePrograms, name) && !reachesFurther
}
