package view

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
)

// Clean returns text without secrets, escape sequences and control characters.
func Clean(text string) string { return redact.String(redact.Terminal(text)) }

// Escape is [Clean] for a text that the user is asked to agree to. It writes
// control characters as escapes, since deleting a sequence hides what it encloses.
// It masks only known secrets, since any word can be made to look like a token.
func Escape(text string) string { return redact.Visible(redact.Known(text)) }

// EscapeFile is [Escape] for a file's text, whose CRLF line ends stay as they are.
func EscapeFile(text string) string {
	lines := strings.Split(redact.Known(text), "\r\n")
	for i, line := range lines {
		lines[i] = redact.Visible(line)
	}
	return strings.Join(lines, "\r\n")
}

// Line returns text cleaned, on one line, and short enough for a title.
func Line(text string) string { return shortLine(text, maxTitle) }

const maxTitle = 160

func shortLine(text string, most int) string {
	return plaintext.Line(Clean(text), most)
}

// Fence returns text cleaned, in a Markdown code block that it cannot close.
func Fence(text string) string {
	text = strings.TrimRight(Clean(text), "\n")
	fence := backticks(text, 3)
	return fence + "\n" + text + "\n" + fence
}

// backticks returns a run of at least least, and longer than any in text.
func backticks(text string, least int) string {
	longest, run := least-1, 0
	for i := range len(text) {
		run++
		if text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	return strings.Repeat("`", longest+1)
}

var (
	// markup matches in a word that Markdown would change. An underscore inside a name is safe.
	markup = plaintext.LazyRegexp("[*`\\[\\\\~$]|<[^=]|&#?\\w+;|--|(^|[^\\pL\\pN_])_|_($|[^\\pL\\pN_])")
	// opensBlock matches a first word that would make a heading, a list or a quotation.
	opensBlock = plaintext.LazyRegexp(`^(#+|[-+]|>.*|\d+[.)])$`)
)

// Inline escapes a line so that Markdown shows it unchanged. The words that hold markup become code,
// which also reads well in an editor that shows the line as it is.
func Inline(line string) string {
	words := strings.Split(line, " ")
	for i, word := range words {
		if !markup().MatchString(word) && (i > 0 || !opensBlock().MatchString(word)) {
			continue
		}
		words[i] = Code(word)
	}
	return strings.Join(words, " ")
}

// Code returns a line as a span of code that it cannot close.
func Code(line string) string {
	ticks := backticks(line, 1)
	if len(ticks) > 1 {
		line = " " + line + " "
	}
	return ticks + line + ticks
}

// Prose returns a text as Markdown that shows it unchanged, and wraps. The caller has cleaned or escaped it.
func Prose(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i, line := range lines {
		if lines[i] = Inline(strings.TrimSpace(line)); strings.Trim(line, " =") == "" && lines[i] != "" { // it would underline a heading
			lines[i] = "`" + lines[i] + "`"
		}
	}
	return strings.ReplaceAll(strings.Join(lines, "  \n"), "  \n  \n", "\n\n")
}

// Duration writes d as 7s, 3m07s or 2h03m.
func Duration(d time.Duration) string {
	s := int(max(d, 0) / time.Second)
	switch {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	}
	return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
}

// Dollars writes an amount in cents, or more finely if it is less than one.
func Dollars(amount float64) string {
	if amount > 0 && amount < 0.01 {
		return fmt.Sprintf("$%.4f", amount)
	}
	return fmt.Sprintf("$%.2f", amount)
}

// Bar draws progress, or nothing if the total is not known.
func Bar(p session.Progress) string {
	const width = 20
	if p.Total <= 0 {
		return ""
	}
	full := int(fractionDone(p) * width)
	return "[" + strings.Repeat("#", full) + strings.Repeat("-", width-full) + "]"
}

func fractionDone(p session.Progress) float64 { return min(max(p.Done/p.Total, 0), 1) }

func number(f float64) string { return strconv.FormatFloat(math.Round(f*100)/100, 'f', -1, 64) }

// Consent says what a request's title does not, which may be nothing. A title
// that one line cannot hold is given in full, since it may be a command.
func Consent(call session.ToolCall, reasons []session.Reason) string {
	var paragraphs []string
	if Line(call.Title) != call.Title {
		paragraphs = append(paragraphs, call.Title)
	}
	if why := WhyAsked(call, reasons); why != "" {
		paragraphs = append(paragraphs, why)
	}
	return Escape(strings.Join(paragraphs, "\n\n"))
}

// WhyAsked gives the reasons that a request's title does not, in one sentence, or "".
func WhyAsked(call session.ToolCall, reasons []session.Reason) string {
	if texts := beyondTitle(call, reasons); len(texts) > 0 {
		return Escape("Asked because " + strings.Join(texts, "; ") + ".")
	}
	return ""
}

// beyondTitle returns the texts of the reasons that say more than the call's title does.
func beyondTitle(call session.ToolCall, reasons []session.Reason) (texts []string) {
	program, _, _ := strings.Cut(strings.TrimSpace(call.Title), " ")
	runsOthers := slices.ContainsFunc(reasons, func(r session.Reason) bool {
		return r.Kind == session.ReasonRunsProgram && r.Subject != program
	})
	for _, r := range reasons {
		isLocation := slices.ContainsFunc(call.Locations, func(l session.Location) bool { return l.Path == r.Subject })
		inTitle := r.Kind == session.ReasonRunsProgram && !runsOthers || r.Kind == session.ReasonChangesFile && isLocation
		if !inTitle {
			texts = append(texts, r.Text)
		}
	}
	return texts
}

// LeadsToAskMode reports whether a plain yes to a plan would have the user asked about each of its edits.
func LeadsToAskMode(r session.PermissionRequest) bool {
	return slices.ContainsFunc(r.Reasons, func(r session.Reason) bool {
		return r.Kind == session.ReasonEndsPlan && r.Subject == string(permission.ModeAsk)
	})
}

// Grants says in plain words what an "always" would allow.
func Grants(grants []string) string {
	var words []string
	for _, rule := range permission.Parse(grants) {
		words = append(words, rule.Describe())
	}
	// Line would join spaces, and so name another command.
	text := strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace(Clean(Escape(strings.Join(words, ", "))))
	if runes := []rune(text); len(runes) > maxTitle {
		return string(runes[:maxTitle-1]) + "…"
	}
	return text
}

// Patch returns a change in Git's format.
func Patch(d session.Diff) string {
	name := filepath.ToSlash(d.Path)
	if quoted := strconv.Quote(name); quoted != `"`+name+`"` {
		name = quoted
	}
	head, from := fmt.Sprintf("diff --git %s %[1]s\n", name), name
	if d.Created {
		head, from = head+"new file mode 100644\n", "/dev/null"
	}
	return head + udiff.Unified(from, name, d.Old, d.New)
}

// Unfence returns the text of a reply that is one code block.
func Unfence(reply string) string {
	first, rest, _ := strings.Cut(reply, "\n")
	if inner, ok := strings.CutSuffix(rest, "\n"+first); ok && strings.HasPrefix(first, "```") {
		return inner
	}
	return reply
}
