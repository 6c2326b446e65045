package platform

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/retrace-mpi/retrace/internal/unpack"
)

// openFile opens a file, unless it is known to be longer than limit bytes.
func openFile(path string, limit int64) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, position{file: path}.readError(err)
	}
	if info, err := file.Stat(); err == nil && info.Size() > limit {
		_ = file.Close()
		return nil, position{file: path}.readError(tooLong(limit))
	}
	return file, nil
}

func tooLong(limit int64) error {
	return fmt.Errorf("it is longer than the limit of %d MiB", limit>>20)
}

func (at position) readError(err error) *Error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	remedy := ""
	if archive, ok := errors.AsType[*unpack.ArchiveError](err); ok {
		remedy = archive.Remedy
	}
	return at.errorf(remedy, "cannot read the file: %v", err)
}

// textReader gives at most limit bytes of text, uncompressed, without a byte order mark and with LF line ends.
type textReader struct {
	source      io.Reader
	err         error
	limit, read int64
	afterCR     bool
}

func newTextReader(r io.Reader, limit int64) *textReader {
	plain, _, err := unpack.NewReader(r)
	return &textReader{source: transform.NewReader(plain, unicode.BOMOverride(transform.Nop)), err: err, limit: limit}
}

var errNotText = errors.New("it holds NUL bytes, so it is not text, or is UTF-16 without a byte order mark; save it as UTF-8")

func (t *textReader) Read(buffer []byte) (int, error) {
	if t.err != nil {
		return 0, t.err
	}
	n, err := t.source.Read(buffer)
	t.read += int64(n)
	if t.read > t.limit {
		return 0, tooLong(t.limit)
	}
	if bytes.IndexByte(buffer[:n], 0) >= 0 {
		return 0, errNotText
	}
	if !t.afterCR && bytes.IndexByte(buffer[:n], '\r') < 0 {
		return n, err
	}
	kept := buffer[:0]
	for _, c := range buffer[:n] {
		if c == '\r' {
			kept = append(kept, '\n')
		} else if c != '\n' || !t.afterCR {
			kept = append(kept, c)
		}
		t.afterCR = c == '\r'
	}
	return len(kept), err
}

// eachLine calls visit with every line that is not blank, trimmed. The text starts at the given
// position, and a line's bytes last only until visit returns.
func eachLine(text *textReader, at position, visit func(line []byte, at position) error) error {
	lines := bufio.NewReaderSize(text, maxLineLength+1)
	for last := false; !last; at.line++ {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			return at.errorf("write one entry on each line", "the line is longer than the limit of %d bytes", maxLineLength)
		}
		if last = errors.Is(err, io.EOF); err != nil && !last {
			return position{file: at.file}.readError(err)
		}
		line = bytes.TrimSpace(line)
		if len(line) > 0 {
			if err := visit(line, at); err != nil {
				return err
			}
		}
	}
	return nil
}
