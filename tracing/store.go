package tracing

import (
	"bytes"
	"sync"

	"github.com/retrace-mpi/retrace/internal/spill"
)

// A store holds the records of some streams, in segments. It keeps them in memory until they
// outgrow their room, and then moves them all to a temporary file. It is safe for concurrent use.
//
// The file has no name from the start, so the system frees it when the store is
// collected or the process ends, in whatever way.
type store struct {
	mutex    sync.Mutex
	size     int64
	segments []segment
	file     *spill.File
	// err is the first failure of the file.
	err error
}

// A segment is the bytes of one call of add. They are nil once they are in the file, at the offset.
type segment struct {
	bytes  []byte
	offset int64
}

// add keeps a copy of some records, and returns the number of their segment.
func (s *store) add(records []byte) int32 {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	added := segment{offset: s.size}
	s.size += int64(len(records))
	if s.size <= room.store {
		added.bytes = bytes.Clone(records)
	} else if s.err == nil {
		s.err = s.write(records, added.offset)
	}
	s.segments = append(s.segments, added)
	return int32(len(s.segments) - 1)
}

func (s *store) write(records []byte, offset int64) error {
	if s.file == nil {
		if err := s.moveToFile(); err != nil {
			return err
		}
	}
	_, err := s.file.WriteAt(records, offset)
	return err
}

func (s *store) moveToFile() (err error) {
	if s.file, err = spill.Create(); err != nil {
		return err
	}
	for i := range s.segments {
		moved := &s.segments[i]
		if _, err := s.file.WriteAt(moved.bytes, moved.offset); err != nil {
			return err
		}
		moved.bytes = nil
	}
	return nil
}

func (s *store) segment(number int32) segment {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.segments[number]
}

// read fills b from the file, and reports whether it could.
func (s *store) read(b []byte, offset int64) bool {
	if s.failure() != nil {
		return false
	}
	_, err := s.file.ReadAt(b, offset)
	if err != nil {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if s.err == nil {
			s.err = err
		}
	}
	return err == nil
}

func (s *store) failure() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.err
}
