// Package check says what is wrong with a trace, repairs what can be
// repaired, and compares a trace with a re-trace.
//
// [Trace] stands between a reader, which returns a trace as it is written, and
// the engine, which needs ranks in range and requests that waits can find.
package check

import (
	"github.com/retrace-mpi/retrace/tracing"
)

// Options say what is known about a trace. The zero value suits a TIT trace of unknown origin.
type Options struct {
	// PIDs says whether fields that hold pids in place of ranks are looked for, assumed or ruled out.
	PIDs PIDMode
	// PIDFields limits [ForcePIDs] to some fields, and leaves the others to the evidence. 0 means all.
	PIDFields PIDFields
	// Exact says that the trace records communicators, tags and requests, as
	// OTF2 does, so that nothing is inferred and nothing repaired.
	Exact bool
}

// Trace checks a trace as it is written. It returns the trace to replay, which
// has the same steps on the same lines and is t itself if nothing needed
// repair, and all findings, errors first. Repeats are folded, so their number
// is bounded. The trace must not be replayed if a finding is a [tracing.Error].
//
// fromReader are the findings that came with t, if it was read from a file.
// They are evidence of pids and of lost lines, and are not returned again.
func Trace(t *tracing.Trace, options Options, fromReader ...tracing.Finding) (repaired *tracing.Trace, findings []tracing.Finding) {
	c := &checker{draft: newDraft(t), reading: readingOf(fromReader), options: options}
	c.report.trace = t
	if !options.Exact {
		c.mendRootPIDs()
		c.mendSendRecvPIDs()
	}
	c.survey = newSurvey(c.draft)
	c.checkRequests()
	c.checkLines()
	c.checkCollectives()
	c.checkMessages()
	return c.trace, c.report.findings()
}

// A checker holds the state of one call of [Trace].
type checker struct {
	*draft
	reading
	options Options
	survey  *survey
	report  report
}
