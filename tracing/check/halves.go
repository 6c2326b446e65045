package check

import (
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// A half is one end of a message. Its peer is a rank of World, or AnySource.
type half struct {
	peer tracing.Rank
	tag  tracing.Tag
	comm tracing.CommID
}

func (h half) key() request.Name { return request.Name{Src: h.peer, Tag: h.tag, Comm: h.comm} }

func isStartReceive(a *tracing.Action) bool {
	return a.Kind == tracing.Start && a.Dst == tracing.NoRank
}

func isReceive(a *tracing.Action) bool { return a.Kind.IsRecv() || isStartReceive(a) }

func (d *draft) inRange(comm tracing.CommID, r tracing.Rank) bool {
	return r >= 0 && int(r) < d.trace.Size(comm)
}

// sendHalf returns the message that a sends, if it sends one to a rank that exists.
func (d *draft) sendHalf(a *tracing.Action) (half, bool) {
	if !a.Kind.IsPointToPoint() || !d.inRange(a.Comm, a.Dst) {
		return half{}, false
	}
	return half{d.trace.WorldRank(a.Comm, a.Dst), a.Tag, a.Comm}, true
}

// receiveHalf is like sendHalf for what a receives.
func (d *draft) receiveHalf(a *tracing.Action) (half, bool) {
	switch {
	case isStartReceive(a):
		return half{tracing.AnySource, a.Tag, a.Comm}, true
	case a.Kind == tracing.SendRecv:
		return d.from(a, a.RecvTag)
	case a.Kind.IsRecv():
		return d.from(a, a.Tag)
	}
	return half{}, false
}

// from returns the half that asks for a tag from the source of a, if there is such a source.
func (d *draft) from(a *tracing.Action, tag tracing.Tag) (half, bool) {
	if a.Src != tracing.AnySource && !d.inRange(a.Comm, a.Src) {
		return half{}, false
	}
	return half{d.trace.WorldRank(a.Comm, a.Src), tag, a.Comm}, true
}

// doesNothing reports whether a is a sendRecv of a rank with itself.
func (d *draft) doesNothing(r tracing.Rank, a *tracing.Action) bool {
	return a.Kind == tracing.SendRecv && a.Src == a.Dst && a.Src == d.trace.RankIn(a.Comm, r)
}

// isRecorded reports whether the trace itself, and not the user, gives the size of a datatype.
func (d *draft) isRecorded(t tracing.Datatype) bool { return !t.IsDerived() || d.Exact && t.Size() > 0 }

// payload returns the bytes that a sends, or a negative number if they are not known.
func (d *draft) payload(a *tracing.Action) int64 {
	if !d.isRecorded(a.SendType) && a.Kind != tracing.Start {
		return -1
	}
	return a.SendBytes()
}

// capacity is like payload for the bytes that a receive has room for.
func (d *draft) capacity(a *tracing.Action) int64 {
	if !d.isRecorded(a.RecvType) && a.Kind != tracing.Start {
		return -1
	}
	return a.RecvBytes()
}

// A pattern says which fields of a receive are wildcards.
type pattern uint8

const (
	anyTag pattern = 1 << iota
	anySource
	patterns = 4
)

func (h half) pattern() (p pattern) {
	if h.tag == tracing.AnyTag {
		p |= anyTag
	}
	if h.peer == tracing.AnySource {
		p |= anySource
	}
	return p
}

// widen returns the receive of pattern p that accepts the send h.
func (h half) widen(p pattern) half {
	if p&anyTag != 0 {
		h.tag = tracing.AnyTag
	}
	if p&anySource != 0 {
		h.peer = tracing.AnySource
	}
	return h
}
