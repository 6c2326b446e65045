package collective

import (
	"math/bits"

	"github.com/retrace-mpi/retrace/tracing"
)

// This file holds the shapes that fold the ranks to a power of two, and halve the data among those.

// A fold picks a power of two of members. The first ranks make pairs, of
// which one is a member and the other sits out.
type fold struct {
	members, pairs rank
	// parity is that of the member in each pair.
	parity rank
	// me is the caller's number among the members, or no rank.
	me rank
	// mate is the other rank of the caller's pair, or no rank.
	mate rank
}

// The parities of a fold.
const (
	even rank = iota
	odd
)

func (c *view) fold(parity rank) fold {
	f := fold{members: floorPow2(c.size), parity: parity, mate: tracing.NoRank}
	f.pairs = c.size - f.members
	f.me = f.member(c.rank)
	if c.rank < 2*f.pairs {
		f.mate = c.rank ^ 1
	}
	return f
}

func (f *fold) member(r rank) rank {
	switch {
	case r >= 2*f.pairs:
		return r - f.pairs
	case r%2 == f.parity:
		return r / 2
	}
	return tracing.NoRank
}

func (f *fold) sitsOut() bool { return f.me == tracing.NoRank }

// first returns the lowest rank that member y stands for.
func (f *fold) first(y rank) rank { return y + min(y, f.pairs) }

// rank returns the rank that is member y.
func (f *fold) rank(y rank) rank {
	if y < f.pairs {
		return 2*y + f.parity
	}
	return y + f.pairs
}

// reversed returns y with its bits in reverse order.
func (f *fold) reversed(y rank) rank {
	return rank(bits.Reverse32(uint32(y)) >> (32 - ceilLog2(f.members)))
}

// lots returns the elements of the shares of the ranks that the aligned group of d members around y stands for.
func (f *fold) lots(shares *blocks, y, d rank) int64 {
	y &^= d - 1
	return shares.before(f.first(y+d)) - shares.before(f.first(y))
}

// in has each rank that sits out hand its message to its mate.
func (f *fold) in(c *view) {
	if f.sitsOut() {
		c.send(f.mate, c.bytes())
	} else if f.mate != tracing.NoRank {
		c.recv(f.mate)
		c.reduce(c.bytes())
	}
}

// inByHalves is in for an even fold, with the two ranks first reducing one half each.
func (f *fold) inByHalves(c *view) {
	first := c.count / 2 * c.unit
	switch {
	case f.sitsOut():
		c.exchange(f.mate, first)
		c.reduce(c.bytes() - first)
		c.send(f.mate, c.bytes()-first)
	case f.mate != tracing.NoRank:
		c.exchange(f.mate, c.bytes()-first)
		c.reduce(first)
		c.recv(f.mate)
	}
}

// out has the member of each pair hand the result to its mate.
func (f *fold) out(c *view, bytes int64) {
	if f.sitsOut() {
		c.post(Recv, f.mate, bytes)
	} else {
		c.send(f.mate, bytes)
	}
}

// kept gives the size of what member y keeps when it halves its data with member y⊕d.
type kept func(y, d rank) int64

// halves is the kept of a message that is halved again and again, the first half being the smaller.
func (c *view) halves(y, d rank) int64 {
	return (c.count + int64(y&(2*d-1))) / int64(2*d) * c.unit
}

// piecesOf is the kept of a message that has one block for each member.
func (f *fold) piecesOf(b *blocks, y, d rank) int64 { return b.group(f.reversed(y), f.members/(2*d)) }

// scatter halves the data, and reduces the half that it keeps, at the distances 1, 2, 4 …
func (f *fold) scatter(c *view, size kept) {
	if f.sitsOut() {
		return
	}
	for d := range c.doublings(f.members) {
		c.exchange(f.rank(f.me^d), size(f.me^d, d))
		c.reduce(size(f.me, d))
	}
}

// allgather undoes scatter, and leaves the whole with every rank.
func (f *fold) allgather(c *view, size kept) {
	if !f.sitsOut() {
		for d := range c.halvings(f.members) {
			c.exchange(f.rank(f.me^d), size(f.me, d))
		}
	}
	f.out(c, c.bytes())
}

