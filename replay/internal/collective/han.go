package collective

import "github.com/retrace-mpi/retrace/tracing"

// This file holds han, the component that comes first in Open MPI 5 where a
// communicator spans hosts and some host has several of its ranks.
//
// It works on two levels. Low is the ranks of one host. Up is one rank of each
// host: those that have the same number there as the root, or as rank 0. Each
// level runs one of the ordinary collectives, with the choice for its own size.
//
// Broadcasts and reductions are pipelines of segments, with a non-blocking
// collective on up behind a blocking one on low. An allreduce of three segments is:
//
//	step            0  1  2  3  4  5
//	ibcast on up          0  1  2
//	ireduce on up      0  1  2
//	reduce on low   0  1  2
//	bcast on low             0  1  2
//
// A rank goes down each column, and waits for the non-blocking ones at its end.

// hanSegment is the size of a segment, which han rounds to the nearest whole element.
const hanSegment = 64 * kib

// addHan puts han before the other algorithms of Open MPI's menus.
func addHan(l library) {
	add := func(kind tracing.Kind, run func(view), serves func(view) bool) {
		m := l[kind]
		m.algorithms = append(m.algorithms, algorithm{name: "han", run: run, frame: true})
		tuned := m.choose
		m.choose = func(c view) string {
			mayReorder := c.commutes() || !kind.IsReduction()
			if sharesHosts(c) && len(c.schedule.nodes.leaders) > 1 && mayReorder && serves(c) {
				return "han"
			}
			return tuned(c)
		}
		l[kind] = m
	}
	hasData := func(c view) bool { return !isEmpty(c) }
	isBalanced := func(c view) bool { return c.schedule.nodes.uniform && hasData(c) }
	add(tracing.Barrier, hanBarrier, func(view) bool { return true })
	add(tracing.Allreduce, hanAllreduce, hasData)
	add(tracing.Bcast, hanBcast, isBalanced)
	oneLevel := &choice{menu: l[tracing.Reduce]}
	add(tracing.Reduce, func(c view) {
		if isBalanced(c) {
			hanReduce(c)
			return
		}
		compareHosts(c) // which the other collectives do only once
		oneLevel.pick(c, nil).perform(c)
	}, hasData)
	add(tracing.Gather, hanGather, isBalanced)
	add(tracing.Scatter, hanScatter, isBalanced)
	add(tracing.Allgather, hanAllgather, isBalanced)
}

// NeedsHanSetup reports whether the call is one of those for which han first splits the communicator in its two levels.
func (s *Schedule) NeedsHanSetup() bool {
	kind := s.action.Kind
	return s.algorithm.name == "han" && (kind == tracing.Bcast || kind == tracing.Reduce || kind == tracing.Allreduce)
}

// levels returns the views of low and of up, each with its root, and whether the caller is in up.
func levels(c view) (low, up view, isUp bool) {
	nodes := c.schedule.nodes
	root := nodes.locations[c.root]
	low = nodes.local(c).rootedAt(root.local)
	up = nodes.across(c).rootedAt(root.across)
	return low, up, low.rank == low.root
}

func hanSegments(c view) segments {
	if c.unit > hanSegment {
		return segment(c.count, c.unit, unsegmented)
	}
	each := hanSegment / max(c.unit, 1)
	if hanSegment-each*c.unit > c.unit/2 {
		each++
	}
	return segment(c.count, c.unit, each*c.unit)
}

// stage runs a collective on one level for segment i, if there is one.
func stage(level view, kind tracing.Kind, message segments, i int64) {
	if i < 0 || i >= message.n {
		return
	}
	level.kind, level.count = kind, message.count(i)
	if kind.IsNonBlocking() {
		level.fork()
	} else {
		call(level)
	}
}

// compareHosts sends the few integers by which han finds out whether all hosts have equally many ranks.
func compareHosts(c view) {
	s := c.schedule
	localWork := s.localWork
	s.localWork = false
	c.unit = 4
	low, up, isUp := levels(c.rootedAt(0))
	if isUp {
		call(up.as(tracing.Allreduce, 3))
	}
	call(low.as(tracing.Bcast, 2))
	s.localWork = localWork
}

func hanBarrier(c view) {
	low, up, isUp := levels(c)
	call(low)
	if isUp {
		call(up)
	}
	call(low)
}

func hanBcast(c view) {
	low, up, isUp := levels(c)
	message := hanSegments(c)
	for i := range rounds(&c, message.n+1) {
		switch {
		case isUp && i == 0: // with nothing to overlap yet
			stage(up, tracing.Bcast, message, i)
		case isUp:
			stage(up, tracing.Ibcast, message, i)
		}
		stage(low, tracing.Bcast, message, i-1)
		c.join()
	}
}

func hanReduce(c view) {
	low, up, isUp := levels(c)
	low.inPlace = c.isInPlace()
	up.inPlace = true
	message := hanSegments(c)
	if isUp && c.rank != c.root { // two segments take turns in it
		c.allocatePartly(2*message.bytes(0), min(2*message.bytes(0), c.bytes()))
	}
	for i := range rounds(&c, message.n+1) {
		if isUp {
			stage(up, tracing.Ireduce, message, i-1)
		}
		stage(low, tracing.Reduce, message, i)
		c.join()
	}
}

func hanAllreduce(c view) {
	low, up, isUp := levels(c)
	up.inPlace = true
	message := hanSegments(c)
	for i := range rounds(&c, message.n+3) {
		if isUp {
			stage(up, tracing.Ibcast, message, i-2)
			stage(up, tracing.Ireduce, message, i-1)
		}
		stage(low, tracing.Reduce, message, i)
		stage(low, tracing.Bcast, message, i-3)
		c.join()
	}
}

// blockLevels is levels for a collective with a block for each rank. Those of
// a host make one block on up, which passes through a work buffer.
func blockLevels(c view) (low, up view, isUp bool) {
	low, up, isUp = levels(c.withInPlace(false))
	up.count *= int64(low.size)
	if isUp {
		c.allocate(up.bytes())
	}
	return low, up, isUp
}

// reorder moves the blocks between the order of the ranks and that of the hosts, where those differ.
func reorder(c view) {
	if !c.schedule.nodes.consecutive {
		c.duplicate(c.allBytes())
	}
}

func hanGather(c view) {
	low, up, isUp := blockLevels(c)
	call(low)
	if isUp {
		call(up)
	}
	if c.rank == c.root {
		reorder(c)
	}
}

func hanScatter(c view) {
	if c.rank == c.root {
		reorder(c)
	}
	low, up, isUp := blockLevels(c)
	if isUp {
		call(up)
	}
	call(low.withInPlace(c.isInPlace()))
}

func hanAllgather(c view) {
	low, up, isUp := blockLevels(c)
	call(low.as(tracing.Gather, c.count))
	if isUp {
		call(up)
		reorder(c)
	}
	call(low.as(tracing.Bcast, c.count*int64(c.size)))
}
