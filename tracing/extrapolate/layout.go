package extrapolate

import (
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// A layout says which recorded rank each new one follows. It treats each axis by itself.
type layout struct {
	sides, recorded sides
	wraps           axisSet
	axes            []axisMap
}

// An axisMap gives the recorded coordinate of each new one.
type axisMap struct {
	follows []int
	// isTiled says that it lays copies side by side, and isCut that the last of them lacks some ranks. Their messages are left out.
	isTiled, isCut bool
}

// tiled lays copies of an axis side by side: 0 1 2 3 0 1 2 3. A ring closes over all of them.
func tiled(recorded, side int, wraps bool) axisMap {
	a := axisMap{follows: make([]int, side), isTiled: side%recorded == 0 || !wraps, isCut: side%recorded != 0 && !wraps}
	for at := range a.follows {
		a.follows[at] = at % recorded
	}
	return a
}

// stretched keeps some ranks at each edge, and repeats whole periods of those between: 0 1 2 1 2 1 2 3.
// So a wavefront takes as many steps to cross as it would in the real run.
func stretched(recorded, side, edge, period int) axisMap {
	inside := recorded - 2*edge
	inside -= inside % max(period, 1)
	a := axisMap{follows: make([]int, side)}
	for at := range a.follows {
		switch {
		case at < edge:
			a.follows[at] = at
		case at >= side-edge:
			a.follows[at] = at - (side - recorded)
		default:
			a.follows[at] = edge + (at-edge)%inside
		}
	}
	return a
}

// follows returns the recorded rank that the new one at some coordinates follows.
func (l *layout) follows(at vector) tracing.Rank {
	for axis := range l.axes {
		at[axis] = l.axes[axis].follows[at[axis]]
	}
	return l.recorded.rankAt(at)
}

// A presence says whether there is a rank at some place.
type presence uint8

const (
	present presence = iota
	// cutOff is in the part that the last copy lacks.
	cutOff
	beyondEdge
)

// move returns the coordinates at an offset from others.
func (l *layout) move(at, offset vector) (vector, presence) {
	found := present
	for axis, side := range l.sides {
		at[axis] += offset[axis]
		switch {
		case at[axis] >= 0 && at[axis] < side:
		case l.wraps.has(axis):
			at[axis] = (at[axis] + side) % side
		case l.axes[axis].isCut:
			found = max(found, cutOff)
		default:
			found = beyondEdge
		}
	}
	return at, found
}

// isTiled reports whether all neighbours of a new rank follow the neighbours of the rank that it follows.
func (l *layout) isTiled() bool {
	return !slices.ContainsFunc(l.axes, func(a axisMap) bool { return !a.isTiled })
}

// followers returns the new ranks that follow each recorded one, in rising order.
func (l *layout) followers() [][]tracing.Rank {
	followers := make([][]tracing.Rank, l.recorded.ranks())
	for rank := range tracing.Rank(l.sides.ranks()) {
		followed := l.follows(l.sides.coordinates(rank))
		followers[followed] = append(followers[followed], rank)
	}
	return followers
}

// candidates returns the ways to lengthen an axis, the truest first.
func (p *plan) candidates(all *channels, axis, side int) []axisMap {
	g := &p.base.grid
	recorded, wraps := g.sides[axis], g.wraps.has(axis)
	copies := tiled(recorded, side, wraps)
	if side == recorded {
		return []axisMap{copies}
	}
	var maps []axisMap
	narrowest := max(g.reach[axis], 1)
	for edge := narrowest; edge <= narrowest+1 && 2*edge < recorded; edge++ {
		maps = append(maps, stretched(recorded, side, edge, all.period(g.sides, axis, edge, recorded-edge)))
	}
	switch hasEdges := !wraps && g.reach[axis] > 0; {
	case hasEdges && recorded > 2: // copies would not talk to each other
		if len(maps) == 0 {
			maps = append(maps, stretched(recorded, side, 1, 1))
		}
		return maps
	case all.period(g.sides, axis, 0, recorded) > 0: // all ranks are alike, so all can serve
		return append([]axisMap{copies}, maps...)
	}
	return append(maps, copies)
}

// chooseLayout lengthens one axis after the other, each in the way that loses the fewest calls.
func (p *plan) chooseLayout(target sides) (*layout, map[*conversation]bool) {
	g := &p.base.grid
	all := p.findChannels()
	l := &layout{sides: slices.Clone(g.sides), recorded: g.sides, wraps: g.wraps}
	for axis, side := range g.sides {
		l.axes = append(l.axes, tiled(side, side, g.wraps.has(axis)))
	}
	var lost map[*conversation]bool
	for axis, side := range target {
		l.sides[axis] = side
		var chosen axisMap
		fewest := int64(math.MaxInt64)
		for _, candidate := range p.candidates(all, axis, side) {
			l.axes[axis] = candidate
			losing := p.lostUnder(l, all)
			calls := int64(0)
			for c := range losing {
				// A tree is wrong in any layout, and must not decide against one that suits the rest.
				if c.pattern != tree && c.pattern != widening {
					calls += sum(c.traffic[p.base.index].calls)
				}
			}
			if calls < fewest {
				fewest = calls
				chosen = candidate
				lost = losing
			}
			if calls == 0 {
				break
			}
		}
		l.axes[axis] = chosen
	}
	return l, lost
}
