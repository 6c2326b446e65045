package wire

import (
	"bytes"
	"encoding/binary"
	"math"
)

// A Decoder reads the fields of a record. A field that is cut or malformed
// reads as zero and makes the decoder [Decoder.Failed], so that a caller
// checks once for each record.
type Decoder struct {
	data   []byte
	big    bool
	failed bool
}

// Failed reports whether a field could not be read.
func (d *Decoder) Failed() bool { return d.failed }

// More reports whether fields are left: old archives lack the last ones.
func (d *Decoder) More() bool { return len(d.data) > 0 }

func (d *Decoder) fail() { d.data, d.failed = nil, true }

// fixed reads an unsigned integer of n bytes.
func (d *Decoder) fixed(n int) uint64 {
	if n > len(d.data) {
		d.fail()
		return 0
	}
	var v uint64
	switch {
	case d.big:
		for _, b := range d.data[:n] {
			v = v<<8 | uint64(b)
		}
	case n == 8:
		v = binary.LittleEndian.Uint64(d.data)
	default:
		for i, b := range d.data[:n] {
			v |= uint64(b) << (8 * i)
		}
	}
	d.data = d.data[n:]
	return v
}

func (d *Decoder) compressed(width int) uint64 {
	switch n := int(d.U8()); {
	case n == escape:
		return Undefined64
	case n > width:
		d.fail()
		return 0
	default:
		return d.fixed(n)
	}
}

// U8 reads a byte.
func (d *Decoder) U8() uint8 {
	if len(d.data) == 0 {
		d.fail()
		return 0
	}
	b := d.data[0]
	d.data = d.data[1:]
	return b
}

// U64 reads eight bytes.
func (d *Decoder) U64() uint64 { return d.fixed(8) }

// C32 reads a compressed integer of up to four bytes.
func (d *Decoder) C32() uint32 { return uint32(d.compressed(4)) }

// C64 reads a compressed integer of up to eight bytes.
func (d *Decoder) C64() uint64 { return d.compressed(8) }

// Text reads a string.
func (d *Decoder) Text() string {
	text, rest, found := bytes.Cut(d.data, []byte{0})
	if !found {
		d.fail()
		return ""
	}
	d.data = rest
	return string(text)
}

// Count checks a number of items to come against what is left of the record,
// each taking a byte at least. The result is safe to allocate.
func (d *Decoder) Count(n uint64) int {
	if n > uint64(len(d.data)) {
		d.fail()
		return 0
	}
	return int(n)
}

// Value reads the type and value of an attribute; ok says that it is a [Double].
func (d *Decoder) Value() (v float64, ok bool) {
	switch Type(d.U8()) {
	case Double:
		return math.Float64frombits(d.U64()), true
	case 1, 5:
		d.fixed(1)
	case 2, 6:
		d.fixed(2)
	case 9:
		d.fixed(4)
	default:
		d.C64()
	}
	return 0, false
}
