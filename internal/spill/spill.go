// Package spill keeps in temporary files what would not fit in memory.
package spill

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// A File is a temporary file without a name, so that it cannot outlive the
// process however that ends. Its room is freed by Close, or when it is garbage.
type File struct {
	file *os.File
}

// Create makes a file in the folder of temporary files.
func Create() (*File, error) {
	file, err := os.CreateTemp("", "retrace-")
	if err != nil {
		return nil, explain("make", err)
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(explain("make", err), file.Close())
	}
	return &File{file}, nil
}

// WriteAt implements [io.WriterAt].
func (f *File) WriteAt(data []byte, offset int64) (int, error) {
	n, err := f.file.WriteAt(data, offset)
	return n, explain("write", err)
}

// ReadAt implements [io.ReaderAt], but to read beyond what was written is an error like any other.
func (f *File) ReadAt(data []byte, offset int64) (int, error) {
	n, err := f.file.ReadAt(data, offset)
	return n, explain("read", err)
}

// Close frees the file's room.
func (f *File) Close() error { return f.file.Close() }

// explain names the folder in place of the file, which the user could not find.
func explain(verb string, err error) error {
	if err == nil {
		return nil
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("cannot %s a temporary file in %s: %w\n  a long run needs room there: free some, or set TMPDIR to another folder", verb, os.TempDir(), err)
}
