package collective

import "github.com/retrace-mpi/retrace/tracing"

// mpich holds the blocking collectives of MPICH 4.0 with the ch4 device. Where
// ranks share a host, five of them run as "smp": on each host and among the
// hosts' leaders, each time with an algorithm that is chosen for that group.
var mpich = library{
	tracing.Barrier: {
		algorithms: []algorithm{
			{name: "dissemination", run: disseminationBarrier},
			{name: "smp", run: smpBarrier, frame: true},
		},
		choose: func(c part) string {
			if sharesHosts(c) {
				return "smp"
			}
			return "dissemination"
		},
	},
	tracing.Bcast: {
		algorithms: []algorithm{
			{name: "binomial", run: binomialBcast},
			{name: "scatter_recursive_doubling_allgather", run: func(c part) { scatterDoublingBcast(c.ofBytes(c.bytes())) }},
			{name: "scatter_ring_allgather", run: scatterRingBcast},
			{name: "smp", run: smpBcast, frame: true},
		},
		choose: func(c part) string {
			switch {
			case sharesHosts(c) && (isShortBcast(c) || isPow2(c.size) && c.bytes() < 512*kib):
				return "smp"
			case c.size < 8 || c.bytes() <= 12*kib:
				return "binomial"
			case isPow2(c.size) && c.bytes() <= 512*kib:
				return "scatter_recursive_doubling_allgather"
			}
			return "scatter_ring_allgather"
		},
		skip: isEmpty,
	},
	tracing.Reduce: {
		algorithms: []algorithm{
			{name: "binomial", run: binomialReduce},
			{name: "reduce_scatter_gather", run: func(c part) { piecewiseReduce(c, c.cut(floorPow2(c.size))) },
				instead: when(fewerThanMembers, "binomial")},
			{name: "smp", run: smpReduce, frame: true},
		},
		choose: func(c part) string {
			switch {
			case sharesHosts(c):
				return "smp"
			case c.bytes() <= 2*kib:
				return "binomial"
			}
			return "reduce_scatter_gather"
		},
		skip: isEmpty,
	},
	tracing.Allreduce: {
		algorithms: []algorithm{
			{name: "recursive_doubling", run: doublingAllreduce},
			{name: "reduce_scatter_allgather", run: func(c part) { piecewiseAllreduce(c, c.cut(floorPow2(c.size))) },
				instead: when(fewerThanMembers, "recursive_doubling")},
			{name: "smp", run: smpAllreduce, frame: true},
		},
		choose: func(c part) string {
			switch {
			case sharesHosts(c) && len(c.schedule.nodes.leaders) > 1:
				return "smp"
			case c.bytes() <= 8:
				return "recursive_doubling"
			}
			return "reduce_scatter_allgather"
		},
		skip: isEmpty,
	},
	tracing.Scan: {
		algorithms: []algorithm{
			{name: "recursive_doubling", run: doublingScan},
			{name: "smp", run: smpScan, frame: true},
		},
		choose: func(c part) string {
			if sharesHosts(c) && c.schedule.nodes.consecutive && !isEmpty(c) {
				return "smp"
			}
			return "recursive_doubling"
		},
		skip: isEmpty,
	},
	tracing.Alltoall: {
		algorithms: []algorithm{
			{name: "brucks", run: bruckAlltoall},
			{name: "scattered", run: func(c part) { windows(c, scatteredWidth, 1, c.message) }},
			{name: "pairwise", run: pairMessage},
		},
		choose:  newTable("brucks scattered pairwise", "2: b 32769 c   9: a 257 b 32769 c").byMessage,
		inPlace: inPlace(serialAlltoall),
		skip:    eitherIsEmpty,
	},
	tracing.Allgather:          mpichAllgather(ringAllgather).unless(eitherIsEmpty),
	tracing.Allgatherv:         mpichAllgather(func(c part) { piecewiseRing(c, 32*kib) }).unless(receivesNothing),
	tracing.ReduceScatter:      mpichReduceScatter,
	tracing.ReduceScatterBlock: mpichReduceScatter,
	tracing.Alltoallv:          only("scattered", func(c part) { sparseWindows(c, scatteredWidth) }).withInPlace(serialAlltoall),
	tracing.Exscan:             only("recursive_doubling", doublingScan).unless(isEmpty),
	tracing.Gather:             only("binomial", binomialGather).unless(isEmpty),
	tracing.Scatter:            only("binomial", binomialScatter).unless(isEmpty),
	tracing.Gatherv:            only("linear", mpichGatherv),
	tracing.Scatterv:           only("linear", func(c part) { sparseScatter(c, Isend) }),
}

