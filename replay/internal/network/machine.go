// Package network is the simulated hardware. It is given sleeps, computations
// and transfers, and says when they end. It knows nothing of MPI.
package network

import (
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/config"
	"github.com/retrace-mpi/retrace/replay/internal/eventq"
	"github.com/retrace-mpi/retrace/replay/internal/maxmin"
	"github.com/retrace-mpi/retrace/tracing"
)

// A TransferID is the caller's name for a transfer. It is positive.
type TransferID int32

// Options describe a machine.
type Options struct {
	Platform *platform.Platform
	Params   *config.Params
	// Bandwidth, Latency and Speed are factors on the whole platform.
	Bandwidth, Latency, Speed float64
	// Ideal makes every transfer instant.
	Ideal bool
	// Processes is a hint for allocation.
	Processes int
	// Causes asks for Instant.Activated and Arrival.Bottleneck.
	Causes bool
	// Load, if not nil, is told each change in the load of a link.
	Load func(link platform.LinkID, load float64)
}

// A Machine is a platform at work.
type Machine struct {
	Options
	// Now is the simulated date.
	Now float64

	// The solver's resources are the links, then from firstCPU on the hosts.
	// A computation's owner is its pid, negated.
	solver   *maxmin.Solver
	firstCPU maxmin.ResourceID
	// delays has the flows to activate, apart from the other timers since they mostly come in order.
	delays, timers eventq.Queue
	// cpus has, by host, the one use of its computations.
	cpus     []maxmin.Use
	routes   routeCache
	profiles *profiles // nil for a platform without any
	// lastingRoutes says that a route depends on neither the date nor the size, and that no Launch is needed.
	lastingRoutes bool

	// busy counts the sleeps, computations and transfers under way.
	busy    int
	instant Instant
}

// A timer's stamp says what its id stands for.
const (
	wakeTimer    = iota // a pid
	arriveTimer         // a transfer that uses no link
	profileTimer        // a watch
)

// New returns an idle machine at date 0.
func New(options Options) *Machine {
	p := options.Platform
	m := &Machine{Options: options, firstCPU: maxmin.ResourceID(p.NumLinks())}
	m.solver = maxmin.New(p.NumLinks()+p.NumHosts(), m.capacity, options.Processes)
	m.routes.init()
	if p.HasProfiles() {
		m.profiles = &profiles{watchOf: map[subject]int{}}
	}
	m.lastingRoutes = m.profiles == nil && !options.Causes && !options.Params.LatencyFactor.HasZero()
	if options.Load != nil {
		m.solver.Observe(func(r maxmin.ResourceID, load float64) {
			if r < m.firstCPU {
				options.Load(platform.LinkID(r), load)
			}
		})
	} else if options.Causes {
		m.solver.Observe(nil)
	}
	return m
}

// Wake wakes a process at a date that is not past.
func (m *Machine) Wake(pid tracing.PID, date float64) {
	m.busy++
	m.timers.Push(date, eventq.ID(pid), wakeTimer)
}

// Compute wakes a process when its host has done the flops, on cores that it
// may have to share. A process that has a steady core of its own needs only Wake.
func (m *Machine) Compute(pid tracing.PID, host platform.HostID, flops float64) error {
	m.busy++
	speed, err := m.speed(host)
	if err != nil {
		return err
	}
	flow := m.solver.Add(maxmin.Owner(-pid), m.cpus[host:host+1], speed, flops)
	if m.profiles != nil {
		m.profiles.set(flow, activity{src: host, dst: platform.NoHost, penalty: 1})
	}
	return m.activate(flow)
}

// speed returns what one core of a host does now, and gives the solver the host's capacity.
func (m *Machine) speed(id platform.HostID) (float64, error) {
	host := m.Platform.Host(id)
	speed, r := host.Speed*m.Speed, m.firstCPU+maxmin.ResourceID(id)
	if host.Unsupported != nil {
		return 0, host.Unsupported
	}
	if host.SpeedProfile != nil {
		speed *= m.follow(subject{r, rate}, host.SpeedProfile, 1)
	}
	if m.cpus == nil {
		m.cpus = make([]maxmin.Use, m.Platform.NumHosts())
	}
	m.cpus[id] = maxmin.Use{Weight: 1, Resource: m.solver.Resource(r)}
	m.cpus[id].Resource.Capacity = speed * float64(host.Cores)
	return speed, nil
}

