package html

import (
	"math"
	"path/filepath"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// A timeline is laid out in columns of numbers, which compress well.
type timeline struct {
	// Group is the ranks in a row. Width is the seconds in a column, or 0 if the rows are exact.
	Group int     `json:"group"`
	Width float64 `json:"width"`
	Rows  []lane  `json:"rows"`
	// Path holds the corners of the critical path.
	Path struct {
		Times []float64 `json:"times"`
		Rows  []int     `json:"rows"`
	} `json:"path"`
	// Texts holds what the lanes refer to by number. The first is empty.
	Texts []string `json:"texts"`

	numbers map[string]int32
	sites   map[tracing.Position]int32
}

// A lane has one entry in each list for each segment, or for each column.
type lane struct {
	// Host and File are those of its first rank.
	Host string `json:"host"`
	File string `json:"file"`
	// Lines holds differences from the entry before; Actions and Sites are texts.
	Lines   []int32 `json:"lines"`
	Actions []int32 `json:"actions"`
	Sites   []int32 `json:"sites"`

	// Segments run from Start to each of Ends. Links are texts.
	Start   float64        `json:"start"`
	Ends    []float64      `json:"ends,omitzero"`
	Classes []int8         `json:"classes,omitzero"`
	Peers   []tracing.Rank `json:"peers,omitzero"`
	Links   []int32        `json:"links,omitzero"`

	// Percents has, for each class, its share of each column.
	Percents [len(classes)][]int8 `json:"percents,omitzero"`

	line int
}

// maxCorners bounds the critical path; beyond it, corners that are close in time are dropped.
const maxCorners = 50_000

func newTimeline(r *analysis.Report) *timeline {
	source := r.Timeline
	t := &timeline{
		Group: source.Group, Width: source.Width, Rows: make([]lane, source.Rows),
		Texts: []string{""}, numbers: map[string]int32{"": 0}, sites: map[tracing.Position]int32{},
	}
	for row := range t.Rows {
		l, first := &t.Rows[row], &r.Ranks[row*t.Group]
		l.Host, l.Start = first.Host, r.Jobs[first.Job].Start
		for s := range source.Segments(row) {
			t.addPlace(l, s.Place)
			l.Ends, l.Classes = append(l.Ends, s.End), append(l.Classes, int8(s.Class))
			l.Peers, l.Links = append(l.Peers, s.Peer), append(l.Links, t.number(s.Link))
		}
		for cell := range source.Cells(row) {
			t.addPlace(l, cell.Sample)
			// Rounding the running sum keeps a full column at 100.
			sum, given := 0.0, int8(0)
			for i, c := range classes {
				sum += cell.Of(c.Class)
				percent := int8(min(100, math.Round(100*sum/t.Width)))
				l.Percents[i], given = append(l.Percents[i], percent-given), percent
			}
		}
		// The page's header has the trace's folder.
		folder, _ := filepath.Split(r.Jobs[first.Job].Name)
		l.File = strings.TrimPrefix(l.File, folder)
	}
	t.tracePath(r)
	return t
}

func (t *timeline) number(text string) int32 {
	n, known := t.numbers[text]
	if !known {
		n = int32(len(t.Texts))
		t.Texts, t.numbers[text] = append(t.Texts, text), n
	}
	return n
}

func (t *timeline) addPlace(l *lane, p analysis.Place) {
	action := ""
	if p.Kind != 0 {
		action, l.File = p.Kind.String(), p.Position.File
	}
	site, known := t.sites[p.Site]
	if !known {
		site = t.number(p.Site.String())
		t.sites[p.Site] = site
	}
	l.Lines, l.line = append(l.Lines, int32(p.Position.Line-l.line)), p.Position.Line
	l.Actions, l.Sites = append(l.Actions, t.number(action)), append(l.Sites, site)
}

// tracePath draws the path as a line that runs along a row while a rank works,
// and slants to another row while a message travels.
func (t *timeline) tracePath(r *analysis.Report) {
	first := 0
	for _, job := range r.Jobs[:r.CriticalPath.Job] {
		first += job.Ranks
	}
	times, rows := []float64{}, []int{}
	for s := range r.CriticalPath.Segments() {
		row, n := (first+int(s.Rank))/t.Group, len(rows)
		switch {
		case n == 0:
			times, rows = append(times, s.Start, s.End), append(rows, row, row)
		case rows[n-1] == row && (rows[n-2] == row || s.Class == analysis.Contention):
			times[n-1] = s.End
		default:
			times, rows = append(times, s.End), append(rows, row)
		}
	}
	gap := 0.0
	if len(times) > maxCorners {
		gap = r.SimulatedTime / maxCorners
	}
	kept := 0
	for i, time := range times {
		if i == 0 || i == len(times)-1 || time-times[kept-1] >= gap {
			times[kept], rows[kept] = time, rows[i]
			kept++
		}
	}
	t.Path.Times, t.Path.Rows = times[:kept], rows[:kept]
}
