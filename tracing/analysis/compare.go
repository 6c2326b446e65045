package analysis

import (
	"cmp"
	"fmt"
	"io"
	"iter"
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
	// PlatformA and PlatformB are those of the replays, and RepeatsA and RepeatsB count the runs of each side.
	PlatformA string `json:"platform_a,omitzero"`
	PlatformB string `json:"platform_b,omitzero"`
	RepeatsA  int    `json:"repeats_a,omitzero"`
	RepeatsB  int    `json:"repeats_b,omitzero"`
	// Measured says that A is a recorded run, and B its replay.
	Measured bool `json:"-"`
	// Cause is the part of the critical paths that makes most of the gap in Time, or nil.
	Cause *Difference `json:"cause,omitzero"`
	// Time is that of the longest rank, and Ranks has that of each.
	Time  Difference   `json:"time"`
	Ranks []Difference `json:"ranks"`
	// The others are the mean over the ranks, so that they add up to the mean rank's time.
	// A recorded run has no Classes.
	Sites   []Difference `json:"sites"`
	Actions []Difference `json:"actions"`
	Classes []Difference `json:"classes,omitzero"`
	// Functions has the time in each function with its callees, where both runs have call paths. These do not add up.
	Functions []Difference `json:"functions,omitzero"`
	// Restriction says in words which part of the runs Sites, Actions and Classes cover, if not all. Time and Ranks stay whole.
	Restriction string `json:"restriction,omitzero"`
	// Note says what makes the two hard to compare, if anything. Crowded says that it is the wait for cores.
	Note    string `json:"note,omitzero"`
	Crowded bool   `json:"crowded,omitzero"`
	// Caveats are those of the traces, for whoever knows them to fill in.
	tracing.Caveats `json:"caveats,omitzero"`
}

// Change gives that of the whole run, unless it would say nothing of the prediction.
func (c *Comparison) Change() string {
	if c.Crowded {
		return "the recording was crowded"
	}
	return c.Time.Change()
}

// A Side is one of the two things that are compared: the profiles of its repeats, of which there is at least one.
type Side struct {
	Name    string
	Repeats []*Profile
}

// Compare sets two sides beside each other. It matches their sites by call path or else by function,
// and by line only where nothing else is known. So an edit that moves lines makes no difference.
func Compare(a, b Side) *Comparison {
	profiles := slices.Concat(a.Repeats, b.Repeats)
	byPath := !slices.ContainsFunc(profiles, func(p *Profile) bool { return !p.hasPaths() })
	keyOf := func(row *ProfileRow) siteKey {
		key := siteKey{action: row.Action, region: row.Region, path: cmp.Or(row.Function, row.Site().String())}
		if byPath {
			key.path = row.Path
		}
		return key
	}
	c := compare(a, b, keyOf, nil)
	c.PlatformA = a.Repeats[0].Platform
	c.RepeatsA = len(a.Repeats)
	c.RepeatsB = len(b.Repeats)
	if byPath {
		c.Functions = compareFunctions(a, b)
		tellApart(c.Sites)
	} else {
		for i := range c.Sites {
			c.Sites[i].Path = ""
		}
	}
	if haveMoved(c.Functions, c.Time) {
		c.Note = "functions without names have other addresses in the two builds, so they cannot be matched; retrace name gives them theirs"
	} else {
		c.Cause = findCause(a, b, keyOf, c.Time)
	}
	return c
}

// haveMoved reports whether both sides spend much of their time in functions that only an address names, and that the other lacks.
func haveMoved(functions []Difference, time Difference) bool {
	const much = 0.1
	var inA, inB bool
	for _, f := range functions {
		if tracing.IsAddress(f.Name) {
			inA = inA || f.B == 0 && f.A > much*time.A
			inB = inB || f.A == 0 && f.B > much*time.B
		}
	}
	return inA && inB
}

func (p *Profile) hasPaths() bool {
	return slices.ContainsFunc(p.Rows, func(row ProfileRow) bool { return row.Path != "" })
}

// A siteKey is what the rows of two runs must agree on to be of the same site.
type siteKey struct{ action, region, path string }

// runsOf yields the repeats of both sides.
func runsOf(a, b Side) iter.Seq2[run, *Profile] {
	return func(yield func(run, *Profile) bool) {
		for i, p := range slices.Concat(a.Repeats, b.Repeats) {
			if !yield(run(i), p) {
				return
			}
		}
	}
}

