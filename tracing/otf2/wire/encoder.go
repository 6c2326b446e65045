package wire

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strings"
)

// Fields are encoded fields, little-endian. Each method appends one.
type Fields []byte

// U8 appends a byte.
func (f Fields) U8(v uint8) Fields { return append(f, v) }

// U64 appends eight bytes.
func (f Fields) U64(v uint64) Fields { return binary.LittleEndian.AppendUint64(f, v) }

// C32 appends a compressed integer of up to four bytes.
func (f Fields) C32(v uint32) Fields {
	if v == Undefined32 {
		return append(f, escape)
	}
	return f.C64(uint64(v))
}

// C64 appends a compressed integer of up to eight bytes.
func (f Fields) C64(v uint64) Fields {
	if v == Undefined64 {
		return append(f, escape)
	}
	n := (bits.Len64(v) + 7) / 8
	return f.U8(uint8(n)).U64(v)[:len(f)+1+n]
}

// Text appends a string. What would end it early or upset a reader is replaced.
func (f Fields) Text(s string) Fields {
	s = strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
	return append(append(f, s...), 0)
}

// DoubleAttribute appends an attribute list of one entry.
func (f Fields) DoubleAttribute(key uint32, v float64) Fields {
	var body [16]byte
	return f.Sized(AttributeList, Fields(body[:0]).C32(1).C32(key).U8(uint8(Double)).U64(math.Float64bits(v)))
}

// Sized appends a record with its length.
func (f Fields) Sized(id RecordID, body Fields) Fields {
	f = f.U8(uint8(id))
	if len(body) < escape {
		f = f.U8(uint8(len(body)))
	} else {
		f = f.U8(escape).U64(uint64(len(body)))
	}
	return append(f, body...)
}

// Event appends an event, with its length if it needs one.
func (f Fields) Event(id RecordID, body Fields) Fields {
	if id.isBare() {
		return append(f.U8(uint8(id)), body...)
	}
	return f.Sized(id, body)
}
