// Package pattern tests many texts against one regular expression, at a table lookup for each byte.
package pattern

import (
	"encoding/binary"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// A state's number is where its row of the table begins. These take the place of one.
const (
	unknown = 0
	matched = -1
	failed  = -2
	// tooHard leaves a text to package regexp: it is not ASCII, or the table is full.
	tooHard = -3
)

const (
	// A row has a step for each byte, and then one for the end of the text.
	end, rowSize = 256, 257
	// These keep a Matcher under 2 MiB.
	maxStates, maxKeyBytes = 1024, 512 << 10
)

// Matcher builds a deterministic automaton as far as its texts need. It is not safe for concurrent use.
type Matcher struct {
	regexp  *regexp.Regexp
	program *syntax.Prog
	table   []int32
	// A state's key is the kind of its last character, as one of that kind or 0 at the start, and then its instructions.
	keys     []string
	states   map[string]int32
	keyBytes int
	visited  []bool
}

// NewMatcher takes an expression that regexp.Compile has made.
func NewMatcher(re *regexp.Regexp) *Matcher {
	parsed, _ := syntax.Parse(re.String(), syntax.Perl) // both have succeeded for re
	program, _ := syntax.Compile(parsed.Simplify())
	m := &Matcher{regexp: re, program: program, states: map[string]int32{}, visited: make([]bool, len(program.Inst))}
	m.state([]byte{0})
	return m
}

// Matches is as regexp.Regexp.MatchString.
func (m *Matcher) Matches(text string) bool {
	state := int32(0)
	for i := 0; i < len(text) && state >= 0; i++ {
		state = m.follow(state, int32(text[i]))
	}
	if state >= 0 {
		state = m.follow(state, end)
	}
	return state == matched || state == tooHard && m.regexp.MatchString(text)
}

// follow never gives the first state, so that its number can stand for unknown.
func (m *Matcher) follow(state, input int32) int32 {
	if next := m.table[state+input]; next != unknown {
		return next
	}
	return m.learn(state, input)
}

func (m *Matcher) learn(state, input int32) int32 {
	next := m.step(m.keys[state/rowSize], input)
	m.table[state+input] = next
	return next
}

func (m *Matcher) step(key string, input rune) int32 {
	before := rune(key[0])
	if before == 0 {
		before = -1
	}
	if input == end {
		input = -1
	} else if input >= utf8.RuneSelf {
		return tooHard
	}
	waiting := []uint32{uint32(m.program.Start)} // a match may begin anywhere
	for rest := []byte(key[1:]); len(rest) > 0; rest = rest[4:] {
		waiting = append(waiting, binary.LittleEndian.Uint32(rest))
	}
	reached, found := m.advance(waiting, syntax.EmptyOpContext(before, input), input)
	switch {
	case found:
		return matched
	case input < 0 || len(reached) == 0 && m.program.StartCond()&syntax.EmptyBeginText != 0:
		return failed
	case syntax.IsWordChar(input):
		input = 'a'
	case input != '\n':
		input = ' '
	}
	slices.Sort(reached)
	next := []byte{byte(input)}
	for _, pc := range slices.Compact(reached) {
		next = binary.LittleEndian.AppendUint32(next, pc)
	}
	return m.state(next)
}

// advance runs instructions at a place in a text, and gives those that follow its character.
func (m *Matcher) advance(waiting []uint32, place syntax.EmptyOp, char rune) (reached []uint32, found bool) {
	clear(m.visited)
	for len(waiting) > 0 {
		pc := waiting[len(waiting)-1]
		if waiting = waiting[:len(waiting)-1]; m.visited[pc] {
			continue
		}
		m.visited[pc] = true
		switch inst := &m.program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return nil, true
		case syntax.InstAlt, syntax.InstAltMatch:
			waiting = append(waiting, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			waiting = append(waiting, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^place == 0 {
				waiting = append(waiting, inst.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if char >= 0 && inst.MatchRune(char) {
				reached = append(reached, inst.Out)
			}
		case syntax.InstFail:
		}
	}
	return reached, false
}

func (m *Matcher) state(key []byte) int32 {
	if state, known := m.states[string(key)]; known {
		return state
	} else if len(m.keys) == maxStates || m.keyBytes > maxKeyBytes {
		return tooHard
	}
	state := int32(len(m.table))
	m.keys, m.table, m.keyBytes = append(m.keys, string(key)), append(m.table, make([]int32, rowSize)...), m.keyBytes+len(key)
	m.states[m.keys[len(m.keys)-1]] = state
	return state
}
