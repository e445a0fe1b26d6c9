package textedit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/plaintext"
)

// This file writes the errors for a failed match, so that the model's next try can succeed.

func ambiguous(text string, spans []span) error {
	var lines []int
	for _, s := range spans[:min(len(spans), maxPlaces)] {
		lines = append(lines, strings.Count(text[:s.start], "\n"))
	}
	return fmt.Errorf("old_string matches %d places, so nothing was changed. Quote more of the lines around the one you mean, or set replace_all.%s", len(spans), QuotePlaces(text, lines))
}

// maxPlaces is how many places of an ambiguous match are quoted.
const maxPlaces = 5

// QuotePlaces quotes the first few of these lines, which count from 0, with their neighbours.
func QuotePlaces(text string, places []int) string {
	lines := strings.Split(text, "\n")
	var b strings.Builder
	for _, at := range places[:min(len(places), maxPlaces)] {
		quote(&b, lines, max(at-1, 0), at+2)
	}
	return b.String()
}

// Missing returns the error that text lacks old, and quotes the most similar places. name is the argument
// that the model gave old in.
func Missing(name, text, old string) error {
	const most, compared, quoted = 3, 4, 30
	lines, want := strings.Split(text, "\n"), strings.Split(strings.Trim(old, "\r\n"), "\n")
	scores := make([]float64, len(lines)) // of the place that starts at each line
	for j, line := range want[:min(len(want), compared)] {
		pairs := bigrams(line)
		for i := range len(lines) - j {
			scores[i] += likeness(pairs, lines[i+j]) / float64(min(len(want), compared))
		}
	}
	var places []int
	for i, score := range scores {
		if score >= 0.35 {
			places = append(places, i)
		}
	}
	if len(places) == 0 {
		return errors.New(name + " is not in the file, nor is anything like it, so nothing was changed; read the file again")
	}
	slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	var b strings.Builder
	b.WriteString(name + " is not in the file, so nothing was changed. The nearest places are:")
	for _, first := range places[:min(len(places), most)] {
		quote(&b, lines, first, first+min(len(want), quoted))
	}
	return errors.New(b.String())
}

func quote(b *strings.Builder, lines []string, from, to int) {
	const width = 300
	fmt.Fprintf(b, "\n\nFrom line %d:", from+1)
	for _, line := range lines[from:min(to, len(lines))] {
		b.WriteString("\n" + strings.TrimSuffix(plaintext.Head(line, width), "\r"))
	}
}

func bigrams(line string) map[string]bool {
	pairs := map[string]bool{}
	for line = strings.TrimSpace(line); len(line) >= 2; line = line[1:] {
		pairs[line[:2]] = true
	}
	return pairs
}

// likeness approximates the share of letter pairs that two lines have in common.
func likeness(pairs map[string]bool, line string) float64 {
	line = strings.TrimSpace(line)
	shared := 0
	for i := range len(line) - 1 {
		if pairs[line[i:i+2]] {
			shared++
		}
	}
	return float64(2*min(shared, len(pairs))) / float64(len(pairs)+len(line)+1)
}