// scatteredWidth is how many ranks the scattered all-to-all trades with at once.
const scatteredWidth = 32

var mpichReduceScatter = menu{
	algorithms: []algorithm{
		{name: "recursive_halving", run: recursiveHalving},
		{name: "pairwise", run: shiftShares},
	},
	choose: newTable("recursive_halving pairwise", "2: a 512K b").byMessage,
	skip:   isEmpty,
}

func mpichAllgather(ring func(part)) menu {
	return menu{
		algorithms: []algorithm{
			{name: "recursive_doubling", run: doublingAllgather, needs: powerOfTwo},
			{name: "brucks", run: bruckAllgather},
			{name: "ring", run: ring},
		},
		choose: func(c part) string {
			switch b := c.received(); {
			case isPow2(c.size) && b.total*b.unit < 512*kib:
				return "recursive_doubling"
			case b.total*b.unit < 80*kib:
				return "brucks"
			}
			return "ring"
		},
	}
}

func mpichGatherv(c part) {
	if c.size >= 32 {
		sparseGather(c, Ssend, Irecv)
	} else {
		sparseGather(c, Send, Irecv)
	}
}

// sharesHosts reports whether c is a whole call in which some host has several ranks.
func sharesHosts(c part) bool { return c.group == nil && len(c.schedule.nodes.leaders) < int(c.size) }

func isShortBcast(c part) bool { return c.size < 8 || c.bytes() < 12*kib }

// callLocal runs c among the ranks of the caller's host, rooted at number root of them.
func callLocal(c part, root rank) { call(c.schedule.nodes.local(c).rootedAt(root)) }

// callTop runs c among the leaders, rooted at that of a node.
func callTop(c part, node rank) {
	if top, isLeader := c.schedule.nodes.top(c); isLeader {
		call(top.rootedAt(node))
	}
}

func smpBarrier(c part) {
	callLocal(c, 0)
	callTop(c, 0)
	callLocal(c.as(tracing.Bcast, 0).ofBytes(1), 0)
}

func smpBcast(c part) {
	nodes := c.schedule.nodes
	root := nodes.seats[c.root]
	localFirst := !isShortBcast(c) && root.local != 0 && nodes.seats[c.rank].node == root.node
	if isShortBcast(c) {
		c.pass(c.root, nodes.leaders[root.node], c.bytes())
	}
	if localFirst {
		callLocal(c, root.local)
	}
	callTop(c, root.node)
	if !localFirst {
		callLocal(c, 0)
	}
}

func smpReduce(c part) {
	seats := c.schedule.nodes.seats
	switch root := seats[c.root]; {
	case c.bytes() > 2*kib:
		callLocal(c, 0)
		callTop(c, 0)
		c.pass(0, c.root, c.bytes())
	case seats[c.rank].node == root.node:
		callTop(c, root.node)
		callLocal(c, root.local)
	default:
		callLocal(c, 0)
		callTop(c, root.node)
	}
}

func smpAllreduce(c part) {
	if reduce := c.as(tracing.Reduce, c.count); isEmpty(c) {
		binomialReduce(c.schedule.nodes.local(reduce)) // MPICH sends these empty messages
	} else {
		callLocal(reduce, 0)
	}
	callTop(c, 0)
	callLocal(c.as(tracing.Bcast, c.count), 0)
}

func smpScan(c part) {
	nodes := c.schedule.nodes
	local := nodes.local(c)
	call(local)
	local.pass(local.size-1, 0, c.bytes())
	if top, isLeader := nodes.top(c); isLeader {
		call(top)
		if top.rank+1 < top.size {
			top.send(top.rank+1, c.bytes())
		}
		top.recv(top.rank - 1)
	}
	bcast := local.as(tracing.Bcast, c.count)
	call(bcast.ofBytes(4))
	if nodes.seats[c.rank].node > 0 {
		call(bcast)
	}
}
