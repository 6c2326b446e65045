// Package unpack reads and writes files that are compressed with gzip, zstd or xz.
// A file's first bytes tell its format, whatever its name.
package unpack

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// A Format is a way to compress a file. The zero Format is none.
type Format string

// The formats.
const (
	Gzip Format = "gzip"
	Zstd Format = "zstd"
	XZ   Format = "xz"
)

// HeadSize is how many of a file's first bytes tell what it is.
const HeadSize = 262

// FormatOf returns the format of the file that starts with head.
func FormatOf(head []byte) Format {
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return Gzip
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")), bytes.HasPrefix(head, []byte("\x50\x2a\x4d\x18")): // pzstd starts with a skippable frame
		return Zstd
	case bytes.HasPrefix(head, []byte("\xfd7zXZ\x00")):
		return XZ
	}
	return ""
}

// An ArchiveError says that a file is a tar or a zip archive, which holds files but is none.
type ArchiveError struct{ Kind, Remedy string }

func (e *ArchiveError) Error() string { return "it is a " + e.Kind + " archive" }

// CheckNotArchive returns an [*ArchiveError] if head, once uncompressed, is the start of an archive.
func CheckNotArchive(head []byte) error {
	switch {
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return &ArchiveError{"zip", "unpack it with unzip, and name the file that comes out"}
	case len(head) >= HeadSize && string(head[HeadSize-5:HeadSize]) == "ustar" && bytes.IndexByte(head, 0) >= 0:
		return &ArchiveError{"tar", "unpack it with tar -xf, and name the file that comes out"}
	}
	return nil
}

// NewReader returns the content of a file, which need not be compressed. An archive gives an [*ArchiveError].
func NewReader(file io.Reader) (io.Reader, Format, error) { return new(Unpacker).NewReader(file) }

// An Unpacker reads one file after another, with the same buffers. The zero Unpacker is ready.
type Unpacker struct{ zstd *zstd.Decoder }

// NewReader is like the function [NewReader]. The reader that it has returned before must no longer be used.
func (u *Unpacker) NewReader(file io.Reader) (io.Reader, Format, error) {
	content := bufio.NewReader(file)
	head, _ := content.Peek(HeadSize) // the first Read gives the error
	format := FormatOf(head)
	if format != "" {
		plain, err := u.newReader(format, content)
		if err != nil {
			return nil, format, format.damaged(err)
		}
		content = bufio.NewReader(&reader{plain, format})
		if head, err = content.Peek(HeadSize); len(head) == 0 && !errors.Is(err, io.EOF) {
			return nil, format, err
		}
	}
	return content, format, CheckNotArchive(head)
}

func (u *Unpacker) newReader(f Format, r io.Reader) (_ io.Reader, err error) {
	switch {
	case f == Gzip:
		return gzip.NewReader(r)
	case f == XZ:
		return xz.NewReader(&xzSource{file: r})
	case u.zstd != nil:
		return u.zstd, u.zstd.Reset(r)
	}
	u.zstd, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) // so that it starts no goroutine, and needs no Close
	return u.zstd, err
}

// An xzSource fails unless its file ends as xz data does: the library takes a cut between two blocks for the end.
type xzSource struct {
	file io.Reader
	// tail is the last two bytes that are not padding.
	tail [2]byte
}

func (s *xzSource) Read(p []byte) (int, error) {
	n, err := s.file.Read(p)
	data := bytes.TrimRight(p[:n], "\x00")
	for _, c := range data[max(len(data)-2, 0):] {
		s.tail = [2]byte{s.tail[1], c}
	}
	if err == io.EOF && string(s.tail[:]) != "YZ" {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (f Format) damaged(err error) error {
	return fmt.Errorf("the %s data is damaged or cut short: %w", f, err)
}

// A reader names the format in its errors.
type reader struct {
	plain  io.Reader
	format Format
}

func (r *reader) Read(p []byte) (int, error) {
	n, err := r.plain.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = r.format.damaged(err)
	}
	return n, err
}

// NewWriter compresses into w, in a format that is not none. Closing it leaves w open.
func (f Format) NewWriter(w io.Writer) (io.WriteCloser, error) {
	switch f {
	case Gzip:
		return gzip.NewWriter(w), nil
	case Zstd:
		return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1))
	}
	return xz.NewWriter(w)
}
