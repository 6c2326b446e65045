package extrapolate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// A commShape is how a communicator lies in a grid.
type commShape struct {
	// axes are those along which its members differ.
	axes axisSet
	// isSlice says that it is a whole row, column or plane, or the whole grid, or one rank. It widens with the grid.
	isSlice bool
}

func shapeOf(members []tracing.Rank, s sides) (shape commShape) {
	for _, member := range members {
		shape.axes |= s.offset(members[0], member, 0).axes()
	}
	shape.isSlice = len(members) == s.along(shape.axes)
	return shape
}

func (r *recording) shapeOfComm(comm tracing.CommID) commShape {
	if r.Size(comm) == r.Ranks() {
		return commShape{r.grid.sides.all(), true}
	}
	return shapeOf(r.Contents().Comms[comm].Members, r.grid.sides)
}

// commGrowth returns the power of the number of ranks by which the size of each communicator of the base grows.
// Communicators have other names at another size, so the conversations on them must tell.
func (p *plan) commGrowth() []float64 {
	powers := make([]float64, len(p.base.shapes))
	for _, c := range slices.Backward(p.conversations) {
		power := c.growth((*traffic).groupSize)
		for comm := range c.traffic[p.base.index].comms {
			powers[comm] = power
		}
	}
	return powers
}

// The powers below which a communicator keeps its size, and above which it keeps its share of the ranks.
const keepsSize, keepsShare = 0.15, 0.85

// widens reports whether a communicator takes in all followers of its members. Otherwise each tile has a copy of it.
func (p *plan) widens(comm tracing.CommID) bool {
	return p.base.shapes[comm].isSlice || p.commPowers[comm] > keepsShare
}

// canCarry reports whether a communicator gets the members in a layout that the program would give it.
func (p *plan) canCarry(l *layout, comm tracing.CommID) bool {
	if p.widens(comm) {
		return true
	}
	for axis, a := range l.axes {
		isWhole := a.isTiled && !a.isCut
		if p.base.shapes[comm].axes.has(axis) && !isWhole {
			return false
		}
	}
	return p.commPowers[comm] < keepsSize || slices.Equal(l.sides, l.recorded)
}

// instanceKey is the same for the new ranks that share an instance of a recorded communicator.
func (p *plan) instanceKey(l *layout, comm tracing.CommID, at vector) vector {
	shape := p.base.shapes[comm]
	for axis, side := range l.recorded {
		switch {
		case p.widens(comm) && (shape.axes.has(axis) || !shape.isSlice):
			at[axis] = 0
		case shape.axes.has(axis):
			at[axis] /= side
		}
	}
	return at
}

// A group is the members of some communicators of the new trace.
type group struct {
	// members are ranks of the world, and places their ranks in the group.
	members []tracing.Rank
	places  map[tracing.Rank]tracing.Rank
	// followed has the rank that each member follows, in the recorded communicator.
	followed []tracing.Rank
	// heirs has, for each rank of the recorded communicator, the one follower that takes its place as a root.
	heirs []tracing.Rank
}

// An instance is a communicator of the new trace.
type instance struct {
	id tracing.CommID
	*group
}

// instances are those of one recorded communicator, by [plan.instanceKey].
type instances map[vector]instance

// makeComms returns the communicators of the new trace, and the instances of each recorded one.
func (p *plan) makeComms(followers [][]tracing.Rank) ([]tracing.Comm, []instances) {
	recorded := p.base.Contents().Comms
	isUsed := map[tracing.CommID]bool{tracing.World: true}
	for a := range p.base.Variety {
		isUsed[a.Comm] = true
	}
	var comms []tracing.Comm
	all := make([]instances, len(recorded))
	// Libraries duplicate the same communicator hundreds of times.
	type membership struct {
		first  *tracing.Rank
		widens bool
	}
	known := map[membership][]*group{}
	for comm := range tracing.CommID(len(recorded)) {
		if !isUsed[comm] {
			continue
		}
		key := membership{widens: p.widens(comm)}
		if len(recorded[comm].Members) > 0 {
			key.first = &recorded[comm].Members[0]
		}
		if known[key] == nil {
			known[key] = p.makeGroups(comm, followers)
		}
		all[comm] = instances{}
		for _, g := range known[key] {
			at := p.layout.sides.coordinates(g.members[0])
			all[comm][p.instanceKey(p.layout, comm, at)] = instance{tracing.CommID(len(comms)), g}
			made := tracing.Comm{Name: recorded[comm].Name}
			if comm != tracing.World {
				made.Members = g.members
			}
			if len(known[key]) > 1 {
				made.Name = fmt.Sprintf("%s@%d", made.Name, g.members[0])
			}
			comms = append(comms, made)
		}
	}
	return comms, all
}

// makeGroups divides the followers of a communicator's members among its instances.
func (p *plan) makeGroups(comm tracing.CommID, followers [][]tracing.Rank) (groups []*group) {
	l, size := p.layout, p.base.Size(comm)
	byKey := map[vector]*group{}
	for place := range tracing.Rank(size) {
		for _, rank := range followers[p.base.WorldRank(comm, place)] {
			key := p.instanceKey(l, comm, l.sides.coordinates(rank))
			if byKey[key] == nil {
				byKey[key] = &group{places: map[tracing.Rank]tracing.Rank{}, heirs: make([]tracing.Rank, size)}
				groups = append(groups, byKey[key])
			}
			byKey[key].members = append(byKey[key].members, rank)
		}
	}
	for _, g := range groups {
		// One that keeps its size keeps its order. Nothing says where further members would go in an odd one.
		if len(g.members) != size || comm == tracing.World {
			slices.SortFunc(g.members, cmp.Compare)
		}
		for place, rank := range g.members {
			g.places[rank] = tracing.Rank(place)
			g.followed = append(g.followed, p.base.RankIn(comm, l.follows(l.sides.coordinates(rank))))
		}
		for place, followed := range slices.Backward(g.followed) {
			g.heirs[followed] = tracing.Rank(place)
		}
		if last := len(g.members) - 1; int(g.followed[last]) == size-1 && size > 1 {
			g.heirs[size-1] = tracing.Rank(last)
		}
	}
	return groups
}
