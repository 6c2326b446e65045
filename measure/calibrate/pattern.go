package calibrate

import (
	"maps"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// An opcode is what a step does. c/perform.c has the same list.
type opcode uint8

const (
	opSend opcode = iota
	opRecv
	opIsend
	opIrecv
	opWaitall
	opPause  // outside MPI
	opLinger // inside MPI, without a receive
	opPoll   // so many tests that fail
	opReduceLocal
	opCopy
	opFresh     // allocates a buffer, touches it and frees it
	opDuplicate // the later steps are on a new communicator of all ranks
	opWindow    // makes one on all ranks, or else ends this step and all later ones at -1
	opLock      // exclusively
	opPut
	opUnlock
	opLockAll // with no check
	opFlushAll
	opUnlockAll
	opBarrier
	opBcast  // from its peer
	opReduce // to its peer
	opAllreduce
	opAllgather
	opAlltoall

	// Only others' benchmarks have these.
	opGather
	opScatter
	opReduceScatter
)

// A step is one call. Its amount is in bytes, or in nanoseconds for a pause.
type step struct {
	opcode opcode
	peer   tracing.Rank
	amount int64
}

func send(to tracing.Rank, bytes int64) step    { return step{opSend, to, bytes} }
func recv(from tracing.Rank, bytes int64) step  { return step{opRecv, from, bytes} }
func isend(to tracing.Rank, bytes int64) step   { return step{opIsend, to, bytes} }
func irecv(from tracing.Rank, bytes int64) step { return step{opIrecv, from, bytes} }
func pause(seconds float64) step                { return step{opcode: opPause, amount: int64(seconds * 1e9)} }
func linger(seconds float64) step               { return step{opcode: opLinger, amount: int64(seconds * 1e9)} }

var waitall = step{opcode: opWaitall}

// A pattern has the steps of the ranks that take part. They start together.
type pattern map[tracing.Rank][]step

// A timing has, for each rank of a pattern, when each of its steps ended, in seconds from its start.
type timing map[tracing.Rank][]float64

// A machine performs patterns.
type machine interface {
	perform(pattern) (timing, error)
	// clock is the seconds that have passed since it was ready.
	clock() float64
}

// A pair is a sender and a receiver.
type pair struct{ from, to tracing.Rank }

func (t timing) end(r tracing.Rank) float64 { return t[r][len(t[r])-1] }

// last returns the end of the last rank.
func (t timing) last() (end float64) {
	for r := range t {
		end = max(end, t.end(r))
	}
	return end
}

// lengths returns how long a rank took for the steps from first to last, in each round of so many steps.
func (t timing) lengths(r tracing.Rank, first, last, round int) (seconds []float64) {
	starts := slices.Concat([]float64{0}, t[r])
	for i := 0; i+last < len(t[r]); i += round {
		seconds = append(seconds, t[r][i+last]-starts[i+first])
	}
	return seconds
}

// rounds returns the time of a round on each rank, of so many from a step that is not the first to the end.
func (t timing) rounds(firstStep, rounds int) (seconds []float64) {
	for _, r := range slices.Sorted(maps.Keys(t)) {
		seconds = append(seconds, (t.end(r)-t[r][firstStep-1])/float64(rounds))
	}
	return seconds
}

func (p pattern) repeated(rounds int) pattern {
	for r, steps := range p {
		p[r] = slices.Repeat(steps, rounds)
	}
	return p
}

// after puts a step before those of every rank.
func (p pattern) after(first step) pattern {
	for r, steps := range p {
		p[r] = slices.Concat([]step{first}, steps)
	}
	return p
}

// together has every pair move a message at once. Each rank posts its receives, then its sends, and waits for all.
func together(pairs []pair, bytes int64) pattern {
	p := pattern{}
	for _, pair := range pairs {
		p[pair.to] = append(p[pair.to], irecv(pair.from, bytes))
	}
	for _, pair := range pairs {
		p[pair.from] = append(p[pair.from], isend(pair.to, bytes))
	}
	for r := range p {
		p[r] = append(p[r], waitall)
	}
	return p
}

// bothWays adds the reverse of each pair.
func bothWays(pairs ...pair) (both []pair) {
	for _, p := range pairs {
		both = append(both, p, pair{p.to, p.from})
	}
	return both
}

// ring pairs each rank with the next.
func ring(ranks []tracing.Rank) (pairs []pair) {
	for i, r := range ranks {
		pairs = append(pairs, pair{r, ranks[(i+1)%len(ranks)]})
	}
	return pairs
}

// neighbours pairs the first rank with the second, the third with the fourth, and so on.
func neighbours(ranks []tracing.Rank) (pairs []pair) {
	for i := 1; i < len(ranks); i += 2 {
		pairs = append(pairs, pair{ranks[i-1], ranks[i]})
	}
	return pairs
}

// across pairs the ranks of two lists, as far as both go.
func across(from, to []tracing.Rank) (pairs []pair) {
	for i := range min(len(from), len(to)) {
		pairs = append(pairs, pair{from[i], to[i]})
	}
	return pairs
}

func firstRanks(count int) []tracing.Rank {
	ranks := make([]tracing.Rank, count)
	for r := range ranks {
		ranks[r] = tracing.Rank(r)
	}
	return ranks
}

// everyone has so many ranks take the same steps.
func everyone(ranks int, steps ...step) pattern {
	p := pattern{}
	for r := range tracing.Rank(ranks) {
		p[r] = steps
	}
	return p
}
