package tracing

import (
	"bytes"
	"encoding/binary"
	"math"
	"sort"
)

// A Cursor reads a stream, an action at a time. It starts before the first:
//
//	c := trace.Cursor(rank)
//	for c.Next() {
//		fmt.Println(c.Line(), c.Action().Kind, c.Call().Took)
//	}
//
// It serves one goroutine, and any number of them may read one stream. To get a
// second at the same place, call [Cursor.Clone]: a plain copy would share its buffer.
type Cursor struct {
	// window holds some records: a whole block in memory, or a part of one that was read from the file.
	window []byte
	// at and next are where the current record and the next one start in the window.
	at, next uint32
	// head and value are those of the current record.
	head  head
	line  uint32
	value uint64
	index int32
	// block is the index of the window's block, and offset is where the window starts in that.
	block  int32
	offset uint32
	// ownsWindow says that the window is a buffer which the next read may reuse.
	ownsWindow bool
	stream     *Stream
	table      *table
}

// A table is what all cursors of a trace have in common.
type table struct {
	actions []Action
	// readSize is how many bytes a cursor reads from the temporary file at once.
	readSize int
}

// Next moves on to the next action, and reports whether there is one. Past the end, only Line and Index
// hold, and are those of the last action. If the temporary file fails, the stream ends early: see [Trace.Err].
func (c *Cursor) Next() bool {
	// Most records have no line and no body, and lie well within the window.
	if at := int(c.next); at+maxFixedSize <= len(c.window) {
		record := (*[maxFixedSize]byte)(c.window[at:])
		if h := head(binary.LittleEndian.Uint32(record[:])); h&hasLine == 0 && h&formMask != inlineForm {
			c.head = h
			c.value = binary.LittleEndian.Uint64(record[4:])
			c.at = uint32(at)
			c.next = uint32(at + h.fixedSize())
			c.index++
			c.line++
			return true
		}
	}
	return c.nextOfAnyForm()
}

func (c *Cursor) nextOfAnyForm() bool {
	for {
		rest := c.window[c.next:]
		size := baseSize
		if len(rest) >= baseSize {
			h := head(binary.LittleEndian.Uint32(rest))
			value := binary.LittleEndian.Uint64(rest[4:])
			size = h.fixedSize()
			if h&formMask == inlineForm {
				size += int(value)
			}
			if size <= len(rest) {
				c.head = h
				c.value = value
				c.at = c.next
				c.next += uint32(size)
				c.index++
				c.line++
				if h&hasLine != 0 {
					c.line = binary.LittleEndian.Uint32(rest[baseSize:])
				}
				return true
			}
		}
		if !c.slide(size) {
			return false
		}
	}
}

// NextCall is Next, but passes over computations.
func (c *Cursor) NextCall() bool {
	for {
		// A computation without a line or a call is passed unread.
		if at := int(c.next); at+baseSize <= len(c.window) && head(c.window[at])&(formMask|hasLine|hasCall) <= secondsForm {
			c.next += baseSize
			c.index++
			c.line++
		}
		if more := c.Next(); !more || c.head&formMask > secondsForm {
			return more
		}
	}
}

// nextSite returns the site of the action after this one, if that is a call of MPI.
func (c *Cursor) nextSite() SiteID {
	if at := int(c.next); at+maxFixedSize <= len(c.window) {
		if h := head(binary.LittleEndian.Uint32(c.window[at:])); h&formMask == sharedForm {
			if h&hasCall == 0 || c.table.actions[h>>idShift].Kind.Function() == "" {
				return NoSite
			}
			return c.stream.site(c.window[at+h.callStart():])
		}
	}
	next := *c
	next.ownsWindow = false // so that it reads into a buffer of its own
	if !next.Next() || next.Kind().Function() == "" {
		return NoSite
	}
	return next.Call().Site
}

// slide moves the window to the next record, and makes it hold at least so many bytes. It reports false at the end.
func (c *Cursor) slide(least int) bool {
	blocks := c.stream.blocks
	c.offset += c.next
	c.window = c.window[:0]
	c.at = 0
	c.next = 0
	if int(c.block) < len(blocks) && c.offset == blocks[c.block].length {
		c.block++
		c.offset = 0
	}
	if int(c.block) >= len(blocks) {
		return false
	}
	b := &blocks[c.block]
	segment := c.stream.store.segment(b.segment)
	if segment.bytes != nil {
		c.window = segment.bytes[b.start+c.offset : b.start+b.length]
		c.ownsWindow = false
		return true
	}
	// Reads start small and grow, so that a cursor which does not go far costs little.
	size := min(max(8*cap(c.window), room.leastRead), c.table.readSize)
	size = min(max(size, least), int(b.length-c.offset))
	if !c.ownsWindow || cap(c.window) < size {
		c.window = make([]byte, 0, size)
		c.ownsWindow = true
	}
	if !c.stream.store.read(c.window[:size], segment.offset+int64(b.start+c.offset)) {
		return false
	}
	c.window = c.window[:size]
	return true
}

