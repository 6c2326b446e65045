package simgrid

import (
	"cmp"
	"iter"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// checkEvery is how many actions a walk takes between two looks at its context.
const checkEvery = 1 << 16

// A place is one action of one rank.
type place struct {
	rank  tracing.Rank
	index int
}

func (p place) position(t *tracing.Trace) tracing.Position { return t.Position(p.rank, p.index) }

// An inbox is the messages of one tag to one rank.
type inbox struct {
	rank tracing.Rank
	tag  tracing.Tag
}

// actionsOf yields the actions of a rank. Each lasts until the next.
func actionsOf(t *tracing.Trace, rank tracing.Rank) iter.Seq2[place, *tracing.Action] {
	return func(yield func(place, *tracing.Action) bool) {
		var a tracing.Action
		var index int
		for index, a = range t.Actions(rank) {
			if !yield(place{rank, index}, &a) {
				return
			}
		}
	}
}

// A fault is a kind of finding.
type fault struct {
	code     tracing.Code
	severity tracing.Severity
}

// A report collects findings.
type report struct {
	trace *tracing.Trace
	list  []tracing.Finding
}

// addAlike folds a finding into an earlier one with the same cause.
func (r *report) addAlike(f fault, at place, cause, remedy string) {
	position := at.position(r.trace)
	for i := range r.list {
		if earlier := &r.list[i]; earlier.Cause == cause {
			earlier.Count = max(earlier.Count, 1) + 1
			if position.File == earlier.File && position.Line < earlier.Line {
				earlier.Position = position
			}
			return
		}
	}
	r.list = append(r.list, tracing.Finding{Code: f.code, Severity: f.severity, Position: position, Cause: cause, Remedy: remedy})
}

func (r *report) findings() []tracing.Finding {
	files := r.trace.Contents().Files
	slices.SortFunc(r.list, func(a, b tracing.Finding) int {
		return cmp.Or(slices.Index(files, a.File)-slices.Index(files, b.File), a.Line-b.Line, cmp.Compare(a.Cause, b.Cause))
	})
	return r.list
}
