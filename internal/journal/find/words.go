package find

import (
	"hash/crc32"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A word is a run of letters and digits. In a script that is written without spaces, each character is one.
type word struct {
	// key is the same for all spellings that count as this word.
	key    string
	offset int
	// joined is set if no space stands between it and the word before, as in a path, in snake_case or in Chinese.
	joined bool
}

// wordsOf gives the words of a text, in order.
func wordsOf(text string) iter.Seq[word] {
	return func(yield func(word) bool) {
		joined := false
		for at := 0; at < len(text); {
			first, size := utf8.DecodeRuneInString(text[at:])
			if !inWord(first) {
				joined, at = joined && !unicode.IsSpace(first), at+size
				continue
			}
			alone, rest := standsAlone(first), text[at+size:]
			length := strings.IndexFunc(rest, func(r rune) bool { return !extends(r) && (alone || !inWord(r) || standsAlone(r)) })
			if length < 0 {
				length = len(rest)
			}
			end := at + size + length
			if !yield(word{keyOf(text[at:end]), at, joined}) {
				return
			}
			joined, at = true, end
		}
	}
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// extends reports whether r is a part of the character before it: an accent, or the end of a Korean syllable.
func extends(r rune) bool {
	return r >= utf8.RuneSelf && (unicode.IsMark(r) || 0x1160 <= r && r <= 0x11ff)
}

func standsAlone(r rune) bool {
	return r >= 0x0e00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

// keyOf drops a word's case, its accents, and the s of an English plural.
func keyOf(spelling string) string {
	key := strings.Map(func(r rune) rune {
		if 0x300 <= r && r <= 0x36f { // the accents of Latin, Greek and Cyrillic letters
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, norm.NFKD.String(spelling))
	key = strings.ReplaceAll(key, "ß", "ss")
	if len(key) > 4 && !strings.HasSuffix(key, "ss") {
		return strings.TrimSuffix(key, "s")
	}
	return key
}

// A term is what stands between two spaces in a query. Its words must occur together.
type term struct {
	typed string
	words []word
}

func parseTerms(query string) (terms []term) {
	for typed := range strings.FieldsSeq(query) {
		terms = append(terms, term{typed, slices.Collect(wordsOf(typed))})
	}
	return terms
}

// index returns where the term first stands in a text with these words, or -1.
func (t term) index(text string, words []word) int {
	if len(t.words) == 0 { // it has only signs, as "=>" does
		return strings.Index(text, t.typed)
	}
	same := func(wanted, w word) bool { return w.key == wanted.key && (w.joined || !wanted.joined) }
	for i := range len(words) - len(t.words) + 1 {
		if slices.EqualFunc(t.words, words[i:i+len(t.words)], same) {
			return words[i].offset
		}
	}
	return -1
}

// A tokenSet is what the index knows of a text: a checksum of each word, and of each pair of joined words.
//
// It holds no words, so the index shows none of a session that was deleted by a host which knows no index.
// Two words with one checksum only cost the reading of a session.
type tokenSet map[uint32]struct{}

func (s tokenSet) add(words iter.Seq[word]) {
	var previous string
	for w := range words {
		s[crc32.ChecksumIEEE([]byte(w.key))] = struct{}{}
		if w.joined {
			s[crc32.ChecksumIEEE([]byte(previous+" "+w.key))] = struct{}{}
		}
		previous = w.key
	}
}

func tokensOfTerms(terms []term) tokenSet {
	tokens := tokenSet{}
	for _, t := range terms {
		tokens.add(slices.Values(t.words))
	}
	return tokens
}

// String has only lower-case letters, digits and spaces. FTS5 reads it as a document, or as a query for all the tokens.
func (s tokenSet) String() string {
	var text []byte
	for token := range s {
		text = append(strconv.AppendUint(text, uint64(token), 36), ' ')
	}
	return string(text)
}
