package export

import (
	"encoding/binary"
	"io"
	"math"
	"math/bits"
	"strconv"
)

// Text buffers a text file that is built with append. Unlike a bufio.Writer,
// it costs no copy and no call for each line.
type Text struct {
	out    io.Writer
	buffer []byte
	err    error
}

const textBytes = 256 << 10

// NewText returns a Text that writes to out.
func NewText(out io.Writer) *Text {
	const longLine = 4 << 10
	return &Text{out: out, buffer: make([]byte, 0, textBytes+longLine)}
}

// Buffer returns the text that is not yet written, to be appended to and given to Commit.
func (t *Text) Buffer() []byte { return t.buffer }

// Commit takes back the buffer.
func (t *Text) Commit(buffer []byte) {
	t.buffer = buffer
	if len(buffer) >= textBytes {
		_ = t.Flush() // Err keeps it
	}
}

// Flush writes the buffer, and returns [Text.Err].
func (t *Text) Flush() error {
	if t.err == nil {
		_, t.err = t.out.Write(t.buffer)
	}
	t.buffer = t.buffer[:0]
	return t.err
}

// Err returns the first error of a write. Text after it is dropped.
func (t *Text) Err() error { return t.err }

const asciiZeros = 0x3030303030303030

// eightDigits returns the decimal digits of n < 1e8, the first in the lowest
// byte. It splits n in halves three times, all the parts of a step at once.
func eightDigits(n uint32) uint64 {
	fours := uint64(n/10000) | uint64(n%10000)<<32
	high := fours * 10486 >> 20 & 0x0000007f0000007f // each part / 100
	twos := high | (fours-100*high)<<16
	high = twos * 103 >> 10 & 0x000f000f000f000f // each part / 10
	return high | (twos-10*high)<<8
}

// AppendDigits appends the last width digits of n < 1e8, with zeros in front. width is from 1 to 8.
func AppendDigits(b []byte, n uint32, width int) []byte {
	return appendLast(b, eightDigits(n), width)
}

func appendLast(b []byte, digits uint64, width int) []byte {
	return binary.LittleEndian.AppendUint64(b, (digits|asciiZeros)>>(64-8*width))[:len(b)+width]
}

// AppendInt is strconv.AppendInt in base 10, but faster on the numbers that fill a trace.
func AppendInt(b []byte, n int64) []byte {
	if uint64(n) >= 1e8 {
		return strconv.AppendInt(b, n, 10)
	}
	digits := eightDigits(uint32(n))
	return appendLast(b, digits, max(8-bits.TrailingZeros64(digits)/8, 1))
}

// AppendFloat appends x with all its digits, and a whole number without an
// exponent. An infinity, which JSON lacks, becomes the largest number.
func AppendFloat(b []byte, x float64) []byte {
	if math.Abs(x) < 1<<63 && x == math.Trunc(x) {
		return AppendInt(b, int64(x))
	}
	return strconv.AppendFloat(b, min(x, math.MaxFloat64), 'g', -1, 64)
}
