package search

import (
	"bytes"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// A dfa finds the lines that may match, at one table lookup for each byte; package regexp takes some fifty
// times as long. It builds its states lazily, and assumes that every assertion but ^ holds. It is not safe
// for concurrent use.
type dfa struct {
	prog *syntax.Prog
	// A state is the offset of its row in next. The first is the start of a line.
	next  []int32
	wide  map[[2]int32]int32 // next, by state and rune, beyond ASCII
	sets  [][]uint32         // the instructions that each state waits at
	known map[string]int32
}

const (
	row       = 256
	maxStates = 2000
	// A lane is one of the runs of lines that are searched in step.
	shortestLane, longestLane = 128, 2048

	unknown int32 = -1
	maybe   int32 = -2
)

func newDFA(prog *syntax.Prog) *dfa {
	d := &dfa{prog: prog, wide: map[[2]int32]int32{}, known: map[string]int32{}}
	d.state(d.follow(nil, uint32(prog.Start), true))
	return d
}

// index returns an offset within the first line that may match, or -1.
func (d *dfa) index(text []byte) int {
	if len(d.sets) == 0 {
		return 0 // even an empty line may match
	}
	from := 0
	for len(text)-from >= 4*shortestLane {
		size := min((len(text)-from)/4, longestLane)
		var lanes [4][]byte
		end := from
		for i := range lanes {
			lanes[i] = linesFrom(text[end:], size)
			end += len(lanes[i])
		}
		states, done := d.runTogether(lanes)
		for i, lane := range lanes {
			if at := d.run(states[i], lane[done:]); at >= 0 {
				return from + done + at
			}
			from += len(lane)
		}
	}
	if at := d.run(0, text[from:]); at >= 0 {
		return from + at
	}
	return -1
}

// linesFrom returns the fewest whole lines at the start of text that have more than size bytes, or all of it.
func linesFrom(text []byte, size int) []byte {
	size = min(size, len(text))
	if end := bytes.IndexByte(text[size:], '\n'); end >= 0 {
		return text[:size+end+1]
	}
	return text
}

// runTogether goes through four runs of lines in step, since the processor can then overlap their lookups.
// It stops before the first step that is not a plain lookup in each.
func (d *dfa) runTogether(lanes [4][]byte) (states [4]int32, done int) {
	size := min(len(lanes[0]), len(lanes[1]), len(lanes[2]), len(lanes[3]))
	l0, l1, l2, l3, next := lanes[0][:size], lanes[1][:size], lanes[2][:size], lanes[3][:size], d.next
	var s0, s1, s2, s3 int32
	for ; done < size; done++ {
		n0, n1, n2, n3 := next[s0+int32(l0[done])], next[s1+int32(l1[done])], next[s2+int32(l2[done])], next[s3+int32(l3[done])]
		if n0|n1|n2|n3 < 0 {
			break
		}
		s0, s1, s2, s3 = n0, n1, n2, n3
	}
	return [4]int32{s0, s1, s2, s3}, done
}

// run is index from a given state, one byte after the other.
func (d *dfa) run(state int32, text []byte) int {
	for i := 0; i < len(text); i++ {
		next := d.next[int(state)+int(text[i])]
		if next == unknown {
			r, size := utf8.DecodeRune(text[i:])
			next, i = d.step(state, r), i+size-1
		}
		if next == maybe {
			return i
		}
		state = next
	}
	return -1
}

func (d *dfa) step(state int32, r rune) int32 {
	if next, ok := d.wide[[2]int32{state, r}]; ok {
		return next
	}
	set := d.follow(nil, uint32(d.prog.Start), false)
	for _, pc := range d.sets[state/row] {
		if inst := &d.prog.Inst[pc]; len(inst.Rune) > 0 && inst.MatchRune(r) {
			set = d.follow(set, inst.Out, false)
		}
	}
	next := d.state(set)
	if r < utf8.RuneSelf {
		d.next[state+r] = next
	} else if len(d.wide) < maxStates*row {
		d.wide[[2]int32{state, r}] = next
	}
	return next
}

// follow adds to set every instruction that pc reaches without consuming input.
func (d *dfa) follow(set []uint32, pc uint32, atStart bool) []uint32 {
	inst := &d.prog.Inst[pc]
	needsStart := inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg)&(syntax.EmptyBeginLine|syntax.EmptyBeginText) != 0
	at, seen := slices.BinarySearch(set, pc)
	if seen || needsStart && !atStart {
		return set
	}
	set = slices.Insert(set, at, pc)
	switch inst.Op {
	case syntax.InstAlt, syntax.InstAltMatch:
		return d.follow(d.follow(set, inst.Out, atStart), inst.Arg, atStart)
	case syntax.InstCapture, syntax.InstNop, syntax.InstEmptyWidth:
		return d.follow(set, inst.Out, atStart)
	default:
		return set
	}
}

func (d *dfa) state(set []uint32) int32 {
	var key []byte
	for _, pc := range set {
		if d.prog.Inst[pc].Op == syntax.InstMatch {
			return maybe
		}
		key = binary.AppendUvarint(key, uint64(pc))
	}
	if state, ok := d.known[string(key)]; ok {
		return state
	}
	if len(d.sets) == maxStates {
		return maybe // some patterns have more states than fit in memory
	}
	state := int32(len(d.next))
	d.known[string(key)], d.sets = state, append(d.sets, set)
	d.next = append(d.next, slices.Repeat([]int32{unknown}, row)...)
	d.next[state+'\n'] = 0
	return state
}
