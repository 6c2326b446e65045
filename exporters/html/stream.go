package html

import (
	"cmp"
	"encoding/json"
	"io"
	"strconv"

	"github.com/retrace-mpi/retrace/internal/pipeline"
)

// A jsonStream writes one JSON value in pieces, since the lanes of a timeline are too large
// to hold all at once. Another core passes them on, which is where they are compressed.
type jsonStream struct {
	pipe *pipeline.Pipe[[]byte]
	// piece is the one that is being filled.
	piece *[]byte
	err   error
}

const pieceSize = 64 << 10

func newJSONStream(out io.Writer) *jsonStream {
	pipe := pipeline.OneByOne(func(piece *[]byte) error {
		_, err := out.Write(*piece)
		return err
	})
	return &jsonStream{pipe: pipe, piece: pipe.Next()}
}

func (s *jsonStream) close() error { return cmp.Or(s.err, s.pipe.Close()) }

func (s *jsonStream) text(text string) {
	if len(*s.piece) >= pieceSize {
		s.piece = s.pipe.Next()
		*s.piece = (*s.piece)[:0]
	}
	*s.piece = append(*s.piece, text...)
}

// fields writes those of a struct, without the braces around them.
func (s *jsonStream) fields(value any) {
	object, err := json.Marshal(value)
	if s.err = cmp.Or(s.err, err); err == nil {
		*s.piece = append(*s.piece, object[1:len(object)-1]...)
	}
}

// writeList writes some text and then a list. A timeline has millions of numbers, mostly of one digit, and
// package json would take ten times as long for them.
func writeList[T ~int | ~int8 | ~int32 | ~int64](s *jsonStream, before string, list []T) {
	s.text(before)
	b := append(*s.piece, '[')
	for _, n := range list {
		if uint64(n) < 10 {
			b = append(b, '0'+byte(n), ',')
		} else {
			b = append(strconv.AppendInt(b, int64(n), 10), ',')
		}
	}
	*s.piece = append(b[:len(b)-min(len(list), 1)], ']')
}
