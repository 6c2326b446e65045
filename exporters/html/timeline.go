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
	textTable

	// tick is the unit of dates, in seconds.
	tick float64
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
	laneHead
	// lines and ends hold differences from the entry before; actions, sites and links are texts.
	lines, actions, sites []int32

	// Segments run from Start to each of ends.
	ends     []int64
	classes  []int8
	peers    []tracing.Rank
	links    []int32
	messages []int

	// percents has, for each class, its share of each column.
	percents [len(classes)][]int8

	line int
}

type laneHead struct {
	// Host and File are those of the lane's first rank.
	Host  string `json:"host"`
	File  string `json:"file"`
	Start int64  `json:"start"`
}

// reset empties a lane, and keeps the room of its lists.
func (l *lane) reset(head laneHead) {
	*l = lane{head, l.lines[:0], l.actions[:0], l.sites[:0], l.ends[:0], l.classes[:0], l.peers[:0], l.links[:0], l.messages[:0], l.percents, 0}
	for i := range l.percents {
		l.percents[i] = l.percents[i][:0]
	}
}

func (l *lane) write(out *jsonStream) {
	out.text("{")
	out.fields(l.laneHead)
	writeList(out, `,"lines":`, l.lines)
	writeList(out, `,"actions":`, l.actions)
	writeList(out, `,"sites":`, l.sites)
	writeList(out, `,"ends":`, l.ends)
	writeList(out, `,"classes":`, l.classes)
	writeList(out, `,"peers":`, l.peers)
	writeList(out, `,"links":`, l.links)
	writeList(out, `,"messages":`, l.messages)
	before := `,"percents":[`
	for _, percents := range l.percents {
		writeList(out, before, percents)
		before = ","
	}
	out.text("]}")
}

// maxCorners bounds the critical path; beyond it, corners that are close in time are dropped.
const maxCorners = 50_000

func writeTimeline(out *jsonStream, r *analysis.Report) {
	const digits = 10
	t := &timeline{
		tick:      math.Pow(10, math.Floor(math.Log10(r.SimulatedTime))-digits),
		textTable: newTextTable(), sites: map[*tracing.Scope]int32{},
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
	var l lane
	for row := range source.Rows {
		if row > 0 {
			out.text(",")
		}
		t.fillLane(&l, r, source, row)
		l.write(out)
	}
	out.text("]}")
}

func (t *timeline) fillLane(l *lane, r *analysis.Report, source *analysis.Timeline, row int) {
	first := &r.Ranks[row*source.Group]
	l.reset(laneHead{Host: first.Host, Start: t.ticks(r.Jobs[first.Job].Start)})
	var reached int64
	for s := range source.Segments(row) {
		t.addInstance(l, &s.Instance)
		l.ends = append(l.ends, t.ticks(s.End)-reached)
		reached = t.ticks(s.End)
		l.classes = append(l.classes, int8(slices.IndexFunc(classes[:], func(c class) bool { return c.Class == s.Class })))
		l.peers = append(l.peers, s.Peer)
		l.links = append(l.links, t.number(cmp.Or(s.LinkLabel, s.Link)))
		l.messages = append(l.messages, s.Message)
	}
	for cell := range source.Cells(row) {
		t.addInstance(l, &cell.Sample)
		l.addShares(&cell.Times, source.Width)
	}
	// The page's header has the trace's folder.
	folder, _ := filepath.Split(r.Jobs[first.Job].Name)
	l.File = strings.TrimPrefix(l.File, folder)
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
		l.percents[i] = append(l.percents[i], percent-given)
		given = percent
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
	l.lines = append(l.lines, int32(action.Position.Line-l.line))
	l.line = action.Position.Line
	l.actions = append(l.actions, t.kinds[action.Kind])
	l.sites = append(l.sites, site)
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
