package collective

import "github.com/retrace-mpi/retrace/tracing"

// libnbc holds the non-blocking collectives of Open MPI.
var libnbc = library{
	tracing.Ibarrier: only("bruck", disseminationBarrier),
	tracing.Ibcast: {
		algorithms: []algorithm{
			{name: "basic_linear", option: "linear", run: batchScatter},
			{name: "binomial", run: func(c view) { forward(c.swapRoot(), highBinomial) }},
		},
		choose: newTable(choices{
			2: {0: "basic_linear"},
			5: {0: "binomial"},
		}).byMessage,
		skip: isEmpty,
	},
	tracing.Ireduce: {
		algorithms: []algorithm{
			{name: "chain", run: chainIreduce},
			{name: "binomial", before: setInPlaceAside, run: binomialIreduce},
			{name: "rabenseifner", before: prepareRabenseifnerIreduce, run: rabenseifnerReduce, instead: when(cannotHalve, "chain")},
		},
		choose: func(c view) string {
			switch {
			case !cannotHalve(c):
				return "rabenseifner"
			case c.size > 4 || c.bytes() < 64*kib || !c.commutes():
				return "binomial"
			}
			return "chain"
		},
		skip: isEmpty,
	},
	tracing.Iallreduce: {
		algorithms: []algorithm{
			{name: "ring", run: ringIallreduce},
			{name: "binomial", before: setInPlaceAside, run: binomialIallreduce},
			{name: "rabenseifner", before: prepareRabenseifner, run: rabenseifnerAllreduce, instead: when(fewerThanMembers, "ring")},
		},
		choose: func(c view) string {
			if c.size < 4 || c.bytes() < 64*kib || c.inPlace || !c.commutes() {
				return "binomial"
			}
			return "rabenseifner"
		},
		skip: isEmpty,
	},
	tracing.IreduceScatter:      only("binomial", binomialIreduceScatter).unless(isEmpty),
	tracing.IreduceScatterBlock: only("binomial", binomialIreduceScatter).unless(isEmpty),
	tracing.Igather:             withOwnCopy("linear", batchGather),
	tracing.Igatherv:            withOwnCopy("linear", batchGather),
	tracing.Iscatter:            withOwnCopy("linear", batchScatter),
	tracing.Iscatterv:           withOwnCopy("linear", batchScatterv),
	tracing.Iallgather:          withOwnCopy("linear", linearIallgather),
	tracing.Iallgatherv:         withOwnCopy("linear", linearIallgatherv),
	tracing.Ialltoall:           withOwnCopy("linear", func(c view) { recvsAndSends(c, c.bytes()) }).withInPlace(mirroredIalltoall),
	tracing.Ialltoallv:          withOwnCopy("linear", sparseAlltoallv).withInPlace(mirroredIalltoallv),
	tracing.Iscan:               withOwnCopy("linear", chainScan).unless(isEmpty),
	tracing.Iexscan:             only("linear", chainIexscan),
}

func cannotHalve(c view) bool { return c.size <= 2 || fewerThanMembers(c) || !c.commutes() }

// setInPlaceAside copies the operand of a reduction in place, since the receive buffer takes the first message.
func setInPlaceAside(c view) {
	if c.isInPlace() {
		c.duplicate(c.bytes())
	}
}

// prepareRabenseifnerIreduce allocates as one the two buffers of a rank that is not the root.
func prepareRabenseifnerIreduce(c view) {
	if c.rank == c.root {
		prepareRabenseifner(c)
		return
	}
	c.allocatePartly(2*c.bytes(), c.bytes()+rabenseifnerReceives(c))
	c.copy(c.bytes())
}

// intoOwnBuffer reduces the message of a child on a rank whose receive buffer takes turns with one work buffer.
// Which comes first depends on the height of the tree, so that the root ends in its receive buffer.
func intoOwnBuffer(c view, child rank) {
	if child == c.rank+1+ceilLog2(c.size)%2 && !c.inPlace {
		c.allocate(c.bytes())
	}
	c.reduce(c.bytes())
}

// intoWorkBuffers does so on a rank where the two halves of a work buffer take turns.
func intoWorkBuffers(c view, child rank) {
	if child <= c.rank+2 {
		c.allocatePartly(2*c.bytes(), c.bytes())
	}
	c.reduce(c.bytes())
}

// binomialIreduce keeps the order of the ranks, where the operation needs it, by a tree from rank 0.
func binomialIreduce(c view) {
	arrived := intoWorkBuffers
	if c.rank == c.root {
		arrived = intoOwnBuffer
	}
	if c.commutes() {
		ascend(c.swapRoot(), Send, c.bytes(), arrived)
		return
	}
	ascend(c, Send, c.bytes(), arrived)
	c.pass(0, c.root, c.bytes())
}

// chainIreduce sends pieces of about 8 KiB up a chain. The last also takes the remainder.
func chainIreduce(c view) {
	c = c.swapRoot()
	n := max(ceilDiv(c.bytes(), 8*kib), 1)
	for i := range rounds(&c, n) {
		count := c.count / n
		if i == n-1 {
			count += c.count % n
		}
		if c.rank+1 < c.size {
			c.recv(c.rank + 1)
			if c.rank > 0 || c.inPlace {
				c.allocatePartly(c.bytes(), count*c.unit)
			}
			c.reduce(count * c.unit)
		}
		c.send(c.rank-1, count*c.unit)
	}
}

// binomialIallreduce waits for its send up one tree together with its receive down the other.
func binomialIallreduce(c view) {
	ascend(c, Isend, c.bytes(), intoOwnBuffer)
	forward(c, highBinomial)
}

// ringIallreduce reduces in its first turn round the ring, and hands the results on in the second.
func ringIallreduce(c view) {
	b := c.cut(c.size)
	for k := range rounds(&c, 2*(c.size-1)) {
		c.sendrecv(c.shift(1), b.bytes(c.shift(1-k%c.size)), c.shift(-1))
		if k < c.size-1 {
			c.reduce(b.bytes(c.shift(-k)))
		}
	}
}

func binomialIreduceScatter(c view) {
	shares := c.received()
	ascend(c, Send, c.bytes(), intoWorkBuffers)
	if c.rank == 0 {
		copyShare(c)
	}
	fanOut(c, Isend, shares.bytes)
}

func linearIallgather(c view) {
	b := c.received()
	recvsAndSends(c, b.bytes(c.rank))
}

func linearIallgatherv(c view) {
	b := c.received()
	for i := range c.offsets {
		c.irecv(c.shift(-i))
		c.isend(c.shift(i), b.bytes(c.rank))
	}
	c.waitall()
}

// chainIexscan copies the operand on the last rank too, which has no use for it.
func chainIexscan(c view) {
	if c.rank == c.size-1 {
		c.duplicate(c.bytes())
	}
	chainExscan(c)
}
