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

func malformed(id RecordID) error {
	return DamageError(fmt.Sprintf("a record of type %d is malformed", id))
}

// A File is one file of an archive.
type File struct {
	io.Reader
	Size int64
}

// A Reader reads the files of the archive that Anchor describes, one after
// the other. It holds one chunk in memory.
type Reader struct {
	Anchor *Anchor
	buffer []byte
}

// A scanner cuts a file into records.
type scanner struct {
	// id and body are those of the current record.
	id   RecordID
	body decoder

	reader    *Reader
	file      io.Reader
	left      int64 // bytes of the file that are not read yet
	chunkSize int
	events    bool
	chunk     decoder
	done      bool
	err       error // what ended the scan before the end of the file
}

// scan starts on a file that holds events, or else definitions.
func (r *Reader) scan(file File, chunkSize int, events bool) *scanner {
	s := &scanner{reader: r, file: file, left: file.Size, chunkSize: chunkSize, events: events}
	s.load()
	return s
}

func (s *scanner) stop(err error) { s.done, s.err = true, err }

func (s *scanner) load() {
	n := int(min(s.left, int64(s.chunkSize)))
	if n < headerSize {
		s.stop(errCut)
		return
	}
	buffer := slices.Grow(s.reader.buffer[:0], n)[:n]
	s.reader.buffer = buffer
	if _, err := io.ReadFull(s.file, buffer); err != nil {
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errCut
		}
		s.stop(err)
		return
	}
	s.left -= int64(n)
	order := buffer[1]
	if buffer[0] != headerMark || order != littleEndian && order != bigEndian {
		s.stop(DamageError("a chunk does not start with a header"))
		return
	}
	s.chunk = decoder{data: buffer[headerSize:], big: order == bigEndian}
}

// next moves to the next record, and reports whether there is one.
func (s *scanner) next() bool {
	for !s.done {
		s.id = RecordID(s.chunk.u8())
		switch rest := s.chunk.data; {
		case s.chunk.failed:
			s.overrun()
		case s.id == endOfChunk && bytes.Count(rest, []byte{0}) < len(rest):
			s.stop(DamageError("data follows the end mark of a chunk"))
		case s.id == endOfChunk:
			s.load()
		case s.id == endOfFile && len(rest) == 0 && s.left == 0:
			s.stop(errCut)
		case s.id == endOfFile && !s.endsWith(rest):
			s.stop(DamageError("data follows the end mark of the file"))
		case s.id == endOfFile:
			s.stop(nil)
		default:
			return s.frame()
		}
	}
	return false
}

// endsWith reports whether rest, which follows the end mark, closes the file.
// Score-P 2 adds a line end, and so do some tools that copy files.
func (s *scanner) endsWith(rest []byte) bool {
	const maxLineEnd = 2
	if len(rest) == 0 || RecordID(rest[0]) != endOfBuffer || s.left > maxLineEnd {
		return false
	}
	beyond, err := io.ReadAll(io.LimitReader(s.file, s.left))
	return err == nil && len(bytes.Trim(slices.Concat(rest[1:], beyond), "\r\n")) == 0
}

// frame cuts the body of the current record from the chunk.
func (s *scanner) frame() bool {
	c := &s.chunk
	var length uint64
	switch {
	case s.events && s.id == Timestamp:
		length = 8
	case s.events && s.id.isBare():
		length = 1
		if c.more() && c.data[0] != escape {
			length += uint64(c.data[0])
		}
	default:
		length = uint64(c.u8())
		if length == escape {
			length = c.u64()
		}
	}
	if c.failed || length > uint64(len(c.data)) {
		s.overrun()
		return false
	}
	s.body = decoder{data: c.data[:length], big: c.big}
	c.data = c.data[length:]
	return true
}

func (s *scanner) overrun() {
	if s.left == 0 {
		s.stop(errCut)
		return
	}
	s.stop(DamageError(fmt.Sprintf("a record of type %d runs past the end of its chunk", s.id)))
}
