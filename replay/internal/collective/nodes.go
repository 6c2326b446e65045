package collective

import "github.com/retrace-mpi/retrace/tracing"

// Nodes says which ranks of a communicator share a host. Nodes are numbered in
// the order of their leaders, and a node's leader is its lowest rank.
type Nodes struct {
	// members are the ranks of each node, ascending.
	members [][]rank
	leaders []rank
	// layers lists, for each number that a rank can have on its node, the ranks that have it, ascending.
	layers [][]rank
	// locations is indexed by rank.
	locations []location
	// consecutive says that each node's ranks follow each other, and uniform that all nodes have equally many.
	consecutive, uniform bool

	// counted marks the ranks that have been in SimGrid's census, and runs
	// are the nodes that it then assumes. They are made when it first comes.
	counted []bool
	runs    *Nodes
}

// A location is a rank's node, its number among the members there, and its number in its layer.
type location struct{ node, local, across rank }

// NewNodes groups size ranks by their host.
func NewNodes(size tracing.Rank, host func(tracing.Rank) int32) *Nodes {
	n := &Nodes{locations: make([]location, size), consecutive: true, uniform: true}
	numbers := map[int32]rank{}
	for r := range size {
		node, known := numbers[host(r)]
		if !known {
			node = rank(len(n.members))
			numbers[host(r)] = node
			n.members = append(n.members, nil)
		}
		local := len(n.members[node])
		if local == len(n.layers) {
			n.layers = append(n.layers, nil)
		}
		n.locations[r] = location{node, rank(local), rank(len(n.layers[local]))}
		n.layers[local] = append(n.layers[local], r)
		n.members[node] = append(n.members[node], r)
		n.consecutive = n.consecutive && int(node) == len(n.members)-1
	}
	n.leaders = n.layers[0]
	for _, members := range n.members {
		n.uniform = n.uniform && len(members) == len(n.members[0])
	}
	return n
}

// local returns the view of c's collective among the ranks of its node.
func (n *Nodes) local(c view) view {
	at := n.locations[c.rank]
	return c.among(n.members[at.node], at.local)
}

// across returns the view of c's collective among the ranks of the caller's layer.
func (n *Nodes) across(c view) view {
	at := n.locations[c.rank]
	return c.among(n.layers[at.local], at.across)
}

// top returns the view of c's collective among the leaders, if the caller is one.
func (n *Nodes) top(c view) (top view, isLeader bool) {
	return n.across(c), n.locations[c.rank].local == 0
}

// sharesHosts reports whether c is a whole call in which some host has several ranks.
func sharesHosts(c view) bool { return c.group == nil && len(c.schedule.nodes.leaders) < int(c.size) }
