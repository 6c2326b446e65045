package spill

import "unsafe"

// A List is a sequence of records in a [File], which it makes when the first
// is appended. They are stored as they lie in memory, so T must hold no pointer.
// The zero List is empty.
type List[T any] struct {
	file   *File
	length int64
}

// Len returns the number of records.
func (l *List[T]) Len() int64 { return l.length }

// Append adds records at the end.
func (l *List[T]) Append(records []T) (err error) {
	if l.file == nil {
		if l.file, err = Create(); err != nil {
			return err
		}
	}
	if _, err := l.file.WriteAt(bytesOf(records), offsetOf[T](l.length)); err != nil {
		return err
	}
	l.length += int64(len(records))
	return nil
}

// Read fills records with those from the index first on, which must exist. Several goroutines may read at once.
func (l *List[T]) Read(records []T, first int64) error {
	_, err := l.file.ReadAt(bytesOf(records), offsetOf[T](first))
	return err
}

func offsetOf[T any](index int64) int64 {
	var record T
	return index * int64(unsafe.Sizeof(record))
}

func bytesOf[T any](records []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(records))), offsetOf[T](int64(len(records))))
}
