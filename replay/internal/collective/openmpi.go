package collective

import (
	"sync"

	"github.com/retrace-mpi/retrace/tracing"
)

// The releases in which Open MPI's collectives changed.
var (
	// alltoallv leaves out empty blocks, first in basic_linear and then in pairwise too.
	sparseLinearSince   = version{4, 1, 6}
	sparsePairwiseSince = version{5, 0, 3}
	hanSince            = version{5, 0, 0}
)

func openMPIRelease(name string, since version) *release {
	return &release{OpenMPI, name, since, sync.OnceValue(func() library {
		menus := merge(blockingSend, tuned(since), libnbc, common)
		if since.atLeast(hanSince) {
			addHan(menus)
		}
		return menus
	})}
}

// tuned returns the blocking collectives of Open MPI on one level, under its default rules, which segment nothing.
func tuned(v version) library {
	return library{
		tracing.Barrier: {
			algorithms: []algorithm{
				{name: "linear", run: func(c view) { linearBarrier(c, Send) }},
				{name: "recursive_doubling", run: func(c view) { doublingBarrier(c, Ssend) }},
				{name: "bruck", run: disseminationBarrier},
				{name: "tree", run: treeBarrier},
			},
			choose: tunedBarrier.byMessage,
		},
		tracing.Bcast: {
			algorithms: []algorithm{
				{name: "basic_linear", run: batchScatter},
				{name: "chain", run: bcastDown(chain)},
				{name: "pipeline", run: bcastDown(chain)},
				{name: "split_binary_tree", run: func(c view) { splitBcast(c, unsegmented) },
					instead: when(func(c view) bool { return c.count == 1 }, "chain")},
				{name: "binary_tree", run: bcastDown(binary)},
				{name: "binomial", run: bcastDown(highBinomial)},
				{name: "knomial", run: bcastDown(fourNomial)},
				{name: "scatter_allgather", run: scatterDoublingBcast, instead: when(fewerThanRanks, "basic_linear")},
			},
			choose: tunedBcast.byMessage,
			skip:   isEmpty,
		},
		tracing.Reduce: {
			algorithms: []algorithm{
				{name: "linear", run: descendingReduce},
				{name: "chain", run: func(c view) { reduceUp(c, chain, unsegmented) }},
				{name: "pipeline", run: func(c view) { reduceUp(c, chain, unsegmented) }},
				{name: "binary", run: func(c view) { reduceUp(c, binary, unsegmented) }},
				{name: "binomial", run: func(c view) { reduceUp(c, lowBinomial, unsegmented) }},
				{name: "in-order_binary", run: inOrderReduce},
				{name: "rabenseifner", before: prepareRabenseifner, run: rabenseifnerReduce, instead: when(fewerThanMembers, "linear")},
			},
			choose: byOperation(tunedReduce.byMessage, orderedReduce.byMessage),
			skip:   isEmpty,
		},
		tracing.Allreduce: {
			algorithms: []algorithm{
				{name: "basic_linear", run: linearAllreduce},
				{name: "nonoverlapping", run: reduceThenBcast},
				{name: "recursive_doubling", before: duplicateMessage, run: doublingAllreduce, after: finishAlternating},
				{name: "ring", before: prepareRingAllreduce, run: plainRingAllreduce, instead: when(fewerThanRanks, "recursive_doubling")},
				{name: "segmented_ring", before: prepareRingAllreduce, run: plainRingAllreduce, instead: when(fewerThanRanks, "recursive_doubling")},
				{name: "rabenseifner", before: prepareRabenseifner, run: rabenseifnerAllreduce, instead: when(fewerThanMembers, "basic_linear")},
			},
			choose: byOperation(tunedAllreduce.byMessage, orderedAllreduce.byMessage),
			skip:   isEmpty,
		},
		tracing.Gather: {
			algorithms: []algorithm{
				{name: "basic_linear", before: copyOwn, run: serialGather},
				{name: "binomial", before: prepareBinomialGather, run: binomialGather, after: rotateAtRoot},
				{name: "linear_sync", run: func(c view) { syncGather(c, unsegmented) }, after: copyOwn},
			},
			choose: tunedGather.byMessage,
			skip:   isEmpty,
		},
		tracing.Scatter: {
			algorithms: []algorithm{
				{name: "basic_linear", before: copyOwn, run: serialScatter},
				{name: "binomial", before: prepareBinomialScatter, run: binomialScatter, after: finishBinomialScatter},
				{name: "linear_nb", before: copyOwn, run: batchScatter},
			},
			choose: tunedScatter.byMessage,
			skip:   isEmpty,
		},
		tracing.Allgather: {
			algorithms: []algorithm{
				{name: "bruck", before: copyOwnToFront, run: bruckAllgather, after: rotateBack},
				{name: "recursive_doubling", before: copyOwn, run: doublingAllgather,
					instead: when(func(c view) bool { return !isPow2(c.size) }, "bruck")},
				{name: "ring", before: copyOwn, run: ringAllgather},
				{name: "neighbor", before: copyOwn, run: neighborExchange, instead: when(ranksAreOdd, "ring")},
				{name: "two_proc", run: shiftMessage, after: copyOwn, needs: twoRanks},
			},
			choose: tunedAllgather.byMessage,
			skip:   eitherIsEmpty,
		},
		tracing.Allgatherv: {
			algorithms: []algorithm{
				{name: "default", run: gatherThenBcast},
				{name: "bruck", before: copyOwn, run: bruckAllgather},
				{name: "ring", before: copyOwn, run: ringAllgather},
				{name: "neighbor", before: copyOwn, run: neighborExchange, instead: when(ranksAreOdd, "ring")},
				{name: "two_proc", run: shiftMessage, after: copyOwn, needs: twoRanks},
			},
			choose: tunedAllgatherv.byMean,
			skip:   receivesNothing,
		},
		tracing.Alltoall: {
			algorithms: []algorithm{
				{name: "linear", before: copyOwn, run: linearAlltoall},
				{name: "pairwise", run: shiftMessage, after: copyOwn},
				{name: "modified_bruck", before: duplicateAll, run: bruckAlltoall, after: copyAll},
				{name: "linear_sync", before: copyOwn, run: linearAlltoall},
				{name: "two_proc", run: shiftMessage, after: copyOwn, needs: twoRanks},
			},
			choose:  tunedAlltoall.byMessage,
			inPlace: inPlace(mirroredAlltoall),
			skip:    eitherIsEmpty,
		},
		tracing.Alltoallv: openMPIAlltoallv(v),
		tracing.Alltoallw: withOwnCopy("linear", sparseLinearAlltoallv).withInPlace(mirroredAlltoall),
		tracing.ReduceScatter: {
			algorithms: []algorithm{
				{name: "non-overlapping", run: reduceThenScatterv},
				{name: "recursive_halving", before: prepareHalving, run: recursiveHalving, after: finishHalving},
				{name: "ring", before: prepareRingReduceScatter, run: ringReduceScatter, after: copyShare},
				{name: "butterfly", before: prepareButterfly, run: butterflyReduceScatter, after: finishButterfly},
			},
			choose: byOperation(tunedReduceScatter.byMessage, always("non-overlapping")),
			skip:   isEmpty,
		},
		tracing.ReduceScatterBlock: {
			algorithms: []algorithm{
				{name: "basic_linear", run: reduceThenScatter},
				{name: "recursive_doubling", before: prepareDoubling, run: doublingReduceScatter, after: copyShare},
				{name: "recursive_halving", before: prepareHalving, run: recursiveHalving, after: finishHalving},
				{name: "butterfly", before: prepareButterfly, run: blockButterfly},
			},
			choose: byOperation(tunedReduceScatterBlock.byShare, always("basic_linear")),
			skip:   isEmpty,
		},
		tracing.Gatherv:  withOwnCopy("linear", func(c view) { sparseGather(c, Send, Recv) }),
		tracing.Scatterv: withOwnCopy("linear", func(c view) { sparseScatter(c, Send) }),
		tracing.Scan:     withOwnCopy("linear", chainScan).unless(isEmpty),
		tracing.Exscan:   only("linear", chainExscan).unless(isEmpty),
	}
}

