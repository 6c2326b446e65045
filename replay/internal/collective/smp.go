package collective

import "github.com/retrace-mpi/retrace/tracing"

// This file holds MPICH's collectives on two levels: among the ranks of each host,
// and among the hosts' leaders, each time with an algorithm that is chosen for that group.

// callLocal runs c among the ranks of the caller's host, rooted at number root of them.
func callLocal(c view, root rank) { call(c.schedule.nodes.local(c).rootedAt(root)) }

// callTop runs c among the leaders, rooted at that of a node.
func callTop(c view, node rank) {
	if top, isLeader := c.schedule.nodes.top(c); isLeader {
		call(top.rootedAt(node))
	}
}

func smpBarrier(c view) {
	callLocal(c, 0)
	callTop(c, 0)
	callLocal(c.as(tracing.Bcast, 0).ofBytes(1), 0)
}

// smpBcast has a root that is no leader send a short message to its leader, and broadcast a long one on its host.
func smpBcast(c view) {
	nodes := c.schedule.nodes
	root := nodes.locations[c.root]
	switch {
	case isShortBcast(c):
		smpIbcast(c)
	case root.local != 0 && nodes.locations[c.rank].node == root.node:
		callLocal(c, root.local)
		callTop(c, root.node)
	default:
		callTop(c, root.node)
		callLocal(c, 0)
	}
}

func smpIbcast(c view) {
	nodes := c.schedule.nodes
	root := nodes.locations[c.root]
	c.pass(c.root, nodes.leaders[root.node], c.bytes())
	callTop(c, root.node)
	callLocal(c, 0)
}

// allocateOnLeader gives the leader of the caller's host a buffer for a partial result, unless that is the root.
func allocateOnLeader(c view) {
	if c.schedule.nodes.locations[c.rank].local == 0 && c.rank != c.root {
		c.allocate(c.bytes())
	}
}

// smpReduce takes a long message to rank 0, and from there to the root.
func smpReduce(c view) {
	if c.bytes() <= 2*kib {
		reduceTowardsRoot(c)
		return
	}
	allocateOnLeader(c)
	callLocal(c.withInPlace(c.isInPlace() && c.root == 0), 0)
	callTop(c.withInPlace(true), 0)
	c.pass(0, c.root, c.bytes())
}

// reduceTowardsRoot reduces on the other hosts, then among the leaders, and last on the root's host.
func reduceTowardsRoot(c view) {
	locations := c.schedule.nodes.locations
	root := locations[c.root]
	allocateOnLeader(c)
	c.inPlace = c.isInPlace()
	if locations[c.rank].node == root.node {
		callTop(c, root.node)
		callLocal(c.withInPlace(c.inPlace || root.local == 0), root.local)
	} else {
		callLocal(c, 0)
		callTop(c, root.node)
	}
}

func smpAllreduce(c view) {
	if reduce := c.as(tracing.Reduce, c.count); isEmpty(c) {
		binomialReduce(c.schedule.nodes.local(reduce)) // MPICH sends these empty messages
	} else {
		callLocal(reduce, 0)
	}
	callTop(c.withInPlace(true), 0)
	callLocal(c.as(tracing.Bcast, c.count), 0)
}

// scanHosts scans on each host, and then the hosts' totals. It leaves each leader with the total of the hosts before it.
func scanHosts(c view) (local view) {
	nodes := c.schedule.nodes
	local = nodes.local(c)
	call(local)
	local.pass(local.size-1, 0, c.bytes())
	if top, isLeader := nodes.top(c); isLeader {
		c.allocate(c.bytes())
		c.allocate(c.bytes())
		call(top.withInPlace(false))
		if top.rank+1 < top.size {
			top.send(top.rank+1, c.bytes())
		}
		top.recv(top.rank - 1)
	}
	return local
}

// applyEarlierHosts broadcasts that total on each host that has one, and reduces it into each rank's result.
func applyEarlierHosts(c, bcast view) {
	if c.schedule.nodes.locations[c.rank].node > 0 {
		call(bcast)
		c.allocate(c.bytes())
		c.reduce(c.bytes())
	}
}

// smpScan first has each leader tell its host whether there is such a total.
func smpScan(c view) {
	bcast := scanHosts(c).as(tracing.Bcast, c.count)
	call(bcast.ofBytes(4))
	applyEarlierHosts(c, bcast)
}

func smpIscan(c view) { applyEarlierHosts(c, scanHosts(c).as(tracing.Ibcast, c.count)) }
