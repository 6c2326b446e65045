package wire

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strings"
)

// fields are encoded fields, little-endian. Each method appends one.
type fields []byte

// u8 appends a byte.
func (f fields) u8(v uint8) fields { return append(f, v) }

// u64 appends eight bytes.
func (f fields) u64(v uint64) fields { return binary.LittleEndian.AppendUint64(f, v) }

// c32 appends a compressed integer of up to four bytes.
func (f fields) c32(v uint32) fields {
	if v == Undefined32 {
		return append(f, escape)
	}
	return f.c64(uint64(v))
}

// c64 appends a compressed integer of up to eight bytes.
func (f fields) c64(v uint64) fields {
	if v == Undefined64 {
		return append(f, escape)
	}
	n := (bits.Len64(v) + 7) / 8
	return f.u8(uint8(n)).u64(v)[:len(f)+1+n]
}

func (f fields) ref(id Ref) fields { return f.c32(uint32(id)) }

// text appends a string. What would end it early or upset a reader is replaced.
func (f fields) text(s string) fields {
	s = strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
	return append(append(f, s...), 0)
}

// sized appends a record with its length.
func (f fields) sized(id RecordID, body fields) fields {
	f = f.u8(uint8(id))
	if len(body) < escape {
		f = f.u8(uint8(len(body)))
	} else {
		f = f.u8(escape).u64(uint64(len(body)))
	}
	return append(f, body...)
}

// event appends an event, after its attribute list if it has one. It mirrors [Event.parse].
func (f fields) event(e *Event) fields {
	var room [48]byte // enough for most, which then allocate nothing
	if len(e.Values) > 0 {
		list := fields(room[:0]).c32(uint32(len(e.Values)))
		for _, v := range e.Values {
			list = list.ref(v.Attribute).u8(uint8(Double)).u64(math.Float64bits(v.Value))
		}
		f = f.sized(AttributeList, list)
	}
	body := fields(room[:0])
	switch e.Type {
	case Enter, Leave:
		body = body.ref(e.Ref)
	case Send, Recv, Isend, Irecv:
		body = body.c32(e.Peer).ref(e.Ref).c32(e.Tag).c64(e.Bytes)
	case CollectiveEnd, CollectiveComplete:
		body = body.u8(uint8(e.Op)).ref(e.Ref).c32(e.Peer).c64(e.Bytes).c64(e.Received)
	case Metric:
		body = body.ref(e.Ref).u8(uint8(len(e.Samples)))
		for _, sample := range e.Samples {
			body = body.u8(uint8(sample.Type)).c64(sample.Bits)
		}
	default:
		body = body.access(e)
	}
	if e.Type.hasRequest() {
		body = body.c64(e.Request)
	}
	if e.Type.isBare() {
		return append(f.u8(uint8(e.Type)), body...)
	}
	return f.sized(e.Type, body)
}
