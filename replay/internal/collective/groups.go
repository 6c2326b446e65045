package collective

import "github.com/retrace-mpi/retrace/tracing"

// This file holds the collectives of an inter-communicator. Data goes from each group to the
// other, so a call is a collective within each group and a message between their leaders, which
// are their first ranks. An allreduce of groups {0, 1, 2} and {3, 4} is:
//
//	reduce to the leaders    1 → 0, 2 → 0     4 → 3
//	exchange                           0 ⇄ 3
//	broadcast                0 → 1, 0 → 2     3 → 4
//
// A root stands in for its group's leader, and the rest of that group does nothing. Where
// the sizes differ from rank to rank, no leader knows them all, and the blocks go directly.

var betweenGroups = algorithm{name: "two_groups", run: runBetweenGroups}

// groups is a rank's view of an inter-communicator.
type groups struct {
	// whole numbers the ranks through both groups, and own only those of the caller's.
	whole, own view
	// other lists the other group, whose leader is its first.
	other []rank
}

func groupsOf(c view) groups {
	s := c.schedule.selector
	for rank(len(s.ascending)) < c.size {
		s.ascending = append(s.ascending, rank(len(s.ascending)))
	}
	own, other := s.ascending[:c.schedule.boundary], s.ascending[c.schedule.boundary:c.size]
	if c.rank >= c.schedule.boundary {
		own, other = other, own
	}
	return groups{whole: c, own: c.among(own, c.rank-own[0]).withInPlace(false), other: other}
}

func (g *groups) isLeader() bool { return g.own.rank == 0 }

func runBetweenGroups(c view) {
	g, a := groupsOf(c), c.action()
	switch pattern := a.Kind.Pattern(); {
	case a.Root == tracing.ProcNull:
	case pattern.HasRoot() && c.rank == c.root:
		g.beRoot(pattern)
	case pattern.HasRoot():
		g.serveRoot(pattern)
	case pattern == tracing.Barrier:
		binomialGather(g.own)
		g.exchangeLeaders()
		binomialBcast(g.own)
	case pattern == tracing.Allreduce:
		g.reduce()
		g.exchangeLeaders()
		g.bcast()
	case pattern == tracing.Allgather:
		binomialGather(g.own)
		g.whole.count *= int64(g.own.size)
		g.exchangeLeaders()
		g.own = g.own.ofBytes(int64(len(g.other)) * a.RecvBytes())
		g.bcast()
	case pattern == tracing.Allgatherv:
		g.allgatherv()
	case pattern == tracing.ReduceScatter:
		g.reduceScatter()
	default:
		g.postEach(Irecv, c.receivedIfAny)
		g.postEach(Isend, c.sentIfAny)
		c.waitall()
	}
}

func (g *groups) beRoot(pattern tracing.Kind) {
	c := &g.whole
	switch pattern {
	case tracing.Bcast:
		c.send(g.other[0], c.bytes())
	case tracing.Scatter:
		c.send(g.other[0], int64(len(g.other))*c.bytes())
	case tracing.Scatterv:
		g.postEach(Isend, c.sentIfAny)
	case tracing.Gatherv:
		g.postEach(Irecv, c.receivedIfAny)
	default:
		c.recv(g.other[0])
	}
	c.waitall()
}

// serveRoot is the part of the group that the root is not in.
func (g *groups) serveRoot(pattern tracing.Kind) {
	c := &g.whole
	root := tracing.NoRank // to which only the leader talks
	if g.isLeader() {
		root = c.root
	}
	switch pattern {
	case tracing.Bcast:
		c.recv(root)
		g.bcast()
	case tracing.Scatter:
		c.recv(root)
		binomialScatter(g.own)
	case tracing.Reduce:
		g.reduce()
		c.send(root, c.bytes())
	case tracing.Gather:
		binomialGather(g.own)
		c.send(root, g.own.allBytes())
	case tracing.Scatterv:
		c.post(Recv, c.root, ifAny(c.action().RecvCount, 0))
	case tracing.Gatherv:
		c.post(Send, c.root, ifAny(c.count, c.unit))
	}
}

// allgatherv has each leader gather the other group's blocks, and broadcast them in its own.
func (g *groups) allgatherv() {
	c := &g.whole
	c.isend(g.other[0], ifAny(c.count, c.unit))
	if g.isLeader() {
		g.postEach(Irecv, c.receivedIfAny)
	}
	c.waitall()
	g.own = g.own.ofBytes(g.receivedFrom(g.other))
	g.bcast()
}

// reduceScatter has each leader hand out the other group's result. The shares are those of the caller's own group.
func (g *groups) reduceScatter() {
	all := g.receivedFrom(g.own.group)
	g.whole, g.own = g.whole.ofBytes(all), g.own.ofBytes(all)
	g.reduce()
	g.exchangeLeaders()
	fanOut(g.own, Isend, func(r rank) int64 { return g.whole.receivedIfAny(g.own.group[r]) })
}

// receivedFrom adds up the receive counts of a group, in bytes.
func (g *groups) receivedFrom(group []rank) int64 {
	blocks := g.whole.received()
	return blocks.count(group[0], rank(len(group))) * blocks.unit
}

func (g *groups) exchangeLeaders() {
	if g.isLeader() {
		g.whole.exchange(g.other[0], g.whole.bytes())
	}
}

// postEach posts a send or a receive for each rank of the other group.
func (g *groups) postEach(opcode Opcode, bytes sizes) {
	n := rank(len(g.other))
	for i := range rounds(&g.whole, n) {
		peer := g.other[(g.own.rank+i)%n] // so that not all begin with the same one
		g.whole.post(opcode, peer, bytes(peer))
	}
}

func (g *groups) bcast()  { g.within(tracing.Bcast, binomialBcast) }
func (g *groups) reduce() { g.within(tracing.Reduce, binomialReduce) }

// within runs a collective in the caller's group, as the library chooses. SimGrid has no inter-communicators, and gets the plain one.
func (g *groups) within(kind tracing.Kind, plain func(view)) {
	switch c := g.own.as(kind, g.own.count); {
	case c.size == 1:
	case c.schedule.selector.release.library == SimGrid:
		plain(c)
	default:
		call(c)
	}
}
