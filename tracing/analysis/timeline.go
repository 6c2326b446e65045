package analysis

import (
	"iter"
	"math"

	"github.com/retrace-mpi/retrace/tracing"
)

// A Timeline says what each rank does when, in bounded room. That of a small
// run is exact: it has a row for each rank, read with [Timeline.Segments].
// That of a large run is a grid, read with [Timeline.Cells].
type Timeline struct {
	// Rows is the number of rows. Each stands for Group consecutive entries of [Report.Ranks].
	Rows, Group int
	// Columns is 0 if the timeline is exact. Each is Width seconds long.
	Columns int
	Width   float64

	run      *tracing.Run
	ranks    []RankTimes
	sites    []bool // by job
	recorder *recorder
}

// A Cell is what a group of ranks does during one column of a [Timeline].
type Cell struct {
	// Times is the mean over the ranks.
	Times
	// Sample is the action that the first of the ranks is in when the column
	// begins. Its Kind is 0 if that rank is not running.
	Sample Place
}

// The limits keep a page that shows a timeline to a few megabytes.
const (
	exactSpans = 300_000
	exactRanks = 4096
	gridRows   = 128
	gridCells  = 1 << 19
	// gridColumns bounds the columns of a run with few ranks.
	gridColumns = 1 << 16
)

// Segments yields the segments of a row of an exact timeline, in time order and without gaps.
func (t *Timeline) Segments(row int) iter.Seq[Segment] {
	return func(yield func(Segment) bool) {
		if t.Columns > 0 {
			return
		}
		rank, lane := &t.ranks[row], &t.recorder.lanes[row]
		l := newLocator(t.run, rank.Job, t.sites[rank.Job])
		start := lane.start
		for _, s := range lane.spans {
			if !yield(l.segment(rank.Rank, start, s)) {
				return
			}
			start = s.end
		}
	}
}

// Cells yields the columns of a row of a timeline that is a grid.
func (t *Timeline) Cells(row int) iter.Seq[Cell] {
	return func(yield func(Cell) bool) {
		if t.Columns == 0 {
			return
		}
		first := &t.ranks[row*t.Group]
		l := newLocator(t.run, first.Job, t.sites[first.Job])
		scale := t.Width / float64(min(t.Group, len(t.ranks)-row*t.Group))
		var inside [classes]int32
		for _, c := range t.recorder.grid.row(row)[:t.Columns] {
			var cell Cell
			for class := range inside {
				cell.add(Class(class), max(0, float64(inside[class])+float64(c.rest[class]))*scale)
				inside[class] += c.entered[class]
			}
			if c.kind != 0 {
				cell.Sample = l.place(first.Rank, c.index, c.kind)
			}
			if !yield(cell) {
				return
			}
		}
	}
}

// A recorder keeps every span until there are too many, and from then on a grid.
type recorder struct {
	lanes []lane
	spans int
	grid  *grid
}

type lane struct {
	start float64
	spans []span
}

func newRecorder(ranks int) *recorder {
	if ranks > exactRanks {
		return &recorder{grid: newGrid(ranks)}
	}
	return &recorder{lanes: make([]lane, ranks)}
}

func (r *recorder) add(at row, start float64, s span) {
	if r.grid != nil {
		r.grid.add(at, start, s)
		return
	}
	l := &r.lanes[at]
	if l.spans == nil {
		l.start = start
	}
	l.spans = append(l.spans, s)
	if r.spans++; r.spans > exactSpans {
		r.aggregate()
	}
}

func (r *recorder) aggregate() {
	r.grid = newGrid(len(r.lanes))
	for at, l := range r.lanes {
		for _, s := range l.spans {
			r.grid.add(row(at), l.start, s)
			l.start = s.end
		}
	}
	r.lanes = nil
}

func (r *recorder) report(run *tracing.Run, report *Report) *Timeline {
	t := &Timeline{Rows: len(report.Ranks), Group: 1, run: run, ranks: report.Ranks, recorder: r}
	for _, job := range run.Jobs {
		t.sites = append(t.sites, hasSites(job.Trace))
	}
	if g := r.grid; g != nil {
		g.cover(report.SimulatedTime)
		t.Rows, t.Group, t.Width = g.rows, g.group, g.width
		t.Columns = max(1, int(math.Ceil(report.SimulatedTime/g.width)))
	}
	return t
}

// A grid sums spans by group of ranks and column of time. The length of the
// run is not known beforehand, so columns are merged in pairs as it goes on.
type grid struct {
	rows, group, columns int
	width                float64 // a power of two, so that dates divide exactly
	cells                []gridCell
}

// A gridCell records only the spans that begin or end in it, so that a span
// costs the same however long it is. Ends count negatively.
type gridCell struct {
	// entered counts them, and rest sums the fraction of the column that follows each.
	entered [classes]int32
	rest    [classes]float32
	// index and kind are those of [Cell.Sample].
	index int32
	kind  tracing.Kind
}

func newGrid(ranks int) *grid {
	g := &grid{}
	g.group, g.rows = groups(ranks, gridRows)
	g.columns = min(gridColumns, gridCells/g.rows) &^ 1
	g.cells = make([]gridCell, g.rows*g.columns)
	return g
}

func (g *grid) row(i int) []gridCell { return g.cells[i*g.columns:][:g.columns] }

func (g *grid) add(at row, start float64, s span) {
	g.cover(s.end)
	cells := g.row(int(at) / g.group)
	from, to := start/g.width, s.end/g.width
	first, last := &cells[int(from)], &cells[int(to)]
	first.entered[s.class]++
	first.rest[s.class] += float32(math.Floor(from) + 1 - from)
	last.entered[s.class]--
	last.rest[s.class] -= float32(math.Floor(to) + 1 - to)
	if int(at)%g.group == 0 {
		for c := int(math.Ceil(from)); float64(c) < to; c++ {
			cells[c].index, cells[c].kind = s.index, s.kind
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
			cells := g.row(i)
			for c := range g.columns / 2 {
				merged, next := cells[2*c], &cells[2*c+1]
				for class := range classes {
					merged.rest[class] = (merged.rest[class] + float32(merged.entered[class]) + next.rest[class]) / 2
					merged.entered[class] += next.entered[class]
				}
				cells[c] = merged
			}
			clear(cells[g.columns/2:])
		}
		g.width *= 2
	}
}
