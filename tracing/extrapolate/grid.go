package extrapolate

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
)

// maxAxes is enough for a lattice in space and time.
const maxAxes = 4

// sides are the lengths of a grid's axes. Ranks are numbered along the last axis first.
type sides []int

// A vector is a rank's coordinates, or the offset from one rank to another.
type vector [maxAxes]int

// An axisSet has a bit for each axis.
type axisSet uint8

func (set axisSet) has(axis int) bool { return set>>axis&1 != 0 }

func (s sides) String() string {
	words := make([]string, len(s))
	for axis, side := range s {
		words[axis] = strconv.Itoa(side)
	}
	return strings.Join(words, "x")
}

func (s sides) all() axisSet { return 1<<len(s) - 1 }
func (s sides) ranks() int   { return s.along(s.all()) }

// along returns the number of ranks in a line, plane or block that extends along some axes.
func (s sides) along(axes axisSet) int {
	product := 1
	for axis, side := range s {
		if axes.has(axis) {
			product *= side
		}
	}
	return product
}

func (s sides) coordinates(rank tracing.Rank) (v vector) {
	rest := int(rank)
	for axis, side := range slices.Backward(s) {
		v[axis] = rest % side
		rest /= side
	}
	return v
}

func (s sides) rankAt(v vector) tracing.Rank {
	rank := 0
	for axis, side := range s {
		rank = rank*side + v[axis]
	}
	return tracing.Rank(rank)
}

// offset returns the way from one rank to another: along an axis that wraps, the shorter one.
// The way back is its opposite, even between ranks that lie half way round.
func (s sides) offset(from, to tracing.Rank, wraps axisSet) vector {
	start, v := s.coordinates(from), s.coordinates(to)
	for axis, side := range s {
		v[axis] -= start[axis]
		if wraps.has(axis) && 2*v[axis] > side {
			v[axis] -= side
		} else if wraps.has(axis) && 2*v[axis] < -side {
			v[axis] += side
		}
	}
	return v
}

// axes returns those along which an offset goes.
func (v vector) axes() (set axisSet) {
	for axis, step := range v {
		if step != 0 {
			set |= 1 << axis
		}
	}
	return set
}

func (v vector) opposite() vector {
	for axis := range v {
		v[axis] = -v[axis]
	}
	return v
}

func abs(n int) int { return max(n, -n) }

// factorings yields every way to arrange so many ranks along some axes, with sides of at least some length.
func factorings(ranks, axes, least int) iter.Seq[sides] {
	return func(yield func(sides) bool) {
		if axes == 1 {
			_ = ranks >= least && yield(sides{ranks})
			return
		}
		for side := ranks; side >= least; side-- {
			if ranks%side != 0 {
				continue
			}
			for rest := range factorings(ranks/side, axes-1, least) {
				if !yield(append(sides{side}, rest...)) {
					return
				}
			}
		}
	}
}

// A grid is how a recording has arranged its ranks. Where they form none, it has one axis.
type grid struct {
	sides sides
	// isRegular says that most messages go to near neighbours, at the same offsets from every rank.
	isRegular bool
	wraps     axisSet
	// reach is how far those messages go along each axis.
	reach vector
}

func (g *grid) offset(from, to tracing.Rank) vector { return g.sides.offset(from, to, g.wraps) }

// gridEvidence is what a recording gives away of its grid.
type gridEvidence struct {
	// edges are sorted, and weights are their shares of the messages.
	edges   []edge
	weights []float64
	// groups are the members of the communicators, but for those of all ranks or of one.
	groups [][]tracing.Rank
}

func (m *Model) evidenceOf(r *recording) (e gridEvidence) {
	counts := map[edge]int64{}
	comms := map[tracing.CommID]bool{}
	total := int64(0)
	for _, c := range m.conversations {
		maps.Copy(comms, c.traffic[r.index].comms)
		if c.pattern != neighbours {
			continue
		}
		for edge, count := range c.traffic[r.index].edges {
			counts[edge] += count
			total += count
		}
	}
	e.edges = slices.SortedFunc(maps.Keys(counts), func(a, b edge) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to)) })
	for _, edge := range e.edges {
		e.weights = append(e.weights, float64(counts[edge])/float64(total))
	}
	for comm := range comms {
		if size := r.Size(comm); size > 1 && size < r.Ranks() {
			e.groups = append(e.groups, r.Contents().Comms[comm].Members)
		}
	}
	slices.SortFunc(e.groups, slices.Compare)
	e.groups = slices.CompactFunc(e.groups, slices.Equal)
	return e
}