func (m *Machine) activate(flow maxmin.Flow) error {
	if m.profiles != nil {
		return m.retune(flow)
	}
	m.solver.Activate(flow)
	return nil
}

// An Instant is what happens at one date. It holds until the next Advance.
type Instant struct {
	Arrived   []Arrival
	Activated []TransferID
	Woken     []tracing.PID
}

// An Arrival is the end of a transfer, whose id is its Owner. Its Bottleneck is a link.
type Arrival = maxmin.Ended

// Settle works out the effects of the present instant, for Options.Load to hear of the last one.
func (m *Machine) Settle() { m.solver.Solve() }

// Advance moves on to the next date that concerns the caller. It returns nil when nothing is under way.
func (m *Machine) Advance() (*Instant, error) {
	in := &m.instant
	in.Arrived, in.Activated, in.Woken = in.Arrived[:0], in.Activated[:0], in.Woken[:0]
	for m.solver.Solve(); m.busy > 0; m.solver.Solve() {
		now := earlier(m.solver.Next(), earlier(m.timers.Next(), m.delays.Next()))
		if !(now < endOfTime) {
			return nil, ErrEndless
		}
		m.Now = now
		limit := m.limit()
		// Flows end first, so that one which starts now cannot pass for due.
		if m.solver.Advance(now, limit, &in.Arrived); m.cpus != nil {
			m.wakeComputers()
		}
		for m.timers.Next() < limit {
			if timer := m.timers.First(); timer.Stamp == wakeTimer {
				m.timers.Pop()
				in.Woken = append(in.Woken, tracing.PID(timer.ID))
			} else if err := m.ring(timer); err != nil {
				return nil, err
			}
		}
		for m.delays.Next() < limit {
			if err := m.endDelays(m.delays.Take(limit)); err != nil {
				return nil, err
			}
		}
		// Profiles can change for ever without an end, and the caller must be able to stop.
		if done := len(in.Woken) + len(in.Arrived); done > 0 || m.Causes || m.profiles != nil {
			m.busy -= done
			return in, nil
		}
	}
	return nil, nil
}

// endDelays activates the flows whose latency is over.
func (m *Machine) endDelays(due []eventq.Entry) error {
	if m.Causes {
		for _, e := range due {
			m.instant.Activated = append(m.instant.Activated, TransferID(m.solver.Owner(maxmin.Flow(e.ID))))
		}
	}
	if m.profiles == nil {
		m.solver.ActivateAll(due)
		return nil
	}
	for _, e := range due {
		if err := m.retune(maxmin.Flow(e.ID)); err != nil {
			return err
		}
	}
	return nil
}

// earlier is min without its care for NaN and signed zeros, which is slow. No date is negative.
func earlier(a, b float64) float64 {
	return math.Float64frombits(min(math.Float64bits(a), math.Float64bits(b)))
}

// wakeComputers moves the flows that are computations from those arrived to those woken.
func (m *Machine) wakeComputers() {
	in := &m.instant
	in.Arrived = slices.DeleteFunc(in.Arrived, func(a Arrival) bool {
		if a.Owner < 0 {
			in.Woken = append(in.Woken, tracing.PID(-a.Owner))
		}
		return a.Owner < 0
	})
}

// limit returns the first date that is not part of the present instant.
func (m *Machine) limit() float64 {
	if limit := m.Now + m.Params.Precision; limit > m.Now {
		return limit
	}
	return math.Float64frombits(math.Float64bits(m.Now) + 1)
}

// ring removes and handles the first timer, which wakes nobody.
func (m *Machine) ring(timer eventq.Entry) error {
	if m.timers.Pop(); timer.Stamp == profileTimer {
		return m.change(int(timer.ID))
	}
	m.instant.Arrived = append(m.instant.Arrived, Arrival{Owner: maxmin.Owner(timer.ID), Bottleneck: maxmin.NoResource})
	return nil
}
