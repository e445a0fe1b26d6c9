package textedit

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/belay/belay/internal/plaintext"
)

// This file guards text whose encoding is not certain. Such text is made of ASCII and
// of opaque runs: stretches in which it is unknown where a character starts, or what it
// means. A change may keep, move or remove a whole run, but not cut one or add one.

// highRun matches bytes outside ASCII, each with the next byte if that may be part of
// the same character: a letter or a sign such as a backslash in Shift-JIS, GBK and Big5,
// or a digit in GB18030.
const highRun = `(?:[^\x00-\x7f][0-9@-~]?)+`

// In ISO 2022, as in ISO-2022-JP and -KR, ASCII bytes stand for other characters.
const (
	// escapedRun lasts from an escape sequence to the one that goes back to ASCII.
	escapedRun = `\x1b(?:\$\(?[@-Z]|\(I)(?s:.*?)(?:\x1b\([BJ]|\z)`
	// shiftedRun lasts from shift-out to shift-in, or for one character.
	shiftedRun = `\x0e[^\x0f]*\x0f?|\x1b[NO][!-~]{1,2}`
	// designation chooses the characters of later shifts.
	designation = `\x1b\$[)*+][@-Z]`
)

var (
	highRuns    = plaintext.LazyRegexp(highRun)
	iso2022Runs = plaintext.LazyRegexp(strings.Join([]string{highRun, escapedRun, shiftedRun, designation}, "|"))
	iso2022Sign = plaintext.LazyRegexp(`\x1b(?:\$[()*+]?[@-Z]|\(I)`)
)

// hasISO2022Escapes reports whether data only looks like ASCII.
func hasISO2022Escapes(data []byte) bool {
	return bytes.IndexByte(data, '\x1b') >= 0 &&
		!slices.ContainsFunc(data, func(b byte) bool { return b >= utf8.RuneSelf }) &&
		iso2022Sign().Match(data)
}

// opaqueRuns returns nil if the encoding is certain.
func (e Encoding) opaqueRuns() *regexp.Regexp {
	switch e.doubt {
	case noDoubt:
		return nil
	case iso2022:
		return iso2022Runs()
	}
	return highRuns()
}

// CheckChange refuses a change that could garble text in an encoding that is not certain.
func (e Encoding) CheckChange(before, after string) error {
	runs := e.opaqueRuns()
	if runs == nil {
		return nil
	}
	unused := map[string]int{}
	for _, run := range runs.FindAllString(before, -1) {
		unused[run]++
	}
	for _, run := range runs.FindAllString(after, -1) {
		kept := run
		if last := len(run) - 1; unused[run] == 0 && last > 0 && run[last] < utf8.RuneSelf && run[last-1] >= utf8.RuneSelf {
			kept = run[:last] // a run that was whole without this byte may get ASCII after it
		}
		if unused[kept] == 0 {
			return e.refusal(
				fmt.Sprintf("%q is new or changed text outside ASCII, and could be written wrongly", plaintext.Head(run, 60)),
				"Write only ASCII, with escapes if the language has them, and keep the file's other characters just as read shows them")
		}
		unused[kept]--
	}
	return nil
}

// checkSpans refuses matches that may begin or end inside a character.
func (e Encoding) checkSpans(text string, spans []span) error {
	pattern := e.opaqueRuns()
	if pattern == nil {
		return nil
	}
	runs := pattern.FindAllStringIndex(text, -1)
	for _, s := range spans {
		for _, at := range []int{s.start, s.end} {
			next, _ := slices.BinarySearchFunc(runs, at, func(run []int, at int) int { return run[0] - at })
			if next > 0 && at < runs[next-1][1] {
				return e.refusal(
					fmt.Sprintf("the match in line %d may begin or end inside a multi-byte character", 1+strings.Count(text[:at], "\n")),
					"Quote more of the line, so that old_string matches only ASCII text that you mean, or whole words")
			}
		}
	}
	return nil
}

func (e Encoding) refusal(problem, remedy string) error {
	return errors.New("the file's encoding is not certain, since " + e.doubt.reason() + "; " + problem + ", so nothing was changed. " +
		remedy + ". Otherwise find out the encoding, and make the change with a command such as iconv")
}

// A doubt is why a file's encoding is not certain.
type doubt int

const (
	noDoubt doubt = iota
	// legacy is for a file that is read as Windows-1252.
	legacy
	// strayBytes is for a file that is read as UTF-8, though not all of it is.
	strayBytes
	iso2022
)

func (d doubt) reason() string {
	switch d {
	case legacy:
		return "it is not UTF-8, and is only shown as Windows-1252"
	case strayBytes:
		return "some of its bytes are not UTF-8"
	}
	return "it has the escape sequences of ISO-2022-JP or the like"
}
