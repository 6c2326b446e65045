package collective

import "github.com/retrace-mpi/retrace/tracing"

// libnbc holds the non-blocking collectives of Open MPI 4.1, which also stand in for those of MPICH.
var libnbc = library{
	tracing.Ibarrier: only("bruck", disseminationBarrier),
	tracing.Ibcast: {
		algorithms: []algorithm{
			{name: "basic_linear", option: "linear", run: batchScatter},
			{name: "binomial", run: func(c part) { relay(c.swapRoot(), highBinomial) }},
		},
		choose: newTable("basic_linear binomial", "2: a   5: b").byMessage,
		skip:   isEmpty,
	},
	tracing.Ireduce: {
		algorithms: []algorithm{
			{name: "chain", run: chainIreduce},
			{name: "binomial", run: func(c part) { ascend(c.swapRoot(), Send, c.bytes()) }},
			{name: "rabenseifner", run: rabenseifnerReduce, instead: when(cannotHalve, "chain")},
		},
		choose: func(c part) string {
			switch {
			case !cannotHalve(c):
				return "rabenseifner"
			case c.size > 4 || c.bytes() < 64*kib:
				return "binomial"
			}
			return "chain"
		},
		skip: isEmpty,
	},
	tracing.Iallreduce: {
		algorithms: []algorithm{
			{name: "ring", run: ringIallreduce},
			{name: "binomial", run: binomialIallreduce},
			{name: "rabenseifner", run: rabenseifnerAllreduce, instead: when(fewerThanMembers, "ring")},
		},
		choose: func(c part) string {
			if c.size < 4 || c.bytes() < 64*kib || c.action().InPlace {
				return "binomial"
			}
			return "rabenseifner"
		},
		skip: isEmpty,
	},
	tracing.IreduceScatter:      only("binomial", binomialIreduceScatter).unless(isEmpty),
	tracing.IreduceScatterBlock: only("binomial", binomialIreduceScatter).unless(isEmpty),
	tracing.Igather:             only("linear", batchGather),
	tracing.Igatherv:            only("linear", batchGather),
	tracing.Iscatter:            only("linear", batchScatter),
	tracing.Iscatterv:           only("linear", batchScatterv),
	tracing.Iallgather:          only("linear", linearIallgather),
	tracing.Iallgatherv:         only("linear", linearIallgatherv),
	tracing.Ialltoall:           only("linear", func(c part) { recvsAndSends(c, c.bytes()) }).withInPlace(mirroredIalltoall),
	tracing.Ialltoallv:          only("linear", sparseAlltoallv).withInPlace(mirroredIalltoallv),
	tracing.Iscan:               only("linear", chainScan).unless(isEmpty),
	tracing.Iexscan:             only("linear", chainScan),
}

func cannotHalve(c part) bool { return c.size <= 2 || fewerThanMembers(c) }

// chainIreduce sends pieces of about 8 KiB up a chain. The last also takes the remainder.
func chainIreduce(c part) {
	c = c.swapRoot()
	n := max(ceilDiv(c.bytes(), 8*kib), 1)
	for i := range rounds(&c, n) {
		count := c.count / n
		if i == n-1 {
			count += c.count % n
		}
		if c.rank+1 < c.size {
			c.recv(c.rank + 1)
		}
		c.send(c.rank-1, count*c.unit)
	}
}

// binomialIallreduce waits for its send up one tree together with its receive down the other.
func binomialIallreduce(c part) {
	ascend(c, Isend, c.bytes())
	relay(c, highBinomial)
}

func ringIallreduce(c part) {
	b := c.cut(c.size)
	for k := range rounds(&c, 2*(c.size-1)) {
		c.trade(c.shift(1), b.bytes(c.shift(1-k%c.size)), c.shift(-1))
	}
}

func binomialIreduceScatter(c part) {
	shares := c.received()
	binomialReduce(c)
	fanOut(c, Isend, shares.bytes)
}

func linearIallgather(c part) {
	b := c.received()
	recvsAndSends(c, b.bytes(c.rank))
}

func linearIallgatherv(c part) {
	b := c.received()
	for i := range c.offsets {
		c.irecv(c.shift(-i))
		c.isend(c.shift(i), b.bytes(c.rank))
	}
	c.waitall()
}
