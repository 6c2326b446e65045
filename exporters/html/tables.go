package html

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// maxRows bounds the rows of a table.
const maxRows = 400

// A profileTable is the time by site or by region. Seconds are the mean over the ranks.
type profileTable struct {
	ID   string
	Rows []profileLine
	// Sites, Regions and Measured say which columns it has.
	Sites, Regions, Measured bool
	// Omitted counts the shorter rows that it leaves out.
	Omitted int
}

type profileLine struct {
	Name, Source, Region, Action string
	Count                        int64
	Seconds, Measured            float64
	// Share is of the time of all ranks, Waiting of its own, and Critical of the critical path.
	Share, Waiting, Critical float64
	Classes                  []barPart
}

func profileTables(r *analysis.Report) (bySite, byRegion profileTable) {
	line := func(t analysis.Tally, ranks float64) profileLine {
		return profileLine{Count: t.Count, Seconds: t.Seconds / ranks, Measured: t.Measured / ranks, Classes: classBar(t.Times),
			Share: ratio(t.Seconds, r.Times.Total()), Waiting: ratio(t.Total()-t.Compute-t.Transfer, t.Total()),
			Critical: ratio(t.Critical, r.CriticalPath.Length())}
	}
	bySite = profileTable{ID: "sites", Measured: r.Measured != nil}
	for _, row := range r.Profile {
		job := slices.IndexFunc(r.Jobs, func(j analysis.Job) bool { return j.Name == row.Job })
		l := line(row.Tally, float64(r.Jobs[job].Ranks))
		l.Name = row.Site().String()
		l.Source = row.Site().Position().String()
		l.Region = row.Region
		l.Action = row.Action
		if len(r.Jobs) > 1 {
			l.Action = fmt.Sprintf("%s, job %d", l.Action, 1+job)
		}
		bySite.Sites = bySite.Sites || row.Site() != tracing.Site{}
		bySite.Regions = bySite.Regions || row.Region != ""
		bySite.add(l)
	}
	byRegion = profileTable{ID: "regions", Measured: bySite.Measured, Regions: true}
	for _, region := range r.Regions {
		l := line(region.Tally, float64(len(r.Ranks)))
		l.Region = region.Name
		byRegion.add(l)
	}
	return bySite, byRegion
}

func (t *profileTable) add(l profileLine) {
	switch {
	case l.Seconds == 0 && l.Measured == 0:
	case len(t.Rows) == maxRows:
		t.Omitted++
	default:
		t.Rows = append(t.Rows, l)
	}
}

// A differenceTable is one list of a comparison.
type differenceTable struct {
	ID, A, B string
	Rows     []differenceLine
	Omitted  int
}

type differenceLine struct {
	analysis.Difference
	// Size is its gap, as a share of the largest.
	Size float64
}

func newDifferenceTable(id string, c *analysis.Comparison, list []analysis.Difference) differenceTable {
	t := differenceTable{ID: id, A: c.A, B: c.B, Omitted: max(0, len(list)-maxRows)}
	for _, d := range list[:len(list)-t.Omitted] {
		t.Rows = append(t.Rows, differenceLine{d, math.Abs(d.Gap() / cmp.Or(list[0].Gap(), 1))})
	}
	return t
}
