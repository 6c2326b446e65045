package collective

import (
	"sync"

	"github.com/retrace-mpi/retrace/tracing"
)

// noSsendSince is the release from which MPICH's gatherv no longer uses synchronous sends.
var noSsendSince = version{4, 3, 0}

func mpichRelease(name string, since version) *release {
	return &release{MPICH, name, since, sync.OnceValue(func() library { return merge(recvFirst, mpich(since), mpichNonBlocking(since), common) })}
}

// mpich returns the blocking collectives of MPICH with the ch4 device. Where ranks share a host, five of them run as "smp".
func mpich(v version) library {
	return library{
		tracing.Barrier: {
			algorithms: []algorithm{
				{name: "dissemination", run: disseminationBarrier},
				{name: "smp", run: smpBarrier, frame: true},
			},
			choose: func(c view) string {
				if sharesHosts(c) {
					return "smp"
				}
				return "dissemination"
			},
		},
		tracing.Bcast: {
			algorithms: []algorithm{
				{name: "binomial", run: binomialBcast},
				{name: "scatter_recursive_doubling_allgather", run: func(c view) { scatterDoublingBcast(c.ofBytes(c.bytes())) }},
				{name: "scatter_ring_allgather", run: scatterRingBcast},
				{name: "smp", run: smpBcast, frame: true},
			},
			choose: func(c view) string {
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
		tracing.Reduce: mpichReduce(smpReduce, evenPieces),
		tracing.Allreduce: {
			algorithms: append(mpichAllreduces(evenPieces), algorithm{name: "smp", run: smpAllreduce, frame: true}),
			choose: func(c view) string {
				switch {
				case sharesHosts(c) && len(c.schedule.nodes.leaders) > 1 && c.commutes():
					return "smp"
				case c.bytes() <= 8 || !isBuiltIn(c):
					return "recursive_doubling"
				}
				return "reduce_scatter_allgather"
			},
			skip: isEmpty,
		},
		tracing.Alltoall: mpichAlltoall(newTable(choices{
			2: {0: "scattered", 32*kib + 1: "pairwise"},
			9: {0: "brucks", 257: "scattered", 32*kib + 1: "pairwise"},
		}).byMessage),
		tracing.ReduceScatter:      mpichReduceScatter(isShortInBytes),
		tracing.ReduceScatterBlock: mpichReduceScatter(isShortInBytes),
		tracing.Scan:               mpichScan(smpScan),
		tracing.Allgather:          mpichAllgather,
		tracing.Allgatherv:         mpichAllgatherv(func(c view) { piecewiseRing(c, 32*kib) }),
		tracing.Alltoallv:          mpichAlltoallv,
		tracing.Exscan:             mpichExscan,
		tracing.Gather:             mpichGather,
		tracing.Scatter:            mpichScatter,
		tracing.Gatherv:            mpichGatherv(v),
		tracing.Scatterv:           mpichScatterv,
	}
}

// mpichNonBlocking returns MPICH's non-blocking collectives. They have the blocking algorithms, with a few other limits.
func mpichNonBlocking(v version) library {
	return library{
		tracing.Ibarrier: only("dissemination", disseminationBarrier),
		tracing.Ibcast: {
			algorithms: []algorithm{
				{name: "binomial", run: binomialIbcast},
				{name: "scatter_recursive_doubling_allgather", run: scatterDoublingIbcast},
				{name: "scatter_ring_allgather", run: scatterRingIbcast},
				{name: "smp", run: smpIbcast, frame: true},
			},
			choose: func(c view) string {
				switch {
				case sharesHosts(c):
					return "smp"
				case isShortBcast(c):
					return "binomial"
				case isPow2(c.size) && c.bytes() < 512*kib:
					return "scatter_recursive_doubling_allgather"
				}
				return "scatter_ring_allgather"
			},
		},
		tracing.Ireduce: mpichReduce(reduceTowardsRoot, longerLastPiece),
		tracing.Iallreduce: {
			algorithms: mpichAllreduces(longerLastPiece),
			choose: func(c view) string {
				if c.bytes() <= 2*kib || !isBuiltIn(c) {
					return "recursive_doubling"
				}
				return "reduce_scatter_allgather"
			},
		},
		tracing.Ialltoall: mpichAlltoall(func(c view) string {
			switch {
			case c.size > 8 && c.count <= 256: // elements, where the blocking one counts bytes
				return "brucks"
			case c.bytes() <= 32*kib:
				return "scattered"
			}
			return "pairwise"
		}),
		tracing.IreduceScatter:      mpichReduceScatter(isShortInBytes),
		tracing.IreduceScatterBlock: mpichReduceScatter(func(c view) bool { return c.count < 512*kib }),
		tracing.Iscan:               mpichScan(smpIscan),
		tracing.Iallgather:          mpichAllgather,
		tracing.Iallgatherv:         mpichAllgatherv(func(c view) { ringOfLargePieces(c, 32*kib) }),
		tracing.Ialltoallv:          mpichAlltoallv,
		tracing.Iexscan:             mpichExscan,
		tracing.Igather:             mpichGather,
		tracing.Iscatter:            mpichScatter,
		tracing.Igatherv:            mpichGatherv(v),
		tracing.Iscatterv:           mpichScatterv,
	}
}

// scatteredWidth is how many ranks the scattered all-to-all trades with at once.
const scatteredWidth = 32

// These menus serve a blocking collective and its non-blocking form alike.
var (
	mpichAllgather = mpichAllgathers(copyOwn, nil, ringAllgather).unless(eitherIsEmpty)
	mpichAlltoallv = withOwnCopy("scattered", func(c view) { sparseWindows(c, scatteredWidth) }).withInPlace(serialAlltoall)
	mpichScatterv  = withOwnCopy("linear", func(c view) { sparseScatter(c, Isend) })

	mpichExscan = menu{
		algorithms: []algorithm{{name: "recursive_doubling", before: prepareDoubling, run: doublingScan}},
		skip:       isEmpty,
	}
	mpichGather = menu{
		algorithms: []algorithm{{name: "binomial", before: prepareMPICHGather, run: binomialGather}},
		skip:       isEmpty,
	}
	mpichScatter = menu{
		algorithms: []algorithm{{name: "binomial", before: prepareMPICHScatter, run: binomialScatter, after: finishBinomialScatter}},
		skip:       isEmpty,
	}
)

// isBuiltIn reports whether MPICH may cut the message of a reduction between any two elements.
func isBuiltIn(c view) bool { return !c.action().UserDefined && c.commutes() }

func isShortInBytes(c view) bool { return c.bytes() < 512*kib }

// These cut a message into a piece for each member of a fold.
func evenPieces(c view) blocks      { return c.cut(floorPow2(c.size)) }
func longerLastPiece(c view) blocks { return c.cutDown(floorPow2(c.size)) }

func mpichReduce(smp func(view), pieces func(view) blocks) menu {
	return menu{
		algorithms: []algorithm{
			{name: "binomial", before: copyOperand, run: mpichBinomialReduce},
			{name: "reduce_scatter_gather", before: prepareFoldedReduce, run: func(c view) { piecewiseReduce(c, pieces(c)) },
				instead: when(fewerThanMembers, "binomial")},
			{name: "smp", run: smp, frame: true},
		},
		choose: func(c view) string {
			switch {
			case sharesHosts(c) && c.commutes():
				return "smp"
			case c.bytes() <= 2*kib || !isBuiltIn(c):
				return "binomial"
			}
			return "reduce_scatter_gather"
		},
		skip: isEmpty,
	}
}

func mpichAllreduces(pieces func(view) blocks) []algorithm {
	return []algorithm{
		{name: "recursive_doubling", before: prepareDoublingAllreduce, run: doublingAllreduce},
		{name: "reduce_scatter_allgather", before: prepareFoldedAllreduce, run: func(c view) { piecewiseAllreduce(c, pieces(c)) },
			instead: when(fewerThanMembers, "recursive_doubling")},
	}
}

func mpichReduceScatter(isShort func(view) bool) menu {
	return menu{
		algorithms: []algorithm{
			{name: "recursive_halving", before: prepareHalving, run: recursiveHalving, after: finishHalving},
			{name: "pairwise", before: preparePairwise, run: shiftShares, after: finishPairwise},
			{name: "recursive_doubling", before: prepareDoubling, run: doublingReduceScatter, after: copyShare},
			{name: "noncommutative", before: prepareButterfly, run: func(c view) { butterfly(c, false) }, after: copyShare,
				instead: when(lacksEqualHalves, "recursive_doubling")},
		},
		choose: func(c view) string {
			switch {
			case !c.commutes():
				return "noncommutative"
			case isShort(c):
				return "recursive_halving"
			}
			return "pairwise"
		},
		skip: isEmpty,
	}
}

func lacksEqualHalves(c view) bool {
	shares := c.received()
	least, most := shares.extremes()
	return !isPow2(c.size) || least != most
}

func mpichScan(smp func(view)) menu {
	return menu{
		algorithms: []algorithm{
			{name: "recursive_doubling", before: prepareDoublingScan, run: doublingScan},
			{name: "smp", run: smp, frame: true},
		},
		choose: func(c view) string {
			if sharesHosts(c) && c.schedule.nodes.consecutive && !isEmpty(c) {
				return "smp"
			}
			return "recursive_doubling"
		},
		skip: isEmpty,
	}
}

func mpichAlltoall(choose rule) menu {
	return menu{
		algorithms: []algorithm{
			{name: "brucks", before: duplicateAll, run: bruckAlltoall, after: rotateTwice},
			{name: "scattered", before: copyOwn, run: func(c view) { windows(c, scatteredWidth, 1, c.message) }},
			{name: "pairwise", before: copyOwn, run: pairMessage},
		},
		choose:  choose,
		inPlace: inPlace(serialAlltoall),
		skip:    eitherIsEmpty,
	}
}

// mpichAllgathers takes what the two allgathers do differently: the local work around recursive doubling, and the ring.
func mpichAllgathers(beforeDoubling, afterDoubling, ring func(view)) menu {
	return menu{
		algorithms: []algorithm{
			{name: "recursive_doubling", before: beforeDoubling, run: doublingAllgather, after: afterDoubling, needs: powerOfTwo},
			{name: "brucks", before: copyOwnToWorkBuffer, run: bruckAllgather, after: copyBlocksOut},
			{name: "ring", before: copyOwn, run: ring},
		},
		choose: func(c view) string {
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

func mpichAllgatherv(ring func(view)) menu {
	return mpichAllgathers(copyOwnToWorkBuffer, copyBlocksOut, ring).unless(receivesNothing)
}

func mpichGatherv(v version) menu {
	return withOwnCopy("linear", func(c view) {
		if c.size >= 32 && !v.atLeast(noSsendSince) {
			sparseGather(c, Ssend, Irecv)
		} else {
			sparseGather(c, Send, Irecv)
		}
	})
}

func isShortBcast(c view) bool { return c.size < 8 || c.bytes() < 12*kib }

// mpichBinomialReduce keeps the order of the ranks, where the operation needs it, by a tree from rank 0.
func mpichBinomialReduce(c view) {
	arrived := func(c view, child rank) {
		if child == c.rank+1 {
			c.allocate(c.bytes())
		}
		c.combine(c.bytes(), child)
	}
	if c.commutes() {
		ascend(c.fromRoot(), Send, c.bytes(), arrived)
		return
	}
	ascend(c, Send, c.bytes(), arrived)
	c.pass(0, c.root, c.bytes())
}

func binomialIbcast(c view) {
	c = c.fromRoot()
	descendBinomial(&c, Isend, c.message)
	c.waitall()
}

// scatterAhead is scatterBlocks for a schedule that is planned before anything is received. A rank
// takes it that it will hold all blocks from its own on, so its farthest child gets the rest of the message.
func scatterAhead(c view) (view, blocks) {
	c = c.ofBytes(c.bytes()).fromRoot()
	owned := c.cutUp()
	descendBinomial(&c, Isend, func(x rank) int64 {
		n := x & -x
		if 2*n >= subtree(x-n, c.size) {
			n = c.size
		}
		return ifAny(owned.count(x, n), 1)
	})
	return c, owned
}

func scatterDoublingIbcast(c view) {
	fromRoot, owned := scatterAhead(c)
	doubling(fromRoot, owned.group, false)
}

func scatterRingIbcast(c view) {
	fromRoot, owned := scatterAhead(c)
	ringForward(fromRoot, owned, fromRoot.rank)
}
