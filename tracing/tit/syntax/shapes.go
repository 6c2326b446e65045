package syntax

import (
	"bytes"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
)

// A shape is the text of an action that many lines share. They may differ in their
// holes, which are the tag and the count of a message, and in a took= at the end.
// "send 1 7 100 0 site=2" is also the shape of "send 1 8 250 0 site=2 took=1e-6".
type shape struct {
	// start and length place one such text, with a line end and without that took=, in the table's.
	start  int
	length int32
	// next is the shape that came after this one last time, and second the one after that, when it last was a surprise.
	next, second int32
	// id, offsets and call are what that text means, on any line.
	id      tracing.ActionID
	offsets tracing.Offsets
	call    tracing.Call
	holes
	traits Trait
	// running is 1 for an init and -1 for a finalize.
	running int8
	// closed says that no took= can follow the text, which has one, or a comment.
	closed bool
}

// holes are the words of a text in which the lines of a shape may differ: none, a tag, or a tag and a count.
type holes struct {
	// head is the length of the text before them, and tail that of the text after them, without the line end.
	tail        int32
	head, words uint8
}

// maxHoleDigits keeps a number in a hole below 2^30.
const maxHoleDigits = 9

// findHoles returns the holes of a text without its end. Only the tagged dialect, with single blanks, has any.
func findHoles(text []byte) (h holes, offsets tracing.Offsets) {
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
		return none, tracing.Offsets{}
	}
	h.head = uint8(head)
	offsets, end := h.scan(text)
	h.tail = int32(len(text) - end)
	// Without a datatype after them, the two numbers may be the count and the datatype of the untagged dialect.
	datatype, _ := CutWord(text[end:])
	if end == 0 || end < len(text) && !isBlank(text[end]) || h.words == 2 && (len(datatype) == 0 || bytes.IndexByte(datatype, '=') >= 0) {
		return none, tracing.Offsets{}
	}
	return h, offsets
}

// scan reads the numbers that text has in the holes, and returns where they end, or 0.
func (h *holes) scan(text []byte) (offsets tracing.Offsets, end int) {
	tag, end := scanDigits(text, int(h.head))
	offsets.Tag = tracing.Tag(tag)
	if h.words == 2 && end > 0 {
		if end == len(text) || text[end] != ' ' {
			return offsets, 0
		}
		if offsets.Count, end = scanDigits(text, end+1); offsets.Count > tracing.MaxCount {
			return offsets, 0
		}
	}
	return offsets, end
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
	// text has room for a window beyond its end.
	text []byte
	// slots is an open hash table, at most half full.
	slots []slot
	seed  maphash.Seed
	// last is the shape that was met last, and before the one before it.
	last, before int32
}

type slot struct {
	hash uint32
	// shape is an index into shapes, plus one.
	shape int32
}

// textOf returns the text of a shape, without the line end.
func (t *shapeTable) textOf(s *shape) []byte { return t.text[s.start : s.start+int(s.length)-1] }

// match returns the offsets of the shape that text starts with, if it is s, and the length of that start. Otherwise the length is 0.
func (t *shapeTable) match(s *shape, text []byte) (offsets tracing.Offsets, length int) {
	known := t.textOf(s)
	if s.words > 0 {
		if len(text) < int(s.head) || string(text[:s.head]) != string(known[:s.head]) {
			return offsets, 0
		}
		if offsets, length = s.scan(text); length == 0 {
			return offsets, 0
		}
	}
	tail := known[len(known)-int(s.tail):]
	if len(text)-length < len(tail) || string(text[length:length+len(tail)]) != string(tail) {
		return offsets, 0
	}
	return offsets, length + len(tail)
}

// expected returns two guesses at the next shape. Programs loop, so the one that followed the last shape before mostly
// follows again. Where that is as common as the wait in "send 1, wait, send 2, wait", the shape before it tells.
func (t *shapeTable) expected() [2]int32 {
	return [...]int32{t.shapes[t.last].next, t.shapes[t.before].second}
}

// remember notes that a line of an expected shape has come. If it can, it keeps its text, which the next such line is likely to have.
func (t *shapeTable) remember(index int32, text []byte, offsets tracing.Offsets) {
	s := &t.shapes[index]
	t.meet(index)
	if offsets != s.offsets && len(text) == int(s.length)-1 {
		s.offsets = offsets
		copy(t.textOf(s), text)
	}
}

// windowSize is the length of the longest shape that scanRepeats compares.
const windowSize = 32

// ramp holds, from windowSize - n on, a mask for n bytes.
var ramp = [2 * windowSize]byte([]byte(strings.Repeat("\xff", windowSize) + strings.Repeat("\x00", windowSize)))

// A vacancy is where a text that has no shape yet belongs in the table.
type vacancy struct {
	index, hash uint32
	holes
}

// find returns the shape of a text without its end, and its offsets. If there is none, it returns nil and what add needs.
func (t *shapeTable) find(text []byte) (*shape, tracing.Offsets, vacancy) {
	if 2*len(t.shapes) >= len(t.slots) {
		t.grow()
	}
	h, offsets := findHoles(text)
	hash := uint32(maphash.Bytes(t.seed, text[len(text)-int(h.tail):]))
	if h.words > 0 {
		hash += 31 * uint32(maphash.Bytes(t.seed, text[:h.head]))
	}
	mask := uint32(len(t.slots) - 1)
	i := hash & mask
	for ; t.slots[i].shape != 0; i = (i + 1) & mask {
		if t.slots[i].hash != hash {
			continue
		}
		s := &t.shapes[t.slots[i].shape-1]
		if offsets, n := t.match(s, text); n == len(text) && (n > 0 || s.length == 1) {
			t.meet(t.slots[i].shape - 1)
			return s, offsets, vacancy{}
		}
	}
	return nil, offsets, vacancy{i, hash, h}
}

// add adds the shape of a text that find has just missed.
func (t *shapeTable) add(s shape, text []byte, at vacancy) {
	if needed := len(t.text) + len(text) + 1 + windowSize; needed > cap(t.text) {
		t.text = slices.Grow(t.text, needed)
	}
	s.start = len(t.text)
	s.length = int32(len(text) + 1)
	s.holes = at.holes
	t.shapes = append(t.shapes, s)
	t.text = append(append(t.text, text...), '\n')
	t.slots[at.index] = slot{at.hash, int32(len(t.shapes))}
	t.meet(int32(len(t.shapes) - 1))
}

// meet notes that a line of a shape has come.
func (t *shapeTable) meet(index int32) {
	if last := &t.shapes[t.last]; last.next != index {
		last.next = index
		t.shapes[t.before].second = index
	}
	t.before = t.last
	t.last = index
}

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
