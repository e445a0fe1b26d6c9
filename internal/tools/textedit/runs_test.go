package textedit

import (
	"slices"
	"strings"
	"testing"
)

func FuzzRunsOf(f *testing.F) {
	for _, seed := range [][2]string{{"aaaa", "aa"}, {"aaab", "aab"}, {"abababc", "ababc"}, {"aabaabaaab", "aabaa"}, {"ab", "abc"}, {"aba", "a"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, text, pattern string) {
		have, want := strings.Split(text, ""), strings.Split(pattern, "")
		if len(want) == 0 {
			return
		}
		var places []int
		for at := 0; at+len(want) <= len(have); at++ {
			if slices.Equal(have[at:at+len(want)], want) {
				places = append(places, at)
			}
		}
		if got := slices.Collect(runsOf(have, want)); !slices.Equal(got, places) {
			t.Errorf("got %v, want %v", got, places)
		}
	})
}

func BenchmarkLargeFiles(b *testing.B) {
	replace := func(text, old string) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				_, _, _ = Encoding{}.Replace(b.Context(), text, old, "new", true) // a miss counts too
			}
		}
	}
	patch := func(text, hunk string) func(*testing.B) {
		return func(b *testing.B) {
			files, err := ParsePatch("*** Begin Patch\n*** Update File: a\n" + hunk + "-y\n+z\n*** End Patch\n")
			if err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				_, _ = ApplyHunks(b.Context(), text, files[0].Hunks, false) // it misses
			}
		}
	}
	b.Run("one line", replace(strings.Repeat(`{"name":"abcdefgh","id":1234567},`, 480_000), "name"))
	b.Run("another indent", replace(strings.Repeat("  x\n", 4<<20), strings.Repeat("x\n", 200)+"y"))
	b.Run("like anchors", patch(strings.Repeat("x = 1\n", 2<<20), "@@ x\n"))
	b.Run("like context", patch(strings.Repeat("0,0\n", 4<<20), "@@\n"+strings.Repeat(" 0,0\n", 200)))
}
