package redact

import (
	"cmp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/plaintext"
)

const (
	maskStart = "[redacted:"
	// passwordMask stands for a password that is known only by its place in an address.
	passwordMask = maskStart + "password]"
)

var maskForm = plaintext.LazyRegexp(`\[redacted:[\w.-]+\]`)

// FindMask returns the first text that has the form of a mask, or "".
func FindMask(text string) string {
	if i := strings.Index(text, maskStart); i >= 0 {
		return maskForm().FindString(text[i:])
	}
	return ""
}

// HasMask reports whether [FindMask] finds one.
func HasMask(text string) bool { return FindMask(text) != "" }

// Mask returns text as a model may read it. Each known secret, each password in an address, and each well-known token
// becomes a mask such as [redacted:API_KEY.3fa9c1]. The lines keep their numbers.
func Mask(text string) string { return MaskPart(text, 0, len(text)) }

// MaskPart is [Mask] for text[from:to]. It also hides the part of a secret that reaches into that.
func MaskPart(text string, from, to int) string {
	const around = 2 * maxLogin // no secret reaches further
	start := max(from-around, 0)
	text = text[start:min(to+around, len(text))]
	return cover(text, from-start, to-start, hitsIn(text))
}

// MaskKnown is [Mask] for what the user has typed. An address there is meant to be used, so
// it keeps a password that belay does not know otherwise.
func MaskKnown(text string) string { return cover(text, 0, len(text), withoutOverlaps(knownIn(text))) }

// MaskGrowing is [MaskPart] for output that will go on, and so may end in the middle of a secret.
func MaskGrowing(text string, from int) string {
	return cover(text, from, len(text), withoutOverlaps(slices.Concat(knownIn(text), passwordsIn(text), tokensByForm(text), unfinishedIn(text))))
}

// A hit is a secret's place in a text.
type hit struct {
	span
	mask string
}

func hitsIn(text string) []hit {
	return withoutOverlaps(slices.Concat(knownIn(text), passwordsIn(text), tokensByForm(text)))
}

func knownIn(text string) (hits []hit) {
	secrets := learnedSecrets()
	// Those with a variable's name come first, since their masks say more.
	for _, named := range []bool{true, false} {
		for _, s := range secrets {
			if (s.name != "") == named {
				hits = s.appendHits(hits, text)
			}
		}
	}
	return hits
}

func (s secret) appendHits(hits []hit, text string) []hit {
	mask := ""
	for from := 0; ; {
		i := strings.Index(text[from:], s.value)
		if i < 0 {
			return hits
		}
		at := span{from + i, from + i + len(s.value)}
		if s.countsAt(text[:at.start], text[at.end:]) {
			if mask == "" {
				mask = s.mask()
			}
			hits = append(hits, hit{at, mask})
		}
		from = at.end
	}
}

func (s secret) countsAt(before, after string) bool {
	switch {
	case s.reach == anywhere:
		return true
	case after != "" && isWordByte(after[0]):
		return false
	case s.reach.needsName():
		name := strings.TrimRight(before, "\"'` \t=:")
		alone := (before == "" || strings.HasSuffix(before, "\n")) && (after == "" || after[0] == '\n' || after[0] == '\r')
		return alone && s.reach == besideNameOrAlone || strings.HasSuffix(name, s.name) && strings.ContainsAny(before[len(name):], "=:")
	}
	// An option or an escape may touch it, as in mysql -pSECRET.
	return before == "" || !isWordByte(before[len(before)-1]) || len(before) > 1 && strings.IndexByte(`-\`, before[len(before)-2]) >= 0
}

func isWordByte(b byte) bool { return b == '_' || b < 0x80 && classOf(rune(b)) != otherClass }

func passwordsIn(text string) (hits []hit) {
	for _, login := range loginsIn(text) {
		if password := text[login.secret.start:login.secret.end]; !isPlaceholder(password) {
			hits = append(hits, hit{login.secret, passwordMask})
		}
	}
	return hits
}

// openLogin matches an address that ends in what may be a password, and is no port.
var openLogin = plaintext.LazyRegexp(`://[\w.%+-]*:(\d*[A-Za-z][^\s/@]*)$`)

// unfinishedIn returns the starts of secrets at the end of text.
func unfinishedIn(text string) (hits []hit) {
	const shortest = 4 // less says nothing, and is mostly something else
	for _, s := range learnedSecrets() {
		for n := min(len(s.value)-1, len(text)); n >= shortest && !s.reach.needsName(); n-- {
			if strings.HasSuffix(text, s.value[:n]) {
				hits = append(hits, hit{span{len(text) - n, len(text)}, s.mask()})
				break
			}
		}
	}
	from := max(len(text)-maxLogin, 0)
	if at := openLogin().FindStringSubmatchIndex(text[from:]); at != nil {
		hits = append(hits, hit{span{from + at[2], len(text)}, passwordMask})
	}
	if at, ok := unfinishedToken(text); ok {
		hits = append(hits, hit{at, maskStart + tokenName + "]"})
	}
	return hits
}

// withoutOverlaps sorts hits, and joins those that overlap. The earliest and longest gives the mask.
func withoutOverlaps(hits []hit) []hit {
	slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	joined := hits[:0]
	for _, h := range hits {
		if last := len(joined) - 1; last >= 0 && h.start < joined[last].end {
			joined[last].end = max(joined[last].end, h.end)
		} else {
			joined = append(joined, h)
		}
	}
	return joined
}

// cover returns text[from:to] with a mask in the place of each hit.
func cover(text string, from, to int, hits []hit) string {
	if len(hits) == 0 {
		return text[from:to]
	}
	var out strings.Builder
	for _, h := range hits {
		if h.end > from && h.start < to && from < to {
			out.WriteString(text[from:max(from, h.start)])
			out.WriteString(h.mask)
			from = min(h.end, to)
		}
	}
	out.WriteString(text[from:to])
	return out.String()
}
