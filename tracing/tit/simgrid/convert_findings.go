package simgrid

import (
	"fmt"
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// What a conversion finds. docs/simgrid-traces.md lists the codes.
var (
	notForSimGrid = fault{"not-for-simgrid", tracing.Warning}
	// inexact is as near as the format allows, and farOff may give quite another time.
	inexact = fault{"inexact-conversion", tracing.Warning}
	farOff  = fault{inexact.code, tracing.Partial}

	subCommunicator = fault{"sub-communicator", tracing.Error}
	severalThreads  = fault{"several-threads", tracing.Error}
	oneSided        = fault{"one-sided", tracing.Error}
	neighborhood    = fault{"neighbourhood-collective", tracing.Error}
)

const (
	inexactRemedy  = "the times may differ; for exact ones replay the original trace"
	losslessRemedy = "replay the trace as it is, or convert it with --lossless, which retrace reads and SimGrid does not"
)

func (c *Converter) refuse(f fault, at place, cause string) error {
	return &tracing.Finding{Code: f.code, Severity: f.severity, Position: at.position(c.trace), Cause: cause, Remedy: losslessRemedy}
}

// note reports a finding, if this is a rehearsal.
func (t *translator) note(f fault, at place, cause, remedy string) {
	if t.rehearsal != nil {
		t.rehearsal.report.add(f, at, 1, cause, remedy)
	}
}

func whyNotForSimGrid(a *tracing.Action) string {
	switch kind := a.Kind; {
	case kind == tracing.Ssend, kind == tracing.Bsend, kind == tracing.Issend, kind == tracing.Ibsend, isUnpredictable(a), kind != kind.Blocking():
		return fmt.Sprintf("%v, and no other action has its meaning", kind)
	case kind.IsCompletion() && a.Src == tracing.AnySource:
		return fmt.Sprintf("a %v for a receive from any source, and skips the line", kind)
	case max(a.SendCount, a.RecvCount) > math.MaxInt32:
		return "a count above 2147483647"
	}
	return ""
}

// doubtSpeed reports the first measured computation, if the user has not said what speed to give it.
func (c *Converter) doubtSpeed(r *rehearsal) {
	if r.firstMeasured != nil && c.speedIsAssumed {
		r.report.add(inexact, *r.firstMeasured, 1, "measured seconds become flops, which take as long only on hosts of 10 Gflop/s",
			"give the speed of your platform's hosts with --host-speed")
	}
}

// doubtLibrary reports the first collective, if a replay of the trace would give it the algorithms of a real library.
func (c *Converter) doubtLibrary(r *rehearsal) {
	if library := c.trace.Contents().Library; r.firstCollective != nil && library != "" && c.trace.Ranks() > 1 {
		r.report.add(inexact, *r.firstCollective, 1,
			fmt.Sprintf("the collectives were recorded under %s, and SimGrid's format does not say whose algorithms they have", library),
			fmt.Sprintf("replay the output with --mpi %s, or choose the like with SimGrid's smpi/coll-selector", library))
	}
}

// doubtCores reports a rank that takes several cores in a replay of the trace.
func (t *translator) doubtCores() {
	if t.trace.Cores(t.rank) > 1 {
		t.note(inexact, place{rank: t.rank}, "this rank kept several threads busy, and takes one core in SimGrid's format",
			"put no more ranks on a host than its cores can serve with all their threads")
	}
}

// doubtProgress reports a call that the output lacks, if it would move a non-blocking collective on.
func (t *translator) doubtProgress(a *tracing.Action) {
	if t.requests.written.Named(collectives) != request.None {
		t.note(farOff, t.at, fmt.Sprintf("this %v lets a non-blocking collective go on, and SimGrid's format has nothing in its place", a.Kind), losslessRemedy)
	}
}

// Shifts follows the waits of a rank that the output has in another place than the trace.
//
// If the trace waits for B, works, and waits for A, and the output waits for A
// first, the rank is off by that work at most. So a shift does little harm if
// only waits and little work lie within it. If the rank sends or receives
// there, other ranks are held up or let go, and nothing bounds the error.
type shifts struct {
	// open are the shifts under way. Each lasts until a request of the output is complete.
	open []shift
	// within is the seconds of work that lie within shifts, and allowed how many would do little harm.
	within, allowed float64
	// first is the first shift that has work within it.
	first shift
}

type shift struct {
	at    place
	cause string
	until request.ID
}

const (
	// betweenCalls is the most seconds that a recording shows between two calls that follow each other at once.
	betweenCalls = 10e-6
	// negligibleShare is the part of a rank's work that may lie within shifts besides.
	negligibleShare = 0.01
)

func (t *translator) beginShift(s shift) {
	t.shifts.open = append(t.shifts.open, s)
	t.shifts.allowed += betweenCalls
}

// pass notes so many seconds of work.
func (s *shifts) pass(seconds float64) {
	s.allowed += negligibleShare * seconds
	if len(s.open) > 0 {
		s.charge(s.open[0], seconds)
	}
}

func (s *shifts) charge(to shift, seconds float64) {
	if s.within == 0 {
		s.first = to
	}
	s.within += seconds
}

// endShifts ends the shifts that last until a request, which the output has completed.
func (t *translator) endShifts(completed request.ID) {
	t.shifts.open = slices.DeleteFunc(t.shifts.open, func(s shift) bool {
		if s.until == completed {
			t.note(inexact, s.at, s.cause, inexactRemedy)
		}
		return s.until == completed
	})
}

// abandonShifts ends the shifts under way, when the rank does more than to wait and to work.
func (t *translator) abandonShifts() {
	for _, s := range t.shifts.open {
		t.note(farOff, s.at, s.cause+", and the rank communicates in between", losslessRemedy)
	}
	t.shifts.open = t.shifts.open[:0]
}

// judgeShifts reports the shifts of a whole rank if too much work lies within them.
func (t *translator) judgeShifts() {
	t.abandonShifts()
	if s := &t.shifts; s.within > s.allowed {
		t.note(farOff, s.first.at, s.first.cause+", and the rank works in between", losslessRemedy)
	}
}
