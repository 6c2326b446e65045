package network

import (
	"errors"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/eventq"
	"github.com/retrace-mpi/retrace/replay/internal/maxmin"
)

// envelope is what MPI adds to the bytes of every message.
const envelope = 16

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
	// Route, if not nil, may serve [Machine.TransferOn] between the same hosts from now on.
	Route *Route
}

// Transfer starts moving a message.
func (m *Machine) Transfer(id TransferID, src, dst platform.HostID, bytes int64) (Launch, error) {
	m.busy++
	if m.Ideal {
		m.timers.Push(m.Now, eventq.ID(id), arriveTimer)
		return Launch{Active: true}, nil
	}
	if bytes != m.routes.bytes {
		m.setSize(bytes)
	}
	r, err := m.route(src, dst, m.routes.latencyFactor == 0)
	if err != nil {
		return Launch{}, err
	}
	delay := r.latency * m.routes.latencyFactor
	if r.penalty == 0 { // no links
		m.timers.Push(m.Now+delay, eventq.ID(id), arriveTimer)
		return Launch{Alone: delay, Active: true}, nil
	}
	work := m.routes.volume * r.penalty
	var flow maxmin.Flow
	if r == &m.routes.built {
		flow = m.solver.AddCopy(maxmin.Owner(id), r.uses, r.ceiling, work)
	} else {
		flow = m.solver.Add(maxmin.Owner(id), r.uses, r.ceiling, work)
	}
	if m.profiles != nil {
		m.profiles.set(flow, activity{src, dst, m.routes.latencyFactor == 0, r.narrowest, r.penalty})
	}
	launch := Launch{Active: delay == 0}
	if m.Causes {
		launch.Alone = delay + work/r.ceiling
	}
	if launch.Active {
		return launch, m.activate(flow)
	}
	m.delays.Push(m.Now+delay, eventq.ID(flow), 0)
	if m.lastingRoutes && r != &m.routes.built {
		launch.Route = r
	}
	return launch, nil
}

// TransferOn is Transfer for a caller that has kept the route.
func (m *Machine) TransferOn(id TransferID, r *Route, bytes int64) {
	if m.busy++; bytes != m.routes.bytes {
		m.setSize(bytes)
	}
	flow := m.solver.Add(maxmin.Owner(id), r.uses, r.ceiling, m.routes.volume*r.penalty)
	m.delays.Push(m.Now+r.latency*m.routes.latencyFactor, eventq.ID(flow), 0)
}

func (m *Machine) setSize(bytes int64) {
	m.routes.bytes = bytes
	m.routes.latencyFactor = m.Params.LatencyFactor.Of(bytes + envelope)
	m.routes.volume = float64(bytes+envelope) / m.Params.BandwidthFactor.Of(bytes+envelope)
}
