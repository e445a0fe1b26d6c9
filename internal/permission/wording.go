package permission

import (
	"path"
	"strings"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/session"
)

func because(kind session.ReasonKind, subject, text string) session.Reason {
	return session.Reason{Kind: kind, Subject: subject, Text: text}
}

func runs(program string) session.Reason {
	return because(session.ReasonRunsProgram, program, "it runs "+program)
}

func changes(path string) session.Reason {
	return because(session.ReasonChangesFile, path, "it changes "+path)
}

func unpredictable(text string) session.Reason {
	return session.Reason{Kind: session.ReasonUnpredictable, Text: text}
}

var leavesSandbox = session.Reason{Kind: session.ReasonLeavesSandbox, Text: "it wants to run outside the sandbox, where it can do all that you can"}

var globEscape = plaintext.LazyRegexp(`\\(.)`)

// Describe says what a grant covers, in words that follow "Always allow". A path
// is cut to its last name: the request's reasons give the whole of it.
func (r Rule) Describe() string {
	target, isFolder := strings.CutSuffix(r.pattern, "/**")
	name := globEscape().ReplaceAllString(path.Base(target+"/"), "$1")
	switch {
	case r.kind == toolRule:
		return "the tool " + r.pattern
	case r.kind == prefixRule:
		return "“" + r.pattern + "” commands"
	case r.kind == exactRule:
		return "exactly “" + r.pattern + "”"
	case r.kind == outsideRule:
		return "exactly “" + r.pattern + "” outside the sandbox"
	case r.kind == hostRule:
		return "connecting to " + r.pattern
	case r.kind == envRule:
		return "passing " + r.pattern + " to commands"
	case r.kind == readRule && name == envFiles:
		return "reading the .env files"
	case r.kind == fetchRule:
		return "fetching from " + r.pattern
	case r.kind == readRule && isFolder && dependencies(target) == target:
		return "reading the dependencies in " + name
	case r.kind == readRule && isFolder:
		return "reading the folder " + name
	case r.kind == readRule:
		return "reading " + name
	case isFolder:
		return "edits in the folder " + name
	}
	return "edits to " + name
}
