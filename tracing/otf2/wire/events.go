package wire

import (
	"fmt"
	"iter"
	"math"
)

// An Event is one event of a location. Its references are global, and its
// times are ticks of the global clock. Only the fields of its type are set.
type Event struct {
	Type RecordID
	Time uint64
	// Ref is the region or calling context that is entered or left, the
	// communicator of a message or a collective, a window, the handle of a file, or the class of a metric.
	Ref Ref
	// Group is that of a [GroupSync].
	Group Ref
	// Peer is the other end of a message, the target in a window, or the root of a collective.
	Peer, Tag uint32
	// Bytes is the length of a message or of an operation on a file, or what a collective or a one-sided transfer sends.
	Bytes, Received uint64
	// Request ties the start of an operation to its completion.
	Request uint64
	Flags   Flags
	Op      Op
	Mode    Mode
	// Off says which way the measurement is switched, and Until when a flush ends.
	Off   bool
	Until uint64

	Samples []Sample
	// Values are those of its attributes that are of type [Double].
	Values []Value
}

// A Sample is the value of a counter.
type Sample struct {
	Type Type
	Bits uint64
}

// Since returns by how much the counter has grown since an earlier sample.
func (s Sample) Since(earlier Sample) float64 {
	if s.Type == Double {
		return math.Float64frombits(s.Bits) - math.Float64frombits(earlier.Bits)
	}
	return float64(int64(s.Bits - earlier.Bits))
}

// A Value is that of an attribute.
type Value struct {
	Attribute Ref
	Value     float64
}

// Events yields the events of a location's file, each valid until the next.
// An error ends them, and stands in the place of the event that cannot be read.
func (r *Reader) Events(file File, local *Local) iter.Seq2[*Event, error] {
	return func(yield func(*Event, error) bool) {
		s := r.scan(file, r.Anchor.EventChunk, true)
		var e Event
		var uncorrected uint64
		for s.next() {
			d := &s.body
			switch s.id {
			case Timestamp:
				time := d.u64()
				if time < uncorrected {
					yield(nil, DamageError(fmt.Sprintf("time runs backwards, from tick %d to %d", uncorrected, time)))
					return
				}
				uncorrected = time
				e.Time = local.correct(time)
			case AttributeList:
				e.parseValues(d, local)
			default:
				e.Type = s.id
				e.parse(d, local)
				if !d.failed && !yield(&e, nil) {
					return
				}
				e.clear()
			}
			if d.failed {
				s.stop(malformed(s.id))
			}
		}
		if s.err != nil {
			yield(nil, s.err)
		}
	}
}

// clear keeps the time, which holds until the next timestamp. It spells the fields out, since copying a whole event is slow.
func (e *Event) clear() {
	e.Ref, e.Peer, e.Tag = 0, 0, 0
	e.Bytes, e.Received, e.Request = 0, 0, 0
	e.Op, e.Off, e.Until = 0, false, 0
	e.Group, e.Flags, e.Mode = 0, 0, 0
	e.Samples = e.Samples[:0]
	e.Values = e.Values[:0]
}

const measurementOff = 2

func (e *Event) parse(d *decoder, local *Local) {
	switch e.Type {
	case Enter, Leave:
		e.Ref = local.global(mapRegion, d.ref())
	case ContextEnter, ContextLeave:
		e.Ref = local.global(mapContext, d.ref())
	case Send, Recv, Isend, Irecv:
		e.Peer = d.c32()
		e.Ref = local.global(mapComm, d.ref())
		e.Tag = d.c32()
		e.Bytes = d.c64()
	case CollectiveEnd, CollectiveComplete:
		e.Op = Op(d.u8())
		e.Ref = local.global(mapComm, d.ref())
		e.Peer = d.c32()
		e.Bytes = d.c64()
		e.Received = d.c64()
	case CommCreate:
		e.Ref = local.global(mapComm, d.ref())
	case Metric:
		e.Ref = local.global(mapMetric, d.ref())
		for range d.count(uint64(d.u8())) {
			e.Samples = append(e.Samples, Sample{Type(d.u8()), d.c64()})
		}
	case BufferFlush:
		e.Until = local.correct(d.u64())
	case MeasurementOnOff:
		e.Off = d.u8() == measurementOff
	default:
		e.parseAccess(d, local)
	}
	if e.Type.hasRequest() {
		e.Request = d.c64()
	}
}

// hasRequest reports whether the last field of the event is a request.
func (id RecordID) hasRequest() bool {
	switch id {
	case Isend, IsendComplete, IrecvRequest, Irecv, RequestTest, RequestCancelled, CollectiveRequest, CollectiveComplete:
		return true
	}
	return false
}

func (e *Event) parseValues(d *decoder, local *Local) {
	for range d.count(uint64(d.c32())) {
		attribute := local.global(mapAttribute, d.ref())
		if value, ok := d.value(); ok {
			e.Values = append(e.Values, Value{attribute, value})
		}
	}
}
