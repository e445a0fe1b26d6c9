package redact

import (
	"fmt"
	"slices"
	"strings"
)

// Unmask takes a model's new text for a file that it has read through [Mask], and puts the
// real values back. A mask can only stand for what the old text has, so no secret moves
// to another file. Text in the old one that merely looks like a mask stays as it is.
func Unmask(old, edited string) (string, error) {
	if !MayHaveMask(edited) {
		return edited, nil
	}
	shown, places := placesIn(old)
	var (
		out      strings.Builder
		restored []hit
		done     int
	)
	for _, at := range maskForm().FindAllStringIndex(edited, -1) {
		used := placeAt(edited, span{at[0], at[1]})
		value, err := used.valueAmong(places, edited)
		if err != nil {
			return "", err
		}
		out.WriteString(edited[done:at[0]])
		if value != used.mask {
			restored = append(restored, hit{span{out.Len(), out.Len() + len(value)}, used.mask})
		}
		out.WriteString(value)
		done = at[1]
	}
	text := out.String() + edited[done:]
	if shown != old && leftovers(text) > leftovers(old) && len(hitsIn(text)) < len(hitsIn(old)) {
		return "", fmt.Errorf("the new text has a broken mask in the place of a secret; keep each mask whole, as in %s", FindMask(shown))
	}
	return text, checkHidden(text, restored)
}

// MayHaveMask reports whether text has a mask or the start of one. Otherwise [Unmask] leaves it alone.
func MayHaveMask(text string) bool { return leftovers(text) > 0 }

// leftovers counts what starts like a mask.
func leftovers(text string) int { return strings.Count(text, strings.TrimSuffix(maskStart, ":")) }

// checkHidden fails if the model could now read a secret, because that was known only by what stood around it.
func checkHidden(text string, restored []hit) error {
	hidden := hitsIn(text)
	for _, r := range restored {
		if !slices.ContainsFunc(hidden, func(h hit) bool { return h.start <= r.start && r.end <= h.end }) {
			return fmt.Errorf("%s stands for a secret that would be exposed in its new place; keep it in its address, or beside its name", r.mask)
		}
	}
	return nil
}

// A place is a mask, with the text on both its sides as the model has that.
type place struct {
	mask, before, after string
	// value is what the file has there.
	value string
}

func placeAt(text string, at span) place {
	mask := text[at.start:at.end]
	return place{mask: mask, value: mask, before: text[:at.start], after: text[at.end:]}
}

// placesIn returns text as the model reads it, and all the masks in that.
func placesIn(text string) (shown string, places []place) {
	hits := hitsIn(text)
	shown = cover(text, 0, len(text), hits)
	values, shift := map[int]string{}, 0 // by their offsets in shown
	for _, h := range hits {
		values[h.start+shift] = text[h.start:h.end]
		shift += len(h.mask) - (h.end - h.start)
	}
	for _, at := range maskForm().FindAllStringIndex(shown, -1) {
		p := placeAt(shown, span{at[0], at[1]})
		if value, isSecret := values[at[0]]; isSecret {
			p.value = value
		}
		places = append(places, p)
	}
	return shown, places
}

// onLine returns the place without the other lines.
func (p place) onLine() place {
	p.before = p.before[strings.LastIndexByte(p.before, '\n')+1:]
	p.after, _, _ = strings.Cut(p.after, "\n")
	p.after = strings.TrimSuffix(p.after, "\r")
	return p
}

func (p place) line() string {
	p = p.onLine()
	return p.before + p.mask + p.after
}

// likeness counts the bytes around two places that are the same.
func (p place) likeness(other place) int {
	var before, after int
	for before < min(len(p.before), len(other.before)) && p.before[len(p.before)-1-before] == other.before[len(other.before)-1-before] {
		before++
	}
	for after < min(len(p.after), len(other.after)) && p.after[after] == other.after[after] {
		after++
	}
	return before + after
}

// valueAmong returns what a mask in the edited text stands for. Where one mask stands for several
// values, as it does for the passwords of two addresses, the text around it must tell which.
func (p place) valueAmong(old []place, edited string) (string, error) {
	candidates := slices.DeleteFunc(slices.Clone(old), func(o place) bool { return o.mask != p.mask })
	if len(candidates) == 0 {
		return "", fmt.Errorf("%s is a mask for a secret that this file does not hold, and belay neither writes a mask nor copies a secret. "+
			"Refer to the variable by its name, or ask the user to fill the value in. If the file has changed, read it again", p.mask)
	}
	agree := func() bool {
		return !slices.ContainsFunc(candidates, func(o place) bool { return o.value != candidates[0].value })
	}
	for _, score := range []func(place) int{
		func(o place) int { return boolScore(o.line() == p.line()) },
		func(o place) int { return boolScore(!strings.Contains(edited, o.line())) }, // its line was changed
		func(o place) int { return boolScore(o.login() == p.login()) },
		func(o place) int { return boolScore(o.name() == p.name()) },
		func(o place) int { return boolScore(o.line() == p.line()) * o.likeness(p) },
	} {
		if !agree() {
			candidates = best(candidates, score)
		}
	}
	if !agree() {
		return "", fmt.Errorf("%s stands for several secrets in this file, and it is not clear which one is meant; change one such line at a time", p.mask)
	}
	return candidates[0].value, nil
}

// login returns the user and the host of the address that the mask is in.
func (p place) login() string {
	p = p.onLine()
	host := p.after
	if end := strings.IndexAny(host, "/\"', "); end >= 0 {
		host = host[:end]
	}
	return p.before[strings.LastIndexByte(p.before, '/')+1:] + host
}

// name returns the name of the setting that the mask's line starts with.
func (p place) name() string {
	if match := settingName().FindStringSubmatch(p.onLine().before); match != nil {
		return match[1]
	}
	return ""
}

func boolScore(b bool) int {
	if b {
		return 1
	}
	return 0
}

// best returns the places with the highest score.
func best(places []place, score func(place) int) (top []place) {
	highest := 0
	for _, p := range places {
		switch s := score(p); {
		case s > highest:
			highest, top = s, []place{p}
		case s == highest:
			top = append(top, p)
		}
	}
	return top
}
