package otf2

import (
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
)

// A polling is a run of tests that failed while a request was pending, or of probes that do
// not block. They let MPI make progress, so they become one action with the work between them.
type polling struct {
	tests        int64
	function     *region // that of the last
	event        uint32  // the Enter of the first
	began, ended uint64  // the ticks at which the first was entered and the last was left
	// between is the part of the computation in hand that came before the last.
	between work
}

// isProbe reports whether a function probes without blocking. An archive does not say what it has found.
func isProbe(function *region) bool {
	return function != nil && (strings.EqualFold(function.name, "MPI_Iprobe") || strings.EqualFold(function.name, "MPI_Improbe"))
}

// isWindowTest reports whether a function tests for the end of an epoch.
func isWindowTest(function *region) bool { return strings.EqualFold(function.name, "MPI_Win_test") }

// poll notes a test that has completed nothing, or a probe.
func (r *rankReader) poll() {
	if r.recorder == retrace || r.call.kind.IsTest() && r.requests.count()+len(r.guesses.sends) == 0 {
		return
	}
	if r.polling.tests == 0 {
		r.compute()
		r.polling.event = r.call.event
		r.polling.began = r.call.began
	}
	r.polling.tests++
	r.polling.function = r.call.region
	r.polling.ended = r.meter.now
	r.polling.between = r.meter.work
	r.computingSince = 0
}

// isSpinning reports whether no more than a short spin has followed each of the polls in hand, on average.
func (r *rankReader) isSpinning() bool {
	return r.polling.tests > 0 && r.seconds(r.meter.ticks) <= float64(r.polling.tests)*tracing.ShortSpin
}

// pollsSucceeded reports whether the call under way is what the polls in hand were waiting for.
func (r *rankReader) pollsSucceeded() bool {
	if isProbe(r.polling.function) {
		return r.call.kind.IsRecv()
	}
	return r.call.region == r.polling.function
}

// A rereading is a run of small reads of one target in a window, with next to no work between them.
type rereading struct {
	window tracing.CommID
	target tracing.Rank
	reads  int
	event  uint32 // the Enter of the first
}

// noteRereading reports a long run of reads. An archive does not show whether they wait for a value to change.
func (r *rankReader) noteRereading(a *tracing.Action) {
	const smallBytes, shortWork, manyReads = 64, 50e-6, 1000
	switch run := &r.rereading; {
	case r.recorder == retrace:
	case r.seconds(r.meter.ticks) > shortWork, a.Kind.IsCollective(), a.Kind.IsOneSided() && (!a.Kind.Fetches() || a.RecvBytes() > smallBytes):
		*run = rereading{}
	case !a.Kind.Fetches(): // the flush or the lock of a round
	case run.reads == 0 || run.window != a.Comm || run.target != a.Dst:
		*run = rereading{a.Comm, a.Dst, 1, r.call.event}
	default:
		run.reads++
		if run.reads == manyReads {
			r.lose(spinsAsTransfers, run.event, r.rank.String())
		}
	}
}

// addPolling appends the run of tests in hand, and takes its work out of the computation.
func (r *rankReader) addPolling() {
	p := r.polling
	if p.tests == 0 {
		return
	}
	work := r.computation(p.between)
	a := tracing.NewAction(tracing.Poll)
	a.Number = p.tests
	a.Amount, a.InSeconds = work.Amount, work.InSeconds

	// An archive does not tell sleep from work, so only a spin is known to be idle. A few polls, or short ones, decide nothing.
	const manyPolls, longPolling = 10, 0.01
	switch between := r.seconds(p.between.ticks); {
	case !r.pollsSucceeded() || p.tests == 1:
	case between <= float64(p.tests)*tracing.ShortSpin:
		a.Idle = true
	case p.tests >= manyPolls && between >= longPolling:
		r.lose(pollsAsWork, p.event, r.rank.String())
	}

	took := p.ended - p.began
	if a.InSeconds { // else its seconds are kept nowhere but here
		took -= min(p.between.ticks, took)
	}
	r.polling = polling{}
	r.steps.set(r.newStep(p.event, r.seconds(took)), &a)
	r.meter.ticks -= min(p.between.ticks, r.meter.ticks)
	r.meter.increase = max(r.meter.increase-p.between.increase, 0)
}
