package html

import (
	"cmp"
	"iter"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// A timeline is laid out in columns of small whole numbers, which compress well.
// Its JSON has the tick and the lanes before these fields.
type timeline struct {
	// Path holds the corners of the critical path. Times are differences from the corner before, and a rank of -1 is a gap.
	Path struct {
		Times []int64 `json:"times"`
		Ranks []int   `json:"rows"`
	} `json:"path"`
	Messages struct {
		Src   []int   `json:"src"`
		Dst   []int   `json:"dst"`
		Bytes []int64 `json:"bytes"`
		Sent  []int64 `json:"sent"`
		Took  []int64 `json:"took"`
	} `json:"messages"`
	// Texts holds what the lanes refer to by number. The first is empty.
	Texts []string `json:"texts"`

	// tick is the unit of dates, in seconds.
	tick    float64
	numbers map[string]int32
	// sites and kinds remember the numbers of the texts that every segment has.
	sites map[*tracing.Scope]int32
	kinds [256]int32
}

// laneScale is what the JSON says of a set of lanes before it lists them.
type laneScale struct {
	// Group is the ranks in a lane. Width is the seconds in a column, or 0 if the lanes are exact.
	Group int     `json:"group"`
	Width float64 `json:"width"`
}

// A lane has one entry in each list for each segment, or for each column.
type lane struct {
	// Host and File are those of its first rank.
	Host string `json:"host"`
	File string `json:"file"`
	// Lines and Ends hold differences from the entry before; Actions, Sites and Links are texts.
	Lines   []int32 `json:"lines"`
	Actions []int32 `json:"actions"`
	Sites   []int32 `json:"sites"`

	// Segments run from Start to each of Ends.
	Start    int64          `json:"start"`
	Ends     []int64        `json:"ends,omitzero"`
	Classes  []int8         `json:"classes,omitzero"`
	Peers    []tracing.Rank `json:"peers,omitzero"`
	Links    []int32        `json:"links,omitzero"`
	Messages []int          `json:"messages,omitzero"`

	// Percents has, for each class, its share of each column.
	Percents [len(classes)][]int8 `json:"percents,omitzero"`

	line int
}

// maxCorners bounds the critical path; beyond it, corners that are close in time are dropped.
const maxCorners = 50_000

func writeTimeline(out *jsonStream, r *analysis.Report) {
	const digits = 10
	t := &timeline{
		tick:  math.Pow(10, math.Floor(math.Log10(r.SimulatedTime))-digits),
		Texts: []string{""}, numbers: map[string]int32{"": 0}, sites: map[*tracing.Scope]int32{},
	}
	out.text("{")
	out.fields(map[string]float64{"tick": t.tick})
	out.text(`,"rows":`)
	t.writeLanes(out, r, r.Timeline)
	if r.Timeline.Alone != nil {
		out.text(`,"alone":`)
		t.writeLanes(out, r, r.Timeline.Alone)
	}
	for _, m := range r.Timeline.Messages {
		list := &t.Messages
		list.Src = append(list.Src, m.Src)
		list.Dst = append(list.Dst, m.Dst)
		list.Bytes = append(list.Bytes, m.Bytes)
		list.Sent = append(list.Sent, t.ticks(m.Sent))
		list.Took = append(list.Took, t.ticks(m.Done)-t.ticks(m.Sent))
	}
	t.tracePath(r)
	out.text(",")
	out.fields(t)
	out.text("}")
}

func (t *timeline) ticks(date float64) int64 { return int64(math.Round(date / t.tick)) }

func (t *timeline) writeLanes(out *jsonStream, r *analysis.Report, source *analysis.Timeline) {
	out.text("{")
	out.fields(laneScale{source.Group, source.Width})
	out.text(`,"lanes":[`)
	for row := range source.Rows {
		if row > 0 {
			out.text(",")
		}
		out.text("{")
		out.fields(t.newLane(r, source, row))
		out.text("}")
	}
	out.text("]}")
}

func (t *timeline) newLane(r *analysis.Report, source *analysis.Timeline, row int) *lane {
	first := &r.Ranks[row*source.Group]
	l := &lane{Host: first.Host, Start: t.ticks(r.Jobs[first.Job].Start)}
	l.makeRoom(source.Columns)
	var reached int64
	for s := range source.Segments(row) {
		t.addInstance(l, &s.Instance)
		l.Ends = append(l.Ends, t.ticks(s.End)-reached)
		reached = t.ticks(s.End)
		l.Classes = append(l.Classes, int8(slices.IndexFunc(classes[:], func(c class) bool { return c.Class == s.Class })))
		l.Peers = append(l.Peers, s.Peer)
		l.Links = append(l.Links, t.number(cmp.Or(s.LinkLabel, s.Link)))
		l.Messages = append(l.Messages, s.Message)
	}
	for cell := range source.Cells(row) {
		t.addInstance(l, &cell.Sample)
		l.addShares(&cell.Times, source.Width)
	}
	// The page's header has the trace's folder.
	folder, _ := filepath.Split(r.Jobs[first.Job].Name)
	l.File = strings.TrimPrefix(l.File, folder)
	return l
}

// addShares appends a column. Rounding the running sum keeps a full one at 100.
func (l *lane) addShares(times *analysis.Times, width float64) {
	sum, given := 0.0, int8(0)
	for i := range classes {
		percent := given
		if seconds := times.Of(classes[i].Class); seconds > 0 {
			sum += seconds
			percent = int8(min(100, math.Round(100*sum/width)))
		}
		l.Percents[i] = append(l.Percents[i], percent-given)
		given = percent
	}
}

func (t *timeline) number(text string) int32 {
	n, known := t.numbers[text]
	if !known {
		n = int32(len(t.Texts))
		t.Texts = append(t.Texts, text)
		t.numbers[text] = n
	}
	return n
}

// makeRoom spares the lists of a lane of so many columns their growth.
func (l *lane) makeRoom(columns int) {
	l.Lines = slices.Grow(l.Lines, columns)
	l.Actions = slices.Grow(l.Actions, columns)
	l.Sites = slices.Grow(l.Sites, columns)
	for i := range l.Percents {
		l.Percents[i] = slices.Grow(l.Percents[i], columns)
	}
}

func (t *timeline) addInstance(l *lane, action *analysis.Instance) {
	site, known := t.sites[action.Scope]
	if !known {
		site = t.number(action.Where())
		t.sites[action.Scope] = site
	}
	if action.Kind != 0 {
		l.File = action.Position.File
		if t.kinds[action.Kind] == 0 {
			t.kinds[action.Kind] = t.number(action.Kind.String())
		}
	}
	l.Lines = append(l.Lines, int32(action.Position.Line-l.line))
	l.line = action.Position.Line
	l.Actions = append(l.Actions, t.kinds[action.Kind])
	l.Sites = append(l.Sites, site)
}

// A corner is a point of the line that shows the critical path. A row of -1 is a gap.
type corner struct {
	time float64
	row  int
}

// tracePath draws the path. Of more than maxCorners, it keeps only those that lie some way apart.
func (t *timeline) tracePath(r *analysis.Report) {
	count := 0
	for range corners(r) {
		if count++; count > maxCorners {
			break
		}
	}
	gap := 0.0
	if count > maxCorners {
		gap = r.SimulatedTime / maxCorners
	}
	var kept, latest corner
	keep := func(c corner) {
		t.Path.Times = append(t.Path.Times, t.ticks(c.time)-t.ticks(kept.time))
		t.Path.Ranks = append(t.Path.Ranks, c.row)
		kept = c
	}
	for c := range corners(r) {
		if t.Path.Times == nil || c.time-kept.time >= gap || c.row < 0 {
			keep(c)
		}
		latest = c
	}
	if latest != kept {
		keep(latest)
	}
}

// corners yields the path as a line that runs along a row while a rank works,
// and slants to another row while a message travels.
func corners(r *analysis.Report) iter.Seq[corner] {
	return func(yield func(corner) bool) {
		first := 0
		for _, job := range r.Jobs[:r.CriticalPath.Job] {
			first += job.Ranks
		}
		// The latest corner is held back, since the next segment may move it along its row.
		var held corner
		begun, level := false, false
		for s := range r.CriticalPath.Segments() {
			row := first + int(s.Rank)
			switch {
			case s.Class == analysis.NotStarted:
				continue
			case !begun || s.Start > held.time: // the part of the run that is explained may have gaps
				if begun && (!yield(held) || !yield(corner{s.Start, -1})) || !yield(corner{s.Start, row}) {
					return
				}
				begun = true
				level = true
			case held.row == row && (level || s.Class == analysis.Contention):
			default:
				if !yield(held) {
					return
				}
				level = held.row == row
			}
			held = corner{s.End, row}
		}
		if begun {
			yield(held)
		}
	}
}
