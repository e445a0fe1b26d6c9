package search

import (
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
	var state int32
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
