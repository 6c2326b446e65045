package collective

import "github.com/retrace-mpi/retrace/tracing"

// openmpi holds the blocking collectives of Open MPI 4.1 under its default rules, which segment nothing.
var openmpi = library{
	tracing.Barrier: {
		algorithms: []algorithm{
			{name: "linear", run: func(c part) { linearBarrier(c, Send) }},
			{name: "recursive_doubling", run: func(c part) { doublingBarrier(c, Ssend) }},
			{name: "bruck", run: disseminationBarrier},
			{name: "tree", run: treeBarrier},
		},
		choose: newTable("linear recursive_doubling bruck tree", `2: b   4: a   8: b   64: c   256: d   512: c   1024: d   4096: c`).byMessage,
	},
	tracing.Bcast: {
		algorithms: []algorithm{
			{name: "basic_linear", run: batchScatter},
			{name: "chain", run: bcastDown(chain)},
			{name: "pipeline", run: bcastDown(chain)},
			{name: "split_binary_tree", run: func(c part) { splitBcast(c, unsegmented) },
				instead: when(func(c part) bool { return c.count == 1 }, "chain")},
			{name: "binary_tree", run: bcastDown(binary)},
			{name: "binomial", run: bcastDown(highBinomial)},
			{name: "knomial", run: bcastDown(fourNomial)},
			{name: "scatter_allgather", run: scatterDoublingBcast, instead: when(fewerThanRanks, "basic_linear")},
		},
		choose: newTable("basic_linear chain pipeline split_binary_tree binary_tree binomial knomial scatter_allgather", `
			2: c 32 e 256 c 512 g 1K a 32K e 128K b 256K a 512K f 1M e   4: e 64 f 128 e 2K f 8K a 1M b
			8: g 8 e 64 g 4K e 16K f 32K a   16: g 4K f 1M h   32: f 2K g   64: g
			128: f 2 e 16K a 32K e 64K g   256: g 16K d 32K g   1024: g 512K h   2048: g 256K h
			4096: g 8K e 16K g 256K h`).byMessage,
		skip: isEmpty,
	},
	tracing.Reduce: {
		algorithms: []algorithm{
			{name: "linear", run: descendingReduce},
			{name: "chain", run: func(c part) { reduceUp(c, chain, unsegmented) }},
			{name: "pipeline", run: func(c part) { reduceUp(c, chain, unsegmented) }},
			{name: "binary", run: func(c part) { reduceUp(c, binary, unsegmented) }},
			{name: "binomial", run: func(c part) { reduceUp(c, lowBinomial, unsegmented) }},
			{name: "in-order_binary", run: inOrderReduce},
			{name: "rabenseifner", run: rabenseifnerReduce, instead: when(fewerThanMembers, "linear")},
		},
		choose: newTable("linear chain pipeline binary binomial in-order_binary rabenseifner", `
			2: g 8 d 16 c 32 a 256K c 512K b 1M c   4: d 4K b 64K e 256K a 512K e 1M a   8: d 8K e   16: d 4K e
			32: e   256: e 8K f 16K e   512: e   2048: e 512 f 1K e 8K f 16K e
			4096: e 16 f 32 e 1K f 2K e 8K f 16K e`).byMessage,
		skip: isEmpty,
	},
	tracing.Allreduce: {
		algorithms: []algorithm{
			{name: "basic_linear", run: linearAllreduce},
			{name: "nonoverlapping", run: reduceThenBcast},
			{name: "recursive_doubling", run: doublingAllreduce},
			{name: "ring", run: func(c part) { ringAllreduce(c, 1) }, instead: when(fewerThanRanks, "recursive_doubling")},
			{name: "segmented_ring", run: func(c part) { ringAllreduce(c, 1) }, instead: when(fewerThanRanks, "recursive_doubling")},
			{name: "rabenseifner", run: rabenseifnerAllreduce, instead: when(fewerThanMembers, "basic_linear")},
		},
		choose: newTable("nonoverlapping recursive_doubling ring segmented_ring rabenseifner", `
			2: c 8 b 4K c 8K b 16K c 64K d 256K e   4: c 16 b 8K e   8: b 8K e   16: d 64 b 4K e   32: d 128 e
			64: b 256K e   128: a 128K b 256K e   256: a 4K e   512: a 2K b 16K e   2048: a 2K d 4K b 16K e
			4096: a 2K d 16K b 32K e`).byMessage,
		skip: isEmpty,
	},
	tracing.Gather: {
		algorithms: []algorithm{
			{name: "basic_linear", run: serialGather},
			{name: "binomial", run: binomialGather},
			{name: "linear_sync", run: func(c part) { syncGather(c, unsegmented) }},
		},
		choose: newTable("basic_linear binomial linear_sync", `2: c 2 a 4 b 32K a 64K b 128K c   4: b 1K a 8K b 32K a 256K c   8: b   256: b 2K a 8K b   512: b`).byMessage,
		skip:   isEmpty,
	},
	tracing.Scatter: {
		algorithms: []algorithm{
			{name: "basic_linear", run: serialScatter},
			{name: "binomial", run: binomialScatter},
			{name: "linear_nb", run: batchScatter},
		},
		choose: newTable("basic_linear binomial linear_nb", `
			2: c 2 a 128K c 256K a   4: b 2K a 4K b 8K a 32K c 1M a   8: b 16K c 1M a   16: b 16K a 32K c
			32: b 512 c 8K b 16K c   64: b 512 c`).byMessage,
		skip: isEmpty,
	},
	tracing.Allgather: {
		algorithms: []algorithm{
			{name: "bruck", run: bruckAllgather},
			{name: "recursive_doubling", run: doublingAllgather, instead: when(func(c part) bool { return !isPow2(c.size) }, "bruck")},
			{name: "ring", run: ringAllgather},
			{name: "neighbor", run: neighborExchange, instead: when(ranksAreOdd, "ring")},
			{name: "two_proc", run: shiftMessage, needs: twoRanks},
		},
		choose: newTable("bruck recursive_doubling ring neighbor two_proc", `
			2: e   3: b   32: b 1K d 64K c   64: b 512 d 64K c   128: b 512 d 128K c 512K d 1M c
			256: b 32 a 128 b 1K d 128K c 512K d 1M c   512: b 64 a 256 b 2K d
			1024: b 4 a 8 b 16 a 32 b 256 a 512 b 4K d   2048: a 32 b 128 a 512 b 4K d
			4096: b 2 a 8 b 16 a 512 b 4K d`).byMessage,
		skip: eitherIsEmpty,
	},
	tracing.Allgatherv: {
		algorithms: []algorithm{
			{name: "default", run: gatherThenBcast},
			{name: "bruck", run: bruckAllgather},
			{name: "ring", run: ringAllgather},
			{name: "neighbor", run: neighborExchange, instead: when(ranksAreOdd, "ring")},
			{name: "two_proc", run: shiftMessage, needs: twoRanks},
		},
		choose: newTable("default bruck ring neighbor two_proc", `
			2: c 2K e 4K c 8K e   3: a 256 d 4K c 8K d 16K b 256K d   8: a 1K b   16: a 128 b 256K c
			32: a 256 b 8K c   64: a 256 b 4K c   128: b 1K d 64K c   256: b 1K c   512: b 512 a 1K b 4K d 1M c
			1024: b 4K d`).byMean,
		skip: receivesNothing,
	},
	tracing.Alltoall: {
		algorithms: []algorithm{
			{name: "linear", run: linearAlltoall},
			{name: "pairwise", run: shiftMessage},
			{name: "modified_bruck", run: bruckAlltoall},
			{name: "linear_sync", run: linearAlltoall},
			{name: "two_proc", run: shiftMessage, needs: twoRanks},
		},
		choose: newTable("linear pairwise modified_bruck linear_sync two_proc", `
			2: b 2 e 4 b 16 e 64 b 256 e 4K b 32K d 256K e 1M b   3: d 8K a 16K d 64K a 512K b 1M a
			8: d 256K a   16: d 4 c 512 d 8K a 32K d 256K a 512K d   32: c 512 a 512K d
			64: c 1K a 2K d 4K a 256K b   128: c 1K d 2K a 256K b   256: c 1K d 8K a 32K b
			512: c 512 d 8K a 16K d 128K a 256K b   1024: c 512 d 1K a 2K d 16K a 256K d
			2048: c 1K d 4K a 8K d 128K a   4096: c 2K d 8K a 16K d 32K a 64K d`).byMessage,
		inPlace: inPlace(mirroredAlltoall),
		skip:    eitherIsEmpty,
	},
	tracing.Alltoallv: {
		algorithms: []algorithm{
			{name: "basic_linear", run: linearAlltoallv},
			{name: "pairwise", run: func(c part) { shifts(c, c.action().SendBytesTo) }},
		},
		choose:  newTable("basic_linear pairwise", `2: b   4: a   64: b   128: a   256: b   1024: a`).byMessage,
		inPlace: inPlace(mirroredAlltoall),
	},
	tracing.ReduceScatter: {
		algorithms: []algorithm{
			{name: "non-overlapping", run: reduceThenScatterv},
			{name: "recursive_halving", run: recursiveHalving},
			{name: "ring", run: ringReduceScatter},
			{name: "butterfly", run: butterflyReduceScatter},
		},
		choose: newTable("non-overlapping recursive_halving ring butterfly", `
			2: c 64K d 128K c   4: a 8 b 256K c   8: b 256K c   32: a 64 b 2K d 512K c
			64: a 256 b 512 d 2K b 4K d   128: a 256 b 512 d   256: a 256 b 1K d   512: a 512 b 2K d 8K b 16K d
			1024: a 512 b 4K d 16K b 32K d   2048: a 512 b 4K d   4096: a 1K b 8K d`).byMessage,
		skip: isEmpty,
	},
	tracing.ReduceScatterBlock: {
		algorithms: []algorithm{
			{name: "basic_linear", run: reduceThenScatter},
			{name: "recursive_doubling", run: doublingReduceScatter},
			{name: "recursive_halving", run: recursiveHalving},
			{name: "butterfly", run: func(c part) { butterfly(c, !isPow2(c.size)) }},
		},
		choose: newTable("basic_linear recursive_doubling recursive_halving butterfly", `
			2: b 4 d 8 c 16 d 128 c 256 d 4K c 8K d 128K a   4: c 8 b 32 d 256 c 8K d 16K c 1M a
			8: a 4 c 32 d 128 c 512K a 4M d   16: a 32 c 512K a 2M c 4M d   32: c 4 a 16 d 64K a 256K d`).byShare,
		skip: isEmpty,
	},
	tracing.Gatherv:  only("linear", func(c part) { sparseGather(c, Send, Recv) }),
	tracing.Scatterv: only("linear", func(c part) { sparseScatter(c, Send) }),
	tracing.Scan:     only("linear", chainScan).unless(isEmpty),
	tracing.Exscan:   only("linear", chainScan).unless(isEmpty),
}

func bcastDown(t tree) func(part) {
	return func(c part) { relay(c.fromRoot(), t) }
}

func linearAllreduce(c part) {
	descendingReduce(c.as(tracing.Reduce, c.count))
	batchScatter(c.as(tracing.Bcast, c.count))
}

// gatherThenBcast broadcasts the gathered blocks as one element.
func gatherThenBcast(c part) {
	sparseGather(c.as(tracing.Gatherv, c.count), Send, Recv)
	b := c.received()
	c.unit = b.total * b.unit
	call(c.as(tracing.Bcast, 1))
}

func reduceThenScatterv(c part) {
	call(c.as(tracing.Reduce, c.count))
	fanOut(c.as(tracing.Scatterv, 0), Send, c.receivedIfAny)
}

func reduceThenScatter(c part) {
	call(c.as(tracing.Reduce, c.count))
	call(c.as(tracing.Scatter, c.count/int64(c.size)))
}
