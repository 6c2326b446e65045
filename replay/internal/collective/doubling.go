package collective

// This file holds the shapes in which all ranks trade at distances that double.

func disseminationBarrier(c part) {
	for d := range c.doublings(c.size) {
		c.trade(c.shift(d), 0, c.shift(-d))
	}
}

// doublingBarrier releases the ranks beyond the last power of two by the given opcode.
func doublingBarrier(c part, release Opcode) {
	core := floorPow2(c.size)
	if c.rank >= core {
		c.exchange(c.rank-core, 0)
		return
	}
	if c.rank+core < c.size {
		c.recv(c.rank + core)
	}
	for d := range c.doublings(core) {
		c.exchange(c.rank^d, 0)
	}
	if c.rank+core < c.size {
		c.post(release, c.rank+core, 0)
	}
}

func doublingScan(c part) {
	for d := range c.doublings(c.size) {
		if c.rank^d < c.size {
			c.exchange(c.rank^d, c.bytes())
		}
	}
}

// doubling has aligned groups of d = 1, 2, 4 … ranks trade; held is the size that a rank of such a group sends.
// Where the other group is short of ranks, those that had a partner relay to the rest of their own.
func doubling(c part, held func(r, d rank) int64) {
	for d := range c.doublings(c.size) {
		partner := c.rank ^ d
		if partner < c.size {
			c.exchange(partner, held(c.rank, d))
		}
		served := c.size - c.rank&^(d-1) - d
		if partner|(d-1) < c.size || served <= 0 {
			continue
		}
		for e := range c.halvings(d) {
			peer, edge := c.rank^e, served+c.rank&^(2*e-1)
			switch {
			case c.rank < edge && edge <= peer:
				c.send(peer, held(partner, d))
			case peer < edge && edge <= c.rank:
				c.recv(peer)
			}
		}
	}
}

func doublingAllgather(c part) {
	b := c.received()
	doubling(c, b.group)
}

func doublingReduceScatter(c part) {
	shares := c.received()
	doubling(c, func(r, d rank) int64 { return c.bytes() - shares.group(r, d) })
}

func bruckAllgather(c part) {
	b := c.received()
	for d := range c.doublings(c.size) {
		n := min(d, c.size-d)
		wrapped := max(c.rank+n-c.size, 0)
		c.trade(c.shift(-d), (b.count(c.rank, n)+b.before(wrapped))*b.unit, c.shift(d))
	}
}

func bruckAlltoall(c part) {
	for d := range c.doublings(c.size) {
		n := c.size/(2*d)*d + max(c.size%(2*d)-d, 0) // the ranks that have bit d set
		c.trade(c.shift(d), int64(n)*c.bytes(), c.shift(-d))
	}
}