func openMPIAlltoallv(v version) menu {
	linear, pairwise := linearAlltoallv, func(c view) { shifts(c, c.action().SendBytesTo) }
	if v.atLeast(sparseLinearSince) {
		linear = sparseLinearAlltoallv
	}
	if v.atLeast(sparsePairwiseSince) {
		pairwise = sparseShifts
	}
	return menu{
		algorithms: []algorithm{
			{name: "basic_linear", before: copyOwn, run: linear},
			{name: "pairwise", before: copyOwn, run: pairwise},
		},
		choose:  tunedAlltoallv.byMessage,
		inPlace: inPlace(mirroredAlltoall),
	}
}

func bcastDown(t tree) func(view) {
	return func(c view) { forward(c.fromRoot(), t) }
}

func plainRingAllreduce(c view) { ringAllreduce(c, 1) }

func linearAllreduce(c view) {
	descendingReduce(c.as(tracing.Reduce, c.count))
	batchScatter(c.as(tracing.Bcast, c.count))
}

// gatherThenBcast broadcasts the gathered blocks as one element.
func gatherThenBcast(c view) {
	gather := c.as(tracing.Gatherv, c.count).withInPlace(false)
	copyOwn(gather)
	sparseGather(gather, Send, Recv)
	b := c.received()
	c.unit = b.total * b.unit
	call(c.as(tracing.Bcast, 1))
}

// reduceToWorkBuffer reduces all the shares of a reduce-scatter on rank 0.
func reduceToWorkBuffer(c view) {
	if c.rank == 0 && !c.inPlace {
		c.allocate(c.bytes())
	}
	call(c.as(tracing.Reduce, c.count))
}

func reduceThenScatterv(c view) {
	reduceToWorkBuffer(c)
	if c.rank == 0 {
		copyOwn(c)
	}
	fanOut(c.as(tracing.Scatterv, 0), Send, c.receivedIfAny)
}

func reduceThenScatter(c view) {
	c.inPlace = false
	reduceToWorkBuffer(c)
	call(c.as(tracing.Scatter, c.count/int64(c.size)))
}

// blockButterfly orders the shares so that, on a power of two of ranks, each ends at home.
func blockButterfly(c view) {
	butterfly(c, !isPow2(c.size))
	if isPow2(c.size) {
		copyShare(c)
	} else {
		finishButterfly(c)
	}
}
