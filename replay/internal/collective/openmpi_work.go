package collective

import "math/bits"

// This file holds what Open MPI copies and allocates before and after its shapes.

func duplicateMessage(c view) { c.duplicate(c.bytes()) }
func duplicateAll(c view)     { c.duplicate(c.allBytes()) }
func copyAll(c view)          { c.copy(c.allBytes()) }

// finishAlternating comes after an allreduce by recursive doubling. The result
// begins in the work buffer, and changes buffers in each step with a higher
// member. So it is still to be copied out after an even number of those.
func finishAlternating(c view) {
	f := c.fold(odd)
	if higher := bits.OnesCount32(uint32(f.members - 1 - f.me)); !f.sitsOut() && higher%2 == 0 {
		c.copy(c.bytes())
	}
}

// allocateForRing allocates the buffers in which a ring receives: one for each receive that can be pending.
func allocateForRing(c view, block int64) {
	c.allocate(block)
	if c.size > 2 {
		c.allocate(block)
	}
}

func prepareRingAllreduce(c view) {
	allocateForRing(c, ceilDiv(c.count, int64(c.size))*c.unit)
	copyOwn(c)
}

func prepareRingReduceScatter(c view) {
	shares := c.received()
	_, most := shares.extremes()
	allocateForRing(c, most*shares.unit)
	c.duplicate(c.bytes())
}

// Bruck's allgather collects the blocks from the rank's own onwards, and then rotates them into place.
func copyOwnToFront(c view) {
	if !c.inPlace || c.rank != 0 {
		c.copy(c.bytes())
	}
}

func rotateBack(c view) {
	if c.rank != 0 {
		c.duplicate(int64(c.size-c.rank) * c.bytes())
		copyAll(c)
	}
}

// A binomial gather or scatter keeps the blocks of a subtree in a work buffer, in
// the order from the root. Odd ranks of that order need none, nor does a root that is rank 0.
func prepareBinomialGather(c view) {
	switch x := c.shift(-c.root); {
	case x == 0 && c.root == 0:
		copyOwn(c)
	case x%2 == 0:
		c.allocatePartly(c.allBytes(), c.subtreeBytes(x))
		c.copy(c.bytes())
	}
}

func rotateAtRoot(c view) {
	if c.rank == c.root && c.root != 0 {
		copyAll(c)
	}
}

func prepareBinomialScatter(c view) {
	switch x := c.shift(-c.root); {
	case x == 0 && c.root != 0:
		duplicateAll(c)
	case x > 0 && x%2 == 0:
		c.allocate(c.subtreeBytes(x))
	}
}

func finishBinomialScatter(c view) {
	if c.shift(-c.root)%2 == 0 && !c.isInPlace() {
		c.copy(c.bytes())
	}
}
