// Package check says what is wrong with a trace, and repairs what can be repaired.
//
// [Trace] stands between a reader and the engine, which needs ranks in range and requests that waits can
// find. One quick survey of all actions (survey.go) shows where the exact checks need to look: at single lines,
// at requests, at collectives, at messages and at epochs. Where a recording has gaps, a dry run finds what can still be
// replayed (salvage*.go). All read through cursors, and keep what is under way or in doubt, not what is past.
package check

import (
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
)

// Options say what is known about a trace. The zero value suits a trace of unknown origin.
type Options struct {
	// EmptyDerived says that derived datatypes of no given size are meant to have 0 bytes, and are no gap.
	EmptyDerived bool
	// Exact says that the trace records communicators, tags and requests, so that
	// no finding blames what SimGrid's recorder loses. A trace that says so itself needs no option.
	Exact bool
}

// Trace checks a trace as it is written. It returns the trace to replay, which
// is t itself if nothing needed repair, and all findings, errors first. Repeats
// are folded, so their number is bounded. The trace must not be replayed if a
// finding is a [tracing.Error]. It has the same actions on the same lines, unless
// a finding is [tracing.Partial]: then those that cannot be matched are left out.
//
// fromReader are the findings that came with t, if it was read from a file.
// They are evidence of gaps, and are not returned again.
func Trace(t *tracing.Trace, options Options, fromReader ...tracing.Finding) (repaired *tracing.Trace, findings []tracing.Finding) {
	options.Exact = options.Exact || t.Contents().Exact
	c := &checker{trace: t, options: options, recordsSizes: t.Contents().Exact, report: report{trace: t}, unmet: map[place]bool{}}
	c.hasGaps = slices.ContainsFunc(fromReader, func(f tracing.Finding) bool { return f.Severity == tracing.Partial }) ||
		t.Any(func(a *tracing.Action) bool { return a.Kind == tracing.Gap })
	c.anyDamaged = t.Contents().AnyDamaged || len(t.Contents().Damaged) > 0
	c.survey = c.newSurvey()
	c.checkEnds()
	c.checkThreads()
	c.checkRequests()
	c.checkLines()
	c.checkFiles()
	c.checkCollectives()
	c.checkMessages()
	c.checkWindows()

	repaired = t
	switch {
	case len(c.unmet) > 0: // only a whole trace has any
		repaired = c.markUnmet()
	case (c.hasGaps || c.anyCut) && !c.report.hasErrors():
		repaired = c.salvage()
	}
	var doubts []tracing.Finding
	if !c.report.hasErrors() {
		repaired, doubts = markWaits(repaired)
	}
	findings = append(c.report.findings(), doubts...)
	if c.fail(t.Err()); c.err != nil {
		return t, []tracing.Finding{fileFailure(t, c.err)}
	}
	return repaired, findings
}

// A checker holds the state of one call of [Trace].
type checker struct {
	trace   *tracing.Trace
	options Options
	// recordsSizes says that the sizes of derived datatypes are the trace's own, and not the user's.
	recordsSizes bool
	// hasGaps says that the recording lacks something, which may be anywhere.
	hasGaps bool
	// anyCut says that some rank has an init and no finalize, and anyDamaged that some has lost a line to an error.
	anyCut, anyDamaged bool
	survey             *survey
	// unmet holds the receives that no send meets and whose requests are freed.
	unmet  map[place]bool
	report report
	// err is the first failure of a temporary file, which makes all findings void.
	err error
}

// incomplete reports whether a rank may lack lines, for whatever reason. Findings
// that a missing line would explain are then left out.
func (c *checker) incomplete(rank tracing.Rank) bool {
	return c.hasGaps || c.isCut(rank) || c.trace.HasLostLines(rank)
}

func (c *checker) anyIncomplete() bool { return c.hasGaps || c.anyCut || c.anyDamaged }

// rewrite returns the trace after it has been through editors, or as it is if that fails.
func (c *checker) rewrite(editorOf func(tracing.Rank) tracing.Editor) *tracing.Trace {
	edited, err := c.trace.Rewrite(editorOf)
	if c.fail(err); err != nil {
		return c.trace
	}
	return edited
}

func (c *checker) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// fileFailure is the finding for a temporary file that has failed.
func fileFailure(t *tracing.Trace, err error) tracing.Finding {
	cause, remedy, _ := strings.Cut(strings.TrimPrefix(err.Error(), t.Path()+": "), "\n  ")
	return tracing.Finding{Code: temporaryFile.code, Severity: temporaryFile.severity, Position: tracing.Position{File: t.Path()}, Cause: cause, Remedy: remedy}
}
