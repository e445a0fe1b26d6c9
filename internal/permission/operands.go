package permission

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/tool"
)

// An operand is an argument that may name a file.
type operand struct {
	word
	access tool.Access
	// creates is set if it names a file although none is there.
	creates bool
}

var (
	// To these, a lone slash separates fields, and is no folder.
	splitters = strings.Fields("cut awk gawk sort paste")
	// These options of cp name its target, or link to its source.
	unplainCopy = plaintext.LazyRegexp(`^-(-|.*[tlsS])`)

	// The first operand of these is a pattern or a script, unless an option gives that.
	patternFirst = strings.Fields("grep egrep fgrep rg sed awk gawk jq")
	givesPattern = plaintext.LazyRegexp(`^-([a-zA-Z]*[ef]|-regexp|-file|-expression|-files$|-from-file)`)
	takesCount   = plaintext.LazyRegexp(`^-[ABCm]$`)
	// The word after one of these options is a pattern.
	beforePattern = strings.Fields("-e --regexp --expression -name -iname -path -ipath -regex --grep")

	// inPlace are the programs that change the files they are given, by the option
	// that makes them.
	inPlace = sync.OnceValue(func() map[string]*regexp.Regexp {
		by := map[string]*regexp.Regexp{}
		for programs, option := range map[string]string{
			"sed gsed":                         `^-([a-zA-Z0-9]*i|-in-place)`,
			"perl ruby":                        `^-[0-9acglnpstTuUvwWX]*i`, // not -Ilib or -Mstrict
			"awk gawk":                         `^(-i)?inplace$`,
			"sort":                             `^-([a-zA-Z]*o|-output)`,
			"gofmt goimports prettier shfmt":   `^-(w|-write)$`,
			"clang-format yq yapf autopep8":    `^-(i|-in-?place)$`,
			"git":                              `^(rm|mv|restore|checkout|clean)$`,
			"truncate chmod chown patch shred": ``,
			"rmdir unlink dos2unix ed ex":      ``,
		} {
			expression := regexp.MustCompile(option)
			for name := range strings.FieldsSeq(programs) {
				by[name] = expression
			}
		}
		return by
	})
)

func (c command) editsInPlace() bool {
	option := inPlace()[program(c.argv[0])]
	return option != nil && slices.ContainsFunc(c.argv[1:], func(w word) bool { return option.MatchString(w.text) })
}

// operands returns the arguments that may name files, and what is done to each.
func (c command) operands() (found []operand) {
	name, args := program(c.argv[0]), c.argv[1:]
	if slices.Contains(wordOnly, name) || name == "cd" || c.findsProgram() {
		return nil
	}
	kind := operand{access: tool.Read}
	if slices.Contains(writers, name) || name == "rm" {
		kind = operand{access: tool.Write, creates: true}
	} else if c.editsInPlace() {
		kind.access = tool.Write
	}
	// To take what cp only reads for a write would make "always" grant that write.
	plainCopy := name == "cp" && !slices.ContainsFunc(args, func(w word) bool { return w.unknown && !w.glob || unplainCopy().MatchString(w.text) })
	for i, w := range args {
		o := kind
		if plainCopy && i+1 < len(args) && !strings.HasPrefix(args[len(args)-1].text, "-") {
			o = operand{access: tool.Read}
		}
		if target, writes := strings.CutPrefix(w.text, "of="); writes && name == "dd" {
			w.text, o = target, operand{access: tool.Write, creates: true}
		}
		if strings.HasPrefix(w.text, "-") { // as in --output=FILE and -oFILE
			w.text = w.text[max(strings.IndexByte(w.text, '=')+1, min(2, len(w.text))):]
		}
		if _, file, hasCommit := strings.Cut(w.text, ":"); hasCommit && file != "" && !strings.HasPrefix(file, "/") && c.showsObjects() {
			found = append(found, operand{word: word{text: file}, access: tool.Read}) // as in git show HEAD:FILE
		}
		o.word = w
		if !c.isPattern(i+1) && (w.text != "/" || !slices.Contains(splitters, name)) {
			found = append(found, o)
		}
	}
	return found
}

func (c command) showsObjects() bool {
	verb, _ := c.subcommand()
	return program(c.argv[0]) == "git" && (verb == "show" || verb == "cat-file" || verb == "diff")
}

// isPattern reports whether word i is a pattern or a script, which names no file.
func (c command) isPattern(i int) bool {
	name, w := program(c.argv[0]), c.argv[i]
	takesPatterns := slices.Contains(patternFirst, name)
	if w.splits || w.glob || !takesPatterns && name != "find" && name != "git" {
		return false
	}
	if slices.Contains(beforePattern, c.argv[i-1].text) && (name != "git" || c.argv[i-1].text == "--grep") {
		return true
	}
	isOption := func(w word) bool { return strings.HasPrefix(w.text, "-") }
	for k := 1; k < i; k++ {
		if before := c.argv[k]; before.unknown || !isOption(before) && !takesCount().MatchString(c.argv[k-1].text) {
			return false
		}
	}
	return takesPatterns && !isOption(w) && !slices.ContainsFunc(c.argv[1:], func(w word) bool { return givesPattern().MatchString(w.text) })
}
