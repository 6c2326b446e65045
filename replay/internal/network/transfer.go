package network

import (
	"errors"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/eventq"
	"github.com/retrace-mpi/retrace/replay/internal/maxmin"
)

// endOfTime is a date that no meaningful run reaches, and that exporters can still write.
const endOfTime = 1e15

// ErrEndless says that the work under way does not end at any useful date.
var ErrEndless = errors.New("the simulated time passes 1e15 seconds\n" +
	"  look for huge flops, sleeps or sizes in the trace, and for tiny speeds or bandwidths in the platform")

// A Launch describes a transfer that has just started.
type Launch struct {
	// Alone is how long it would take on an empty network. It is set under Options.Causes.
	Alone float64
	// Active says that it will not be among Instant.Activated, having no delay or no link.
	Active bool
}

// A Payload is what a protocol puts on a route.
type Payload struct {
	// Volume is the bytes of bandwidth that it takes.
	Volume float64
	// LatencyFactor is its delay, as a multiple of the route's latency.
	LatencyFactor float64
}

// Transfer starts moving a payload.
func (n *Network) Transfer(id TransferID, src, dst platform.HostID, payload Payload) (Launch, error) {
	n.busy++
	if n.Ideal {
		n.timers.Push(n.Now, eventq.ID(id), arriveTimer)
		return Launch{Active: true}, nil
	}
	how := delayed
	if payload.LatencyFactor == 0 {
		how = undelayed
	}
	r, err := n.findRoute(src, dst, how)
	if err != nil {
		return Launch{}, err
	}
	delay := r.latency * payload.LatencyFactor
	if r.penalty == 0 { // no links
		n.timers.Push(n.Now+delay, eventq.ID(id), arriveTimer)
		return Launch{Alone: delay, Active: true}, nil
	}
	work := payload.Volume * r.penalty
	flow := n.addFlow(id, r, work)
	if n.profiles != nil {
		n.profiles.set(flow, activity{src: src, dst: dst, how: how, narrowest: r.narrowest, penalty: r.penalty})
	}
	launch := Launch{Active: delay == 0}
	if n.Causes {
		launch.Alone = delay + work/r.Bound
	}
	if launch.Active {
		return launch, n.activate(flow)
	}
	n.delays.Push(n.Now+delay, eventq.ID(flow), 0)
	return launch, nil
}

func (n *Network) addFlow(id TransferID, r *route, work float64) maxmin.Flow {
	if r == &n.routes.built {
		return n.solver.AddCopy(maxmin.Owner(id), &r.Class, work)
	}
	return n.solver.Add(maxmin.Owner(id), &r.Class, work)
}
