package simgrid

import (
	"cmp"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// Options say what is known about the SimGrid that wrote a trace. The zero value leaves all to the evidence.
type Options struct {
	// PIDs says whether fields that hold pids in place of ranks are looked for, assumed or ruled out.
	PIDs PIDMode
	// PIDFields limits [ForcePIDs] to some fields, and leaves the others to the evidence. 0 means all.
	PIDFields PIDFields
	// Sizes says whether counts are elements, or the bytes of SimGrid's old recorder.
	Sizes SizeMode
}

// What the repairs find. docs/simgrid-traces.md lists the codes.
var (
	notAPID  = fault{"not-a-pid", tracing.Error}
	notBytes = fault{"not-bytes", tracing.Error}

	lostWaits = fault{"never-waited", tracing.Partial}

	pidInWait     = fault{"pid-in-wait", tracing.Warning}
	pidInRoot     = fault{"pid-in-root", tracing.Warning}
	pidInSendRecv = fault{"pid-in-sendrecv", tracing.Warning}
	sizesInBytes  = fault{"sizes-in-bytes", tracing.Warning}
	sendRecvTags  = fault{"sendrecv-tags", tracing.Warning}
)

// Mend repairs a trace as it is written. The result has the same actions on the same lines, with ranks in place of pids,
// elements in place of bytes, the tags of sendRecv, and requests that their waits can find. It is t itself if
// nothing needs repair. A trace that records communicators and requests can only have requests to spare.
//
// fromReader are the findings that came with t, which may show who wrote it. They are not returned
// again. The error is that of the temporary file which a long trace needs.
func Mend(t *tracing.Trace, options Options, fromReader ...tracing.Finding) (*tracing.Trace, []tracing.Finding, error) {
	m := &mender{trace: t, options: options, report: report{trace: t}}
	m.oldRetrace = slices.ContainsFunc(fromReader, func(f tracing.Finding) bool { return f.Code == CodeOldRetrace })
	if !t.Contents().Exact {
		m.mendRootPIDs()
		m.mendSendRecvPIDs()
		m.mendWaitPIDs()
		m.mendSizes() // after the waits, whose pids show the old recorder
		m.restoreTags()
		m.findLostWaits()
	}
	m.inferRequests()
	if err := cmp.Or(m.err, m.trace.Err()); err != nil {
		return nil, nil, err
	}
	return m.trace, m.report.folded.List(), nil
}

// A mender holds the state of one call of [Mend].
type mender struct {
	// trace is the trace with the repairs so far.
	trace   *tracing.Trace
	options Options
	// oldRetrace says that the spelling is that of a re-trace by SimGrid 3.28 or older.
	oldRetrace bool
	report     report
	err        error
}

// rewritten returns the trace after it has been through editors. If that fails, it returns the trace as it is.
func (m *mender) rewritten(editorOf func(tracing.Rank) tracing.Editor) *tracing.Trace {
	t, err := m.trace.Rewrite(editorOf)
	if err != nil {
		m.err = err
		return m.trace
	}
	return t
}

// edited is like rewritten for a change that depends on the action alone.
func (m *mender) edited(change func(*tracing.Action)) *tracing.Trace {
	return m.rewritten(func(tracing.Rank) tracing.Editor {
		return func(_ int, a *tracing.Action) bool {
			change(a)
			return true
		}
	})
}

// mayLackRanks reports whether the last rank has an init and no finalize. A cut
// may then have taken further ranks with it, as in a merged file.
func (m *mender) mayLackRanks() (begins bool) {
	for c := m.trace.Cursor(tracing.Rank(m.trace.Ranks() - 1)); c.NextCall(); {
		if c.Kind() == tracing.Finalize {
			return false
		}
		begins = begins || c.Kind() == tracing.Init
	}
	return begins
}
