package otf2

import (
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// This file holds what is particular to inter-communicators. In a collective, a rank's totals are
// over the ranks of the other group, so what one group has sent must be what the other has received.

// joinGroups has both groups meet in the call that makes their inter-communicator. Its collective event names only the caller's own.
func (r *rankReader) joinGroups(e *wire.Event) {
	c, call := r.comms.get(e.Ref), &r.call
	if c == nil || c.second == nil || !strings.HasPrefix(strings.ToLower(call.name()), "mpi_intercomm_create") {
		return
	}
	if _, _, ok := r.communicator(e.Ref); ok {
		a := tracing.NewAction(tracing.CommCreate)
		a.Comm = c.id
		r.add(&a)
		call.described = true
	}
}

// membersOfBoth returns the ranks of the world in an inter-communicator. Where one
// group is that of MPI_COMM_SELF, its member is the rank outside the other that uses it.
func (m *merger) membersOfBoth(c *comm) ([]tracing.Rank, error) {
	first, at := c.world, tracing.Position{File: m.definitionsPath()}
	if c.Type == wire.CommSelf {
		first = m.outsiders[c]
		if len(first) != 1 {
			return nil, damaged(at, "%d ranks use the inter-communicator %q as its group of one", len(first), c.name)
		}
	}
	if slices.ContainsFunc(first, c.isInSecond) {
		return nil, damaged(at, "the two groups of the inter-communicator %q have a rank in common", c.name)
	}
	return slices.Concat(first, c.second.world), nil
}

// findOutsiders lists, for each inter-communicator with a group of MPI_COMM_SELF, the ranks that use it and are not in the other.
func (m *merger) findOutsiders(ranks []program) {
	m.outsiders = map[*comm][]tracing.Rank{}
	for i := range ranks {
		for use := range ranks[i].draft.firstUses {
			c, rank := m.definedComms[use.comm], tracing.Rank(i)
			if c.second != nil && c.Type == wire.CommSelf && !c.isInSecond(rank) && !slices.Contains(m.outsiders[c], rank) {
				m.outsiders[c] = append(m.outsiders[c], rank)
			}
		}
	}
}

// rootIn returns the root that an event names, as a trace numbers it.
func (r *rankReader) rootIn(c *comm, me tracing.Rank, written uint32) tracing.Rank {
	switch {
	case c.second != nil && written == wire.RootIsSelf:
		return me
	case c.second != nil && written == wire.RootIsInGroup:
		return tracing.ProcNull
	}
	return r.peerIn(c, written)
}

// others returns the number of ranks in the group that a member is not in.
func (p *contribution) others() int64 {
	if p.me < p.comm.boundary() {
		return int64(p.comm.second.size())
	}
	return int64(p.comm.boundary())
}

// blocksBetweenGroups reads a contribution alone. The lists of a vector collective come later.
func (p *contribution) blocksBetweenGroups() blocks {
	isRoot := p.me == p.root
	send, recv := p.sent/p.others(), p.received/p.others()
	switch pattern := p.kind.Pattern(); {
	case p.root == tracing.ProcNull:
		return blocks{}
	case pattern == tracing.Bcast || pattern == tracing.Scatter:
		if !isRoot {
			send = p.received
		}
		return blocks{send: send, recv: send}
	case pattern == tracing.Reduce || pattern == tracing.Gather:
		if !isRoot {
			recv = p.sent
		}
		return blocks{send: recv, recv: recv}
	case pattern == tracing.Gatherv && !isRoot:
		return blocks{send: p.sent}
	case pattern == tracing.Scatterv && !isRoot:
		return blocks{recv: p.received}
	}
	return blocks{send: send, recv: recv}
}

// compareGroups gives the vector collectives their lists, from the records of all members.
func (s *sizer) compareGroups(first *contribution) {
	boundary := int(first.comm.boundary())
	sides := [2][]*contribution{s.members[:boundary], s.members[boundary:]}
	switch pattern := first.kind.Pattern(); {
	case pattern == tracing.Barrier || first.kind == tracing.CommCreate:
		return
	case !s.balances(sides[0], sides[1]) || !s.balances(sides[1], sides[0]):
		s.doubt = unbalancedGroups
		return
	case pattern == tracing.Alltoallv:
		s.alltoallvBetween(sides)
		return
	}
	for i, own := range sides {
		s.listBlocks(own, sides[1-i])
	}
}

// balances reports whether one group has received what the other has sent.
func (s *sizer) balances(senders, receivers []*contribution) bool {
	return sum(s.columnOf(senders, sent)) == sum(s.columnOf(receivers, received))
}

// columnOf has a field of each member of one group, and 0 for those of the other.
func (s *sizer) columnOf(group []*contribution, field func(*contribution) int64) []int64 {
	column := make([]int64, len(s.members))
	for _, p := range group {
		column[p.me] = field(p)
	}
	return column
}

// listBlocks gives the members of one group the blocks that the records of their peers tell.
func (s *sizer) listBlocks(own, other []*contribution) {
	var lists tracing.Extra
	switch own[0].kind {
	case tracing.Gatherv:
		lists.RecvCounts = s.columnOf(other, sent)
	case tracing.Scatterv:
		lists.SendCounts = s.columnOf(other, received)
	case tracing.Allgatherv:
		lists.RecvCounts = s.columnOf(other, func(p *contribution) int64 { return p.sent / p.others() })
	case tracing.ReduceScatter: // whose shares are those of the caller's own group
		lists.RecvCounts = s.columnOf(own, func(p *contribution) int64 { return p.received / p.others() })
	default:
		return
	}
	for _, p := range own {
		b := &s.blocks[p.me]
		switch {
		case !p.kind.HasRoot():
			b.recv = 0
			b.lists = &lists
		case p.me == p.root:
			*b = blocks{lists: &lists}
		}
	}
}

// alltoallvBetween spreads the totals of each group over the ranks of the other.
func (s *sizer) alltoallvBetween(sides [2][]*contribution) {
	if len(s.members) > maxSpreadRanks {
		s.doubt = wideTotals
		return
	}
	matrix := make([][]int64, len(s.members))
	for i, senders := range sides {
		room := s.columnOf(sides[1-i], received)
		left := sum(room)
		if left > 0 && len(senders) > 1 && len(sides[1-i]) > 1 {
			s.doubt = spreadTotals
		}
		for _, p := range senders {
			matrix[p.me] = apportion(p.sent, room, left)
			left -= p.sent
		}
	}
	s.setMatrix(matrix)
}

// shareRoot reports whether the members of a collective agree on its root.
func shareRoot(members []*contribution) bool {
	root := tracing.ProcNull
	return !slices.ContainsFunc(members, func(p *contribution) bool {
		if root == tracing.ProcNull {
			root = p.root
		}
		return p.root != root && p.root != tracing.ProcNull
	})
}
