package analysis

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing"
)

// A Comparison sets two runs side by side, or a replay beside the run that was recorded.
// Each list has the largest difference first.
type Comparison struct {
	// A and B name the two.
	A string `json:"a"`
	B string `json:"b"`
	// Time is that of the longest rank, and Ranks has that of each.
	Time  Difference   `json:"time"`
	Ranks []Difference `json:"ranks"`
	// The others are the mean over the ranks, so that they add up to the mean rank's time.
	// A recorded run has no Classes.
	Sites   []Difference `json:"sites"`
	Actions []Difference `json:"actions"`
	Classes []Difference `json:"classes,omitzero"`
	// Restriction says in words which part of the runs Sites, Actions and Classes cover, if not all. Time and Ranks stay whole.
	Restriction string `json:"restriction,omitzero"`
	// Caveats are those of the traces, for whoever knows them to fill in.
	tracing.Caveats `json:"caveats,omitzero"`
}

// A Difference is the seconds that one thing takes in each of two runs.
type Difference struct {
	Name string  `json:"name"`
	A    float64 `json:"a"`
	B    float64 `json:"b"`
}

// Gap returns B less A, or 0 if that is only rounding, or the merging of close dates.
func (d Difference) Gap() float64 {
	if math.Abs(d.B-d.A) <= max(1e-6*d.A, 1e-9) {
		return 0
	}
	return d.B - d.A
}

// Change gives the gap with its sign, and as a share of A.
func (d Difference) Change() string {
	gap, sign := d.Gap(), "+"
	if gap < 0 {
		gap, sign = -gap, "-"
	}
	switch {
	case gap == 0:
		return "the same"
	case d.A == 0 || gap < 1e-3*d.A:
		return sign + human.Seconds(gap)
	}
	return sign + human.Seconds(gap) + " (" + sign + human.Percent(gap/d.A) + ")"
}

// differences sums seconds by name.
type differences struct {
	list   []Difference
	places map[string]int
}

func (d *differences) add(name string, side int, seconds float64) {
	place, known := d.places[name]
	if !known {
		if d.places == nil {
			d.places = map[string]int{}
		}
		place = len(d.list)
		d.places[name] = place
		d.list = append(d.list, Difference{Name: name})
	}
	*[2]*float64{&d.list[place].A, &d.list[place].B}[side] += seconds
}

func (d *differences) sorted() []Difference {
	list := slices.DeleteFunc(append([]Difference{}, d.list...), func(d Difference) bool { return d.A == 0 && d.B == 0 })
	slices.SortStableFunc(list, func(a, b Difference) int { return cmp.Compare(math.Abs(b.Gap()), math.Abs(a.Gap())) })
	return list
}

// Compare sets two profiles side by side, under two names.
func Compare(nameA string, a *Profile, nameB string, b *Profile) *Comparison {
	var ranks, sites, actions, times differences
	var longest [2]float64
	for side, p := range [2]*Profile{a, b} {
		severalJobs := slices.ContainsFunc(p.Ranks, func(r RankDuration) bool { return r.Job != p.Ranks[0].Job })
		for _, r := range p.Ranks {
			name := "rank " + r.Rank.String()
			if severalJobs {
				name += " of " + r.Job
			}
			ranks.add(name, side, r.Seconds)
			longest[side] = max(longest[side], r.Seconds)
		}
		count := float64(len(p.Ranks))
		for _, row := range p.Rows {
			actions.add(row.Action, side, row.Seconds/count)
			if name := placeName(row.Site(), row.Region); name != "" {
				sites.add(row.Action+" "+name, side, row.Seconds/count)
			}
			for c := range Class(classes) {
				times.add(c.words(), side, row.Of(c)/count)
			}
		}
	}
	return &Comparison{A: nameA, B: nameB, Time: Difference{"time", longest[0], longest[1]},
		Ranks: ranks.sorted(), Sites: sites.sorted(), Actions: actions.sorted(), Classes: times.sorted()}
}

// placeName says where an action is, or returns "" if nothing is known of that.
func placeName(site tracing.Site, region string) string {
	var words []string
	if site != (tracing.Site{}) {
		words = append(words, "at "+site.String())
	}
	if region != "" && region != site.Function {
		words = append(words, "in "+region)
	}
	return strings.Join(words, " ")
}

// BesideMeasured sets the recorded run beside the replay. It returns nil if the trace has no measured times.
func (p *Profile) BesideMeasured() *Comparison {
	if !slices.ContainsFunc(p.Ranks, func(r RankDuration) bool { return r.Measured > 0 }) &&
		!slices.ContainsFunc(p.Rows, func(r ProfileRow) bool { return r.Measured > 0 && r.Action != tracing.Compute.String() }) {
		return nil
	}
	measured := &Profile{Rows: slices.Clone(p.Rows), Ranks: slices.Clone(p.Ranks)}
	for i := range measured.Rows {
		measured.Rows[i].Tally = Tally{Seconds: p.Rows[i].Measured}
	}
	for i := range measured.Ranks {
		measured.Ranks[i].Seconds = p.Ranks[i].Measured
	}
	c := Compare("measured", measured, "predicted", p)
	c.Classes = nil
	return c
}

// WriteSummary lists in plain text the largest differences of each kind, at most so many.
func (c *Comparison) WriteSummary(w io.Writer, most int) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Differs most\t%s\t%s\tdifference\n", human.Name(c.A), human.Name(c.B))
	for _, group := range []struct {
		name string
		list []Difference
	}{{"site", c.Sites}, {"call", c.Actions}, {"class", c.Classes}, {"rank", c.Ranks}} {
		for _, d := range group.list[:min(most, len(group.list))] {
			fmt.Fprintf(table, "  by %s\t%s\t%s\t%s\t%s\n", group.name, human.Seconds(d.A), human.Seconds(d.B), d.Change(), human.Name(d.Name))
		}
	}
	return table.Flush()
}
