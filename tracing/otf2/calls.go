package otf2

import (
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// A call is the outermost MPI call that a rank is in.
type call struct {
	// region is nil between calls, and while events stand outside any region.
	region *region
	kind   tracing.Kind
	depth  int
	event  uint32 // its Enter
	// communicates is set once it holds an event of MPI.
	communicates bool
	// exchange collects the halves of an MPI_Sendrecv.
	exchange tracing.Action
}

// cross enters or leaves a region.
func (r *rankReader) cross(enter bool, regions map[uint32]*region, id uint32) {
	region := regions[id]
	switch {
	case region == nil:
		r.fail("region %d is not defined", id)
	case !region.isCall:
	case enter && r.call.depth > 0:
		r.call.depth++
	case enter:
		r.beginCall(region)
	case r.call.depth > 1:
		r.call.depth--
	case r.call.depth == 1:
		r.endCall()
	default:
		// The call began while the measurement was off: the time since is MPI's.
		r.meter.take(r.archive)
		r.beginCall(region)
		r.call.communicates = true
		r.endCall()
	}
}

func (r *rankReader) beginCall(region *region) {
	r.call = call{region: region, depth: 1, event: r.event}
	if region != nil {
		r.call.kind = region.kind
		if region.loss != noLoss {
			r.lose(region.loss, r.event, region.name)
		}
	}
	if !r.started {
		r.started, r.start = true, r.meter.now
		if r.ours && r.start > 0 { // a job that began after the others
			r.sleep(float64(r.start) / r.resolution)
			r.start = 0
		}
	}
	if !r.ended {
		r.end = r.meter.now
	}
	r.meter.running = r.call.kind == tracing.Compute
}

func (r *rankReader) endCall() {
	c := &r.call
	r.sleep(r.amounts.sleep)
	if c.exchange.Kind != 0 {
		r.add(c.exchange, nil)
	}
	r.wait()
	switch c.kind {
	case tracing.Compute:
		r.steps = append(r.steps, tracing.ComputeStep(r.meter.take(r.archive), c.event))
	case tracing.Init:
		if !r.ours && len(r.steps) == 0 {
			r.meter.take(r.archive)
			r.start = r.meter.now
		}
		r.add(tracing.NewAction(tracing.Init), nil)
	case tracing.Finalize:
		r.add(tracing.NewAction(tracing.Finalize), nil)
		r.ended = !r.ours
	}
	if c.region != nil && !c.communicates && c.region.needsEvents() {
		r.lose(unrecordedCall, c.event, c.region.name)
	}
	if !r.ended {
		r.end = r.meter.now
	}
	if r.gap == 0 {
		r.gap = r.event
	}
	r.meter.running = !r.ended
	r.meterAtCall = r.meter
	r.call = call{}
}

func (r *rankReader) sleep(seconds float64) {
	if seconds != 0 {
		a := tracing.NewAction(tracing.Sleep)
		a.Amount = seconds
		r.add(a, nil)
	}
}

// compute appends the computation in hand. Calls that are no actions, such as MPI_Comm_rank, do not split one.
func (r *rankReader) compute() {
	if flops := r.meter.take(r.archive); flops != 0 {
		r.steps = append(r.steps, tracing.ComputeStep(flops, r.gap))
	}
	r.gap = 0
}

// add appends an action of the current call.
func (r *rankReader) add(a tracing.Action, handles []tracing.Handle) {
	r.compute()
	r.steps = append(r.steps, tracing.ActionStep(r.intern(a, handles), r.call.event))
}

// finish closes what the end of the events leaves open.
func (r *rankReader) finish() {
	if r.call.depth > 0 {
		name := "a collective"
		if r.call.region != nil {
			name = r.call.region.name
		}
		if r.call.kind != tracing.Finalize { // where a recorder may well stop
			r.lose(unfinishedCall, r.call.event, name)
		}
		r.call.communicates = true
		r.endCall()
	}
	// What follows the last call is not between two.
	sampled := r.meter.sampled
	r.meter = r.meterAtCall
	r.compute()
	r.abandonRequests()
	r.steps = slices.DeleteFunc(r.steps, func(s tracing.Step) bool { return s == unknownStep })
	if r.counter != nil && r.started && !sampled {
		r.err = refusal("unusable-counter", r.position(0),
			fmt.Sprintf("rank %d has no sample of the counter %q", r.rank, r.counter.name),
			"name a counter that is read at every MPI call, or give a speed")
	}
}
