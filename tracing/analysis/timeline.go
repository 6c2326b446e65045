package analysis

import (
	"cmp"
	"iter"
	"math"
	"slices"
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

	// Alone has a row for each rank and fewer columns, if Group is above 1 and the ranks are not too many.
	Alone *Timeline
	// Messages are those that the segments of an exact timeline wait for.
	Messages []Message

	profiler *Profiler
	ranks    []RankTimes
	lanes    []lane
	grid     *grid
}

// A Message is one that a rank has waited for.
type Message struct {
	// Src and Dst are places in [Report.Ranks].
	Src, Dst int
	Bytes    int64
	// Sent is when it was posted, and Done when it let the rank go on.
	Sent, Done float64
}

// A messageNumber is one more than a place in [Timeline.Messages], or 0.
type messageNumber int32

// A Cell is what a group of ranks does during one column of a [Timeline].
type Cell struct {
	// Times is the mean over the ranks.
	Times
	// Sample is the action that the first of the ranks is in when the column
	// begins. Its Kind is 0 if that rank is not running.
	Sample Instance
}

// The limits keep a page that shows a timeline to a few megabytes.
const (
	exactSpans = 300_000
	exactRanks = 4096
	gridRows   = 128
	gridCells  = 1 << 19
	aloneRanks = 1 << 14
	// gridColumns bounds the columns of a run with few ranks.
	gridColumns = 1 << 16
)

// Segments yields the segments of a row of an exact timeline, in time order and without gaps.
func (t *Timeline) Segments(row int) iter.Seq[Segment] {
	return func(yield func(Segment) bool) {
		if t.Columns > 0 {
			return
		}
		for _, s := range t.lanes[row] {
			if !yield(t.profiler.segment(t.ranks[row].Rank, s.start, s.span)) {
				return
			}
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
		scale := t.Width / float64(min(t.Group, len(t.ranks)-row*t.Group))
		var inside [classes]int32
		for _, c := range t.grid.row(row)[:t.Columns] {
			var cell Cell
			for class := range inside {
				cell.add(Class(class), max(0, float64(inside[class])+float64(c.rest[class]))*scale)
				inside[class] += int32(c.entered[class])
			}
			if c.sample.account != 0 {
				cell.Sample = t.profiler.instance(first.Rank, c.sample)
			}
			if !yield(cell) {
				return
			}
		}
	}
}

// A recorder keeps every span until there are too many, and from then on grids.
type recorder struct {
	lanes    []lane
	messages []Message
	spans    int
	// grids has that of the timeline, and then perhaps that of its ranks alone.
	grids []*grid
}

// A lane holds the spans of a rank. Those of its threads come in the order in which their actions end.
type lane []datedSpan

type datedSpan struct {
	start float64
	span
}

func newRecorder(ranks int) *recorder {
	r := &recorder{lanes: make([]lane, ranks)}
	if ranks > exactRanks {
		r.aggregate()
	}
	return r
}

func (r *recorder) note(m Message) messageNumber {
	if r.grids != nil || len(r.messages) == exactSpans {
		return 0
	}
	r.messages = append(r.messages, m)
	return messageNumber(len(r.messages))
}

func (r *recorder) add(at row, start float64, s span) {
	if r.grids != nil {
		for _, g := range r.grids {
			g.add(at, start, s)
		}
		return
	}
	r.lanes[at] = append(r.lanes[at], datedSpan{start, s})
	r.spans++
	if r.spans > exactSpans {
		r.aggregate()
	}
}

func (r *recorder) aggregate() {
	lanes := r.lanes
	*r = recorder{grids: []*grid{newGrid(len(lanes), gridRows)}}
	if len(lanes) > gridRows && len(lanes) <= aloneRanks {
		r.grids = append(r.grids, newGrid(len(lanes), len(lanes)))
	}
	for at, l := range lanes {
		for _, s := range l {
			r.add(row(at), s.start, s.span)
		}
	}
}

func (r *recorder) report(profiler *Profiler, report *Report) *Timeline {
	if r.grids == nil {
		for _, l := range r.lanes {
			slices.SortFunc(l, func(a, b datedSpan) int { return cmp.Compare(a.start, b.start) })
		}
		return &Timeline{Rows: len(r.lanes), Group: 1, Messages: r.messages, profiler: profiler, ranks: report.Ranks, lanes: r.lanes}
	}
	var t *Timeline
	for _, g := range slices.Backward(r.grids) {
		g.cover(report.SimulatedTime)
		t = &Timeline{Rows: g.rows, Group: g.group, Width: g.width, Columns: max(1, int(math.Ceil(report.SimulatedTime/g.width))),
			Alone: t, profiler: profiler, ranks: report.Ranks, grid: g}
	}
	return t
}
