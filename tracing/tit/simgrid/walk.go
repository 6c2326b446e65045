package simgrid

import (
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/fold"
)

// checkEvery is how many actions a walk takes between two looks at its context.
const checkEvery = 1 << 16

// A place is one action of one rank.
type place struct {
	rank        tracing.Rank
	index, line int
}

func placeOf(rank tracing.Rank, c *tracing.Cursor) place { return place{rank, c.Index(), c.Line()} }

func (p place) position(t *tracing.Trace) tracing.Position {
	return tracing.Position{File: t.File(p.rank), Line: p.line}
}

// mayHave reports whether some kind of action in a trace matches. It mostly reads no stream, and so sees no count or tag whole.
func mayHave(t *tracing.Trace, matches func(*tracing.Action) bool) bool {
	for a := range t.Variety {
		if matches(a) {
			return true
		}
	}
	return false
}

// find returns the first call that matches, and the number of such calls.
func find(t *tracing.Trace, matches func(*tracing.Action) bool) (first place, count int) {
	for rank := range tracing.Rank(t.Ranks()) {
		for c, a := range t.Calls(rank) {
			if !matches(a) {
				continue
			}
			if count == 0 {
				first = placeOf(rank, c)
			}
			count++
		}
	}
	return first, count
}

// A fault is a kind of finding.
type fault struct {
	code     tracing.Code
	severity tracing.Severity
}

// A report collects the findings of a trace, and folds those that have the same cause.
type report struct {
	trace  *tracing.Trace
	folded fold.Findings[string]
}

// add records so many places of a fault, the first of which is at.
func (r *report) add(f fault, at place, count int, cause, remedy string) {
	r.addUnder(f, cause, at, count, cause, remedy)
}

// addUnder is like add, but folds the findings that have the same variant, whatever their causes.
func (r *report) addUnder(f fault, variant string, at place, count int, cause, remedy string) {
	order := fold.Order{Major: int(r.trace.Contents().Programs[at.rank].File), Minor: at.line}
	r.folded.Add(f.code, variant, order, count, func() tracing.Finding {
		return tracing.Finding{Severity: f.severity, Position: at.position(r.trace), Cause: cause, Remedy: remedy}
	})
}
