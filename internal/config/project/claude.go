package project

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/plaintext"
)

// maxShellLines bounds the shell lines of one command, each of which may need the user's consent.
const maxShellLines = 32

// A claudeTemplate is the text of a skill or of one of Claude Code's commands. Its
// placeholders count in code too, and it may have shell lines.
type claudeTemplate struct {
	text string
	dir  string // the file's folder
	// names are those that the front matter gives the arguments.
	names []string
}

var (
	argumentName = plaintext.LazyRegexp(`[A-Za-z_]\w*`)
	// shellLine is a fence that opens with "!", or inline code after a "!" that starts a word.
	shellLine         = plaintext.LazyRegexp("(?m)^[ \t]*```![ \t]*\n((?s:.*?))\n[ \t]*```[ \t]*$|(^|[\\s\\p{Zs}])!`([^`\n]+)`")
	claudePlaceholder = plaintext.LazyRegexp(`\\?\$(?:ARGUMENTS\[\d{1,2}\]|\{(?:ARGUMENTS|CLAUDE_[A-Z_]+)\}|\d+(?:[.,]\d+)?|[A-Za-z_]\w*)`)
	// Claude Code once counted from $1, and now counts from $0. Files of both kinds exist.
	countsFromZero = plaintext.LazyRegexp(`(?:^|[^\\])\$(?:0(?:[^\d.,]|[.,](?:\D|$)|$)|ARGUMENTS\[)`)
	// No quoting is safe in every place, such as inside sh -c "…", so only arguments that need no quoting
	// may go into a shell line.
	shellSyntax  = plaintext.LazyRegexp(`[^\pL\pM\pN _./:@%+=,~^*?-]`)
	commandStart = plaintext.LazyRegexp(`(?:^|[;&|\n]|(?:^|[\s$])\()\s*["']?$`)
)

// expand finds the shell lines before it fills anything in, so that no argument can create one.
func (t *claudeTemplate) expand(in Invocation) (prompt []Segment, err error) {
	lines := shellLine().FindAllStringSubmatchIndex(t.text, -1)
	if len(lines) > maxShellLines {
		return nil, fmt.Errorf("it has more than %d shell lines; join some of them", maxShellLines)
	}
	f := filler{claudeTemplate: t, Invocation: in, args: plaintext.SplitWords(in.Arguments), first: 1}
	if countsFromZero().MatchString(t.text) {
		f.first = 0
	}
	done := 0
	for _, at := range lines {
		start, command := at[0], at[2:4]
		if command[0] < 0 {
			start, command = at[5], at[6:8]
		}
		line, err := f.shell(strings.TrimSpace(t.text[command[0]:command[1]]))
		if err != nil {
			return nil, err
		}
		prompt = append(prompt, Segment{Text: f.prose(t.text[done:start])}, Segment{Shell: line})
		done = at[1]
	}
	rest := f.prose(t.text[done:])
	if len(f.args) > 0 && !f.placed {
		rest += "\n\nARGUMENTS: " + in.Arguments
	}
	return append(prompt, Segment{Text: rest}), nil
}

// A filler puts one invocation's values into a template.
type filler struct {
	*claudeTemplate
	Invocation
	args   []plaintext.Word
	first  int  // the number of the first argument
	placed bool // set once an argument has been used
}

func (f *filler) prose(text string) string {
	return claudePlaceholder().ReplaceAllStringFunc(text, func(placeholder string) string {
		value, _ := f.value(placeholder, f.Arguments)
		return value
	})
}

func (f *filler) shell(line string) (string, error) {
	var all []string
	for _, arg := range f.args {
		all = append(all, arg.Text)
	}
	filled, done := "", 0
	for _, at := range claudePlaceholder().FindAllStringIndex(line, -1) {
		filled += line[done:at[0]]
		value, typed := f.value(line[at[0]:at[1]], strings.Join(all, " "))
		if special := shellSyntax().FindString(value); typed && special != "" {
			return "", fmt.Errorf("an argument goes into a shell line, where %q could be read as code; leave that character out", special)
		}
		if typed && value != "" && commandStart().MatchString(filled) {
			return "", fmt.Errorf("the shell line %q would run an argument as a program; name the program in the file", line)
		}
		filled, done = filled+value, at[1]
	}
	return filled + line[done:], nil
}

// value returns what a placeholder stands for, and whether the user typed that. One that means nothing
// here, such as a price or a shell variable, is left as it is.
func (f *filler) value(placeholder, all string) (_ string, typed bool) {
	bare, escaped := strings.CutPrefix(placeholder, `\`)
	name := strings.Trim(bare, "${}")
	value, known := map[string]string{"CLAUDE_SKILL_DIR": f.dir, "CLAUDE_PROJECT_DIR": f.Dir, "CLAUDE_SESSION_ID": f.Session}[name]
	index, isArgument := f.index(name)
	switch {
	case escaped && (known || isArgument || name == "ARGUMENTS"):
		return bare, false
	case known:
		return value, false
	case name == "ARGUMENTS":
		value = all
	case isArgument && index < len(f.args):
		value = f.args[index].Text
	case !slices.Contains(f.names, name):
		return placeholder, false
	}
	f.placed = true
	return value, true
}

// index returns which argument a placeholder's name means.
func (f *filler) index(name string) (int, bool) {
	if digits, ok := strings.CutPrefix(name, "ARGUMENTS["); ok {
		n, err := strconv.Atoi(strings.TrimSuffix(digits, "]"))
		return n, err == nil
	}
	if n, err := strconv.Atoi(name); err == nil && len(name) == 1 {
		return n - f.first, n >= f.first
	}
	i := slices.Index(f.names, name)
	return i, i >= 0
}
