package collective

import "github.com/retrace-mpi/retrace/tracing"

// This file holds the shapes in which all ranks trade at distances that double.

func disseminationBarrier(c view) {
	for d := range c.doublings(c.size) {
		c.sendrecv(c.shift(d), 0, c.shift(-d))
	}
}

// doublingBarrier releases the ranks beyond the last power of two by the given opcode.
func doublingBarrier(c view, release Opcode) {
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

// doublingScan has aligned groups of d = 1, 2, 4 … ranks trade their totals. One from lower ranks also goes into the result.
func doublingScan(c view) {
	for d := range c.doublings(c.size) {
		partner := c.rank ^ d
		if partner >= c.size {
			continue
		}
		c.exchange(partner, c.bytes())
		c.combine(c.bytes(), partner)
		switch {
		case partner > c.rank:
		case c.kind.Pattern() == tracing.Exscan && c.rank&(d-1) == 0: // the first that it gets
			c.copy(c.bytes())
		default:
			c.reduce(c.bytes())
		}
	}
}

// doubling has aligned groups of d = 1, 2, 4 … ranks trade; held is the size that a rank of such a group sends.
// Where the other group is short of ranks, those that had a partner relay to the rest of their own.
func doubling(c view, held func(r, d rank) int64, reduces bool) {
	for d := range c.doublings(c.size) {
		partner := c.rank ^ d
		if partner < c.size {
			c.exchange(partner, held(c.rank, d))
		}

		// So many ranks of a lower group have a partner. With none, the group sits this step out.
		served := c.size - c.rank&^(d-1) - d
		if partner >= c.size && served <= 0 {
			continue
		}
		if partner|(d-1) >= c.size && served > 0 {
			relayInGroup(c, d, served, held(partner, d))
		}
		if reduces {
			c.combine(held(partner, d), partner)
		}
	}
}

// relayInGroup spreads a message from the first served ranks of an aligned group of d to the rest, by halves.
func relayInGroup(c view, d, served rank, bytes int64) {
	for e := range c.halvings(d) {
		peer, edge := c.rank^e, served+c.rank&^(2*e-1)
		switch {
		case c.rank < edge && edge <= peer:
			c.send(peer, bytes)
		case peer < edge && edge <= c.rank:
			c.recv(peer)
		}
	}
}

func doublingAllgather(c view) {
	b := c.received()
	doubling(c, b.group, false)
}

func doublingReduceScatter(c view) {
	shares := c.received()
	doubling(c, func(r, d rank) int64 { return c.bytes() - shares.group(r, d) }, true)
}

func bruckAllgather(c view) {
	b := c.received()
	for d := range c.doublings(c.size) {
		n := min(d, c.size-d)
		wrapped := max(c.rank+n-c.size, 0)
		c.sendrecv(c.shift(-d), (b.count(c.rank, n)+b.before(wrapped))*b.unit, c.shift(d))
	}
}

func bruckAlltoall(c view) {
	for d := range c.doublings(c.size) {
		n := c.size/(2*d)*d + max(c.size%(2*d)-d, 0) // the ranks that have bit d set
		c.sendrecv(c.shift(d), int64(n)*c.bytes(), c.shift(-d))
		c.copy(int64(n) * c.bytes()) // between their places in the buffer and the message
	}
}
