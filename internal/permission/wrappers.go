package permission

import (
	"path"
	"slices"
	"strings"

	"github.com/belay/belay/internal/plaintext"
)

// A wrapper is a program that only runs the command after its own arguments.
type wrapper struct {
	// flags take no value, and valued do. Any other option is not understood.
	flags, valued string
	operands      int
}

var wrappers = map[string]wrapper{
	"builtin": {},
	"command": {},
	"exec":    {},
	"nohup":   {},
	"env":     {flags: "-i --ignore-environment", valued: "-u --unset"},
	"nice":    {valued: "-n --adjustment"},
	"setsid":  {flags: "-f -w --fork --wait"},
	"stdbuf":  {valued: "-i -o -e"},
	"time":    {flags: "-p -v"},
	"timeout": {flags: "--foreground --preserve-status -v", valued: "-k -s --kill-after --signal", operands: 1},
	"xargs":   {flags: "-0 -r -t --null --no-run-if-empty", valued: "-n -P -L -d --max-args --max-procs"},
}

var (
	shells = strings.Fields("sh bash dash")
	// Each of these runs text or other programs in a way that is not worked out here.
	unreadable = strings.Fields(`sudo doas su runuser pkexec chroot nsenter unshare ssh watch parallel flock script strace ltrace
		busybox toybox ionice chrt taskset zsh ksh fish csh tcsh . source trap alias bind complete compgen enable fc hash
		read mapfile readarray getopts unset wait shopt pushd popd let export declare typeset local readonly jobs`)
	shellFlags = plaintext.LazyRegexp(`^-[euxc]+$`)
	strictness = plaintext.LazyRegexp(`^([-+][eux]*o?|pipefail|errexit|nounset)$`)
	assignment = plaintext.LazyRegexp(`^[^=-][^=]*=`)
)

// program returns the name of a system's program, which ./env is not.
func program(w word) string {
	if dir, name := path.Split(w.text); dir == "/bin/" || dir == "/usr/bin/" {
		return name
	}
	return w.text
}

// add lists a command, or the commands that it would run.
func (s *script) add(c command) {
	if len(c.argv) == 0 {
		return
	}
	if s.foldsPrograms {
		c = c.foldProgram()
	}
	name, args := program(c.argv[0]), c.argv[1:]
	w, wraps := wrappers[name]
	switch {
	case c.argv[0].unknown:
		s.markOpaque("a program whose name is only known when it runs")
	case c.findsProgram(), c.asksVersion(), name == "wait" && len(args) == 0:
	case name == "set" && slices.ContainsFunc(args, func(w word) bool { return w.unknown || !strictness().MatchString(w.text) }):
		s.markOpaque("set, which changes how the rest is read") // as -k does, which makes any argument a variable
	case wraps && len(args) > 0:
		if inner, ok := w.unwrap(name, c); ok {
			s.wrappers = append(s.wrappers, c)
			s.add(inner)
			return
		}
		s.addOpaque(c)
	case name == "eval" || slices.Contains(shells, name):
		if s.addSource(name, c) {
			s.wrappers = append(s.wrappers, c)
			return
		}
	case name == "find":
		s.addFind(c)
	case slices.Contains(unreadable, name), setsVariable(name, args):
		s.addOpaque(c)
	default:
		s.addLaunched(c)
	}
	s.commands = append(s.commands, c)
}

// addOpaque marks the script as opaque, and lists all that it might run, for deny rules.
func (s *script) addOpaque(c command) {
	s.markOpaque(c.argv[0].text + ", which may run other commands")
	for i, w := range c.argv[1:] {
		s.commands = append(s.commands, command{argv: c.argv[i+1:]})
		if strings.Contains(w.text, " ") {
			s.parse(w.text)
		}
	}
}

// setsVariable finds the builtins' -v, whose name may hold a subscript that is run.
func setsVariable(name string, args []word) bool {
	if name == "printf" {
		args = args[:min(len(args), 1)]
	} else if name != "test" && name != "[" {
		return false
	}
	return slices.ContainsFunc(args, func(w word) bool { return w.unknown || strings.HasPrefix(w.text, "-v") })
}

func (w wrapper) unwrap(name string, c command) (inner command, ok bool) {
	inner.env = slices.Clone(c.env)
	args, operands := c.argv[1:], w.operands
	for len(args) > 0 {
		arg, take := args[0].text, 1
		switch valued := strings.Fields(w.valued); {
		case slices.Contains(valued, arg):
			take = 2
		case slices.Contains(strings.Fields(w.flags), arg):
		case slices.ContainsFunc(valued, func(o string) bool { return len(o) == 2 && strings.HasPrefix(arg, o) || strings.HasPrefix(arg, o+"=") }):
		case strings.HasPrefix(arg, "-"):
			return inner, false
		case name == "env" && assignment().MatchString(arg):
			inner.env = append(inner.env, args[0])
		case operands > 0:
			operands--
		default:
			inner.argv = slices.Clone(args)
			if name == "xargs" {
				inner.argv = append(inner.argv, word{unknown: true, splits: true})
			}
			return inner, true
		}
		if take > len(args) || slices.ContainsFunc(args[:take], func(w word) bool { return w.unknown }) {
			break
		}
		args = args[take:]
	}
	return inner, false
}

// addSource lists what eval or a shell's -c would run, and returns false if the
// command must be listed itself.
func (s *script) addSource(name string, c command) bool {
	args := c.argv[1:]
	if name != "eval" {
		var inline bool
		for len(args) > 0 && !args[0].unknown && shellFlags().MatchString(args[0].text) {
			inline, args = inline || strings.Contains(args[0].text, "c"), args[1:]
		}
		switch {
		case len(args) == 0 || args[0].unknown || strings.HasPrefix(args[0].text, "-") || strings.HasPrefix(args[0].text, "+") || strings.HasPrefix(args[0].text, "/dev/"):
			s.addOpaque(c)
			return false
		case !inline:
			return false // a script's file is a program like any other
		}
		args = args[:1]
	}
	source := make([]string, len(args))
	for i, arg := range args {
		// sh reads $'…' and &> otherwise than bash does.
		if source[i] = arg.text; arg.unknown || strings.Contains(arg.text, "$'") || strings.Contains(arg.text, "&>") {
			s.markOpaque(name + " on text that is not plain")
		}
	}
	if len(c.env) > 0 {
		s.markOpaque(name + " in a changed environment")
	}
	s.parse(strings.Join(source, " "))
	return true
}

func (s *script) addFind(c command) {
	for i, arg := range c.argv {
		switch {
		case arg.unknown:
			s.markOpaque("find with arguments that are only known when it runs")
		case arg.text == "-delete" || arg.text == "-fls" || strings.HasPrefix(arg.text, "-fprint"):
			s.markOpaque("find " + arg.text)
		case slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir"}, arg.text):
			inner := command{env: c.env}
			for _, w := range c.argv[i+1:] {
				if w.text == ";" || w.text == "+" && len(inner.argv) > 0 && inner.argv[len(inner.argv)-1].text == "{}" {
					break
				}
				w.unknown = w.unknown || strings.Contains(w.text, "{}")
				inner.argv = append(inner.argv, w)
			}
			s.add(inner)
			if strings.HasSuffix(arg.text, "dir") {
				s.markOpaque("find " + arg.text)
			}
		}
	}
}
