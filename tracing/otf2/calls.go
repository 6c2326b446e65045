package otf2

import (
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// maxNesting bounds the calls within calls, which only callbacks make.
const maxNesting = 64

// A call is an MPI call that a rank is in.
type call struct {
	// region is nil between calls, and while events stand outside any region.
	region *region
	kind   tracing.Kind
	open   bool
	event  uint32 // its Enter
	began  uint64 // the tick of that
	// step is the index of the last step that it has appended, or -1.
	step int
	// recorded is set once it holds an event that says what it did.
	recorded bool
	// described is set once a call on a window or a file, or one that joins two groups, has its action.
	described bool
	// operation is the blocking read or write that it has begun.
	operation *fileOperation
	// exchange collects the halves of an MPI_Sendrecv.
	exchange tracing.Action
}

func (c *call) name() string {
	if c.region == nil {
		return "a collective"
	}
	return c.region.name
}

func (r *rankReader) enter(region *region) {
	if region == nil {
		r.fail("region %d is not defined", r.event.Ref)
		return
	}
	switch {
	case region.id != tracing.NoRegion && !r.call.open: // a callback is part of its call
		r.enterFunction(region)
	case !region.isCall:
	case len(r.outer) == maxNesting:
		r.fail("%d calls of MPI are entered and not left", maxNesting)
	default:
		r.beginCall(region)
	}
}

func (r *rankReader) leave(region *region) {
	switch {
	case region == nil:
		r.fail("region %d is not defined", r.event.Ref)
	case region.id != tracing.NoRegion && !r.call.open:
		r.leaveFunction(region)
	case !region.isCall:
	case r.call.region == region:
		r.endCall()
	case r.call.open || r.started && !r.meter.switched:
		r.fail("%s is left, but is not the call that was entered last", printable(region.name))
	default:
		// The call began before the measurement did: the time since is MPI's.
		r.meter.work = r.meter.atSwitch
		r.beginCall(region)
		r.call.recorded = true
		r.endCall()
	}
}

// begin starts the part of the rank's events that is replayed.
func (r *rankReader) begin() {
	r.started = true
	r.meter.skipped = 0
	r.start = r.meter.now
	r.computingSince = r.number
	r.meter.running = true
	if r.recorder == retrace && r.start > 0 { // a job that began after the others
		r.sleep(r.seconds(r.start))
		r.start = 0
	}
}

func (r *rankReader) beginCall(region *region) {
	if r.call.open {
		r.outer = append(r.outer, r.call)
	}
	r.call = call{region: region, open: true, event: r.number, began: r.meter.now, step: -1}
	r.called = true
	if region != nil {
		r.call.kind = region.kind
	}
	if !r.started {
		r.begin()
	}
	if !r.ended {
		r.end = r.meter.measuredNow()
	}
	r.meter.running = r.call.kind == tracing.Compute || region != nil && region.effect == local && !r.ended
}

func (r *rankReader) endCall() {
	r.addCall()
	if c := &r.call; c.step >= 0 {
		ticks := r.meter.now - c.began
		if c.kind.IsOnFile() {
			ticks = max(ticks, 1) // since a trace takes 0 for a time that was not measured
		}
		r.steps.setTook(c.step, r.seconds(ticks))
	}
	if r.call.region != nil {
		r.checkRecorded()
	}
	if !r.ended {
		r.end = r.meter.measuredNow()
	}
	if r.computingSince == 0 {
		r.computingSince = r.number
	}
	recorded := r.call.recorded
	r.call = call{}
	if last := len(r.outer) - 1; last >= 0 {
		r.call = r.outer[last]
		r.outer = r.outer[:last]
		r.call.recorded = r.call.recorded || recorded
	}
	r.lastCall = checkpoint{r.steps.len(), r.meter.work, r.computingSince, r.polling, r.stack}
	r.meter.running = !r.ended && !r.call.open && r.recorder != retrace
}

// addCall appends the actions that are known only at the end of a call.
func (r *rankReader) addCall() {
	c := &r.call
	if r.recorder == retrace {
		r.addOwnCall()
	}
	if c.exchange.Kind != 0 {
		r.add(&c.exchange)
	}
	if c.kind.IsOnWindow() {
		r.endWindowCall()
	} else if c.kind.IsOnFile() {
		r.endFileCall()
	}
	if c.kind.IsTest() && len(r.requests.completed) == 0 || c.kind == 0 && isProbe(c.region) {
		r.poll()
	}
	r.wait()
	switch c.kind {
	case tracing.Compute:
		a := r.computation(r.meter.work)
		if seconds := r.amount(wire.SecondsAttribute); seconds != 0 && r.speed == 0 {
			a.Amount, a.InSeconds = seconds, true
		}
		c.step = r.newStep(c.event, 0)
		r.steps.set(c.step, &a)
		r.meter.reset()
	case tracing.BufferFlush:
		r.flushBuffer()
	case tracing.Init:
		if r.recorder != retrace && !r.initialized && !r.communicated { // the run starts now
			r.rewind(checkpoint{stack: callStack{top: r.stack.top, beyond: r.stack.beyond}})
			r.guesses = guesses{}
			r.meter.skipped = 0
			r.start = r.meter.now
			c.began = r.meter.now
		}
		r.initialized = true
		r.addOutside(tracing.Init)
	case tracing.Finalize:
		r.addOutside(tracing.Finalize)
		r.finalized = true
		if r.recorder != retrace { // the run ended when it was called
			r.ended = true
			c.began = r.meter.now
		}
	}
}

// checkRecorded notes a call that may have communicated, and has no events to show for it.
func (r *rankReader) checkRecorded() {
	c := &r.call
	switch effect := c.region.effect; {
	case c.recorded && effect == pointToPoint:
		c.region.noteEvents()
	case c.recorded || r.recorder == retrace:
	case effect == pointToPoint:
		r.lose(silentCall, c.event, c.region.name)
		r.expectReceive()
	case effect == neighbourhood:
		r.lose(unnamedNeighbours, c.event, c.region.name)
	case effect == collective || effect == unknown:
		r.lose(unrecordedCall, c.event, c.region.name)
	}
}

func (r *rankReader) sleep(seconds float64) {
	if seconds != 0 {
		a := tracing.NewAction(tracing.Sleep)
		a.Amount = seconds
		r.add(&a)
	}
}

// compute appends the computation in hand. Calls that are no actions, such as MPI_Comm_rank, do not split one.
func (r *rankReader) compute() {
	r.addPolling()
	if r.meter.work != (work{}) {
		if a := r.computation(r.meter.work); a.Amount != 0 {
			r.steps.set(r.newStep(r.computingSince, r.seconds(r.meter.ticks)), &a)
		}
	}
	r.meter.reset()
	r.computingSince = 0
}

// reserve appends a step of the current call that is filled in later, and returns its index.
func (r *rankReader) reserve() int {
	r.compute()
	r.call.step = r.newStep(r.call.event, 0)
	return r.call.step
}

// add appends an action of the current call.
func (r *rankReader) add(a *tracing.Action) { r.steps.set(r.reserve(), a) }
