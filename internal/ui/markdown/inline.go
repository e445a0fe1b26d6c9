package markdown

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/belay/belay/internal/plaintext"
)

// maxSpan is how many bytes ahead the end of a span is looked for. It keeps a long line of stars from taking quadratic time.
const maxSpan = 2000

// inline draws the emphasis, code and links of one line. A mark that is not closed stays as it is.
func inline(text string, base style) string {
	var out, plain strings.Builder
	for at := 0; at < len(text); {
		drawn, length := span(text[:at], text[at:min(at+maxSpan, len(text))], base)
		if drawn == "" {
			plain.WriteString(text[at : at+length])
		} else {
			out.WriteString(base.draw(plain.String()) + drawn)
			plain.Reset()
		}
		at += length
	}
	return out.String() + base.draw(plain.String())
}

var link = plaintext.LazyRegexp(`^\[([^\[\]]+)\]\(([^()\s]+)\)`)

// span draws the markup at the start of text, and returns its length. For plain text, it returns "" and how much to pass over.
func span(before, text string, base style) (drawn string, length int) {
	switch text[0] {
	case '\\':
		if len(text) > 1 && strings.ContainsAny(text[1:2], "\\`*_[]()#|<>~+-.!$") {
			return base.draw(text[1:2]), 2
		}
	case '`':
		return codeSpan(text, base)
	case '*', '_', '~':
		return emphasis(before, text, base)
	case '[':
		if m := link().FindStringSubmatch(text); m != nil && mayOpen(before) {
			if m[1] == m[2] {
				return (base | underlined).draw(m[2]), len(m[0])
			}
			return inline(m[1], base|underlined) + faint.draw(" ("+m[2]+")"), len(m[0]) // the address is never hidden
		}
	}
	return "", 1
}

// runOf returns the run of equal bytes with which text starts.
func runOf(text string) string { return text[:len(text)-len(strings.TrimLeft(text, text[:1]))] }

func codeSpan(text string, base style) (drawn string, length int) {
	ticks := runOf(text)
	for at := len(ticks); at < len(text); at++ {
		if text[at] != '`' {
			continue
		}
		run := runOf(text[at:])
		if run == ticks {
			code := text[len(ticks):at]
			if !hasColor() { // then only the backticks set it apart
				code = text[:at+len(ticks)]
			} else if len(code) > 2 && code[0] == ' ' && code[len(code)-1] == ' ' {
				code = code[1 : len(code)-1]
			}
			return (base | literal).draw(code), at + len(ticks)
		}
		at += len(run) - 1
	}
	return "", len(ticks)
}

var emphases = map[string]style{"*": italic, "_": italic, "**": bold, "__": bold, "***": bold | italic, "___": bold | italic, "~~": struck}

// emphasis is stricter than CommonMark, so that 2*3*4, src/**/*.go and __init__ keep their signs.
func emphasis(before, text string, base style) (drawn string, length int) {
	mark := runOf(text)
	rest := text[len(mark):]
	if emphases[mark] == 0 || !mayOpen(before) || rest == "" || rest[0] == ' ' {
		return "", len(mark)
	}
	for at := 0; at < len(rest); at++ {
		switch rest[at] {
		case '\\':
			at++
		case '`':
			_, skipped := codeSpan(rest[at:], 0)
			at += skipped - 1
		case mark[0]:
			run := runOf(rest[at:])
			end := at + len(run)
			closes := (run == mark || len(run) == 3) && len(run) >= len(mark) && rest[at-1] != ' ' && rest[at-1] != '/' && mayClose(rest[end:])
			if inner := rest[:max(end-len(mark), 0)]; closes && (mark != "__" || strings.Contains(inner, " ")) {
				return inline(inner, base|emphases[mark]), len(mark) + end
			}
			at = end - 1
		}
	}
	return "", len(mark)
}

// mayOpen reports whether markup can start after this text. Chinese and Japanese have no space before it.
func mayOpen(before string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	return before == "" || strings.ContainsRune(` ("'[!*_~:`, last) || last >= utf8.RuneSelf && !unicode.Is(unicode.Latin, last)
}

func mayClose(after string) bool {
	next, _ := utf8.DecodeRuneInString(after)
	return !unicode.Is(unicode.Latin, next) && !unicode.IsDigit(next)
}
