package otf2

import (
	"fmt"

	"github.com/retrace-mpi/retrace/tracing"
)

// interrupt ends the calls whose Leave will not come.
func (r *rankReader) interrupt() {
	for r.call.open {
		// A recorder may well stop in MPI_Finalize, or be told to in MPI_Pcontrol.
		if c := &r.call; c.region == nil || c.region.effect.communicates() || c.kind.IsCompletion() {
			r.lose(unfinishedCall, c.event, c.name())
		}
		r.call.recorded = true
		r.endCall()
	}
}

// A checkpoint is the state of a rank's steps at some moment.
type checkpoint struct {
	steps          int
	work           work
	computingSince uint32
	polling        polling
	stack          callStack
}

// rewind forgets the computations and the functions since a checkpoint.
func (r *rankReader) rewind(to checkpoint) {
	r.steps.forget(to.steps)
	r.meter.work = to.work
	r.computingSince = to.computingSince
	r.polling = to.polling
	r.stack = to.stack
	r.call.step = -1
}

// finish closes what the end of the events leaves open.
func (r *rankReader) finish() {
	r.interrupt()
	if r.recorder == ezTrace {
		r.end = r.meter.measuredNow() // its last event stands for the call of MPI_Finalize
	} else {
		r.rewind(r.lastCall) // what follows the last call is not between two
	}
	r.compute()
	r.hideFrames(nil)
	if r.initialized && !r.finalized {
		if !r.meter.off && r.recorder != retrace { // whose anchor says what is missing
			r.lose(unfinishedRun, r.number, r.rank.String())
		}
		r.call.event = r.number
		r.addOutside(tracing.Finalize)
	}
	r.notePauses(false)
	r.abandonRequests()
	if r.counter != nil && r.started && !r.meter.sampled {
		r.err = refusal("unusable-counter", r.position(0),
			fmt.Sprintf("rank %d has no sample of the counter %q", r.rank, r.counter.name),
			"name a counter that is read at every MPI call, or give a speed")
	}
}