// misfit is least for the sides that the program has used.
//
// On those, all ranks send at the same few offsets, so the entropy of the offsets is least. Wrong sides split
// one offset into several: cut a line of 4 into 2x2, and its step to the right is now (0,1) and now (1,-1).
// But they may also run two axes together, so that a plane of 16x8 looks like a line with offsets of 1 and 8.
// So short offsets decide next, then communicators that are rows or planes, and last few axes.
func (e *gridEvidence) misfit(s sides) float64 {
	const perStep, perGroups, perAxis, farthest = 0.05, 0.04, 1e-4, 8
	places := map[vector]int{}
	var shares []float64
	misfit := perAxis * float64(len(s))
	for i, edge := range e.edges {
		offset := s.offset(edge.from, edge.to, s.all())
		if _, known := places[offset]; !known {
			places[offset] = len(shares)
			shares = append(shares, 0)
		}
		shares[places[offset]] += e.weights[i]
		distance := 0
		for _, step := range offset {
			distance += abs(step)
		}
		misfit += perStep * e.weights[i] * float64(min(distance, farthest))
	}
	for _, share := range shares {
		misfit -= share * math.Log(share)
	}
	for _, members := range e.groups {
		if !shapeOf(members, s).isSlice {
			misfit += perGroups / float64(len(e.groups))
		}
	}
	return misfit
}

// beyondReach returns the share of the messages that, on some sides, would go farther than those of a known grid do.
func (e *gridEvidence) beyondReach(s sides, known *grid) (share float64) {
	for i, edge := range e.edges {
		for axis, step := range s.offset(edge.from, edge.to, known.wraps) {
			if abs(step) > known.reach[axis] {
				share += e.weights[i]
				break
			}
		}
	}
	return share
}

// gridOn returns the grid of some sides: which axes wrap, and whether the messages are those of a stencil.
func (e *gridEvidence) gridOn(s sides) grid {
	g := grid{sides: s}
	for axis, side := range s {
		crossing, around := 0, 0
		for _, edge := range e.edges {
			if step := abs(s.offset(edge.from, edge.to, 0)[axis]); 2*step > side && side > 2 {
				around++
			} else if step > 0 {
				crossing++
			}
		}
		// If it wraps, about as many edges go round as cross any other cut.
		if around > 0 && 2*around*(side-1) >= crossing {
			g.wraps |= 1 << axis
		}
	}

	users := map[vector]int{}
	for _, edge := range e.edges {
		users[g.offset(edge.from, edge.to)]++
	}
	regular := 0.0
	for i, edge := range e.edges {
		if offset := g.offset(edge.from, edge.to); g.isStencil(offset, users[offset]) {
			regular += e.weights[i]
			for axis, step := range offset {
				g.reach[axis] = max(g.reach[axis], abs(step))
			}
		}
	}
	const mostly = 0.8
	if regular < mostly {
		return grid{sides: s}
	}
	g.isRegular = true
	return g
}

// isStencil reports whether an offset is short, and most of the ranks that have a peer there send to it.
func (g *grid) isStencil(offset vector, users int) bool {
	possible := 1
	for axis, side := range g.sides {
		step := abs(offset[axis])
		if step > max(2, side/4) {
			return false
		}
		if g.wraps.has(axis) && 2*step < side {
			step = 0
		}
		possible *= side - step
	}
	return 10*users >= 7*possible
}

// best returns the candidate with the least score, and the first of equals.
func best(candidates iter.Seq[sides], score func(sides) float64) (chosen sides) {
	const rounding = 1e-9
	least := math.Inf(1)
	for s := range candidates {
		if value := score(s); value < least-rounding {
			least = value
			chosen = s
		}
	}
	return chosen
}

// findGrids takes the number of axes from the largest recording. In the others, some sides may have shrunk to 1.
func (m *Model) findGrids() {
	largest := m.recordings[len(m.recordings)-1]
	anyAxes := func(yield func(sides) bool) {
		for axes := 1; axes <= maxAxes; axes++ {
			for s := range factorings(largest.Ranks(), axes, 2) {
				if !yield(s) {
					return
				}
			}
		}
	}
	evidence := m.evidenceOf(largest)
	model := evidence.gridOn(best(anyAxes, evidence.misfit))
	if !model.isRegular { // a mesh, whose messages would only mislead
		evidence = gridEvidence{groups: evidence.groups}
		model = grid{sides: best(anyAxes, evidence.misfit)}
	}
	for _, r := range m.recordings {
		evidence := m.evidenceOf(r)
		if !model.isRegular {
			evidence = gridEvidence{groups: evidence.groups}
		}
		const decisive, tieBreaker = 10, 1e-5
		r.grid = model
		r.grid.sides = best(factorings(r.Ranks(), len(model.sides), 1), func(s sides) float64 {
			return decisive*evidence.beyondReach(s, &model) + evidence.misfit(s) + tieBreaker*logDistance(s, model.sides.floats())
		})
		for comm := range tracing.CommID(len(r.Contents().Comms)) {
			r.shapes = append(r.shapes, r.shapeOfComm(comm))
		}
	}
}

func (s sides) floats() (lengths []float64) {
	for _, side := range s {
		lengths = append(lengths, float64(side))
	}
	return lengths
}

// logDistance says how far sides are from some lengths, by their ratios.
func logDistance(s sides, lengths []float64) (squares float64) {
	for axis, side := range s {
		ratio := math.Log(float64(side) / lengths[axis])
		squares += ratio * ratio
	}
	return squares
}
