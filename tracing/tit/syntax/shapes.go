package syntax

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
)

// A shape is the text of an action that many lines share. They may differ in
// what a step holds, the low bits of a tag and of a count, and in a took= at the end.
type shape struct {
	// start and length place one such text, with a line end and without that took=, in the table's.
	start  int
	length int32
	// next is the shape that came after this one last time.
	next int32
	// step, site and took are what that text means, on any line.
	step tracing.Step
	site tracing.SiteID
	took float64
	holes
	traits Trait
	// closed says that no took= can follow the text, which has one, or a comment.
	closed bool
}

// holes are the words of a text in which the lines of a shape may differ: none, a tag, or a tag and a count.
type holes struct {
	// high is the bits of both that no step holds.
	high uint32
	// head is the length of the text before them, and tail that of the text after them, without the line end.
	tail        int32
	head, words uint8
}

// maxHoleDigits keeps a number in a hole below 2^30.
const maxHoleDigits = 9

// findHoles returns the holes of a text without its end. Only the tagged dialect, with single blanks, has any.
func findHoles(text []byte) (h holes, count int64, tag tracing.Tag) {
	none := holes{tail: int32(len(text))}
	name, rest := CutWord(text)
	kind := kindOf(name)
	_, rest = CutWord(rest)
	switch {
	case kind.IsSend() || kind.IsRecv():
		h.words = 2
	case kind == tracing.Wait || kind == tracing.Test:
		h.words = 1
		_, rest = CutWord(rest)
	}
	head := len(text) - len(rest) + 1
	if h.words == 0 || head > min(len(text), 255) {
		return none, 0, 0
	}
	h.head = uint8(head)
	end, high, count, tag := h.scan(text)
	h.high, h.tail = high, int32(len(text)-end)
	// Without a datatype after them, the two numbers may be the count and the datatype of the untagged dialect.
	datatype, _ := CutWord(text[end:])
	if end == 0 || end < len(text) && !isBlank(text[end]) || h.words == 2 && (len(datatype) == 0 || bytes.IndexByte(datatype, '=') >= 0) {
		return none, 0, 0
	}
	return h, count, tag
}

// scan reads the numbers that text has in the holes, and returns where they end, or 0.
func (h *holes) scan(text []byte) (end int, high uint32, count int64, tag tracing.Tag) {
	t, end := scanDigits(text, int(h.head))
	var c uint32
	if h.words == 2 && end > 0 {
		if end == len(text) || text[end] != ' ' {
			return 0, 0, 0, 0
		}
		c, end = scanDigits(text, end+1)
	}
	high = t&^tracing.MaxTagOffset | c/(tracing.MaxCountOffset+1)
	return end, high, int64(c & tracing.MaxCountOffset), tracing.Tag(t & tracing.MaxTagOffset)
}

// scanDigits reads the number at text[start:] and returns its end, or 0.
func scanDigits(text []byte, start int) (n uint32, end int) {
	for end = start; end < len(text) && text[end]-'0' <= 9; end++ {
		n = n*10 + uint32(text[end]-'0')
	}
	if uint(end-start-1) >= maxHoleDigits {
		return 0, 0
	}
	return n, end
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

// textOf returns the text of a shape, without the line end.
func (t *shapeTable) textOf(s *shape) []byte { return t.text[s.start : s.start+int(s.length)-1] }

// match returns the step of the shape that text starts with, if it is s, and the length of that start. Otherwise the length is 0.
func (t *shapeTable) match(s *shape, text []byte) (tracing.Step, int) {
	known, step, end := t.textOf(s), s.step, 0
	if s.words > 0 {
		if len(text) < int(s.head) || string(text[:s.head]) != string(known[:s.head]) {
			return step, 0
		}
		after, high, count, tag := s.scan(text)
		if after == 0 || high != s.high {
			return step, 0
		}
		step, end = step.WithOffsets(count, tag), after
	}
	tail := known[len(known)-int(s.tail):]
	if len(text)-end < len(tail) || string(text[end:end+len(tail)]) != string(tail) {
		return step, 0
	}
	return step, end + len(tail)
}

// expected returns the shape that followed the last one before. Programs loop, so it mostly follows again.
func (t *shapeTable) expected() *shape { return &t.shapes[t.shapes[t.last].next] }

// remember notes that a line of the expected shape has come. If it can, it keeps its text, which the next such line is likely to have.
func (t *shapeTable) remember(s *shape, text []byte, step tracing.Step) {
	t.last = t.shapes[t.last].next
	if step != s.step && len(text) == int(s.length)-1 {
		s.step = step
		copy(t.textOf(s), text)
	}
}

// glance is the length of the longest shape that repeat takes.
const glance = 32

// ramp holds, from glance - n on, a mask for n bytes.
var ramp = [2 * glance]byte([]byte(strings.Repeat("\xff", glance) + strings.Repeat("\x00", glance)))

// repeat makes steps of the lines that text starts with, from the given line on, for as long as they have
// the opening and the very text of the expected shape. It returns the number of steps and the rest of the text.
// Most lines of most traces pass here, so it calls nothing, and leaves the last few to match.
func (t *shapeTable) repeat(text []byte, opening lineOpening, steps []tracing.Step, line uint32) (int, []byte) {
	if len(t.shapes) == 0 || opening.length == 0 {
		return 0, text
	}
	word := func(b *[glance]byte, i int) uint64 { return binary.LittleEndian.Uint64(b[8*i:]) }
	count, at := 0, 0
	next := t.shapes[t.last].next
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
		steps[count] = s.step.WithLine(line + uint32(count))
		t.last, next = next, s.next
		at += opening.length + int(n)
	}
	return count, text[at:]
}

// find returns the shape of a text without its end, and its step. If the shape is new, it has neither id nor meaning yet.
func (t *shapeTable) find(text []byte) (s *shape, step tracing.Step, isNew bool) {
	if 2*len(t.shapes) >= len(t.slots) {
		t.grow()
	}
	h, count, tag := findHoles(text)
	hash := uint32(maphash.Bytes(t.seed, text[len(text)-int(h.tail):]))
	if h.words > 0 {
		hash ^= uint32(maphash.Comparable(t.seed, maphash.Bytes(t.seed, text[:h.head])+uint64(h.high)))
	}
	mask := uint32(len(t.slots) - 1)
	i := hash & mask
	for ; t.slots[i].shape != 0; i = (i + 1) & mask {
		if t.slots[i].hash != hash {
			continue
		}
		s = &t.shapes[t.slots[i].shape-1]
		if step, n := t.match(s, text); n == len(text) && (n > 0 || s.length == 1) {
			t.meet(t.slots[i].shape - 1)
			return s, step, false
		}
	}
	if needed := len(t.text) + len(text) + 1 + glance; needed > cap(t.text) {
		t.text = slices.Grow(t.text, needed)
	}
	step = tracing.ActionStep(0, 0).WithOffsets(count, tag)
	t.shapes = append(t.shapes, shape{start: len(t.text), length: int32(len(text) + 1), step: step, holes: h})
	t.text = append(append(t.text, text...), '\n')
	t.slots[i] = slot{hash, int32(len(t.shapes))}
	t.meet(int32(len(t.shapes) - 1))
	return &t.shapes[t.last], step, true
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
