package analysis

import "math"

// A grid sums spans by group of ranks and column of time. The length of the
// run is not known beforehand, so columns are merged in pairs as it goes on.
type grid struct {
	rows, group, columns int
	width                float64 // a power of two, so that dates divide exactly
	cells                []gridCell
	// used counts the columns of each row up to the last that is not empty.
	used []int
}

// A gridCell records only the spans that begin or end in it, so that a span
// costs the same however long it is. Ends count negatively. A column's share of a class
// is then its own rest, plus the sum of entered over the columns before it.
// A span from 0.75 to 2.5 gives:
//
//	column    0      1    2
//	entered   +1     0    -1
//	rest      0.25   0    -0.5
//	share     0.25   1    0.5
type gridCell struct {
	// entered counts them, and rest sums the fraction of the column that follows each.
	// The ends of a rank's spans cancel but for one, so entered stays within the size of a group.
	entered [classes]int16
	rest    [classes]float32
	// sample is that of [Cell.Sample].
	sample actionRef
}

func newGrid(ranks, rows int) *grid {
	g := &grid{}
	g.group, g.rows = groups(ranks, max(rows, ranks/math.MaxInt16+1))
	g.columns = min(gridColumns, gridCells/g.rows) &^ 1
	g.cells = make([]gridCell, g.rows*g.columns)
	g.used = make([]int, g.rows)
	return g
}

func (g *grid) row(i int) []gridCell { return g.cells[i*g.columns:][:g.columns] }

func (g *grid) add(at row, start float64, s span) {
	g.cover(s.end)
	i := int(at) / g.group
	cells := g.row(i)
	from, to := start/g.width, s.end/g.width
	g.used[i] = max(g.used[i], int(to)+1)
	first, last := &cells[int(from)], &cells[int(to)]
	first.entered[s.class]++
	first.rest[s.class] += float32(math.Floor(from) + 1 - from)
	last.entered[s.class]--
	last.rest[s.class] -= float32(math.Floor(to) + 1 - to)
	if int(at) == i*g.group {
		for c := int(math.Ceil(from)); float64(c) < to; c++ {
			cells[c].sample = s.action
		}
	}
}

// cover widens the columns until date falls into one.
func (g *grid) cover(date float64) {
	if g.width == 0 {
		_, exponent := math.Frexp(date / float64(g.columns))
		g.width = math.Ldexp(1, exponent)
	}
	for date/g.width >= float64(g.columns) && !math.IsInf(g.width, 0) {
		for i := range g.rows {
			cells, pairs := g.row(i), (g.used[i]+1)/2
			for c := range pairs {
				merged, next := cells[2*c], &cells[2*c+1]
				for class := range classes {
					// What entered in the left half covers all of the right one.
					merged.rest[class] = (merged.rest[class] + float32(merged.entered[class]) + next.rest[class]) / 2
					merged.entered[class] += next.entered[class]
				}
				cells[c] = merged
			}
			clear(cells[pairs:g.used[i]])
			g.used[i] = pairs
		}
		g.width *= 2
	}
}
