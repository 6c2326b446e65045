package collective

import (
	"iter"
	"math"
	"math/bits"

	"github.com/retrace-mpi/retrace/tracing"
)

// A run stops at the first step that finds enoughOps. Most steps add three at
// most, so that a schedule seldom outgrows its first buffer.
const (
	enoughOps = 6
	bufferOps = 8
)

// A Schedule is the state of one call. The zero value is ready for
// [Selector.Start], and serves call after call without allocating again.
type Schedule struct {
	ops []Op
	// A step is one round of a loop, or one op outside any. taken counts those
	// handed out, and skip those of them that this run has yet to pass over.
	taken, skip int64
	// posted counts the Isends and Irecvs since the last Waitall.
	posted  int32
	inRound bool
	// more says that steps are left for another run.
	more bool
	// localWork is the selector's, and forked says that a Join is due.
	localWork, forked bool
	// uncounted says that the rank had not been in a census when the call began.
	uncounted bool
	// boundary is that of an inter-communicator.
	boundary rank
	// window is that of the [Call].
	window rank
	// cursors are for a loop to remember its place in, from one round to the next.
	cursors [2]cursor

	whole     view
	algorithm *algorithm
	action    *tracing.Action
	selector  *Selector
	nodes     *Nodes
	// receiver is the action whose receive counts and datatype hold. list has those
	// counts, where an algorithm may add them up, and meanUnit is for [table.byMean].
	receiver *tracing.Action
	list     *list
	meanUnit int64
	// forks holds the collectives that the Forks among ops start.
	forks []view
}

type cursor struct {
	index rank
	piece int32
}

// Next returns the next few ops, which are valid until it is called again.
// It returns none at the end.
func (s *Schedule) Next() []Op {
	if !s.more {
		return nil
	}
	if s.ops == nil {
		s.ops = make([]Op, 0, bufferOps)
	}
	s.ops, s.forks = s.ops[:0], s.forks[:0]
	s.skip = s.taken
	s.more = false
	s.algorithm.perform(s.whole)
	return s.ops
}

// Fork readies another schedule for the collective that one of the latest ops starts.
func (s *Schedule) Fork(op *Op, forked *Schedule) {
	*forked = Schedule{ops: forked.ops, forks: forked.forks, more: true, localWork: s.localWork,
		whole: s.forks[op.Peer], action: s.action, receiver: s.action, selector: s.selector}
	forked.whole.schedule = forked
	choice := s.selector.choices[op.Channel]
	forked.whole.style = choice.style
	forked.algorithm = choice.pick(forked.whole, nil)
}

// rehearse goes through the algorithm, and those that it calls, and counts the steps without taking one.
func (s *Schedule) rehearse() (steps int64) {
	s.skip = math.MaxInt64
	s.algorithm.perform(s.whole)
	return math.MaxInt64 - s.skip
}

// Algorithm returns the library's name for the algorithm that runs.
func (s *Schedule) Algorithm() string { return s.algorithm.name }

// step reports whether the run takes the step that it has come to.
func (s *Schedule) step() bool {
	switch {
	case s.inRound:
		return true
	case s.skip > 0:
		s.skip--
		return false
	case len(s.ops) >= enoughOps:
		s.more = true
		return false
	}
	s.taken++
	return true
}

// rounds yields those of 0 … n−1 that this run takes. Each round runs once in
// the life of a call, and whole, so a loop within it must be short. Only a loop
// that ends the schedule may be left early.
func rounds[N rank | int64](c *view, n N) iter.Seq[N] {
	return func(yield func(N) bool) {
		s := c.schedule
		nested := s.inRound
		passed := min(s.skip, max(int64(n), 0))
		s.skip -= passed
		for i, goOn := N(passed), true; goOn && i < n && s.step(); i++ {
			s.inRound = true
			goOn = yield(i)
			s.inRound = nested
		}
	}
}

// others loops over every rank but the caller's, in ascending order.
func (c *view) others(yield func(rank) bool) {
	for i := range rounds(c, c.size-1) {
		if i >= c.rank {
			i++
		}
		yield(i)
	}
}

// offsets loops over 1 … size−1.
func (c *view) offsets(yield func(rank) bool) {
	for i := range rounds(c, c.size-1) {
		yield(i + 1)
	}
}

// doublings loops over 1, 2, 4 … below limit.
func (c *view) doublings(limit rank) iter.Seq[rank] {
	return func(yield func(rank) bool) { c.powers(ceilLog2(limit), 0, 1, yield) }
}

// halvings loops over the same in reverse.
func (c *view) halvings(limit rank) iter.Seq[rank] {
	return func(yield func(rank) bool) { c.powers(ceilLog2(limit), ceilLog2(limit)-1, -1, yield) }
}

// powers loops over n powers of two, by their exponents. Were it written into
// the closures above, the compiler would put the body of each loop on the heap.
func (c *view) powers(n, first, step rank, yield func(rank) bool) {
	for i := range rounds(c, n) {
		yield(1 << (first + i*step))
	}
}

func ceilLog2(n rank) rank { return rank(bits.Len32(uint32(n - 1))) }

// floorPow2 returns the largest power of two that is at most n.
func floorPow2(n rank) rank { return 1 << (bits.Len32(uint32(n)) - 1) }

func isPow2(n rank) bool { return n&(n-1) == 0 }
