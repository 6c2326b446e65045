package syntax

import (
	"math"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
)

// A field is one word of a line, or one word for each rank.
type field uint8

const (
	source field = iota
	destination
	root
	sendTag
	recvTag
	sendCount
	recvCount
	capacity // the count of a point-to-point receive, negative when it is unknown
	sendCounts
	recvCounts
	sendType
	recvType
	flops
	seconds
	requests
	siteFile
	siteLine
	startPeer
	startTag
	startBytes
	startType
	zeros // as many as each rank has elements

	// The fields from here on are spelling: an Action does not hold them.

	sendTotal
	recvTotal
	offsets
	risingOffsets // displacements that keep the blocks in order and apart
	collectiveTag
	noise
	anything
)

var fieldNames = [...]string{
	source: "source", destination: "destination", root: "root",
	sendTag: "tag", recvTag: "tag", sendCount: "count", recvCount: "receive count", capacity: "count",
	sendCounts: "send count", recvCounts: "receive count", sendType: "datatype", recvType: "datatype",
	flops: "flops", seconds: "seconds", requests: "number", siteFile: "file", siteLine: "line",
	startPeer: "peer", startTag: "tag", startBytes: "bytes", startType: "datatype", zeros: "zero",
	sendTotal: "send total", recvTotal: "receive total", offsets: "displacement", risingOffsets: "displacement",
	collectiveTag: "tag", noise: "number", anything: "anything",
}

// The numbers that SimGrid gives to MPI's constants.
const (
	anySourceNumber         = -555
	recordedAnySourceNumber = -333
	anyTagNumber            = -444
	procNullNumber          = -666
	// barrierTagNumber is the recorder's tag for an ibarrier. Any such tag means the oldest collective.
	barrierTagNumber = -779
	// unsignedUnknownCount is -1 as SimGrid's re-tracer prints it, to the nearest float64.
	unsignedUnknownCount = 1 << 64
)

func (f field) String() string { return fieldNames[f] }

func (f field) placeholder() string {
	name := strings.ToUpper(strings.ReplaceAll(f.String(), " ", "_"))
	if f.isList() {
		return name + "..."
	}
	return name
}

func (f field) isList() bool {
	return f == sendCounts || f == recvCounts || f == offsets || f == risingOffsets
}

func (f field) isSpelling() bool { return f >= sendTotal }

// width returns the number of words of f, on a line with spare words beyond those that its form requires.
func (f field) width(ranks, spare int) int {
	switch {
	case f.isList():
		return ranks
	case f == zeros || f == anything:
		return spare
	}
	return 1
}

// resolve turns a field of a Start into that of the send or the receive that a is.
func (f field) resolve(a *tracing.Action) field {
	if f < startPeer || f > startType {
		return f
	}
	if a.Dst == tracing.NoRank {
		return [...]field{startPeer, recvTag, capacity, recvType}[f-startPeer]
	}
	return [...]field{destination, sendTag, sendCount, sendType}[f-startPeer]
}

// set gives a the value x for word i of a numeric field. It returns the code of the fault, if x has one.
// Every valid value is exact in a float64.
func (f field) set(a *tracing.Action, i int, x float64, c *Context) tracing.Code {
	switch f {
	case flops, seconds:
		a.Amount = math.Abs(x)
		return unless(x >= 0, Negative)
	case sendCount, recvCount, capacity, sendCounts, recvCounts:
		return f.setCount(a, i, x)
	case sendTotal, recvTotal, offsets, noise:
		return ""
	case zeros:
		a.RecvCount++
		return unless(x == 0, FieldCount)
	}
	n := int32(x)
	if float64(n) != x {
		return BadValue
	}
	return unless(f.setWhole(a, n, c), BadValue)
}

func unless(ok bool, code tracing.Code) tracing.Code {
	if ok {
		return ""
	}
	return code
}

func (f field) setCount(a *tracing.Action, i int, x float64) tracing.Code {
	switch {
	case x == unsignedUnknownCount && f == capacity:
		x = -1
	case x < 0 && f != capacity:
		return Negative
	case x > tracing.MaxBytes:
		return TooLarge
	}
	switch n := int64(max(x, -tracing.MaxBytes)); f {
	case sendCount:
		a.SendCount = n
	case sendCounts:
		a.Extra.SendCounts[i] = n
	case recvCounts:
		a.Extra.RecvCounts[i] = n
	default:
		a.RecvCount = n
	}
	return ""
}

