package otf2

import (
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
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
	case enter && len(r.outer) == maxNesting:
		r.fail("%d calls of MPI are entered and not left", maxNesting)
	case enter:
		r.beginCall(region)
	case r.call.region == region:
		r.endCall()
	case r.call.open || r.started && !r.meter.switched:
		r.fail("%s is left, but is not the call that was entered last", printable(region.name))
	default:
		// The call began before the measurement did: the time since is MPI's.
		r.meter.work = r.meter.atSwitch
		r.beginCall(region)
		r.call.communicates = true
		r.endCall()
	}
}

func (r *rankReader) beginCall(region *region) {
	if r.call.open {
		r.outer = append(r.outer, r.call)
	}
	r.call = call{region: region, open: true, event: r.event}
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
	if c.region != nil && !c.communicates && c.region.needsEvents {
		r.lose(unrecordedCall, c.event, c.region.name)
	}
	if !r.ended {
		r.end = r.meter.now
	}
	if r.gap == 0 {
		r.gap = r.event
	}
	r.call, r.meter.atCall = call{}, r.meter.work
	if last := len(r.outer) - 1; last >= 0 {
		r.call, r.outer = r.outer[last], r.outer[:last]
	}
	r.meter.running = !r.ended && !r.call.open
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

// interrupt ends the calls whose Leave will not come.
func (r *rankReader) interrupt() {
	for r.call.open {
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
}

// finish closes what the end of the events leaves open.
func (r *rankReader) finish() {
	r.interrupt()
	r.meter.work = r.meter.atCall // what follows the last call is not between two
	r.compute()
	r.abandonRequests()
	r.steps = slices.DeleteFunc(r.steps, func(s tracing.Step) bool { return s == unknownStep })
	if r.counter != nil && r.started && !r.meter.sampled {
		r.err = refusal("unusable-counter", r.position(0),
			fmt.Sprintf("rank %d has no sample of the counter %q", r.rank, r.counter.name),
			"name a counter that is read at every MPI call, or give a speed")
	}
}
