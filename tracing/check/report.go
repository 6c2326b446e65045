package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// maxVariants bounds the findings of one code. Further ones are folded into one more.
const maxVariants = 10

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

// A report collects findings, and folds repeats.
type report struct {
	trace   *tracing.Trace
	byFault map[fault][]entry
}

type entry struct {
	variant variant
	file    int32
	tracing.Finding
}

// add records count places with one fault. Only the first of a variant is
// explained, so explain may take time in step with the trace.
func (r *report) add(f fault, v variant, at place, count int, explain func() (cause, remedy string)) {
	entries := r.byFault[f]
	for i := range entries {
		if entries[i].variant == v || i == maxVariants {
			entries[i].Count += count
			return
		}
	}
	cause, remedy := explain()
	if len(entries) == maxVariants {
		cause += "; all further findings of this code are counted here"
	}
	if r.byFault == nil {
		r.byFault = map[fault][]entry{}
	}
	r.byFault[f] = append(entries, entry{v, r.trace.Contents().Programs[at.rank].File, tracing.Finding{
		Code: f.code, Severity: f.severity, Position: r.trace.Position(at.rank, int(at.index)),
		Cause: cause, Remedy: remedy, Count: count,
	}})
}

func (r *report) has(f fault) bool { return len(r.byFault[f]) > 0 }

func (r *report) hasErrors() bool {
	for f := range r.byFault {
		if f.severity == tracing.Error {
			return true
		}
	}
	return false
}

// stage puts what is left out after the gaps that cause it.
func (e entry) stage() int {
	if e.Code == leftOut.code {
		return 1
	}
	return 0
}

// findings returns the errors, the gaps and the warnings, each in the order of their lines.
func (r *report) findings() []tracing.Finding {
	var entries []entry
	for _, ofCode := range r.byFault {
		entries = append(entries, ofCode...)
	}
	slices.SortStableFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.stage(), b.stage()), cmp.Compare(a.file, b.file),
			cmp.Compare(a.Line, b.Line), cmp.Compare(a.Code, b.Code))
	})
	var findings []tracing.Finding
	for _, e := range entries {
		if e.Count == 1 {
			e.Count = 0
		}
		findings = append(findings, e.Finding)
	}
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
