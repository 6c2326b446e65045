package otf2

import "github.com/retrace-mpi/retrace/tracing"

// A polling is a run of tests that failed while a request was pending. They
// let MPI make progress, so they become one action with the work between them.
type polling struct {
	tests        int64
	event        uint32 // the Enter of the first
	began, ended uint64 // the ticks at which the first was entered and the last was left
	// between is the part of the computation in hand that came before the last.
	between work
}

// poll notes a test that has completed nothing.
func (r *rankReader) poll() {
	if r.recorder == retrace || len(r.requests.pending)+len(r.guesses.sends) == 0 {
		return
	}
	if r.polling.tests == 0 {
		r.compute()
		r.polling.event = r.call.event
		r.polling.began = r.call.began
	}
	r.polling.tests++
	r.polling.ended = r.meter.now
	r.polling.between = r.meter.work
	r.computingSince = 0
}

// addPolling appends the run of tests in hand, and takes its work out of the computation.
func (r *rankReader) addPolling() {
	p := r.polling
	if p.tests == 0 {
		return
	}
	r.polling = polling{}
	work := r.computation(p.between)
	a := tracing.NewAction(tracing.Poll)
	a.Number = p.tests
	a.Amount, a.InSeconds = work.Amount, work.InSeconds
	r.steps.set(r.newStep(p.event, r.seconds(p.ended-p.began)), &a)
	r.meter.ticks -= min(p.between.ticks, r.meter.ticks)
	r.meter.increase = max(r.meter.increase-p.between.increase, 0)
}
