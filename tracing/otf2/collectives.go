package otf2

import (
	"fmt"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// readCollective returns the blocking action of a collective, if it moves data and can be replayed.
func (r *rankReader) readCollective(d *wire.Decoder) (tracing.Action, bool) {
	op, commID, root, sent, received := wire.Op(d.U8()), d.C32(), d.C32(), d.C64(), d.C64()
	kind, known := op.Kind()
	if !known {
		r.lose(unknownEvent, r.event, fmt.Sprintf("the collective operation %d", op))
	}
	if kind == 0 {
		return tracing.Action{}, false
	}
	c, me, ok := r.communicator(commID)
	if !ok {
		return tracing.Action{}, false
	}
	a := tracing.NewAction(kind)
	a.Comm, a.Amount = c.id, r.amounts.flops
	if kind.HasRoot() {
		a.Root = r.peerIn(c, root)
	}
	if kind == tracing.Barrier {
		return a, true
	}
	t := totals{sent: sent, received: received, ranks: uint64(c.size()), me: uint64(me), isRoot: a.Root == me}
	send, recv := t.blocks(kind)
	switch kind {
	case tracing.Bcast, tracing.Reduce, tracing.Allreduce, tracing.Scan, tracing.Exscan:
		a.SendCount, a.SendType = r.count(send), tracing.Byte
	case tracing.ReduceScatter:
		a.RecvCount, a.RecvType = r.count(recv), tracing.Byte
	default:
		a.SendCount, a.SendType, a.RecvCount, a.RecvType = r.count(send), tracing.Byte, r.count(recv), tracing.Byte
	}
	if kind.IsVector() && op != wire.OpReduceScatterBlock && t.ranks > 1 {
		r.lose(spreadEvenly, r.event, wire.RegionName(kind))
	}
	return a, true
}

// totals are the bytes of one rank in a collective, summed over its peers and itself.
type totals struct {
	sent, received uint64
	ranks, me      uint64
	isRoot         bool
}

// blocks returns the bytes for one peer and from one. Where the rank's totals
// say nothing about one of the two, which is then not used, it is like the other.
func (t *totals) blocks(kind tracing.Kind) (send, recv uint64) {
	var both uint64
	switch kind {
	case tracing.Bcast:
		if both = t.received; both == 0 {
			both = t.each(t.sent)
		}
	case tracing.Reduce, tracing.Gather:
		if both = t.sent; both == 0 && t.isRoot {
			both = t.eachOther(t.received)
		}
	case tracing.Scatter:
		if both = t.received; t.isRoot && both == 0 {
			both = t.eachOther(t.sent)
		} else if t.isRoot {
			return t.each(t.sent), both
		}
	case tracing.Allreduce:
		both = t.each(max(t.sent, t.received))
	case tracing.Scan:
		both = t.prefixBlock(1, 0)
	case tracing.Exscan:
		both = t.prefixBlock(0, 1)
	case tracing.Allgather, tracing.Alltoall:
		return t.each(t.sent), t.each(t.received)
	case tracing.Gatherv:
		return t.sent, t.spread(t.received)
	case tracing.Scatterv:
		return t.spread(t.sent), t.received
	case tracing.Allgatherv:
		return t.each(t.sent), t.spread(t.received)
	case tracing.Alltoallv:
		return t.spread(t.sent), t.spread(t.received)
	case tracing.ReduceScatter:
		// What a rank sends is all the shares, and so the same on every rank.
		both = t.each(t.sent)
	}
	return both, both
}

// spread divides a total evenly, to the nearest byte.
func (t *totals) spread(total uint64) uint64 { return total/t.ranks + 2*(total%t.ranks)/t.ranks }

// each divides a total of equal blocks. With MPI_IN_PLACE it lacks the rank's
// own, which shows only when it does not divide otherwise.
func (t *totals) each(total uint64) uint64 {
	if total%t.ranks != 0 {
		return t.eachOther(total)
	}
	return total / t.ranks
}

// eachOther divides a total that should lack the rank's own block.
func (t *totals) eachOther(total uint64) uint64 {
	if t.ranks > 1 && total%(t.ranks-1) == 0 {
		return total / (t.ranks - 1)
	}
	return t.spread(total)
}

// prefixBlock finds the block of a scan, in which a rank sends to those above
// it and receives from those below. It may count itself (1) or not (0): the
// likelier way comes first, as both can fit the middle rank.
func (t *totals) prefixBlock(ways ...uint64) uint64 {
	for _, self := range ways {
		above, below := t.ranks-t.me-1+self, t.me+self
		if above+below == 0 {
			continue
		}
		if block := (t.sent + t.received) / (above + below); block*above == t.sent && block*below == t.received {
			return block
		}
	}
	return t.each(max(t.sent, t.received))
}
