package syntax

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/retrace-mpi/retrace/internal/unpack"
)

// maxLineLength bounds a line, in bytes. It leaves room for an alltoallv of a million ranks.
const maxLineLength = 32 << 20

// chunkSize keeps a chunk in the processor's cache between the read and the parse.
const chunkSize = 128 << 10

// ErrNotRegular says that a path leads to a folder, a pipe or a device.
var ErrNotRegular = errors.New("it is not a regular file")

// The byte order marks.
const (
	markUTF8    = "\xef\xbb\xbf"
	markUTF16LE = "\xff\xfe"
	markUTF16BE = "\xfe\xff"
)

// A Wrapping is what lies between the bytes of a file and its text.
type Wrapping struct {
	Compression unpack.Format
	// Mark is the byte order mark, if there is one.
	Mark string
}

// A Chunk is some whole lines of a file, with their ends. Only the file's last line may lack one.
type Chunk struct {
	Text []byte
	// Line is the number of the first line, and Ends the number of line ends.
	Line, Ends int
	// HasCR says whether any line ends in CR or CRLF.
	HasCR bool
}

// A Source gives the text of one file after another, a chunk at a time. The zero Source is ready to Open.
type Source struct {
	// Wrapping is known after the first call of Next.
	Wrapping
	// Shared is set, after Open, by a caller that gives the source to several scanners.
	Shared bool
	file   file
	text   io.Reader
	// unpacker serves one file after another.
	unpacker unpack.Unpacker
	// turn lets several scanners call nextChunks.
	turn sync.Mutex
	// unread is the chunk of FirstLine, until Next gives it again.
	unread Chunk
	// carry is the start of the line that the last chunk stopped before.
	carry []byte
	line  int
	ended bool
	// recording is known once the first chunk has been read.
	recording bool
}

// Open opens a regular file or, if pipe is set, also a pipe, whose writer it waits for.
func (s *Source) Open(path string, pipe bool) error {
	*s = Source{carry: s.carry[:0], unpacker: s.unpacker, line: 1}
	return s.file.open(path, pipe)
}

// Sniff returns the wrapping of a regular file, and leaves s closed.
func (s *Source) Sniff(path string) (Wrapping, error) {
	if err := s.Open(path, false); err != nil {
		return Wrapping{}, err
	}
	defer s.Close()
	_, err := s.unwrap(make([]byte, 0, unpack.HeadSize))
	return s.Wrapping, err
}

// EachLine calls visit with each line of a regular file, without its end, and
// leaves s closed. It reads into *buffer, like Next, so a line lasts only until visit returns.
func (s *Source) EachLine(ctx context.Context, path string, buffer *[]byte, visit func(line []byte)) error {
	if err := s.Open(path, false); err != nil {
		return err
	}
	defer s.Close()
	return s.lines(ctx, buffer, func(_ Chunk, _ int, line []byte) bool {
		visit(line)
		return true
	})
}

// FirstLine returns the first line that is neither blank nor a comment, or nil. It is still to be read afterwards.
func (s *Source) FirstLine(ctx context.Context) (first []byte, err error) {
	err = s.lines(ctx, new([]byte), func(chunk Chunk, _ int, line []byte) bool {
		if !IsIdle(line) {
			s.unread, first = chunk, line
		}
		return first == nil
	})
	return first, err
}

// Entries calls visit with each line that is neither blank nor a comment, without the blanks around it, until that returns false.
func (s *Source) Entries(ctx context.Context, visit func(number int, entry []byte) bool) error {
	return s.lines(ctx, new([]byte), func(_ Chunk, number int, line []byte) bool {
		return IsIdle(line) || visit(number, bytes.Trim(line, " \t"))
	})
}

func (s *Source) lines(ctx context.Context, buffer *[]byte, visit func(chunk Chunk, number int, line []byte) bool) error {
	for ctx.Err() == nil {
		chunk, err := s.Next(buffer)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for number, line := range chunk.Lines() {
			if !visit(chunk, number, line) {
				return nil
			}
		}
	}
	return ctx.Err()
}

// Close closes the file, after an Open that has succeeded.
func (s *Source) Close() { s.file.close() }

// Line returns the number of the first line that Next has not given.
func (s *Source) Line() int { return s.line }

// Next reads the next chunk into *buffer, which it grows as needed. It returns
// io.EOF after the last, and a [*Fault] for a file that is no text within the limits.
func (s *Source) Next(buffer *[]byte) (Chunk, error) {
	if chunk := s.unread; chunk.Text != nil {
		s.unread = Chunk{}
		return chunk, nil
	}
	if s.ended {
		return Chunk{}, io.EOF
	}
	text := slices.Grow((*buffer)[:0], max(chunkSize, len(s.carry)+chunkSize/2))
	text, err := s.readLines(append(text, s.carry...))
	*buffer = text
	if err != nil {
		s.ended = true
		return Chunk{}, err
	}
	if len(text) == 0 {
		return Chunk{}, io.EOF
	}
	s.recording = s.isRecording(text)
	chunk := Chunk{Text: text, Line: s.line, Ends: bytes.Count(text, []byte("\n")), HasCR: bytes.IndexByte(text, '\r') >= 0}
	if chunk.HasCR {
		chunk.Ends += bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
	}
	s.line += chunk.Ends
	if uint64(s.line) > math.MaxUint32 {
		s.ended = true
		return Chunk{}, &Fault{"too-many-lines", "the file has more than the limit of 4294967295 lines", "split it into one file for each rank"}
	}
	return chunk, nil
}