// gather undoes scatter, and leaves the whole with the root. If that sits out, it takes the place of member 0.
func (f *fold) gather(c *view, size kept) {
	me, target := f.me, f.member(c.root)
	if target == tracing.NoRank {
		target = 0
		c.pass(0, c.root, size(0, f.members/2))
		switch c.rank {
		case 0:
			return
		case c.root:
			me = 0
		}
	}
	if me == tracing.NoRank {
		return
	}
	for d := range c.halvings(f.members) {
		peer := f.rank(me ^ d)
		if me^d == target {
			peer = c.root
		}
		switch (me ^ target) / d {
		case 0:
			c.recv(peer)
		case 1:
			c.send(peer, size(me, d))
		}
	}
}

func doublingAllreduce(c view) {
	f := c.fold(odd)
	f.in(&c)
	if !f.sitsOut() {
		for d := range c.doublings(f.members) {
			c.exchange(f.rank(f.me^d), c.bytes())
			c.combine(c.bytes(), f.rank(f.me^d))
		}
	}
	f.out(&c, c.bytes())
}

func rabenseifnerAllreduce(c view) {
	f := c.fold(even)
	f.inByHalves(&c)
	f.scatter(&c, c.halves)
	f.allgather(&c, c.halves)
}

func rabenseifnerReduce(c view) {
	f := c.fold(even)
	f.inByHalves(&c)
	f.scatter(&c, c.halves)
	f.gather(&c, c.halves)
}

// piecewiseAllreduce is Rabenseifner's algorithm on pieces that are cut beforehand, one for each member.
func piecewiseAllreduce(c view, pieces blocks) {
	f := c.fold(odd)
	size := func(y, d rank) int64 { return f.piecesOf(&pieces, y, d) }
	f.in(&c)
	f.scatter(&c, size)
	f.allgather(&c, size)
}

// piecewiseReduce is like piecewiseAllreduce.
func piecewiseReduce(c view, pieces blocks) {
	f := c.fold(even)
	size := func(y, d rank) int64 { return f.piecesOf(&pieces, y, d) }
	f.in(&c)
	f.scatter(&c, size)
	f.gather(&c, size)
}

// halvingReduceScatter halves the shares at the distances … 4, 2, 1, and sends nothing empty.
// With allOrNothing set, a trade of which one half is empty is left out whole.
func halvingReduceScatter(c view, allOrNothing bool) {
	f, shares := c.fold(odd), c.received()
	f.in(&c)
	if !f.sitsOut() {
		for d := range c.halvings(f.members) {
			out, in := f.lots(&shares, f.me^d, d), f.lots(&shares, f.me, d)
			if peer := f.rank(f.me ^ d); !allOrNothing || min(out, in) > 0 {
				c.sendrecvIfAny(peer, ifAny(out, c.unit), peer, ifAny(in, c.unit))
				c.reduce(in * c.unit)
			}
		}
	}
	f.out(&c, ifAny(shares.count(c.rank&^1, 1), c.unit))
}

func recursiveHalving(c view) { halvingReduceScatter(c, false) }

// butterfly leaves each member with the lot of the one whose number is its own in reverse. If deliver is set, it then takes the shares home.
func butterfly(c view, deliver bool) {
	f, shares := c.fold(odd), c.received()
	f.in(&c)
	f.scatter(&c, func(y, d rank) int64 { return f.lots(&shares, f.reversed(y), f.members/(2*d)) * c.unit })
	if !deliver {
		return
	}
	if f.sitsOut() {
		c.recv(f.rank(f.reversed(c.rank / 2)))
		return
	}
	mirror := f.reversed(f.me)
	if mirror < f.pairs {
		c.send(2*mirror, shares.bytes(2*mirror))
	}
	if mirror != f.me {
		c.exchange(f.rank(mirror), shares.bytes(f.rank(mirror)))
	}
}

func butterflyReduceScatter(c view) { butterfly(c, true) }
