package analysis

import (
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing"
)

// The rows of a recorded run that no replay has.
const (
	coreWaitRow = "waiting for a core"
	recorderRow = "the recorder"
	// restRow stands for both, and for calls that are no actions, where the trace does not tell them apart.
	restRow = "outside all actions"
	// unmeasuredRow also holds the actions whose own times are unknown.
	unmeasuredRow = "not measured apart"
)

// distorting is the share of a recorded run from which time that the replay leaves out spoils the comparison.
const distorting = 0.05

// recordedRanks returns what a trace has measured of its ranks.
func recordedRanks(job string, t *tracing.Trace) []RankDuration {
	ranks := make([]RankDuration, t.Ranks())
	for r, program := range t.Contents().Programs {
		ranks[r] = RankDuration{Job: job, Rank: tracing.Rank(r), Measured: program.End - program.Start, CoreWait: program.CoreWait}
	}
	return ranks
}

// Crowding says why the measured times of a trace are no test of a prediction, if its ranks waited for cores. Else it returns "".
func Crowding(t *tracing.Trace) string { return crowding(recordedRanks("", t)) }

func crowding(ranks []RankDuration) string {
	// One rank that waits can hold up all.
	var waited, longest float64
	for _, r := range ranks {
		longest = max(longest, r.Measured)
		if r.CoreWait != nil {
			waited = max(waited, r.CoreWait.Between+r.CoreWait.InCalls)
		}
	}
	if longest == 0 || waited <= distorting*longest {
		return ""
	}
	return fmt.Sprintf("the recording was crowded: a rank waited for a core for %s of it, so its times are no test of the prediction",
		human.Percent(min(waited/longest, 1)))
}

// isUnknown reports whether the trace lacks the time of a row. Starting and ending are no part of a run, and regions take none.
func (r *ProfileRow) isUnknown() bool {
	return r.Measured == 0 && r.Seconds > 0 && r.Action != tracing.Init.String() && r.Action != tracing.Finalize.String()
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
	rest, note := p.outsideActions()
	byLine := func(row *ProfileRow) siteKey { return siteKey{action: siteName(row)} }
	c := compare(Side{"measured", []*Profile{measured}}, Side{"predicted", []*Profile{p}}, byLine, rest)
	c.Measured = true
	c.Classes = nil
	c.Note = note
	if crowded := crowding(p.Ranks); crowded != "" {
		c.Crowded, c.Note = true, crowded
	}

	// A time that the trace lacks is not a time of 0.
	known := []string{tracing.Init.String(), tracing.Finalize.String()}
	for _, row := range p.Rows {
		if slices.Contains(known[:2], row.Action) {
			known = append(known, siteName(&row))
		}
	}
	for _, list := range [][]Difference{c.Sites, c.Actions, c.Ranks} {
		for i := range list {
			list[i].Unknown = list[i].A == 0 && !slices.Contains(known, list[i].Name)
		}
		sortDifferences(list)
	}
	c.Time.Unknown = slices.ContainsFunc(c.Ranks, func(d Difference) bool { return d.Unknown })
	return c
}

// outsideActions returns the rows that make the measured ones add up to the mean rank, and a note if they are large.
func (p *Profile) outsideActions() (rows []Difference, note string) {
	var total, waited float64
	name := recorderRow
	for _, r := range p.Ranks {
		if r.Measured == 0 && r.Seconds > 0 {
			return nil, "" // there is no total to add up to
		}
		total += r.Measured
		if r.CoreWait == nil {
			name = restRow
		} else {
			waited += r.CoreWait.Between
		}
	}
	rest := total - waited
	var unknown float64
	for i := range p.Rows {
		rest -= p.Rows[i].Measured
		if p.Rows[i].isUnknown() {
			unknown += p.Rows[i].Seconds
		}
	}
	switch {
	case rest <= 1e-9*total:
		rest = 0
	case unknown > distorting*rest:
		name = unmeasuredRow
	case rest <= distorting*total:
	case name == recorderRow:
		note = "the recorder took " + human.Percent(rest/total) + " of the measured time, which the prediction leaves out"
	default:
		note = human.Percent(rest/total) + " of the measured time is outside all actions, as the recorder's own is and the wait for a core " +
			"on a crowded machine; the prediction leaves it out"
	}
	ranks := float64(len(p.Ranks))
	return []Difference{{Name: coreWaitRow, A: waited / ranks}, {Name: name, A: rest / ranks}}, note
}
