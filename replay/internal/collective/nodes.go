package collective

import "github.com/retrace-mpi/retrace/tracing"

// Nodes says which ranks of a communicator share a host. Nodes are numbered in
// the order of their leaders, and a node's leader is its lowest rank.
type Nodes struct {
	// members are the ranks of each node, ascending.
	members [][]rank
	leaders []rank
	// seats is indexed by rank.
	seats []seat
	// consecutive says that each node's ranks follow each other, and uniform that all nodes have equally many.
	consecutive, uniform bool

	// counted marks the ranks that have been in SimGrid's census, and runs
	// are the nodes that it then assumes. They are made when it first comes.
	counted []bool
	runs    *Nodes
}

// A seat is a rank's node, and its number among the members.
type seat struct{ node, local rank }

// NewNodes groups size ranks by their host.
func NewNodes(size tracing.Rank, host func(tracing.Rank) int32) *Nodes {
	n := &Nodes{seats: make([]seat, size), consecutive: true, uniform: true}
	numbers := map[int32]rank{}
	for r := range size {
		node, known := numbers[host(r)]
		if !known {
			node = rank(len(n.leaders))
			numbers[host(r)] = node
			n.members = append(n.members, nil)
			n.leaders = append(n.leaders, r)
		}
		n.seats[r] = seat{node, rank(len(n.members[node]))}
		n.members[node] = append(n.members[node], r)
		n.consecutive = n.consecutive && int(node) == len(n.leaders)-1
	}
	for _, members := range n.members {
		n.uniform = n.uniform && len(members) == len(n.members[0])
	}
	return n
}

// local returns the view of c's collective among the ranks of its node.
func (n *Nodes) local(c part) part {
	at := n.seats[c.rank]
	return c.among(n.members[at.node], at.local)
}

// top returns the view of c's collective among the leaders, and whether the caller is one.
func (n *Nodes) top(c part) (view part, isLeader bool) {
	at := n.seats[c.rank]
	return c.among(n.leaders, at.node), at.local == 0
}
