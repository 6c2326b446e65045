package analysis

import (
	"cmp"
	"encoding/json"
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
	// Note says what makes measured times a poor test of the prediction, if anything. Crowded says that it is the wait for cores.
	Note    string `json:"note,omitzero"`
	Crowded bool   `json:"crowded,omitzero"`
	// Caveats are those of the traces, for whoever knows them to fill in.
	tracing.Caveats `json:"caveats,omitzero"`
}

// A Difference is the seconds that one thing takes in each of two runs.
type Difference struct {
	Name string  `json:"name"`
	A    float64 `json:"a"`
	B    float64 `json:"b"`
	// Unknown says that A was not measured.
	Unknown bool `json:"-"`
}

// MarshalJSON gives null for a time that is unknown.
func (d Difference) MarshalJSON() ([]byte, error) {
	spelled := struct {
		Name string   `json:"name"`
		A    *float64 `json:"a"`
		B    float64  `json:"b"`
	}{d.Name, &d.A, d.B}
	if d.Unknown {
		spelled.A = nil
	}
	return json.Marshal(spelled)
}

// First gives A in words.
func (d Difference) First() string {
	if d.Unknown {
		return "unknown"
	}
	return human.Seconds(d.A)
}

// Gap returns B less A, or 0 if that is unknown, only rounding, or the merging of close dates.
func (d Difference) Gap() float64 {
	if d.Unknown || math.Abs(d.B-d.A) <= max(1e-6*d.A, 1e-9) {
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
	case d.Unknown:
		return "unknown"
	case gap == 0:
		return "the same"
	case d.A == 0 || gap < 1e-3*d.A:
		return sign + human.Seconds(gap)
	}
	return sign + human.Seconds(gap) + " (" + sign + human.Percent(gap/d.A) + ")"
}

// Change gives that of the whole run, unless it would say nothing of the prediction.
func (c *Comparison) Change() string {
	if c.Crowded {
		return "the recording was crowded"
	}
	return c.Time.Change()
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
	sortDifferences(list)
	return list
}

func sortDifferences(list []Difference) {
	slices.SortStableFunc(list, func(a, b Difference) int { return cmp.Compare(math.Abs(b.Gap()), math.Abs(a.Gap())) })
}

// Compare sets two profiles side by side, under two names.
func Compare(nameA string, a *Profile, nameB string, b *Profile) *Comparison {
	return compare([2]side{{name: nameA, profile: a}, {name: nameB, profile: b}})
}

// A side is one of the runs of a comparison.
type side struct {
	name    string
	profile *Profile
	// rest holds, in A, the mean time of its ranks that is in no row of the profile.
	rest []Difference
}

func compare(sides [2]side) *Comparison {
	var ranks, sites, actions, times differences
	var longest [2]float64
	hasSites := false
	for i, s := range sides {
		p := s.profile
		severalJobs := slices.ContainsFunc(p.Ranks, func(r RankDuration) bool { return r.Job != p.Ranks[0].Job })
		for _, r := range p.Ranks {
			name := "rank " + r.Rank.String()
			if severalJobs {
				name += " of " + r.Job
			}
			ranks.add(name, i, r.Seconds)
			longest[i] = max(longest[i], r.Seconds)
		}
		count := float64(len(p.Ranks))
		for _, row := range p.Rows {
			actions.add(row.Action, i, row.Seconds/count)
			sites.add(siteName(&row), i, row.Seconds/count)
			hasSites = hasSites || placeName(row.Site(), row.Region) != ""
			for c := range Class(classes) {
				times.add(c.words(), i, row.Of(c)/count)
			}
		}
		for _, d := range s.rest {
			actions.add(d.Name, i, d.A)
			sites.add(d.Name, i, d.A)
		}
	}
	if !hasSites {
		sites = differences{}
	}
	return &Comparison{A: sides[0].name, B: sides[1].name, Time: Difference{Name: "time", A: longest[0], B: longest[1]},
		Ranks: ranks.sorted(), Sites: sites.sorted(), Actions: actions.sorted(), Classes: times.sorted()}
}

func siteName(row *ProfileRow) string {
	return row.Action + " " + cmp.Or(placeName(row.Site(), row.Region), "at no known site")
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

// WriteSummary lists in plain text the largest differences of each kind, at most so many.
func (c *Comparison) WriteSummary(w io.Writer, most int) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Differs most\t%s\t%s\tdifference\n", human.Name(c.A), human.Name(c.B))
	for _, group := range []struct {
		name string
		list []Difference
	}{{"site", c.Sites}, {"call", c.Actions}, {"class", c.Classes}, {"rank", c.Ranks}} {
		for _, d := range group.list[:min(most, len(group.list))] {
			change := d.Change()
			if c.Crowded { // a percentage would read as the prediction's error
				change, _, _ = strings.Cut(change, " (")
			}
			fmt.Fprintf(table, "  by %s\t%s\t%s\t%s\t%s\n", group.name, d.First(), human.Seconds(d.B), change, human.Name(d.Name))
		}
	}
	return table.Flush()
}
