// Package check says what is wrong with a trace, and repairs what can be repaired.
//
// [Trace] stands between a reader, which returns a trace as it is written, and
// the engine, which needs ranks in range and requests that waits can find. One
// quick survey of all steps shows where the exact checks need to look. Each
// repair makes a new draft, and no trace is ever changed. Where a recording has
// gaps, a dry run finds what can still be replayed.
package check

import (
	"github.com/retrace-mpi/retrace/tracing"
)

// Options say what is known about a trace. The zero value suits a trace of unknown origin.
type Options struct {
	// EmptyDerived says that derived datatypes of no given size are meant to have 0 bytes, and are no gap.
	EmptyDerived bool
	// Exact says that the trace records communicators, tags and requests, so that
	// nothing is inferred and nothing mended. A trace that says so itself needs no option.
	Exact bool
}

// Trace checks a trace as it is written. It returns the trace to replay, which
// is t itself if nothing needed repair, and all findings, errors first. Repeats
// are folded, so their number is bounded. The trace must not be replayed if a
// finding is a [tracing.Error]. It has the same steps on the same lines, unless
// a finding is [tracing.Partial]: then those that cannot be matched are left out.
//
// fromReader are the findings that came with t, if it was read from a file.
// They are evidence of gaps and of lost lines, and are not returned again.
func Trace(t *tracing.Trace, options Options, fromReader ...tracing.Finding) (repaired *tracing.Trace, findings []tracing.Finding) {
	options.Exact = options.Exact || t.Contents().Exact
	c := &checker{draft: newDraft(t), reading: readingOf(fromReader), options: options, report: report{trace: t}}
	c.hasGaps = c.hasGaps || c.anyAction(func(a *tracing.Action) bool { return a.Kind == tracing.Gap })
	c.survey = newSurvey(c.draft)
	c.checkEnds()
	c.checkRequests()
	c.checkLines()
	c.checkCollectives()
	c.checkMessages()
	if (c.hasGaps || c.anyCut) && !c.report.hasErrors() {
		c.salvage()
	}
	if c.report.hasErrors() {
		return c.trace, c.report.findings()
	}
	repaired, doubts := markWaits(c.trace)
	return repaired, append(c.report.findings(), doubts...)
}

// A checker holds the state of one call of [Trace].
type checker struct {
	*draft
	reading
	options Options
	survey  *survey
	// anyCut says that some rank has an init and no finalize.
	anyCut bool
	report report
}