// compare makes the lists that add up. rest holds, in A, the mean time of the first run's ranks that is in no row of its profile.
func compare(a, b Side, keyOf func(*ProfileRow) siteKey, rest []Difference) *Comparison {
	inA, inB := len(a.Repeats), len(b.Repeats)
	sites := newDifferences[siteKey](inA, inB)
	actions := newDifferences[string](inA, inB)
	times := newDifferences[Class](inA, inB)
	hasSites := false
	for r, p := range runsOf(a, b) {
		count := float64(len(p.Ranks))
		for _, row := range p.Rows {
			key := keyOf(&row)
			actions.add(row.Action, row.Action, r, row.Seconds/count)
			sites.add(key, siteName(&row), r, row.Seconds/count).Path = key.path
			hasSites = hasSites || row.Where() != ""
			for c := range Class(classes) {
				times.add(c, c.words(), r, row.Of(c)/count)
			}
		}
	}
	for _, d := range rest {
		actions.add(d.Name, d.Name, 0, d.A)
		sites.add(siteKey{action: d.Name}, d.Name, 0, d.A)
	}
	c := &Comparison{A: a.Name, B: b.Name, PlatformB: b.Repeats[0].Platform, Sites: []Difference{}, Actions: actions.sorted(), Classes: times.sorted()}
	if hasSites {
		c.Sites = sites.sorted()
	}
	c.Time, c.Ranks = compareRanks(a, b)
	return c
}

func compareRanks(a, b Side) (longest Difference, each []Difference) {
	ranks := newDifferences[string](len(a.Repeats), len(b.Repeats))
	whole := newDifferences[struct{}](len(a.Repeats), len(b.Repeats))
	for r, p := range runsOf(a, b) {
		severalJobs := slices.ContainsFunc(p.Ranks, func(rank RankDuration) bool { return rank.Job != p.Ranks[0].Job })
		var most float64
		for _, rank := range p.Ranks {
			name := "rank " + rank.Rank.String()
			if severalJobs {
				name += " of " + rank.Job
			}
			ranks.add(name, name, r, rank.Seconds)
			most = max(most, rank.Seconds)
		}
		whole.add(struct{}{}, "time", r, most)
	}
	for i := range ranks.entries {
		switch e := &ranks.entries[i]; {
		case !e.isIn[0]:
			e.Only = "b"
		case !e.isIn[1]:
			e.Only = "a"
		}
	}
	return whole.of(&whole.entries[0]), ranks.sorted()
}

func compareFunctions(a, b Side) []Difference {
	functions := newDifferences[string](len(a.Repeats), len(b.Repeats))
	for r, p := range runsOf(a, b) {
		for _, row := range p.Rows {
			// A recursion counts once.
			for _, name := range slices.Compact(slices.Sorted(strings.SplitSeq(row.Path, ";"))) {
				if name != "" {
					functions.add(name, name, r, row.Seconds/float64(len(p.Ranks)))
				}
			}
		}
	}
	return functions.sorted()
}

func siteName(row *ProfileRow) string {
	return row.Action + " " + cmp.Or(row.Where(), "at no known site")
}

// tellApart adds the end of its path to each name that several sites have.
func tellApart(sites []Difference) {
	const shown = 3
	uses := map[string]int{}
	for _, d := range sites {
		uses[d.Name]++
	}
	for i, d := range sites {
		if functions := strings.Split(d.Path, ";"); uses[d.Name] > 1 {
			sites[i].Name += ", via " + strings.Join(functions[max(len(functions)-shown, 0):], " > ")
		}
	}
}

// WriteSummary lists in plain text the largest differences of each kind, at most so many.
func (c *Comparison) WriteSummary(w io.Writer, most int) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Differs most\t%s\t%s\tdifference\n", human.Name(c.A), human.Name(c.B))
	for _, group := range []struct {
		name string
		list []Difference
	}{{"site", c.Sites}, {"function", c.Functions}, {"call", c.Actions}, {"class", c.Classes}, {"rank", c.Ranks}} {
		for _, d := range group.list[:min(most, len(group.list))] {
			change := d.Change()
			if c.Crowded { // a percentage would read as the prediction's error
				change, _, _ = strings.Cut(change, " (")
			}
			if d.WithinNoise() {
				change += ", within noise"
			}
			a, b := d.InWords()
			fmt.Fprintf(table, "  by %s\t%s\t%s\t%s\t%s\n", group.name, a, b, change, human.Name(d.Name))
		}
	}
	return table.Flush()
}
