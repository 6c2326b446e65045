package calibrate

import (
	"slices"
)

// collectiveNames are as settings and benchmarks have them.
var collectiveNames = map[opcode]string{
	opBarrier: "barrier", opBcast: "bcast", opReduce: "reduce", opAllreduce: "allreduce", opAllgather: "allgather",
	opAlltoall: "alltoall", opGather: "gather", opScatter: "scatter", opReduceScatter: "reduce_scatter",
}

// timeCollective does as benchmarks do: each rank times the call from the end of a barrier, and one figure is made of theirs.
func timeCollective(ranks int, op opcode, bytes int64, rounds int, ofRanks func([]float64) float64) observation {
	round := everyone(ranks, step{opcode: opBarrier}, step{opcode: op, amount: bytes})
	read := func(t timing) float64 {
		var seconds []float64
		for _, r := range firstRanks(ranks) {
			seconds = append(seconds, mean(t.lengths(r, 1, 1, 2)))
		}
		return ofRanks(seconds)
	}
	return observation{bytes: bytes, pattern: round.repeated(rounds), read: read, collective: collectiveNames[op]}
}

// measureCollectives times the main collectives among all ranks, and corrects them.
func (b *bench) measureCollectives() {
	m := &b.model
	if m.library == "" {
		return
	}
	var planned []observation
	s, deadline := b.simulation(), b.deadline
	b.deadline -= (deadline - b.machine.clock()) * 2 / 3 // the replays of many ranks take time too
	ops := []opcode{opAllreduce, opBcast, opAlltoall, opAllgather, opReduce, opBarrier}
	for bytes := int64(8); len(ops) > 0 && b.hasTime(); bytes *= 8 {
		ops = slices.DeleteFunc(ops, func(op opcode) bool {
			o, fits := b.planCollective(s, op, bytes)
			if fits {
				planned = append(planned, o)
			}
			return !fits
		})
	}
	b.deadline = deadline
	b.corrected = b.observe(planned)
	b.correct(poor) // less may be chance, and would be carried to sizes that were not timed
	for _, c := range curves(b.corrected) {
		m.fadeBeyond(c)
	}
}

// measureHanSetup times the first reduction on a new communicator against the second, if Open MPI's han runs them.
// It comes after all replays of the calibration, whose own communicator was set up long before.
func (b *bench) measureHanSetup() {
	if !slices.ContainsFunc(b.corrected, func(o observation) bool { return o.algorithm == "han" }) {
		return
	}
	ranks := len(b.model.placement)
	barrier, reduction := step{opcode: opBarrier}, step{opcode: opAllreduce, amount: 8}
	steps := everyone(ranks, step{opcode: opDuplicate}, barrier, reduction, barrier, reduction)
	b.model.cores.hanSetup = b.measure(steps, func(t timing) float64 {
		return t.lengths(0, 2, 2, len(steps[0]))[0] - t.lengths(0, 4, 4, len(steps[0]))[0]
	}, 7)
	b.model.show("mpi/han-setup")
}

// planCollective replays some calls, unless they are too large for the memory or the time.
func (b *bench) planCollective(s *simulation, op opcode, bytes int64) (o observation, fits bool) {
	ranks := len(b.model.placement)
	buffer, mostRounds := bytes, max(2, 20_000/ranks)
	if op == opAlltoall || op == opAllgather {
		buffer, mostRounds = bytes*int64(ranks), max(2, 20_000/ranks/ranks)
	}
	if buffer > largestMessage || op == opBarrier && bytes > 8 || !b.hasTime() {
		return o, false
	}
	plan := func(rounds int) observation {
		o := timeCollective(ranks, op, bytes, rounds, mean)
		o.curve = o.collective
		o.spansHosts, o.sharesHosts = len(b.model.nodes) > 1, len(b.model.fullest()) > 1
		b.fail(s.replay(&o))
		return o
	}
	seconds := plan(1).seconds
	return plan(min(max(roundsIn(0.03, seconds), 2), mostRounds)), seconds <= longEnough
}
