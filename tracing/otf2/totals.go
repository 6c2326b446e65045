package otf2

import "github.com/retrace-mpi/retrace/tracing"

// summedBlocks reads a contribution alone, whose bytes are summed over its peers and itself, as Score-P
// does. Where they say nothing about one of the two blocks, which is then not used, it is like the other.
func (p *contribution) summedBlocks() blocks {
	var both int64
	switch p.kind.Pattern() {
	case tracing.Bcast:
		both = p.received
	case tracing.Reduce, tracing.Gather:
		both = p.sent
	case tracing.Scatter:
		if p.me == p.root {
			return blocks{send: p.each(p.sent), recv: p.received}
		}
		both = p.received
	case tracing.Allreduce:
		both = p.each(max(p.sent, p.received))
	case tracing.Scan:
		both = p.prefixBlock(1, 0)
	case tracing.Exscan:
		both = p.prefixBlock(0, 1)
	case tracing.Allgather, tracing.Alltoall:
		return blocks{send: p.each(p.sent), recv: p.each(p.received)}
	case tracing.Allgatherv:
		return blocks{send: p.each(p.sent), recv: p.spread(p.received)}
	case tracing.ReduceScatter:
		// What a rank sends is all the shares, and so the same on every rank.
		both = p.each(p.sent)
	default:
		return p.vectorBlocks()
	}
	return blocks{send: both, recv: both}
}

// plainBlocks reads a contribution alone, whose bytes are one block, as EZTrace writes them. It
// takes them from the call's arguments, of which MPI ignores some at the root and some elsewhere.
func (p *contribution) plainBlocks() blocks {
	both := p.received
	switch kind := p.kind.Pattern(); kind {
	case tracing.Gather, tracing.Scatter:
		if (p.me == p.root) == (kind == tracing.Scatter) {
			both = p.sent
		}
	case tracing.Allgatherv, tracing.ReduceScatter:
		both = p.spread(p.received)
	case tracing.Gatherv, tracing.Scatterv, tracing.Alltoallv:
		return p.vectorBlocks()
	}
	return blocks{send: both, recv: both}
}

// vectorBlocks spreads evenly what all recorders give as a total.
func (p *contribution) vectorBlocks() blocks {
	b := blocks{send: p.spread(p.sent), recv: p.spread(p.received)}
	switch p.kind.Pattern() {
	case tracing.Gatherv:
		b.send = p.sent
	case tracing.Scatterv:
		b.recv = p.received
	}
	return b
}

func (p *contribution) ranks() int64 { return int64(p.comm.size()) }

// spread divides a total evenly, to the nearest byte.
func (p *contribution) spread(total int64) int64 { return (total + p.ranks()/2) / p.ranks() }

// each divides a total of equal blocks. With MPI_IN_PLACE it lacks the rank's
// own, which shows only when it does not divide otherwise.
func (p *contribution) each(total int64) int64 {
	if total%p.ranks() != 0 && total%(p.ranks()-1) == 0 {
		return total / (p.ranks() - 1)
	}
	return p.spread(total)
}

// prefixBlock finds the block of a scan, in which a rank sends to those above it and
// receives from those below. It may count itself (1) or not (0); the likelier way comes first.
func (p *contribution) prefixBlock(ways ...int64) int64 {
	for _, self := range ways {
		if blocks := p.ranks() - 1 + 2*self; blocks > 0 && p.fitsPrefix((p.sent+p.received)/blocks, self) {
			return (p.sent + p.received) / blocks
		}
	}
	return p.each(max(p.sent, p.received))
}

func (p *contribution) fitsPrefix(block, self int64) bool {
	below := int64(p.me)
	return p.sent == block*(p.ranks()-1-below+self) && p.received == block*(below+self)
}
