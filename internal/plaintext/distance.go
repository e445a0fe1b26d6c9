package plaintext

import "strings"

// Distance counts the edits that turn a into b.
func Distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

// Nearest returns the first of the names that the fewest edits make of a mistyped word, or "" if none is near.
// A name that only has more at its end, or a prefix before a colon, is one edit away.
func Nearest(word string, names []string) (nearest string) {
	word = strings.ToLower(word)
	least := len(word)/4 + 2
	for _, name := range names {
		lower := strings.ToLower(name)
		edits := Distance(word, lower)
		if strings.HasPrefix(lower, word) || strings.HasSuffix(lower, ":"+word) {
			edits = min(edits, 1)
		}
		if edits < least {
			nearest, least = name, edits
		}
	}
	return nearest
}
