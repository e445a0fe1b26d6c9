//go:build zed && linux

package zed

import (
	"fmt"
	"image"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/belay/belay/internal/testkit"
)

// A screen is what the user sees of a desktop. It lags the wire by seconds, so a
// test reads its text to know when to type, click or take a picture. Tesseract
// misreads punctuation: look for a few plain words on one line.
type screen struct {
	t        *testing.T
	desktop  *desktop
	scratch  string // the file that Tesseract reads
	pictures int
}

func newScreen(t *testing.T, d *desktop) *screen {
	return &screen{t: t, desktop: d, scratch: filepath.Join(t.TempDir(), "screen.pgm")}
}

type word struct {
	text   string
	centre image.Point
}

func (w word) String() string { return w.text }

// zoom makes the letters as large as Tesseract needs them.
const zoom = 2

func (s *screen) read() []word {
	// Black on white, with enough contrast for Zed's grey text.
	s.desktop.run("convert", "x:root", "-colorspace", "Gray", "-negate", "-resize", fmt.Sprint(zoom*100, "%"),
		"-level", "55%,80%", "-depth", "8", s.scratch)
	table := s.desktop.run("env", "OMP_THREAD_LIMIT=1", "tesseract", s.scratch, "-", "--psm", "11", "tsv")
	var words []word
	for row := range strings.Lines(table) {
		cells := strings.Fields(row)
		if len(cells) != 12 { // a row about a block or a line has no text
			continue
		}
		number := func(column int) int {
			n, _ := strconv.Atoi(cells[column]) // it fails only in the heading
			return n
		}
		left, top, width, height := number(6), number(7), number(8), number(9)
		words = append(words, word{cells[11], image.Pt(left+width/2, top+height/2).Div(zoom)})
	}
	return words
}

// shows waits until the phrase is visible, and returns where it starts.
func (s *screen) shows(phrase string) image.Point {
	s.t.Helper()
	var words []word
	var start image.Point
	err := testkit.Until(fmt.Sprintf("the screen to show %q", phrase), func() bool {
		words = s.read()
		var found bool
		start, found = find(words, phrase)
		return found
	})
	if err != nil {
		s.t.Fatalf("%v; it shows %v", err, words)
	}
	return start
}

// hides waits until the phrase has left the screen.
func (s *screen) hides(phrase string) {
	s.t.Helper()
	must(s.t, testkit.Until(fmt.Sprintf("%q to leave the screen", phrase), func() bool {
		_, found := find(s.read(), phrase)
		return !found
	}))
}

// hasRed reports whether a part of the screen has anything red in it.
func (s *screen) hasRed(part image.Rectangle) bool {
	s.t.Helper()
	crop := fmt.Sprintf("%dx%d+%d+%d", part.Dx(), part.Dy(), part.Min.X, part.Min.Y)
	return s.desktop.run("convert", "x:root", "-crop", crop, "-fx", "r-g > 0.2", "-format", "%[fx:maxima]", "info:") == "1"
}

// find ignores spaces, which Tesseract often misses.
func find(words []word, phrase string) (image.Point, bool) {
	var text strings.Builder
	var centres []image.Point // for each byte of the text, that of its word
	for _, w := range words {
		text.WriteString(w.text)
		centres = append(centres, slices.Repeat([]image.Point{w.centre}, len(w.text))...)
	}
	i := strings.Index(text.String(), strings.ReplaceAll(phrase, " ", ""))
	if i < 0 {
		return image.Point{}, false
	}
	return centres[i], true
}

// click waits until the phrase is visible, and clicks on it.
func (s *screen) click(phrase string) {
	s.t.Helper()
	at := s.shows(phrase)
	s.desktop.clickAt(at.X, at.Y)
}

// save keeps a picture, numbered in the order of the test.
func (s *screen) save(name string) {
	s.t.Helper()
	s.pictures++
	path := artifact(s.t, fmt.Sprintf("%02d-%s.png", s.pictures, name))
	s.desktop.run("import", "-window", "root", path)
	s.t.Log(path)
}
