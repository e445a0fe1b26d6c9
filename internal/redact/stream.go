package redact

import (
	"regexp"
	"strings"

	"github.com/belay/belay/internal/plaintext"
)

// A Stream makes a command's output safe for a terminal, piece by piece. It keeps
// colours and cursor movement, drops all other escapes, and masks secrets. What
// may be the first part of a character, an escape or a secret waits for the next
// piece. The zero value is ready.
type Stream struct {
	held string
}

// maxHeld bounds the text that is held back, such as an escape that never ends.
const maxHeld = 16 << 10

var (
	// harmless are colours, cursor movement and erasing within the line.
	harmless = regexp.MustCompile(`^\x1b\[[0-9;:]*[mA-HKdf]$`)
	// openEscape and openBearer match an unfinished escape or bearer token at the end of a piece.
	openEscape = regexp.MustCompile(`((\x1b\[|\x{9b})[0-?]*[ -/]*|\x1b[\]PX^_][^\x07\x1b\n]*\x1b?|\x1b[ -/]*)$`)
	openBearer = regexp.MustCompile(`[Bb](e(a(r(e(r( +[\w.~+/=-]*)?)?)?)?)?)?$`)
)

// Write returns what can be shown now.
func (s *Stream) Write(data []byte) string {
	text := s.held + string(data)
	end := plaintext.WholeRunes(text)
	from := max(0, end-maxHeld)
	if at := openEscape.FindStringIndex(text[from:end]); at != nil {
		end = from + at[0]
	}
	ready := keepHarmless(text[:end])
	cut := beforeSecret(ready)
	s.held = ready[cut:] + text[end:]
	return maskLines(ready[:cut])
}

// Flush returns what was held back, at the end of the output.
func (s *Stream) Flush() string {
	text := s.held
	s.held = ""
	return maskLines(keepHarmless(openEscape.ReplaceAllLiteralString(text, "")))
}

func keepHarmless(text string) string {
	var out strings.Builder
	plain := func(piece string) {
		for _, r := range piece {
			if !control(r) || r == '\r' || r == '\b' {
				out.WriteRune(r)
			}
		}
	}
	done := 0
	for _, at := range escapesIn(text) {
		plain(text[done:at[0]])
		if sequence := text[at[0]:at[1]]; harmless.MatchString(sequence) {
			out.WriteString(sequence)
		}
		done = at[1]
	}
	plain(text[done:])
	return out.String()
}

func escapesIn(text string) [][]int {
	if !strings.ContainsAny(text, "\x1b\u009b") {
		return nil
	}
	return escape.FindAllStringIndex(text, -1)
}

// beforeSecret returns the offset at which text may start an unfinished secret, or its length. It skips
// colour escapes, since grep colours a part of a key.
func beforeSecret(text string) int {
	from := max(0, len(text)-maxHeld)
	var (
		plain   []byte
		offsets []int // in text, of each byte of plain
	)
	escapes := escapesIn(text[from:])
	for i := from; i < len(text); i++ {
		if len(escapes) > 0 && from+escapes[0][0] == i {
			i, escapes = from+escapes[0][1]-1, escapes[1:]
		} else if text[i] != '\r' && text[i] != '\b' {
			plain, offsets = append(plain, text[i]), append(offsets, i)
		}
	}
	if start := openSecret(string(plain)); start < len(plain) {
		return offsets[start]
	}
	return len(text)
}

// openSecret returns the first place from which the rest of text begins a secret.
// If that is inside a whole secret, it returns the start of that one.
func openSecret(text string) int {
	start := len(text)
	if at := openBearer.FindStringIndex(text); at != nil {
		start = at[0]
	}
	known.RLock()
	defer known.RUnlock()
	for _, secret := range known.secrets {
		for i := max(0, len(text)-len(secret)+1); i < start; i++ {
			if strings.HasPrefix(secret, text[i:]) {
				start = i
			}
		}
	}
	for _, secret := range known.secrets {
		from := max(0, start-len(secret)+1)
		if i := strings.Index(text[from:], secret); i >= 0 {
			start = min(start, from+i)
		}
	}
	return start
}

// maskLines masks secrets. A line in which colours split one loses its colours.
func maskLines(text string) string {
	text = String(text)
	if plain := Terminal(text); String(plain) == plain {
		return text
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		if plain := Terminal(line); String(plain) != plain {
			line = String(plain)
		}
		out.WriteString(line)
	}
	return out.String()
}
