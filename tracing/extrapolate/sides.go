package extrapolate

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/internal/human"
)

// A rule divides some ranks among axes, the longest side first.
type rule func(ranks, axes int) sides

// squarest makes the sides as near each other as they can be.
func squarest(ranks, axes int) sides {
	return best(factorings(ranks, axes, 1), func(s sides) float64 {
		return logDistance(s, slices.Repeat([]float64{1}, axes))
	})
}

// greedy gives each prime factor, the largest first, to the shortest side. It makes 12x6 of 72, where 9x8 is squarer.
func greedy(ranks, axes int) sides {
	var primes []int
	for prime := 2; ranks > 1; prime++ {
		for ; ranks%prime == 0; ranks /= prime {
			primes = append(primes, prime)
		}
	}
	s := slices.Repeat(sides{1}, axes)
	for _, prime := range slices.Backward(primes) {
		s[slices.Index(s, slices.Min(s))] *= prime
	}
	slices.Sort(s)
	slices.Reverse(s)
	return s
}

// nextSides returns the sides that the program would choose for some ranks, or nil if they cannot be divided as it needs.
func (m *Model) nextSides(ranks int) sides {
	largest := m.recordings[len(m.recordings)-1].grid.sides
	// aspect is the mean logarithm of each side, and fixed has those that never change.
	aspect := make([]float64, len(largest))
	fixed := largest.all()
	for _, r := range m.recordings {
		for axis, side := range r.grid.sides {
			aspect[axis] += math.Log(float64(side)) / float64(len(m.recordings))
			if side != largest[axis] {
				fixed &^= 1 << axis
			}
		}
	}

	// arrange keeps some sides, and gives the longest of the others to the axis that was longest.
	arrange := func(divide rule, ranks int, kept axisSet) sides {
		var free []int
		for axis := range largest {
			if !kept.has(axis) {
				free = append(free, axis)
			}
		}
		if ranks%largest.along(kept) != 0 {
			return nil
		}
		slices.SortStableFunc(free, func(a, b int) int { return cmp.Compare(aspect[b], aspect[a]) })
		s := slices.Clone(largest)
		for i, side := range divide(ranks/largest.along(kept), len(free)) {
			s[free[i]] = side
		}
		return s
	}
	// A side may have stayed the same by chance, so the rules are first tried on all axes.
	for _, kept := range []axisSet{0, fixed} {
		for _, divide := range []rule{squarest, greedy} {
			isOther := func(r *recording) bool {
				return !slices.Equal(arrange(divide, r.grid.sides.ranks(), kept), r.grid.sides)
			}
			if !slices.ContainsFunc(m.recordings, isOther) {
				return arrange(divide, ranks, kept)
			}
		}
	}

	// No rule explains the recordings, so the sides keep the ratios that they had on average.
	return arrange(func(ranks, axes int) sides {
		var lengths []float64
		for axis, logarithm := range aspect {
			if !fixed.has(axis) {
				lengths = append(lengths, math.Exp(logarithm))
			}
		}
		slices.Sort(lengths)
		slices.Reverse(lengths)
		return best(factorings(ranks, axes, 1), func(s sides) float64 { return logDistance(s, lengths) })
	}, ranks, fixed)
}

// chooseSides returns the new grid, and the largest recording that fits into it.
func (m *Model) chooseSides(options Options) (sides, *recording, error) {
	largest := m.recordings[len(m.recordings)-1]
	target := sides(options.Grid)
	switch i := slices.Index(m.Sizes(), options.Ranks); {
	case target == nil && i >= 0:
		target = m.recordings[i].grid.sides
	case target == nil:
		target = m.nextSides(options.Ranks)
	case len(target) != len(largest.grid.sides) || slices.Min(target) < 1 || target.ranks() != options.Ranks:
		return nil, nil, &Refusal{fmt.Sprintf("the grid %v does not suit %s of this program, which %s arranges as %v",
			target, human.Count(options.Ranks, "rank"), largest.name(), largest.grid.sides), "give as many sides, whose product is the number of ranks"}
	}
	for _, r := range slices.Backward(m.recordings) {
		if target != nil && fitsInto(r.grid.sides, target) {
			return target, r, r.checkInnerRanks(target, options.IsTest)
		}
	}
	if options.Grid != nil {
		return nil, nil, &Refusal{fmt.Sprintf("no recording fits into the grid %v", target),
			fmt.Sprintf("give sides that are no shorter than those of a recording, such as %v, and keep a side of 1 as it is", largest.grid.sides)}
	}
	return nil, nil, &Refusal{
		Cause: fmt.Sprintf("%s do not form a grid that any recording fits into: the program arranges %d as %v",
			human.Count(options.Ranks, "rank"), largest.Ranks(), largest.grid.sides),
		Remedy: fmt.Sprintf("ask for a number with more factors, such as %d",
			(options.Ranks+largest.Ranks()-1)/largest.Ranks()*largest.Ranks()),
	}
}

// fitsInto reports whether no side must shrink, and none must grow from a single rank, which has shown nothing of its axis.
func fitsInto(recorded, target sides) bool {
	for axis, side := range recorded {
		if side > target[axis] || side == 1 && target[axis] > 1 {
			return false
		}
	}
	return true
}

// checkInnerRanks refuses to lengthen a side of 2, whose ranks both lie at an edge. It may be taken for a ring if other axes are.
func (r *recording) checkInnerRanks(target sides, isTest bool) error {
	g := &r.grid
	for axis, side := range g.sides {
		if side == 2 && target[axis] > side && g.reach[axis] > 0 && g.wraps == 0 && !isTest {
			return &Refusal{
				Cause: fmt.Sprintf("%s arranges its ranks as %v, and a side of 2 does not show what a rank with neighbours on both sides does", r.name(), g.sides),
				Remedy: fmt.Sprintf("add a recording whose sides are all 3 or more, such as one of %d or %d ranks",
					slices.Repeat(sides{3}, len(target)).ranks(), slices.Repeat(sides{4}, len(target)).ranks()),
			}
		}
	}
	return nil
}
