package collective

import "github.com/retrace-mpi/retrace/tracing"

// simgrid holds the algorithms of SimGrid 3.32 under its default selector. It
// sends empty messages like any other, unless an algorithm says otherwise.
var simgrid = library{
	tracing.Barrier: {algorithms: []algorithm{
		{name: "default", run: func(c view) { linearBarrier(c, Isend) }},
		{name: "ompi_basic_linear", run: func(c view) { linearBarrier(c, Isend) }},
		{name: "ompi_bruck", run: disseminationBarrier},
		{name: "ompi_recursivedoubling", run: func(c view) { doublingBarrier(c, Send) }},
		{name: "ompi_tree", run: treeBarrier},
	}},
	tracing.Bcast: {algorithms: []algorithm{
		{name: "default", run: binomialBcast},
		{name: "binomial_tree", run: binomialBcast},
		{name: "mvapich2_knomial_intra_node", run: knomialBcast},
		{name: "NTSB", run: func(c view) { streamBcast(c, heap) }},
		{name: "NTSL", run: func(c view) { streamBcast(c, chain) }},
		{name: "ompi_pipeline", run: pipelineBcast},
		{name: "ompi_split_bintree", run: func(c view) { splitBcast(c, splitSegment(c)) },
			instead: when(func(c view) bool { return c.count/2*c.unit < splitSegment(c) }, "binomial_tree")},
		{name: "scatter_rdb_allgather", run: func(c view) { scatterDoublingBcast(c.ofBytes(c.bytes())) },
			instead: when(func(c view) bool { return c.bytes() == 0 }, none.name)},
		{name: "scatter_LR_allgather", run: scatterRingBcast},
		{name: "mpich", run: censusBcast, frame: true},
	}},
	tracing.Reduce: {algorithms: []algorithm{
		{name: "default", run: batchReduce},
		{name: "binomial", run: binomialReduce, instead: when(isEmpty, none.name)},
		{name: "ompi_basic_linear", run: descendingReduce},
		{name: "ompi_binary", run: func(c view) { reduceUp(c, binary, 32*kib) }},
		{name: "ompi_binomial", run: func(c view) { reduceUp(c, lowBinomial, binomialSegment(c)) }},
		{name: "ompi_chain", run: func(c view) { reduceUp(c, manyChains, 64*kib) }},
		{name: "ompi_in_order_binary", run: inOrderReduce},
		{name: "ompi_pipeline", run: func(c view) { reduceUp(c, chain, pipelineSegment(c)) }},
		{name: "scatter_gather", run: scatterGatherReduce, instead: when(isEmpty, none.name)},
	}},
	tracing.Allreduce: {algorithms: []algorithm{
		{name: "default", run: defaultAllreduce},
		{name: "lr", run: logicalRingAllreduce, instead: when(fewerThanRanks, "redbcast")},
		{name: "ompi_ring_segmented", run: phasedRingAllreduce,
			instead: when(func(c view) bool { return c.bytes() < int64(c.size)*mib }, "lr")},
		{name: "rab_rdb", run: func(c view) { piecewiseAllreduce(c, c.cutDown(floorPow2(c.size))) }},
		{name: "rdb", run: doublingAllreduce},
		{name: "redbcast", run: func(c view) { reduceThenBcast(c.withInPlace(true)) }},
	}},
	tracing.ReduceScatter: {algorithms: []algorithm{
		{name: "default", run: defaultReduceScatter},
		{name: "mpich_pair", run: shiftShares, instead: when(isEmpty, none.name)},
		{name: "mpich_rdb", run: doublingReduceScatter},
		{name: "ompi_basic_recursivehalving", run: basicRecursiveHalving, instead: when(isEmpty, none.name)},
		{name: "ompi_butterfly", run: butterflyReduceScatter},
		{name: "ompi_ring", run: ringReduceScatter},
	}},
	tracing.Gather: {algorithms: []algorithm{
		{name: "default", run: batchGather},
		{name: "ompi_basic_linear", run: serialGather},
		{name: "ompi_binomial", run: binomialGather},
		{name: "ompi_linear_sync", run: func(c view) { syncGather(c, syncHead(c)) }},
	}},
	tracing.Scatter: {algorithms: []algorithm{
		{name: "default", run: batchScatter},
		{name: "ompi_basic_linear", run: serialScatter},
		{name: "ompi_binomial", run: func(c view) { descend(c.fromRoot(), lowBinomial, c.subtreeBytes) }},
		{name: "ompi_linear_nb", run: batchScatter},
	}},
	tracing.Allgather: {algorithms: []algorithm{
		{name: "default", run: directAllgather},
		{name: "bruck", run: bruckAllgather},
		{name: "ompi_neighborexchange", run: neighborExchange, instead: when(ranksAreOdd, "ring")},
		{name: "pair", run: pairMessage},
		{name: "rdb", run: doublingOfSent},
		{name: "ring", run: shiftMessage},
	}},
	tracing.Allgatherv: {algorithms: []algorithm{
		{name: "default", run: directAllgather},
		{name: "GB", run: gatherThenBcastLargest},
		{name: "mpich_rdb", run: doublingAllgather, instead: when(receivesNothing, none.name)},
		{name: "mpich_ring", run: func(c view) { ringOfLargePieces(c, 256*kib) }},
		{name: "ompi_bruck", run: bruckAllgather},
		{name: "ompi_neighborexchange", run: neighborExchange, instead: when(ranksAreOdd, "ring")},
		{name: "pair", run: pairMessage},
		{name: "ring", run: shiftMessage},
	}},
	tracing.Alltoall: {algorithms: []algorithm{
		{name: "default", instead: ompiSelector[tracing.Alltoall]},
		{name: "basic_linear", run: linearAlltoall},
		{name: "bruck", run: bruckInRecvType},
		{name: "mvapich2_scatter_dest", run: func(c view) { windows(c, 4, 0, c.message) }, instead: when(receivesNothing, none.name)},
		{name: "pair", run: pairMessage},
		{name: "ring", run: shiftMessage},
	}},
	tracing.Alltoallv: {algorithms: []algorithm{
		{name: "default", run: linearAlltoallv},
		{name: "bruck", run: func(c view) { windows(c, 4, 1, c.action().SendBytesTo) }},
		{name: "ompi_basic_linear", run: linearAlltoallv},
		{name: "pair", run: pairAlltoallv},
		{name: "ring", run: pairAlltoallv},
	}},
	tracing.Gatherv:  only("default", batchGather),
	tracing.Scatterv: only("default", batchScatterv),
	tracing.Scan:     only("default", directScan),
	tracing.Exscan:   only("default", directScan),

	tracing.Ibarrier:            only("default", directBarrier),
	tracing.Ibcast:              only("default", batchScatter),
	tracing.Ireduce:             only("default", batchReduce),
	tracing.Iallreduce:          only("default", directAllreduce),
	tracing.Iscan:               only("default", directScan),
	tracing.Iexscan:             only("default", directScan),
	tracing.Igather:             only("default", batchGather),
	tracing.Igatherv:            only("default", batchGather),
	tracing.Iscatter:            only("default", batchScatter),
	tracing.Iscatterv:           only("default", batchScatterv),
	tracing.Iallgather:          only("default", directAllgather),
	tracing.Iallgatherv:         only("default", directAllgather),
	tracing.Ialltoall:           only("default", linearAlltoall),
	tracing.Ialltoallv:          only("default", linearAlltoallv),
	tracing.IreduceScatter:      only("default", directReduceScatter),
	tracing.IreduceScatterBlock: only("default", directReduceScatter),
}