// SkipTo moves forward to the action of an index, and reports whether it has got there.
// It reads one block at most, which takes some tens of microseconds.
func (c *Cursor) SkipTo(index int) bool {
	blocks := c.stream.blocks
	if int(c.block) < len(blocks) && blocks[c.block].end <= int64(index) {
		target := sort.Search(len(blocks)-1, func(i int) bool { return blocks[i].end > int64(index) })
		if target > int(c.block) {
			c.window = c.window[:0]
			c.at = 0
			c.next = 0
			c.offset = 0
			c.block = int32(target)
			c.index = int32(blocks[target-1].end - 1)
		}
	}
	for int(c.index) < index {
		if !c.Next() {
			return false
		}
	}
	return int(c.index) == index
}

// Clone returns another cursor at the same action.
func (c *Cursor) Clone() Cursor {
	clone := *c
	if c.ownsWindow {
		// Most clones only look a little ahead, which then needs no read.
		const ahead = 256
		clone.window = bytes.Clone(c.window[c.at:min(int(c.next)+ahead, len(c.window))])
		clone.offset += c.at
		clone.next -= c.at
		clone.at = 0
	}
	return clone
}

// Index returns the action's place in its stream, from 0.
func (c *Cursor) Index() int { return int(c.index) }

// Line returns the action's line in its file, or its event number in an OTF2 location, from 1.
func (c *Cursor) Line() int { return int(c.line) }

// Kind returns the kind of the action, for less than [Cursor.Action] costs.
func (c *Cursor) Kind() Kind {
	switch c.head & formMask {
	case sharedForm:
		return c.table.actions[c.head>>idShift].Kind
	case inlineForm:
		return Kind(c.body()[0])
	}
	return Compute
}

// Action returns the action.
func (c *Cursor) Action() (a Action) {
	c.Read(&a)
	return a
}

// Read sets a to the action, which spares a copy.
func (c *Cursor) Read(a *Action) {
	switch c.head & formMask {
	case sharedForm:
		*a = c.table.actions[c.head>>idShift]
		c.Offsets().AddTo(a)
	case inlineForm:
		*a = readAction(c.body())
	default:
		*a = NewAction(Compute)
		a.Amount, a.InSeconds, _ = c.Computation()
	}
}

func (c *Cursor) body() []byte { return c.window[int(c.at)+c.head.fixedSize() : c.next] }

// Call returns the action's site and measured time.
func (c *Cursor) Call() Call {
	if c.head&hasCall == 0 {
		return Call{}
	}
	b := c.window[int(c.at)+c.head.callStart():]
	return Call{Site: c.stream.site(b), Took: math.Float64frombits(binary.LittleEndian.Uint64(b[4:]))}
}

// Computation returns the Amount and InSeconds of the action, if it is a Compute.
func (c *Cursor) Computation() (amount float64, inSeconds, ok bool) {
	form := c.head & formMask
	return math.Float64frombits(c.value), form == secondsForm, form <= secondsForm
}

// Shared returns the entry of [Contents.Actions] that the action is, but for its [Cursor.Offsets].
// It lets a fast loop prepare each entry once. A computation has none, nor have some rare actions of a long trace.
func (c *Cursor) Shared() (id ActionID, ok bool) {
	return ActionID(c.head >> idShift), c.head&formMask == sharedForm
}

// Offsets returns what the action adds to its shared one. They are 0 if it has none.
func (c *Cursor) Offsets() Offsets {
	if c.head&formMask != sharedForm {
		return Offsets{}
	}
	return Offsets{Count: uint32(c.value), Tag: Tag(c.value >> 32)}
}

// Ahead returns an address that c reads so many bytes from now, or nil. A caller
// that takes turns among many cursors may have the processor fetch it early.
func (c *Cursor) Ahead(bytes int) *byte {
	if at := int(c.next) + bytes; at < len(c.window) {
		return &c.window[at]
	}
	return nil
}
