package permission

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/tool"
)

// filePrograms change nothing but the files that their arguments name.
var filePrograms = strings.Fields("cp mv rm mkdir rmdir touch chmod ln tee truncate sed sort gofmt goimports rustfmt clang-format black shfmt")

// sedWritesOrRuns finds sed's commands and flags w and e.
var sedWritesOrRuns = plaintext.LazyRegexp(`\b[gpiI\d]*[wWe](\s|;|$)`)

// Writes returns the files that the script plainly changes, and whether that is all that it does.
// It may take other words for files too. A glob stays as it is.
func (s Script) Writes() (names []string, plain bool) {
	var written, entered []word
	for _, r := range s.parsed.files {
		if r.access == tool.Write {
			written = append(written, r.target)
		}
	}
	plain = s.parsed.opaque == "" && !s.parsed.detaches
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
			plain = false
		}
	}
	for _, w := range written {
		if w.unknown && !w.glob {
			plain = false
		} else if w.text != "" && !slices.Contains(devices, w.text) {
			names = append(names, w.text)
			for _, dir := range entered { // the word may come before the cd or after it
				names = append(names, dir.text+"/"+w.text)
			}
		}
	}
	return names, plain
}

// Runs reports whether the script plainly runs this program.
func (s Script) Runs(name string) bool {
	return slices.ContainsFunc(s.parsed.commands, func(c command) bool { return program(c.argv[0]) == name })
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
