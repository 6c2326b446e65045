package transcript

import (
	"slices"

	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
	"github.com/retrace-mpi/retrace/tracing"
)

func (t *Transcript) collective(c call) {
	if on := t.commOf(c); on != nil {
		l := t.collectiveLine(c, on)
		t.perform(c, &l)
	}
}

// collectiveLine gives both sides their true sizes, also where MPI ignores the arguments of one.
func (t *Transcript) collectiveLine(c call, on *comm) line {
	l := t.lineOf(c, c.kind)
	l.comm = on
	l.InPlace = c.Has(ring.InPlace)
	l.UserDefined = c.Has(ring.UserDefined)
	l.NonCommutative = c.Has(ring.NonCommutative)
	if c.kind.HasRoot() {
		l.Root = on.peer(c.Send.Peer)
	}
	peer := on.peer
	if c.kind.Pattern() == tracing.ReduceScatter {
		peer = on.local
	}
	send := t.half(c.Send, func(part *ring.Record) ring.Side { return part.Send }, c.kind, peer)
	recv := t.half(c.Recv, func(part *ring.Record) ring.Side { return part.Recv }, c.kind, peer)
	switch pattern := c.kind.Pattern(); {
	case pattern == tracing.Barrier:
		return l
	case pattern == tracing.ReduceScatter:
		send = half{}
	case pattern == tracing.Bcast, pattern.IsReduction():
		recv = half{}
	case pattern == tracing.Scatter && on.rank != l.Root:
		send = recv
	case pattern == tracing.Gather && on.rank != l.Root:
		recv = send
	case pattern == tracing.Scatterv && on.rank != l.Root:
		send = half{datatype: recv.datatype}
	case pattern == tracing.Gatherv && on.rank != l.Root:
		recv = half{datatype: send.datatype}
	case on.boundary > 0 && (pattern == tracing.Gather || pattern == tracing.Gatherv): // the root has no block of its own
		send = half{datatype: recv.datatype}
	case on.boundary > 0 && (pattern == tracing.Scatter || pattern == tracing.Scatterv):
		recv = half{datatype: send.datatype}
	case !l.InPlace:
	case pattern == tracing.Scatter:
		recv = send
	case pattern == tracing.Scatterv:
		recv = send.of(on.rank)
	case pattern == tracing.Gatherv, pattern == tracing.Allgatherv:
		send = recv.of(on.rank)
	default:
		send = recv
	}
	l.SendCount, l.SendType = send.count, send.datatype
	l.RecvCount, l.RecvType = recv.count, recv.datatype
	if send.blocks != nil || recv.blocks != nil {
		l.Extra = &tracing.Extra{Sends: send.blocks, Recvs: recv.blocks}
	}
	return l
}

// A half is what a collective sends or receives: a count for every peer, or blocks for some.
type half struct {
	count    int64
	blocks   []tracing.Block
	datatype tracing.Datatype
}

// half reads one side of a call and of its parts.
func (t *Transcript) half(common ring.Side, sideOf func(*ring.Record) ring.Side, kind tracing.Kind, peer func(int32) tracing.Rank) half {
	var h half
	h.count, h.datatype = sized(common)
	if blocking := kind.Blocking(); blocking == tracing.Alltoallw || blocking == tracing.NeighborAlltoallw {
		h.datatype = tracing.Byte
	}
	if kind.IsNeighborhood() {
		h.count = 0
	}
	for i := range t.parts {
		side := sideOf(&t.parts[i])
		if h.datatype == tracing.Byte {
			side.Count *= side.Size
		}
		// A neighbour gets a message even if it is empty.
		if side.Peer >= 0 && (side.Count > 0 || kind.IsNeighborhood()) {
			h.blocks = append(h.blocks, tracing.Block{Peer: peer(side.Peer), Count: side.Count})
		}
	}
	return h
}

// of returns the block of one peer.
func (h half) of(peer tracing.Rank) half {
	own := half{datatype: h.datatype}
	if i := slices.IndexFunc(h.blocks, func(b tracing.Block) bool { return b.Peer == peer }); i >= 0 {
		own.count = h.blocks[i].Count
	}
	return own
}