// nextChunks appends one chunk for each buffer, or those that come before an error. They follow each other in the file.
func (s *Source) nextChunks(chunks []Chunk, buffers [][]byte) ([]Chunk, error) {
	s.turn.Lock()
	defer s.turn.Unlock()
	for i := range buffers {
		chunk, err := s.Next(&buffers[i])
		if err != nil {
			return chunks, err
		}
		chunks = append(chunks, chunk)
	}
	return chunks, nil
}

// readLines appends to text until it holds a line end, and moves what follows the last one to the carry.
func (s *Source) readLines(text []byte) (_ []byte, err error) {
	for {
		searched := max(len(text)-1, 0)
		if s.text == nil {
			text, err = s.unwrap(text)
		} else {
			text, err = s.fill(text)
		}
		if err != nil {
			return text, err
		}
		if len(text) > maxLineLength && !bytes.ContainsAny(text[min(searched, maxLineLength):maxLineLength+1], "\r\n") {
			return text, &Fault{LineTooLong, fmt.Sprintf("the line is longer than the limit of %d MiB", maxLineLength>>20),
				"write one action on each line"}
		}
		if s.ended {
			return text, nil
		}
		// A CR at the very end may be half of a CRLF.
		whole := bytes.TrimSuffix(text, []byte("\r"))
		if i := bytes.LastIndexAny(whole[min(searched, len(whole)):], "\r\n"); i >= 0 {
			s.carry = append(s.carry[:0], text[searched+i+1:]...)
			return text[:searched+i+1], nil
		}
		if len(text) == cap(text) {
			text = append(make([]byte, 0, min(4*len(text), maxLineLength+chunkSize)), text...)
		}
	}
}

// fill appends a chunk's worth of text, as far as its capacity allows.
func (s *Source) fill(text []byte) ([]byte, error) {
	for end := min(cap(text), len(text)+chunkSize); len(text) < end; {
		n, err := s.text.Read(text[len(text):end])
		text = text[:len(text)+n]
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) && s.isRecording(text) {
			s.ended = true
			break
		} else if err != nil {
			return text, s.explain(err)
		}
	}
	return text, nil
}

// isRecording reports whether the file's first line is that of a recording, given the text that is being read.
// Such a file may be cut within a compressed frame, as when its job is killed: it is whole only if it has its finalize.
func (s *Source) isRecording(text []byte) bool {
	_, rest := CutWord(text)
	name, _ := CutWord(rest)
	return s.recording || s.line == 1 && string(name) == "recording"
}

func (s *Source) explain(err error) error {
	if archive, ok := errors.AsType[*unpack.ArchiveError](err); ok {
		return &Fault{codeNotText, "the file is a " + archive.Kind + " archive, not a trace", archive.Remedy}
	}
	if s.Compression == "" {
		return err
	}
	return &Fault{codeNotText, err.Error(), "copy or compress the file again"}
}

// unwrap is the first fill. The first bytes say how to read the file.
func (s *Source) unwrap(text []byte) (_ []byte, err error) {
	s.text = &s.file
	if text, err = s.fill(text); err != nil {
		return text, err
	}
	again := func() io.Reader {
		s.ended = false
		return io.MultiReader(bytes.NewReader(bytes.Clone(text)), s.text)
	}
	if err := unpack.CheckNotArchive(text); err != nil {
		return text, s.explain(err)
	}
	if unpack.FormatOf(text) != "" {
		s.text, s.Compression, err = s.unpacker.NewReader(again())
		if err != nil {
			return text, s.explain(err)
		}
		if text, err = s.fill(text[:0]); err != nil {
			return text, err
		}
	}
	for _, mark := range [...]string{markUTF8, markUTF16LE, markUTF16BE} {
		if bytes.HasPrefix(text, []byte(mark)) {
			s.Mark = mark
			s.text = transform.NewReader(again(), unicode.BOMOverride(transform.Nop))
			text, err = s.fill(text[:0])
			break
		}
	}
	if err == nil && bytes.IndexByte(text[:min(len(text), 1024)], 0) >= 0 {
		err = &Fault{codeNotText, "the file is not text", "give a trace in UTF-8, or in UTF-16 with a byte order mark, plain or compressed with gzip, zstd or xz"}
	}
	return text, err
}

// CutLine returns the first line of text without its end, and the text after the end.
func CutLine(text []byte, hasCR bool) (line, rest []byte) {
	var i int
	if hasCR {
		i = bytes.IndexAny(text, "\r\n")
	} else {
		i = bytes.IndexByte(text, '\n')
	}
	if i < 0 {
		return text, nil
	}
	return text[:i], text[i+EndLength(text[i:]):]
}

// EndLength returns the length of the line end that text starts with, or 0.
func EndLength(text []byte) int {
	switch {
	case len(text) == 0 || text[0] != '\n' && text[0] != '\r':
		return 0
	case text[0] == '\r' && len(text) > 1 && text[1] == '\n':
		return 2
	}
	return 1
}

// Lines yields the lines, without their ends, by number.
func (c Chunk) Lines() iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		var line []byte
		for number, text := c.Line, c.Text; len(text) > 0; number++ {
			line, text = CutLine(text, c.HasCR)
			if !yield(number, line) {
				return
			}
		}
	}
}
