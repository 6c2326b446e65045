package tit

import (
	"encoding/binary"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
)

// A shape is a distinct text of an action: what follows the rank, with the line end.
type shape struct {
	// start and length place the text in the table's.
	start  int
	length int32
	id     tracing.ActionID
	// next is the shape that came after this one last time.
	next int32
}

// A shapeTable holds the shapes that one scanner has met. Having no pointers
// in its slices, it costs the collector nothing when every line is distinct.
type shapeTable struct {
	shapes []shape
	// text has room for a glance beyond its end.
	text []byte
	// slots is an open hash table, at most half full.
	slots []slot
	seed  maphash.Seed
	// last is the shape that was met last.
	last int32
}

type slot struct {
	hash uint32
	// shape is an index into shapes, plus one.
	shape int32
}

func (t *shapeTable) textOf(s *shape) []byte { return t.text[s.start : s.start+int(s.length)] }

// guess returns the id and the length of the shape that text starts with, if
// it is the one that followed the last shape before. Programs loop, so it mostly is.
func (t *shapeTable) guess(text []byte) (tracing.ActionID, int) {
	if len(t.shapes) == 0 {
		return 0, 0
	}
	next := t.shapes[t.last].next
	s := &t.shapes[next]
	if n := int(s.length); n > len(text) || string(text[:n]) != string(t.textOf(s)) {
		return 0, 0
	}
	t.last = next
	return s.id, int(s.length)
}

// glance is the length of the longest shape that repeat takes.
const glance = 32

// ramp holds, from glance - n on, a mask for n bytes.
var ramp = [2 * glance]byte([]byte(strings.Repeat("\xff", glance) + strings.Repeat("\x00", glance)))

// repeat makes steps of the lines that text starts with, from the given line on, for as long as they have
// the opening and guess would be right. It returns the number of steps and the rest of the text.
// Most lines of most traces pass here, so it calls nothing, and leaves the last few to guess.
func (t *shapeTable) repeat(text []byte, opening lineOpening, steps []tracing.Step, line uint32) (int, []byte) {
	if len(t.shapes) == 0 || opening.length == 0 {
		return 0, text
	}
	word := func(b *[glance]byte, i int) uint64 { return binary.LittleEndian.Uint64(b[8*i:]) }
	count, at, next := 0, 0, t.shapes[t.last].next
	for ; count < len(steps) && at <= len(text)-(8+glance); count++ {
		window, s := (*[8 + glance]byte)(text[at:]), &t.shapes[next]
		n := uint(s.length)
		if binary.LittleEndian.Uint64(window[:])&opening.mask != opening.word || n > glance {
			break
		}
		found := (*[glance]byte)(window[(opening.length-1)&7+1:])
		known, mask := (*[glance]byte)(t.text[s.start:s.start+glance]), (*[glance]byte)(ramp[glance-n:])
		if (word(found, 0)^word(known, 0))&word(mask, 0)|(word(found, 1)^word(known, 1))&word(mask, 1)|
			(word(found, 2)^word(known, 2))&word(mask, 2)|(word(found, 3)^word(known, 3))&word(mask, 3) != 0 {
			break
		}
		steps[count] = tracing.ActionStep(s.id, line+uint32(count))
		t.last, next, at = next, s.next, at+opening.length+int(n)
	}
	return count, text[at:]
}

// find returns the id of a text, or else the slot to add it in.
func (t *shapeTable) find(text []byte) (id tracing.ActionID, free *slot, found bool) {
	if 2*len(t.shapes) >= len(t.slots) {
		t.grow()
	}
	hash, mask := uint32(maphash.Bytes(t.seed, text)), uint32(len(t.slots)-1)
	for i := hash & mask; ; i = (i + 1) & mask {
		s := &t.slots[i]
		if s.shape == 0 {
			s.hash = hash
			return 0, s, false
		}
		if s.hash == hash && string(t.textOf(&t.shapes[s.shape-1])) == string(text) {
			t.meet(s.shape - 1)
			return t.shapes[t.last].id, nil, true
		}
	}
}

func (t *shapeTable) add(free *slot, text []byte, id tracing.ActionID) {
	if needed := len(t.text) + len(text) + glance; needed > cap(t.text) {
		t.text = slices.Grow(t.text, needed)
	}
	t.shapes = append(t.shapes, shape{start: len(t.text), length: int32(len(text)), id: id})
	t.text = append(t.text, text...)
	free.shape = int32(len(t.shapes))
	t.meet(free.shape - 1)
}

func (t *shapeTable) meet(index int32) { t.shapes[t.last].next, t.last = index, index }

func (t *shapeTable) grow() {
	old := t.slots
	if old == nil {
		t.seed = maphash.MakeSeed()
	}
	t.slots = make([]slot, max(2*len(old), 256))
	t.shapes = slices.Grow(t.shapes, len(t.slots)/2-len(t.shapes))
	mask := uint32(len(t.slots) - 1)
	for _, s := range old {
		if s.shape != 0 {
			i := s.hash & mask
			for t.slots[i].shape != 0 {
				i = (i + 1) & mask
			}
			t.slots[i] = s
		}
	}
}
