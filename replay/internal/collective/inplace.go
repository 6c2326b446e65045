package collective

// This file holds the all-to-alls with MPI_IN_PLACE. A block that arrives overwrites
// the one for its sender, so a rank deals with one or two peers at a time.

// serialAlltoall exchanges with each other rank in ascending order, empty blocks too.
func serialAlltoall(c part) {
	for peer := range c.others {
		c.exchange(peer, c.action().SendBytesTo(peer))
	}
}

// mirroredAlltoall deals in each round with the ranks at one distance on either side, and at last with the one opposite.
func mirroredAlltoall(c part) {
	for i := range rounds(&c, c.size/2) {
		left, right := c.shift(-i-1), c.shift(i+1)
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

func mirroredIalltoall(c part)  { mirroredBatches(&c, c.message, c.message) }
func mirroredIalltoallv(c part) { mirroredBatches(&c, c.sentIfAny, c.receivedIfAny) }

// mirroredBatches is the non-blocking form, which sends to the right first. A batch
// ends after a receive, and before the block for the left peer is put aside.
func mirroredBatches(c *part, out, in sizes) {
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
