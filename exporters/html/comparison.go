package html

import (
	"cmp"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// A comparisonView is what the templates show of two runs.
type comparisonView struct {
	*analysis.Comparison
	Headline string
	Sides    [2]sideView
	// Tables are by site, call, class and rank.
	BySite, ByCall, ByClass, ByRank table
}

type sideView struct {
	Name, Time string
	// Label is the name, or a letter if either name is too long for a heading.
	Label string
}

func newComparisonView(c *analysis.Comparison) *comparisonView {
	if c == nil {
		return nil
	}
	v := &comparisonView{Comparison: c, Sides: [2]sideView{{Name: c.A, Label: c.A}, {Name: c.B, Label: c.B}}}
	const longestLabel = 20
	if c.A == c.B || max(utf8.RuneCountInString(c.A), utf8.RuneCountInString(c.B)) > longestLabel {
		v.Sides[0].Label = "A"
		v.Sides[1].Label = "B"
	}
	v.Sides[0].Time, v.Sides[1].Time = inWords(&c.Time)
	v.Headline = v.headline()
	v.BySite = v.table("site", c.Sites)
	v.ByCall = v.table("call", c.Actions)
	v.ByClass = v.table("class", c.Classes)
	v.ByRank = v.table("rank", c.Ranks)
	return v
}

// isPrediction reports whether A is a recorded run. A difference is then an error, and neither a gain nor a loss.
func (v *comparisonView) isPrediction() bool { return v.Classes == nil }

func (v *comparisonView) headline() string {
	gap := v.Time.Gap()
	faster, slower := v.Sides[0].Label, v.Sides[1].Label
	way := "longer"
	if gap < 0 {
		faster, slower = slower, faster
		way = "shorter"
	}
	switch {
	case v.Crowded:
		return "The recording was crowded, and is no test of the prediction"
	case v.Time.Unknown:
		return "The whole run was not measured"
	case gap == 0:
		return "Both take the same time"
	case v.isPrediction():
		return fmt.Sprintf("The prediction is %s %s than the measured time", human.Percent(math.Abs(gap)/v.Time.A), way)
	}
	return fmt.Sprintf("%s is faster than %s, by %s", faster, slower, human.Seconds(math.Abs(gap)))
}

func inWords(d *analysis.Difference) (a, b string) {
	if d.Gap() == 0 {
		return d.First(), human.Seconds(d.B)
	}
	return human.SecondsApart(d.A, d.B)
}

func (v *comparisonView) table(by string, list []analysis.Difference) table {
	type difference = analysis.Difference
	largest := 0.0
	for _, d := range list {
		largest = max(largest, math.Abs(d.Gap()))
	}
	return newTable("by-"+by, "By "+by, list, maxRows,
		textColumn(by, func(d *difference) cell { return cell{Text: d.Name} }),
		numberColumn(v.Sides[0].Label, v.A, func(d *difference) float64 { return d.A }, func(d *difference) cell {
			a, _ := inWords(d)
			return cell{Text: a}
		}),
		numberColumn(v.Sides[1].Label, v.B, func(d *difference) float64 { return d.B }, func(d *difference) cell {
			_, b := inWords(d)
			return cell{Text: b}
		}),
		numberColumn("difference", "", func(d *difference) float64 { return d.Gap() }, func(d *difference) cell {
			c := cell{Text: d.Change(), HasMeter: true, Meter: math.Abs(d.Gap()) / cmp.Or(largest, 1)}
			switch {
			case v.isPrediction():
			case d.Gap() > 0:
				c.Style = "worse"
			case d.Gap() < 0:
				c.Style = "better"
			}
			return c
		}),
	)
}
