//go:build unix

package syntax

import (
	"errors"
	"io"
	"io/fs"
	"syscall"
)

// A file is read with bare system calls: with thousands of small files, what
// an os.File adds costs as much as parsing them.
type file struct {
	fd   int
	path string
	// left is the number of bytes not yet read, which saves the read that finds the end. It is negative for a pipe.
	left int64
}

func (f *file) open(path string, pipe bool) error {
	var stat syscall.Stat_t
	mode := syscall.O_RDONLY | syscall.O_NONBLOCK | syscall.O_NOCTTY | syscall.O_CLOEXEC
	if pipe && syscall.Stat(path, &stat) == nil && stat.Mode&syscall.S_IFMT == syscall.S_IFIFO {
		mode &^= syscall.O_NONBLOCK // until its writer has come, a named pipe would read as empty
	}
	fd, err := uninterrupted(func() (int, error) { return syscall.Open(path, mode, 0) })
	if err != nil {
		return &fs.PathError{Op: "open", Path: path, Err: err}
	}
	_, err = uninterrupted(func() (int, error) { return 0, syscall.Fstat(fd, &stat) })
	*f = file{fd, path, stat.Size}
	switch kind := stat.Mode & syscall.S_IFMT; {
	case err != nil, kind == syscall.S_IFREG:
	case kind == syscall.S_IFIFO && pipe:
		f.left, err = -1, syscall.SetNonblock(fd, false)
	case kind == syscall.S_IFDIR:
		err = syscall.EISDIR
	default:
		err = ErrNotRegular
	}
	if err != nil {
		f.close()
		return &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return nil
}

func (f *file) Read(b []byte) (int, error) {
	if f.left == 0 {
		return 0, io.EOF
	}
	n, err := uninterrupted(func() (int, error) { return syscall.Read(f.fd, b) })
	switch {
	case err != nil:
		return 0, &fs.PathError{Op: "read", Path: f.path, Err: err}
	case n == 0:
		return 0, io.EOF
	}
	f.left -= int64(n)
	return n, nil
}

func (f *file) close() { _ = syscall.Close(f.fd) }

func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, syscall.EINTR) {
			return n, err
		}
	}
}
