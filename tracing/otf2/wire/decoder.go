package wire

import (
	"bytes"
	"encoding/binary"
	"math"
)

// A decoder reads the fields of a record. A field that is cut or malformed
// reads as zero and sets failed, so that a caller checks once for each record.
type decoder struct {
	data   []byte
	big    bool
	failed bool
}

// more reports whether fields are left: old archives lack the last ones.
func (d *decoder) more() bool { return len(d.data) > 0 }

func (d *decoder) fail() { d.data, d.failed = nil, true }

// fixed reads an unsigned integer of n bytes.
func (d *decoder) fixed(n int) uint64 {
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
	case cap(d.data) >= 8: // one load serves any length, with what lies beyond it masked
		v = binary.LittleEndian.Uint64(d.data[:8]) & (math.MaxUint64 >> (64 - 8*uint(n)))
	default:
		for i, b := range d.data[:n] {
			v |= uint64(b) << (8 * i)
		}
	}
	d.data = d.data[n:]
	return v
}

func (d *decoder) compressed(width int) uint64 {
	switch n := int(d.u8()); {
	case n == escape:
		return Undefined64
	case n > width:
		d.fail()
		return 0
	default:
		return d.fixed(n)
	}
}

// u8 reads a byte.
func (d *decoder) u8() uint8 {
	if len(d.data) == 0 {
		d.fail()
		return 0
	}
	b := d.data[0]
	d.data = d.data[1:]
	return b
}

// u64 reads eight bytes.
func (d *decoder) u64() uint64 { return d.fixed(8) }

// c32 reads a compressed integer of up to four bytes.
func (d *decoder) c32() uint32 { return uint32(d.compressed(4)) }

// c64 reads a compressed integer of up to eight bytes.
func (d *decoder) c64() uint64 { return d.compressed(8) }

func (d *decoder) ref() Ref { return Ref(d.c32()) }

// text reads a string.
func (d *decoder) text() string {
	text, rest, found := bytes.Cut(d.data, []byte{0})
	if !found {
		d.fail()
		return ""
	}
	d.data = rest
	return string(text)
}

// count checks a number of items to come against what is left of the record,
// each taking a byte at least. The result is safe to allocate.
func (d *decoder) count(n uint64) int {
	if n > uint64(len(d.data)) {
		d.fail()
		return 0
	}
	return int(n)
}

// value reads the type and value of an attribute; ok says that it is a [Double].
func (d *decoder) value() (v float64, ok bool) {
	switch Type(d.u8()) {
	case Double:
		return math.Float64frombits(d.u64()), true
	case 1, 5:
		d.fixed(1)
	case 2, 6:
		d.fixed(2)
	case 9:
		d.fixed(4)
	default:
		d.c64()
	}
	return 0, false
}
