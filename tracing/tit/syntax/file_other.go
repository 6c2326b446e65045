//go:build !unix

package syntax

import (
	"io/fs"
	"os"
)

type file struct{ *os.File }

func (f *file) open(path string, pipe bool) error {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() && (!pipe || info.IsDir()) {
		return &fs.PathError{Op: "open", Path: path, Err: ErrNotRegular}
	}
	f.File, err = os.Open(path)
	return err
}

func (f *file) close() { _ = f.Close() }
