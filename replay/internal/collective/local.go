package collective

import "github.com/retrace-mpi/retrace/tracing"

// This file holds the work that a rank's core does between its messages. The
// shapes reduce in the steps in which they receive. What a library copies and
// allocates around a shape is in the before and after of its algorithm.

// work adds an op of local work, if the selector was asked for those.
func (c *view) work(op Op) {
	if s := c.schedule; s.localWork && op.Bytes > 0 && s.step() {
		s.ops = append(s.ops, op)
	}
}

func (c *view) reduce(bytes int64)   { c.work(Op{Opcode: Reduce, Bytes: bytes}) }
func (c *view) copy(bytes int64)     { c.work(Op{Opcode: Copy, Bytes: bytes}) }
func (c *view) allocate(bytes int64) { c.work(Op{Opcode: Allocate, Bytes: bytes}) }

// allocatePartly allocates a buffer of which only so many bytes are written.
func (c *view) allocatePartly(bytes, touched int64) {
	if c.schedule.localWork && touched > 0 {
		untouched := float64(max(bytes-touched, 0)) / float64(bytes)
		c.work(Op{Opcode: Allocate, Bytes: bytes, untouched: uint16(min(untouched*wholeBuffer, wholeBuffer-1))})
	}
}

// duplicate copies so many bytes into a new work buffer.
func (c *view) duplicate(bytes int64) {
	c.allocate(bytes)
	c.copy(bytes)
}

// combine reduces what has come from a peer into the rank's partial result. An
// operation writes into its right operand, so one that does not commute writes
// into what came from a higher rank. MPICH copies that back.
func (c *view) combine(bytes int64, from rank) {
	c.reduce(bytes)
	if c.schedule.localWork && from > c.rank && !c.commutes() && c.schedule.selector.release.library == MPICH {
		c.copy(bytes)
	}
}

func (c *view) commutes() bool { return !c.action().NonCommutative }

// isInPlace reports whether the rank's own data is already where its result goes.
func (c *view) isInPlace() bool { return c.inPlace && (c.rank == c.root || !c.kind.HasRoot()) }

// withInPlace returns the view of a nested collective that is, or is not, in place.
func (c view) withInPlace(inPlace bool) view {
	c.inPlace = inPlace
	return c
}

// ownBytes returns the size of what goes from the rank's send buffer to its own receive buffer.
func (c *view) ownBytes() int64 {
	if c.kind.HasRoot() && c.rank != c.root {
		return 0
	}
	switch c.kind.Pattern() {
	case tracing.Barrier, tracing.Bcast, tracing.Exscan, tracing.NeighborAlltoallv:
		return 0
	case tracing.Scatterv, tracing.Alltoallv:
		return c.action().SendBytesTo(c.rank)
	case tracing.ReduceScatter:
		return c.share()
	}
	return c.bytes()
}

// share returns the size of the rank's share in a reduce-scatter.
func (c *view) share() int64 {
	shares := c.received()
	return shares.bytes(c.rank)
}

// copyOwn copies the rank's own block into its receive buffer, unless it is there.
func copyOwn(c view) {
	if !c.isInPlace() {
		c.copy(c.ownBytes())
	}
}

// copyShare copies the result of a reduce-scatter out of a work buffer.
func copyShare(c view) { c.copy(c.share()) }

// copyOperand copies the rank's data to where a reduction accumulates: the
// receive buffer or, on a rank that has none, a work buffer.
func copyOperand(c view) {
	if c.kind.HasRoot() && c.rank != c.root {
		c.duplicate(c.bytes())
	} else {
		copyOwn(c)
	}
}

// allocateForFold allocates the buffer that receives in an algorithm that folds and then halves. It has
// room for the whole message, which only the member of a pair receives. Other members receive half at most.
func allocateForFold(c view, parity rank, half int64) {
	switch f := c.fold(parity); {
	case f.sitsOut():
	case f.mate != tracing.NoRank:
		c.allocate(c.bytes())
	default:
		c.allocatePartly(c.bytes(), half)
	}
}

// prepareHalving and prepareButterfly come before reduce-scatters that halve a copy of the message.
func prepareHalving(c view) {
	f := c.fold(odd)
	prepareHalvesAround(c, f.me)
}

func prepareButterfly(c view) {
	f := c.fold(odd)
	prepareHalvesAround(c, f.reversed(f.me))
}

// prepareHalvesAround is for a rank that first keeps the half with the lot of member y.
func prepareHalvesAround(c view, y rank) {
	if f, shares := c.fold(odd), c.received(); !f.sitsOut() {
		allocateForFold(c, odd, f.lots(&shares, y, f.members/2)*c.unit)
	}
	c.duplicate(c.bytes())
}

// prepareDoubling comes before a reduce-scatter or a scan that sends nearly all of a copy of the message in each step.
func prepareDoubling(c view) {
	hasOneStep := c.size == 2 || c.rank == c.size-1 && isPow2(c.rank)
	if hasOneStep && c.kind.Pattern() == tracing.ReduceScatter {
		c.allocatePartly(c.bytes(), c.share())
	} else {
		c.allocate(c.bytes())
	}
	c.duplicate(c.bytes())
}

// finishButterfly copies out the share of a member that needs no other to deliver it.
func finishButterfly(c view) {
	if f := c.fold(odd); !f.sitsOut() && f.reversed(f.me) == f.me {
		copyShare(c)
	}
}

// finishHalving copies out the share of each member.
func finishHalving(c view) {
	if f := c.fold(odd); !f.sitsOut() {
		copyShare(c)
	}
}

// prepareRabenseifner comes before Open MPI's algorithm of that name.
func prepareRabenseifner(c view) {
	c.allocatePartly(c.bytes(), rabenseifnerReceives(c))
	copyOperand(c)
}

// rabenseifnerReceives returns how much of its buffer a rank receives into: one half, unless
// it reduces the first half for its pair and then, as an odd member, keeps the second.
func rabenseifnerReceives(c view) int64 {
	if f := c.fold(even); !f.sitsOut() && f.mate != tracing.NoRank && f.me%2 == 1 {
		return c.bytes()
	}
	return c.bytes() / 2
}

// allBytes returns the size of a block for each rank.
func (c *view) allBytes() int64 { return int64(c.size) * c.bytes() }
