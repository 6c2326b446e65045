package html

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// A comparisonView is what the templates show of two runs.
type comparisonView struct {
	*analysis.Comparison
	First, Second sideView
	// Absent says which ranks only one side has.
	Absent []string

	BySite, ByFunction, ByCall, ByClass, ByRank table
}

type sideView struct {
	Name, Time, Platform string
	// Label is the name, or a letter if either name is too long for a heading.
	Label   string
	Repeats int
}

func newComparisonView(c *analysis.Comparison) *comparisonView {
	if c == nil {
		return nil
	}
	v := &comparisonView{Comparison: c,
		First:  sideView{Name: c.A, Label: c.A, Platform: c.PlatformA, Repeats: c.RepeatsA},
		Second: sideView{Name: c.B, Label: c.B, Platform: c.PlatformB, Repeats: c.RepeatsB}}
	const longestLabel = 20
	if c.A == c.B || max(utf8.RuneCountInString(c.A), utf8.RuneCountInString(c.B)) > longestLabel {
		v.First.Label = "A"
		v.Second.Label = "B"
	}
	v.First.Time, v.Second.Time = c.Time.InWords()
	v.noteAbsent("a", v.First.Label)
	v.noteAbsent("b", v.Second.Label)

	v.BySite = v.table("site", c.Sites)
	v.ByFunction = v.table("function", c.Functions)
	v.ByFunction.Label += ", with its callees"
	v.ByCall = v.table("call", c.Actions)
	v.ByClass = v.table("class", c.Classes)
	v.ByRank = v.table("rank", slices.DeleteFunc(slices.Clone(c.Ranks), func(d analysis.Difference) bool { return d.Only != "" }))
	return v
}

// Headline says which side is faster.
func (v *comparisonView) Headline() string {
	gap := v.Time.Gap()
	faster, slower, way := v.First.Label, v.Second.Label, "longer"
	if gap < 0 {
		faster, slower, way = v.Second.Label, v.First.Label, "shorter"
	}
	switch {
	case v.Crowded:
		return "The recording was crowded, and is no test of the prediction"
	case v.Time.Unknown:
		return "The whole run was not measured"
	case gap == 0:
		return "Both take the same time"
	case v.Measured:
		return fmt.Sprintf("The prediction is %s %s than the measured time", human.Percent(math.Abs(gap)/v.Time.A), way)
	case v.Time.WithinNoise():
		return "Neither is faster beyond the noise of the repeats"
	}
	return fmt.Sprintf("%s is faster than %s, by %s", faster, slower, human.Seconds(math.Abs(gap)))
}

func (v *comparisonView) noteAbsent(side, label string) {
	count := 0
	for _, d := range v.Ranks {
		if d.Only == side {
			count++
		}
	}
	if count > 0 {
		v.Absent = append(v.Absent, fmt.Sprintf("Left out: %s that only %s has.", human.Count(count, "rank"), label))
	}
}

func (v *comparisonView) table(by string, list []analysis.Difference) table {
	type difference = analysis.Difference
	largest := 0.0
	for _, d := range list {
		largest = max(largest, math.Abs(d.Gap()))
	}
	columns := []column[difference]{
		textColumn(by, func(d *difference) cell { return cell{Text: d.Name, Title: d.Path} }),
		numberColumn(v.First.Label, v.A, func(d *difference) float64 { return d.A }, func(d *difference) cell {
			a, _ := d.InWords()
			return cell{Text: a}
		}),
		numberColumn(v.Second.Label, v.B, func(d *difference) float64 { return d.B }, func(d *difference) cell {
			_, b := d.InWords()
			return cell{Text: b}
		}),
		numberColumn("difference", "", (*difference).Gap, func(d *difference) cell {
			c := v.change(d)
			c.HasMeter = true
			c.Meter = math.Abs(d.Gap()) / cmp.Or(largest, 1)
			return c
		}),
	}
	if slices.ContainsFunc(list, func(d difference) bool { return d.Noise > 0 }) {
		columns = append(columns, figureColumn("noise", "What repeats of one program would exceed only one time in twenty",
			func(noise float64) string { return "±" + human.Seconds(noise) }, func(d *difference) float64 { return d.Noise }))
	}
	return newTable("by-"+by, "By "+by, list, maxRows, columns...)
}

// change words a difference, and colours it if it is a gain or a loss. The error of a prediction is neither.
func (v *comparisonView) change(d *analysis.Difference) cell {
	c := cell{Text: d.Change(), Style: "change"}
	switch {
	case v.Crowded: // a percentage would read as the prediction's error
		c.Text, _, _ = strings.Cut(c.Text, " (")
	case v.Measured || d.Gap() == 0:
	case d.WithinNoise():
		c.Style += " muted"
		c.Title = "within the noise"
	case d.Gap() > 0:
		c.Style += " worse"
	default:
		c.Style += " better"
	}
	return c
}
