package check

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/fold"
)

// A variant tells apart the faults of one code that are not repeats of each other.
type variant [2]int32

// relative is the variant of a fault that concerns a peer and a tag. Ranks
// run the same program, so the same distance to the peer marks a repeat.
func relative(self, peer tracing.Rank, tag tracing.Tag) variant {
	if peer < 0 {
		return variant{0, int32(tag)}
	}
	return variant{int32(peer - self), int32(tag)}
}

// A report collects findings, and folds repeats. It is safe for concurrent use.
type report struct {
	trace    *tracing.Trace
	folded   fold.Findings[severeVariant]
	anyError atomic.Bool
}

// A severeVariant keeps apart the faults of one code that differ in severity.
type severeVariant struct {
	variant
	severity tracing.Severity
}

// add records count places with one fault, the first of which is at. Only the first of a variant is explained, and
// only at the end. So explain may take time in step with the trace, and must not refer to anything that changes.
func (r *report) add(f fault, v variant, at place, count int, explain func() (cause, remedy string)) {
	r.addInOrder(f, v, at.order(), at, count, explain)
}

// addInOrder is add for a fault whose first place is not that of the lowest rank.
func (r *report) addInOrder(f fault, v variant, order fold.Order, at place, count int, explain func() (cause, remedy string)) {
	if f.severity == tracing.Error {
		r.anyError.Store(true)
	}
	r.folded.Add(f.code, severeVariant{v, f.severity}, order, count, func() tracing.Finding {
		cause, remedy := explain()
		return tracing.Finding{Severity: f.severity, Position: r.trace.Position(at.rank, at.index), Cause: cause, Remedy: remedy}
	})
}

func (r *report) hasErrors() bool { return r.anyError.Load() }

// findings returns the errors, the gaps and the warnings, each in the order of their lines.
func (r *report) findings() []tracing.Finding {
	findings := r.folded.List()
	if len(findings) < 2 {
		return findings
	}
	files := map[string]int{}
	for i, file := range r.trace.Contents().Files {
		files[file] = i
	}
	// What is left out comes after the gaps that cause it.
	stage := map[tracing.Code]int{leftOut.code: 1}
	slices.SortStableFunc(findings, func(a, b tracing.Finding) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(stage[a.Code], stage[b.Code]), cmp.Compare(files[a.File], files[b.File]),
			cmp.Compare(a.Line, b.Line), cmp.Compare(a.Code, b.Code))
	})
	return findings
}

func rankText(r tracing.Rank) string {
	if r == tracing.AnySource {
		return "any rank"
	}
	return fmt.Sprintf("rank %v", r)
}

func tagText(t tracing.Tag) string {
	if t == tracing.AnyTag {
		return "any tag"
	}
	return fmt.Sprintf("tag %v", t)
}