func (f field) setWhole(a *tracing.Action, n int32, c *Context) (ok bool) {
	switch f {
	case source:
		if n == recordedAnySourceNumber && c.NullSource {
			n = procNullNumber
		}
		a.Src, ok = peer(n)
	case destination, startPeer:
		// The recorder has one number for every peer that is no rank, and a destination is never a wildcard.
		if n == recordedAnySourceNumber {
			n = procNullNumber
		}
		if a.Dst, ok = peer(n); f == startPeer && ok && a.Dst == c.Rank {
			a.Src, a.Dst = tracing.AnySource, tracing.NoRank
		}
		ok = ok && a.Dst != tracing.AnySource
	case root:
		a.Root, ok = tracing.Rank(n), n >= 0
	case sendTag, recvTag:
		if a.Tag, ok = tracing.Tag(n), n >= 0; f == recvTag && n == anyTagNumber {
			a.Tag, ok = tracing.AnyTag, true
		}
	case collectiveTag:
		ok = n < 0 && n != anyTagNumber
	case sendType:
		a.SendType, ok = c.datatype(n)
	case recvType:
		a.RecvType, ok = c.datatype(n)
	case requests:
		a.Number, ok = int64(max(n, -1)), true
	case siteLine:
		a.Extra.Site.Line, ok = int(n), true
	}
	return ok
}

func peer(n int32) (tracing.Rank, bool) {
	switch n {
	case anySourceNumber, recordedAnySourceNumber:
		return tracing.AnySource, true
	case procNullNumber:
		return tracing.ProcNull, true
	}
	return tracing.Rank(n), n >= 0
}

func (c *Context) datatype(id int32) (tracing.Datatype, bool) {
	t, ok := tracing.DatatypeByID(int(id))
	if ok && t.IsDerived() {
		t = tracing.Derived(c.DerivedSize)
	}
	return t, ok
}

// setDefault gives a the value of a field that its line leaves out.
func (f field) setDefault(a *tracing.Action, c *Context) {
	datatype := tracing.Byte
	if c.Doubles {
		datatype = tracing.Double
	}
	switch f {
	case root:
		a.Root = 0
	case sendType:
		a.SendType = datatype
	case recvType:
		a.RecvType = datatype
	}
}

// get returns the number that stands for word i of a numeric field of a.
func (f field) get(a *tracing.Action, i int, c *Context) float64 {
	switch f {
	case source:
		return peerNumber(a.Src)
	case destination:
		return peerNumber(a.Dst)
	case startPeer:
		return float64(c.Rank)
	case root:
		return float64(a.Root)
	case sendTag, recvTag:
		if a.Tag == tracing.AnyTag {
			return anyTagNumber
		}
		return float64(a.Tag)
	case sendCount, sendCounts:
		if f == sendCounts && a.Extra != nil && i < len(a.Extra.SendCounts) {
			return float64(a.Extra.SendCounts[i])
		}
		return float64(a.SendCount)
	case recvCount, capacity, recvCounts:
		if f == recvCounts && a.Extra != nil && i < len(a.Extra.RecvCounts) {
			return float64(a.Extra.RecvCounts[i])
		}
		return float64(a.RecvCount)
	case sendTotal:
		return sendCounts.sum(a, c)
	case recvTotal:
		return recvCounts.sum(a, c)
	case sendType:
		return datatypeNumber(a.SendType)
	case recvType:
		return datatypeNumber(a.RecvType)
	case flops, seconds:
		return a.Amount
	case requests:
		return float64(a.Number)
	case siteLine:
		return float64(site(a).Line)
	case collectiveTag:
		return barrierTagNumber
	case noise:
		return recordedAnySourceNumber
	}
	return 0
}

func (f field) sum(a *tracing.Action, c *Context) (total float64) {
	for i := range c.Ranks {
		total += f.get(a, i, c)
	}
	return total
}

func site(a *tracing.Action) tracing.Position {
	if a.Extra == nil {
		return tracing.Position{}
	}
	return a.Extra.Site
}

func peerNumber(r tracing.Rank) float64 {
	switch r {
	case tracing.AnySource:
		return anySourceNumber
	case tracing.ProcNull:
		return procNullNumber
	}
	return float64(r)
}

// datatypeNumber writes the lack of a datatype as one of no size.
func datatypeNumber(t tracing.Datatype) float64 { return float64(max(t.ID(), tracing.Derived(0).ID())) }
