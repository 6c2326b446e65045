package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

// A DamageError says that a file does not hold what the format asks for.
type DamageError string

func (e DamageError) Error() string { return string(e) }

const errCut = DamageError("the file is cut short: it has no end mark")

// A Scanner reads the records of a file, one chunk at a time. It can serve
// one file after the other, and then keeps its buffer.
type Scanner struct {
	// ID and Body are those of the current record.
	ID   RecordID
	Body Decoder

	file      io.Reader
	left      int64 // bytes of the file that are not read yet
	chunkSize int
	events    bool
	buffer    []byte
	chunk     Decoder
	done      bool
	err       error
}

// Reset starts on a file of the given size, which holds events or else definitions.
func (s *Scanner) Reset(file io.Reader, size int64, chunkSize int, events bool) {
	*s = Scanner{file: file, left: size, chunkSize: chunkSize, events: events, buffer: s.buffer}
	s.load()
}

// Err returns what ended the scan before the end of the file.
func (s *Scanner) Err() error { return s.err }

func (s *Scanner) stop(err error) { s.done, s.err = true, err }

func (s *Scanner) load() {
	n := int(min(s.left, int64(s.chunkSize)))
	if n < headerSize {
		s.stop(errCut)
		return
	}
	s.buffer = slices.Grow(s.buffer[:0], n)[:n]
	if _, err := io.ReadFull(s.file, s.buffer); err != nil {
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errCut
		}
		s.stop(err)
		return
	}
	s.left -= int64(n)
	order := s.buffer[1]
	if s.buffer[0] != headerMark || order != littleEndian && order != bigEndian {
		s.stop(DamageError("a chunk does not start with a header"))
		return
	}
	s.chunk = Decoder{data: s.buffer[headerSize:], big: order == bigEndian}
}

// Next moves to the next record, and reports whether there is one.
func (s *Scanner) Next() bool {
	for !s.done {
		s.ID = RecordID(s.chunk.U8())
		switch rest := s.chunk.data; {
		case s.chunk.failed:
			s.overrun()
		case s.ID == endOfChunk && bytes.Count(rest, []byte{0}) < len(rest):
			s.stop(DamageError("data follows the end mark of a chunk"))
		case s.ID == endOfChunk:
			s.load()
		case s.ID == endOfFile && len(rest) == 0 && s.left == 0:
			s.stop(errCut)
		case s.ID == endOfFile && (len(rest) != 1 || RecordID(rest[0]) != endOfBuffer || s.left > 0):
			s.stop(DamageError("data follows the end mark of the file"))
		case s.ID == endOfFile:
			s.stop(nil)
		default:
			return s.frame()
		}
	}
	return false
}

// frame cuts the body of the current record from the chunk.
func (s *Scanner) frame() bool {
	c := &s.chunk
	var length uint64
	switch {
	case s.events && s.ID == Timestamp:
		length = 8
	case s.events && s.ID.isBare():
		length = 1
		if c.More() && c.data[0] != escape {
			length += uint64(c.data[0])
		}
	default:
		if length = uint64(c.U8()); length == escape {
			length = c.U64()
		}
	}
	if c.failed || length > uint64(len(c.data)) {
		s.overrun()
		return false
	}
	s.Body = Decoder{data: c.data[:length], big: c.big}
	c.data = c.data[length:]
	return true
}

func (s *Scanner) overrun() {
	if s.left == 0 {
		s.stop(errCut)
		return
	}
	s.stop(DamageError(fmt.Sprintf("a record of type %d runs past the end of its chunk", s.ID)))
}
