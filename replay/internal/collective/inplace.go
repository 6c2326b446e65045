package collective

// This file holds the all-to-alls with MPI_IN_PLACE. A block that arrives overwrites
// the one for its sender, so a rank deals with one or two peers at a time.

// serialAlltoall exchanges with each other rank in ascending order, empty blocks too. Each passes through a work buffer.
func serialAlltoall(c view) {
	if c.kind.IsNonBlocking() {
		c.allocate(c.action().SendBytesTo(c.shift(1)))
	}
	for peer := range rounds(&c, c.size) {
		bytes := c.action().SendBytesTo(peer)
		switch {
		case !c.kind.IsNonBlocking(): // with a new buffer each time, and its own block too
			c.duplicate(bytes)
		case peer != c.rank:
			c.copy(bytes)
		}
		if peer != c.rank {
			c.exchange(peer, bytes)
		}
	}
}

// setAside copies the block for a peer into the work buffer, which is new in the first round.
func setAside(c *view, peer, round rank) {
	if round == 0 {
		c.allocate(c.action().SendBytesTo(peer))
	}
	c.copy(c.action().SendBytesTo(peer))
}

// mirroredAlltoall deals in each round with the ranks at one distance on either side, and at last with the one opposite.
func mirroredAlltoall(c view) {
	for i := range rounds(&c, c.size/2) {
		left, right := c.shift(-i-1), c.shift(i+1)
		setAside(&c, right, i)
		c.post(Irecv, right, c.receivedIfAny(right))
		if left != right && (c.sentIfAny(left) != absent || c.receivedIfAny(left) != absent) {
			c.post(Send, left, c.sentIfAny(left))
			c.waitall()
			c.post(Irecv, left, c.receivedIfAny(left))
		}
		c.post(Send, right, c.sentIfAny(right))
		c.waitall()
	}
}

func mirroredIalltoall(c view)  { mirroredBatches(&c, c.message, c.message) }
func mirroredIalltoallv(c view) { mirroredBatches(&c, c.sentIfAny, c.receivedIfAny) }

// mirroredBatches is the non-blocking form, which sends to the right first. A batch
// ends after a receive, and before the block for the left peer is put aside.
func mirroredBatches(c *view, out, in sizes) {
	endBatchFrom := func(peer rank) {
		if in(peer) != absent {
			c.irecv(peer)
			c.waitall()
		}
	}
	for i := range rounds(c, c.size/2) {
		left, right := c.shift(-i-1), c.shift(i+1)
		if out(left) != absent {
			c.waitall()
			setAside(c, left, i)
		}
		c.isend(right, out(right))
		if left != right {
			endBatchFrom(left)
			c.isend(left, out(left))
		}
		endBatchFrom(right)
	}
	c.waitall()
}
