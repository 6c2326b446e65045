package wire

import (
	"encoding/binary"
	"slices"
)

// A Piece is bytes that belong at an offset of a file.
type Piece struct {
	Offset int64
	Data   []byte
}

// A Stream lays records out in chunks. It holds no file: its owner takes the
// bytes whenever it likes, so that many streams need neither a descriptor nor
// a whole chunk of memory each.
type Stream struct {
	chunkSize  int64
	chunkStart int64 // offsets in the file
	taken      int64 // of the first byte of buffer
	buffer     fields
	patches    []Piece // to the headers of chunks that were taken before they were complete
	events     uint64
	time       uint64
	timed      bool // the chunk has a timestamp
}

// NewStream starts a file. Every record must be smaller than a chunk, less chunkOverhead.
func NewStream(chunkSize int) Stream {
	s := Stream{chunkSize: int64(chunkSize)}
	s.openChunk()
	return s
}

const (
	timestampSize = 9
	endMarkSize   = 2
	// chunkOverhead is the part of a chunk that records cannot use.
	chunkOverhead = headerSize + timestampSize + endMarkSize
)

// Events returns the number of events so far.
func (s *Stream) Events() uint64 { return s.events }

// Buffered returns the number of bytes that are not taken yet.
func (s *Stream) Buffered() int { return len(s.buffer) }

// Append appends an event. Time never decreases.
func (s *Stream) Append(e *Event) {
	var room [128]byte
	s.appendRecord(e.Time, fields(room[:0]).event(e))
}

func (s *Stream) appendRecord(time uint64, record fields) {
	s.reserve(timestampSize + len(record))
	if !s.timed || time != s.time {
		s.buffer = s.buffer.u8(uint8(Timestamp)).u64(time)
		s.time = time
		s.timed = true
	}
	s.buffer = append(s.buffer, record...)
	s.events++
}

// End appends the end mark of the file.
func (s *Stream) End() {
	s.closeChunk()
	s.buffer = append(s.buffer, byte(endOfFile), byte(endOfBuffer))
}

// Take hands over what is to be written, after all that was taken before.
func (s *Stream) Take() []Piece {
	pieces := append(s.patches, Piece{s.taken, s.buffer})
	s.taken += int64(len(s.buffer))
	s.buffer = nil
	s.patches = nil
	return pieces
}

// Expect makes room for n more bytes.
func (s *Stream) Expect(n int) { s.buffer = slices.Grow(s.buffer, n) }

// reserve opens a new chunk if n more bytes do not fit this one.
func (s *Stream) reserve(n int) {
	free := s.chunkStart + s.chunkSize - s.taken - int64(len(s.buffer))
	if int64(n)+endMarkSize <= free {
		return
	}
	s.closeChunk()
	s.buffer = append(s.buffer, make([]byte, free)...)
	s.chunkStart += s.chunkSize
	s.openChunk()
}

func (s *Stream) openChunk() {
	s.buffer = s.buffer.u8(headerMark).u8(littleEndian).u64(s.events + 1).u64(0)
	s.timed = false
}

func (s *Stream) closeChunk() {
	offset := s.chunkStart + lastEventOffset
	if offset >= s.taken {
		binary.LittleEndian.PutUint64(s.buffer[offset-s.taken:], s.events)
		return
	}
	s.patches = append(s.patches, Piece{offset, fields(nil).u64(s.events)})
}
