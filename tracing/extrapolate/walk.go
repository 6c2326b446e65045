package extrapolate

import (
	"iter"

	"github.com/retrace-mpi/retrace/tracing"
)

// A spot is a call with the axes that it acts along. One line of a halo exchange serves all axes, with other sizes on each.
type spot struct {
	call *call
	axes axisSet
}

// A role is what sets a rank apart from the others, and may give it work of its own.
type role uint8

const (
	firstRank role = 1 << iota
	lastRank
	// busiestRank is the one that computes longest, if it is neither of those.
	busiestRank
	// rootBefore and rootAfter are the root of the collective before a computation, and of that after it.
	rootBefore
	rootAfter
)

// A step is an action of a recorded rank, with what is around it.
type step struct {
	action tracing.Action
	site   tracing.SiteID
	spot
	// before and after are the calls between which a computation lies.
	before, after spot
	// role is that of the rank in a computation, and commBefore and commAfter are the communicators that it is a root of.
	role                  role
	commBefore, commAfter tracing.CommID
}

// steps yields the actions of a rank. Each lasts until the next.
func (r *recording) steps(rank tracing.Rank) iter.Seq[*step] {
	return func(yield func(*step) bool) {
		// A computation is known by the call that ends it, so it waits for that. Few ever do.
		const mostWaiting = 1 << 10
		var waiting []step
		var previous, current step
		own := roleAmong(rank, r.Ranks())
		if own == 0 && rank == r.busiest {
			own = busiestRank
		}
		flush := func(next *step) bool {
			for i := range waiting {
				s := &waiting[i]
				s.before, s.commBefore = previous.spot, previous.action.Comm
				s.after, s.commAfter = next.spot, next.action.Comm
				s.role = own
				if r.isRoot(rank, &previous.action) {
					s.role |= rootBefore
				}
				if r.isRoot(rank, &next.action) {
					s.role |= rootAfter
				}
				if !yield(s) {
					return false
				}
			}
			waiting = waiting[:0]
			return true
		}
		for c := r.Cursor(rank); c.Next(); {
			c.Read(&current.action)
			current.site = c.Call().Site
			current.call = r.callAt(&c, &current.action)
			current.axes = r.axesOf(rank, current.call, &current.action)
			if isComputation(current.action.Kind) {
				if len(waiting) == mostWaiting && !flush(&step{}) {
					return
				}
				waiting = append(waiting, current)
				continue
			}
			if !flush(&current) || !yield(&current) {
				return
			}
			previous = current
		}
		flush(&step{})
	}
}

func roleAmong(rank tracing.Rank, ranks int) role {
	switch int(rank) {
	case 0:
		return firstRank
	case ranks - 1:
		return lastRank
	}
	return 0
}

func (r *recording) isRoot(rank tracing.Rank, a *tracing.Action) bool {
	return a.Kind.HasRoot() && r.WorldRank(a.Comm, a.Root) == rank
}

// axesOf returns the axes along which an action sends, or else receives, or along which its communicator extends.
func (r *recording) axesOf(rank tracing.Rank, c *call, a *tracing.Action) axisSet {
	switch {
	case c.conversation == nil:
		return 0
	case a.Kind.IsCollective():
		return r.shapes[a.Comm].axes
	case a.Dst >= 0:
		return r.axesBetween(c.conversation, rank, r.WorldRank(a.Comm, a.Dst))
	case a.Src >= 0:
		return r.axesBetween(c.conversation, rank, r.WorldRank(a.Comm, a.Src))
	}
	return 0
}

// axesBetween returns the axes that a message crosses. Outside a stencil they mean nothing, and it crosses all or none.
func (r *recording) axesBetween(c *conversation, from, to tracing.Rank) axisSet {
	if from != to && (c.pattern != neighbours || !r.grid.isRegular) {
		return r.grid.sides.all()
	}
	return r.grid.offset(from, to).axes()
}