// withOwnCopies has every algorithm of a library begin by copying the rank's own block.
func withOwnCopies(l library) library {
	for _, m := range l {
		for i := range m.algorithms {
			m.algorithms[i].before = copyOwn
		}
	}
	return l
}

func directAllreduce(c view) {
	directAllgather(c)
	reduceOthers(c)
}

func directAllgather(c view) { sendsAndRecvs(c, c.message) }
func pairAlltoallv(c view)   { pairs(c, c.action().SendBytesTo) }

func directReduceScatter(c view) {
	shares := c.received()
	sendsAndRecvs(c, shares.bytes)
	c.reduce(int64(c.size-1) * shares.bytes(c.rank))
}

// directBarrier posts both halves of a linear barrier at once.
func directBarrier(c view) {
	if c.rank != 0 {
		c.exchange(0, 0)
		return
	}
	for peer := range c.others {
		c.irecv(peer)
	}
	batchScatter(c)
}

// directScan waits for its requests in the order of their posting.
func directScan(c view) {
	for peer := range c.others {
		if peer < c.rank {
			c.irecv(peer)
		} else {
			c.isend(peer, c.bytes())
		}
	}
	for i := range c.offsets {
		c.wait(int64(c.size - i))
	}
	// The first message of an exscan is its result so far.
	if c.kind.Pattern() == tracing.Exscan {
		c.reduce(int64(c.rank-1) * c.bytes())
	} else {
		c.reduce(int64(c.rank) * c.bytes())
	}
}

func defaultAllreduce(c view) {
	batchReduce(c.as(tracing.Reduce, c.count))
	binomialBcast(c.as(tracing.Bcast, c.count))
}

func defaultReduceScatter(c view) {
	const manyElements = 524288
	shares := c.received()
	switch least, most := shares.extremes(); {
	case least == most:
		batchReduce(c.as(tracing.Reduce, c.count))
		batchScatter(c.as(tracing.Scatterv, most))
	case c.count > manyElements:
		shiftShares(c)
	default:
		doublingReduceScatter(c)
	}
}

