package textedit

import "iter"

// runsOf yields each index at which have goes on as want, which is not empty. Runs may overlap.
// It is the search of Knuth, Morris and Pratt, whose time does not grow with want in a file of like lines.
func runsOf(have, want []string) iter.Seq[int] {
	// fallback[n] is how much of want still matches when the line after n matched ones does not.
	fallback := make([]int, len(want)+1)
	extend := func(matched int, line string) int {
		for matched == len(want) || matched > 0 && line != want[matched] {
			matched = fallback[matched]
		}
		if line == want[matched] {
			matched++
		}
		return matched
	}
	for n := 1; n < len(want); n++ {
		fallback[n+1] = extend(fallback[n], want[n])
	}
	return func(yield func(int) bool) {
		matched := 0
		for i, line := range have {
			if matched = extend(matched, line); matched == len(want) && !yield(i+1-matched) {
				return
			}
		}
	}
}
