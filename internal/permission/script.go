package permission

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/tool"
)

// A script is all that a command line may run and redirect. It is built from
// what is known to be harmless: any other construct makes it opaque.
type script struct {
	// foldsPrograms is set to read GIT as git.
	foldsPrograms bool

	commands []command
	// wrappers only run some of the commands. They need no consent, but can be denied.
	wrappers []command
	// launched are what the commands have a launcher run. The launcher's consent covers them, but they can be denied.
	launched []command
	files    []redirect
	// detaches is set if a command is left running, with "&".
	detaches bool
	// opaque says what keeps the lists from being complete.
	opaque string
	depth  int
}

// A command is a program and its arguments, after the variables that are set for it.
type command struct{ env, argv []word }

type redirect struct {
	access tool.Access
	target word
}

// A word is text, unless it is only known when the command runs.
type word struct {
	text string
	// unknown is set for any expansion, and glob too if it is one of file names alone.
	unknown, glob bool
	// splits is set if it may become several words.
	splits bool
}

func (s *script) markOpaque(what string) {
	if s.opaque == "" {
		s.opaque = what
	}
}

func (s *script) parse(source string) {
	const maxDepth = 8
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(source), "")
	// The parser takes a carriage return for a space, and bash does not.
	if s.depth++; err != nil || s.depth > maxDepth || strings.ContainsAny(source, "\r\x00") {
		s.markOpaque("text that belay cannot parse")
	}
	// Bash joins a here-document's lines before it looks for the end, and the parser does not.
	if strings.Contains(source, "<<") && strings.Contains(source, "\\\n") {
		s.markOpaque("a here-document and a continued line")
	}
	if err == nil && s.depth <= maxDepth {
		syntax.Walk(file, s.visit)
	}
	s.depth--
}

// localName is a variable that no program or shell gives a meaning to.
var localName = plaintext.LazyRegexp(`^[a-z][a-z0-9]*$`)

func (s *script) visit(node syntax.Node) bool {
	switch n := node.(type) {
	case nil, *syntax.File, *syntax.BinaryCmd, *syntax.Subshell, *syntax.Block, *syntax.IfClause, *syntax.WhileClause,
		*syntax.ForClause, *syntax.CaseClause, *syntax.CaseItem, *syntax.ProcSubst,
		*syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted, *syntax.Comment:
	case *syntax.Stmt:
		s.detaches = s.detaches || n.Background
	case *syntax.CmdSubst:
		if n.TempFile || n.ReplyVar {
			s.markOpaque("an unusual substitution")
		}
	case *syntax.TimeClause:
		s.wrappers = append(s.wrappers, command{argv: []word{{text: "time"}}})
	case *syntax.CallExpr:
		s.call(n)
	case *syntax.Assign:
		if n.Index != nil || n.Array != nil || n.Append {
			s.markOpaque("an array")
		}
	case *syntax.WordIter:
		if !localName().MatchString(n.Name.Value) {
			s.markOpaque("a loop that sets " + n.Name.Value)
		}
	case *syntax.ParamExp:
		// Indexes, slices and ${x@P} evaluate a variable's value as code.
		if !n.Short && n.Rbrace.Offset() != n.Dollar.Offset()+uint(len("${")+len(name(n))) || n.Index != nil {
			s.markOpaque("an expansion that could run code")
		}
	case *syntax.Redirect:
		s.redirect(n)
	default:
		s.markOpaque("a function, a declaration, arithmetic or a test in [[ ]]")
	}
	return true
}

func name(p *syntax.ParamExp) string {
	if p.Param == nil {
		return ""
	}
	return p.Param.Value
}

func (s *script) call(n *syntax.CallExpr) {
	var c command
	for _, a := range n.Assigns {
		if a.Name == nil || len(n.Args) == 0 && localName().MatchString(a.Name.Value) {
			continue
		}
		value := read(a.Value)
		value.text = a.Name.Value + "=" + value.text
		c.env = append(c.env, value)
	}
	for _, arg := range n.Args {
		c.argv = append(c.argv, read(arg))
	}
	if len(c.argv) == 0 && len(c.env) > 0 {
		s.markOpaque("a change to the environment")
	}
	s.add(c)
}

var descriptor = plaintext.LazyRegexp(`^(\d+-?|-)$`)

func (s *script) redirect(n *syntax.Redirect) {
	if n.N != nil && !descriptor().MatchString(n.N.Value) {
		s.markOpaque("a redirect that sets a variable")
	}
	target := read(n.Word)
	switch duplicates := n.Op == syntax.DplIn || n.Op == syntax.DplOut; {
	case n.Op == syntax.Hdoc || n.Op == syntax.DashHdoc || n.Op == syntax.WordHdoc:
	case !target.unknown && (duplicates && descriptor().MatchString(target.text) || slices.Contains(devices, target.text)):
	case target.unknown || strings.HasPrefix(target.text, "/dev/tcp/") || strings.HasPrefix(target.text, "/dev/udp/"):
		s.markOpaque("a redirect whose target is not a plain file name")
	case n.Op == syntax.RdrIn:
		s.files = append(s.files, redirect{tool.Read, target})
	default:
		s.files = append(s.files, redirect{tool.Write, target})
	}
}

var devices = []string{"/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"}

var (
	escaped       = plaintext.LazyRegexp(`(?s)\\(.)`)
	escapedQuoted = plaintext.LazyRegexp("\\\\([$`\"\\\\])")
	braces        = plaintext.LazyRegexp(`(?s)\{.*(,|\.\.).*\}`)
)

// read returns a word as the program will get it, except that a leading ~/ stays.
func read(w *syntax.Word) (out word) {
	if w == nil {
		return out
	}
	var bare string // the parts that the shell may still expand
	for _, part := range w.Parts {
		switch p := part.(type) {
		case *syntax.Lit:
			out.text += escaped().ReplaceAllString(p.Value, "$1")
			bare += escaped().ReplaceAllString(p.Value, "_")
		case *syntax.SglQuoted:
			out.text, bare, out.unknown = out.text+p.Value, bare+"_", out.unknown || p.Dollar
		case *syntax.DblQuoted:
			bare, out.unknown = bare+"_", out.unknown || p.Dollar
			for _, inner := range p.Parts {
				if lit, ok := inner.(*syntax.Lit); ok {
					out.text += escapedQuoted().ReplaceAllString(lit.Value, "$1")
				} else {
					param, isParam := inner.(*syntax.ParamExp)
					out.unknown, out.splits = true, out.splits || isParam && name(param) == "@"
				}
			}
		default:
			out.unknown, out.splits = true, true
		}
	}
	// A ~ that is quoted, or names another user, is not the home folder.
	oddTilde := strings.HasPrefix(out.text, "~") && bare != "~" && !strings.HasPrefix(bare, "~/")
	out.splits = out.splits || braces().MatchString(bare)
	out.unknown = out.unknown || oddTilde || out.splits
	if !out.unknown && (strings.ContainsAny(bare, "*?") || strings.Contains(bare, "[") && strings.Contains(bare, "]")) {
		out.unknown, out.glob = true, true
	}
	return out
}

// words returns the words of a rule about commands, or none if it has others than plain ones and globs.
func (r Rule) words() []word {
	var words []word
	for w, err := range syntax.NewParser().WordsSeq(strings.NewReader(r.pattern)) {
		if err != nil || read(w).unknown && !read(w).glob {
			return nil
		}
		words = append(words, read(w))
	}
	return words
}