// knomialBcast sends to the children of the 4-nomial tree three at a time.
func knomialBcast(c view) {
	census(c)
	c = c.fromRoot()
	p := fourNomial(c.rank, c.size)
	c.recv(p.parent)
	for i := range rounds(&c, p.n) {
		c.isend(p.children[i], c.bytes())
		if i+1 == p.n || p.children[i+1] < p.children[i] {
			c.waitall()
		}
	}
}

// streamBcast sends segments down a tree from rank 0, whatever the root, with all their receives posted at once.
func streamBcast(c view, t tree) {
	const limit = 8 * kib
	c.pass(c.root, 0, c.bytes())
	if c.bytes() <= limit {
		descend(c, t, c.message)
		return
	}
	p := t(c.rank, c.size)
	each := segment(c.count, c.unit, limit).each
	full := c.count / each
	if c.rank != 0 {
		for range rounds(&c, full) {
			c.irecv(p.parent)
		}
	}
	if p.n > 0 {
		for i := range rounds(&c, full) {
			if c.rank != 0 {
				c.wait(full - i + i*int64(p.n))
			}
			for _, child := range p.children[:p.n] {
				c.isend(child, each*c.unit)
			}
		}
	}
	c.waitall()
	if c.count %= each; c.count > 0 {
		call(c)
	}
}

func pipelineBcast(c view) {
	limit := int64(128 * kib)
	switch ranks, bytes := float64(c.size), float64(c.bytes()); {
	case ranks < 1.6134e-6*bytes+2.1102:
	case ranks < 2.3679e-6*bytes+1.1787:
		limit = 64 * kib
	case ranks < 3.2118e-6*bytes+8.7936:
		limit = 16 * kib
	}
	c = c.fromRoot()
	message := segment(c.count, c.unit, limit)
	handOn := func(i int64) {
		if c.rank+1 < c.size {
			c.isend(c.rank+1, message.bytes(i))
			c.wait(1)
		}
	}
	if c.rank > 0 {
		receiveAhead(&c, message.n, func(int64) rank { return c.rank - 1 }, handOn)
		return
	}
	for i := range rounds(&c, message.n) {
		handOn(i)
	}
}

func splitSegment(c view) int64 {
	if c.bytes() < 370728 {
		return kib
	}
	return 8 * kib
}

func binomialSegment(c view) int64 {
	if float64(c.size) > 0.6016*float64(c.bytes())/kib+1.3496 && c.bytes() >= 2*kib && c.size >= 8 {
		return kib
	}
	return unsegmented
}

func pipelineSegment(c view) int64 {
	switch ranks, kibs := float64(c.size), float64(c.bytes())/kib; {
	case ranks > 0.0410*kibs+9.7128:
		return kib
	case ranks > 0.0033*kibs+1.6761:
		return 32 * kib
	}
	return 64 * kib
}

func syncHead(c view) int64 {
	if c.bytes() > 90*kib {
		return 32 * kib
	}
	return kib
}

func manyChains(x, size rank) treeNode { return chains(x, size, min(max(size/2, 1), 32)) }

func scatterGatherReduce(c view) {
	c.count = max(c.count, int64(c.size))
	piecewiseReduce(c, c.cutDown(floorPow2(c.size)))
}

// logicalRingAllreduce takes equal blocks twice round the ring, and leaves the remainder to another allreduce.
func logicalRingAllreduce(c view) {
	block := c.count / int64(c.size) * c.unit
	for k := range rounds(&c, 2*(c.size-1)) {
		c.sendrecv(c.shift(1), block, c.shift(-1))
		if k < c.size-1 {
			c.reduce(block)
		}
	}
	if c.count %= int64(c.size); c.count > 0 {
		call(c)
	}
}

// phasedRingAllreduce has about a mebibyte for each rank and phase. It rounds a half downwards.
func phasedRingAllreduce(c view) {
	phase := int64(c.size) * mib
	ringAllreduce(c, (c.bytes()+phase/2-1)/phase)
}

func basicRecursiveHalving(c view) {
	c.style = blockingSend
	halvingReduceScatter(c, true)
}

func doublingOfSent(c view) {
	b := c.repeated(c.count, c.unit)
	doubling(c, b.group, false)
}

// gatherThenBcastLargest broadcasts only as much as the largest block, as SimGrid does.
func gatherThenBcastLargest(c view) {
	batchGather(c.as(tracing.Gatherv, c.count))
	b := c.received()
	_, most := b.extremes()
	c.unit = b.unit
	call(c.as(tracing.Bcast, most))
}

// bruckInRecvType takes the send count in the receive datatype, as SimGrid does.
func bruckInRecvType(c view) {
	c.unit = c.action().RecvType.Size()
	bruckAlltoall(c)
}
