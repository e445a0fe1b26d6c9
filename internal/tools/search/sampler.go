package search

import (
	"bytes"
	"encoding/binary"
	"strings"
)

// A sampler finds literals without reading most of the text. A gram is three or four bytes in a row. The sampler
// reads one gram at each stride, which is so short that every occurrence of a literal includes one of those.
// It ignores case, and so finds more than there is.
type sampler struct {
	stride int
	mask   uint32
	// known has the hashes of the literals' grams, and places says where each gram is in them.
	known  [1 << hashBits]bool
	places map[uint32][]place
	// twins are the letters beyond ASCII that fold to a letter of the literals.
	twins [][]byte
}

type place struct {
	literal string
	offset  int
}

const (
	hashBits = 14
	// piece is how much is sampled at a time. Otherwise a text would be sampled to its end for each twin in it.
	piece = 4 << 10
	// lowerCase is the bit in which the two cases of an ASCII letter differ.
	lowerCase = 0x20
)

func newSampler(l literals) *sampler {
	size := 3
	if l.shortest() >= 8 {
		size = 4
	}
	s := &sampler{stride: min(l.shortest()-size+1, 32), mask: ^uint32(0) >> (32 - 8*size), places: map[uint32][]place{}}
	for _, literal := range l.texts {
		padded := []byte(literal + " ")
		for offset := range s.stride {
			g := gram(padded[offset:], s.mask)
			s.known[hash(g)] = true
			s.places[g] = append(s.places[g], place{literal, offset})
		}
	}
	for letters, twin := range map[string]string{"kK": "\u212a", "sS": "\u017f"} {
		if l.folded && strings.ContainsAny(strings.Join(l.texts, ""), letters) {
			s.twins = append(s.twins, []byte(twin))
		}
	}
	return s
}

// gram needs four bytes.
func gram(text []byte, mask uint32) uint32 {
	return (binary.LittleEndian.Uint32(text) | lowerCase*0x01010101) & mask
}

func hash(gram uint32) uint32 { return gram * 0x9e3779b1 >> (32 - hashBits) }

func (s *sampler) index(text []byte) int {
	for from := 0; from < len(text); from += piece {
		to := min(from+piece, len(text))
		at := s.sample(text, from, to)
		if at >= 0 {
			to = at
		}
		for _, twin := range s.twins {
			if i := bytes.Index(text[from:min(to+len(twin)-1, len(text))], twin); i >= 0 {
				at, to = from+i, from+i
			}
		}
		if at >= 0 {
			return at
		}
	}
	return -1
}

// sample returns the first sampled offset in text[from:to] that may be within a literal, or -1.
func (s *sampler) sample(text []byte, from, to int) int {
	for at := from; ; at += s.stride {
		at = s.skip(text[:min(to+3, len(text))], at)
		if at >= to {
			return -1
		}
		var window [4]byte // the text may end within it
		copy(window[:], text[at:])
		for _, p := range s.places[gram(window[:], s.mask)] {
			if at >= p.offset && startsAlike(text[at-p.offset:], p.literal) {
				return at
			}
		}
	}
}

// skip passes the samples that no literal has. A search spends most of its time here.
func (s *sampler) skip(text []byte, at int) int {
	stride, mask := s.stride, s.mask
	for at+4 <= len(text) && !s.known[hash(gram(text[at:at+4:at+4], mask))] {
		at += stride
	}
	return at
}

func startsAlike(text []byte, literal string) bool {
	if len(text) < len(literal) {
		return false
	}
	for i := range len(literal) {
		if text[i]|lowerCase != literal[i]|lowerCase {
			return false
		}
	}
	return true
}
