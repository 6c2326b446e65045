// Package network is the simulated hardware. It is given sleeps, computations
// and transfers, and says when they end. It knows nothing of MPI.
//
// A transfer first spends the delay of its route, and is then a flow on the
// route's links; a computation on a crowded host is a flow on its cores. Package
// maxmin gives the flows their shares. The real protocol keeps its own delays, and has flows of
// its own on a [Path] (flow.go), which a crowded network shares without the solver (queueing.go).
//
// A [Network] moves from one [Instant] to the
// next, and all that is due within the precision of the model belongs to one instant.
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

// Scale holds factors on the links between hosts, and on the hosts.
type Scale struct{ Bandwidth, Latency, Speed float64 }

// Options describe a network.
type Options struct {
	Platform *platform.Platform
	Params   *config.Params
	Scale
	// Ideal makes every transfer instant.
	Ideal bool
	// Processes is a hint for allocation.
	Processes int
	// Causes asks for Instant.Activated and Arrival.Bottleneck.
	Causes bool
	// Load, if not nil, is told each change in the load of a link.
	Load func(link platform.LinkID, load float64)
}

// A Network is a platform at work.
type Network struct {
	Options
	// Now is the simulated date.
	Now float64
	// Limit is the first date that is not part of the present instant.
	Limit float64

	// The solver's resources are the links, from firstCPU on the hosts, and then the file system.
	// A computation's owner is its pid, negated.
	solver   *maxmin.Solver
	firstCPU maxmin.ResourceID
	// delays has the flows to activate, apart from the other timers since they mostly come in order.
	delays, timers eventq.Queue
	// brief has the real protocol's handshakes and overheads, which would come out of order among computations.
	brief eventq.Queue
	// cpu is the class of the latest computation.
	cpu      maxmin.Class
	routes   routeCache
	profiles *profiles // nil for a platform without any

	// traffic is empty under SimGrid's protocol, and class is that of its latest flow.
	traffic
	class maxmin.Class

	// busy counts the sleeps, computations and transfers under way.
	busy    int
	instant Instant
}

// A timer's stamp says what its id stands for.
const (
	wakeTimer    = iota // a pid
	arriveTimer         // a transfer that uses no link
	profileTimer        // a watch
	flowTimer           // a flow of the real protocol, which would end now if it were alone
)

// New returns an idle network at date 0.
func New(options Options) *Network {
	p := options.Platform
	n := &Network{Options: options, firstCPU: maxmin.ResourceID(p.NumLinks())}
	n.moveTo(0)
	if options.Params.Real.On() {
		n.paths = map[hostPair]*Path{}
		n.linkByID = map[platform.LinkID]*link{}
		n.flows = make([]flow, 1)
	}
	n.solver = maxmin.New(int(FileLink(p))+1, n.capacity, options.Processes)
	n.routes.init()
	if p.HasProfiles() {
		n.profiles = &profiles{watchOf: map[subject]int{}}
	}
	switch {
	case options.Params.Real.On() && options.Load != nil:
		n.gauges = &gauges{network: n}
		n.solver.Observe(n.gauges.solved)
	case options.Load != nil:
		n.solver.Observe(func(r maxmin.ResourceID, load float64) {
			if r < n.firstCPU {
				options.Load(platform.LinkID(r), load)
			}
		})
	case options.Causes:
		n.solver.Observe(nil)
	}
	return n
}

// Wake wakes a process at a date that is not past.
func (n *Network) Wake(pid tracing.PID, date float64) {
	n.busy++
	n.timers.Push(date, eventq.ID(pid), wakeTimer)
}

// WakeSoon is like Wake, for the end of an overhead.
func (n *Network) WakeSoon(pid tracing.PID, date float64) {
	n.busy++
	n.brief.Push(date, eventq.ID(pid), wakeTimer)
}

// Signal makes a transfer without bytes arrive at a date that is not past.
func (n *Network) Signal(id TransferID, date float64) {
	n.busy++
	n.brief.Push(date, eventq.ID(id), arriveTimer)
}

// Compute wakes a process when its host has done the flops, on cores that it
// may have to share. A process that has a steady core of its own needs only Wake.
func (n *Network) Compute(pid tracing.PID, host platform.HostID, threads int32, flops float64) error {
	n.busy++
	class, err := n.computations(host, threads)
	if err != nil {
		return err
	}
	flow := n.solver.AddCopy(maxmin.Owner(-pid), class, flops)
	if n.profiles != nil {
		n.profiles.set(flow, activity{src: host, dst: platform.NoHost, threads: threads, penalty: 1})
	}
	return n.activate(flow)
}

// computations returns the class of a host's computations on so many threads as it is now, which holds until the next call.
func (n *Network) computations(id platform.HostID, threads int32) (*maxmin.Class, error) {
	host := n.Platform.Host(id)
	speed, r := host.Speed*n.Speed, n.firstCPU+maxmin.ResourceID(id)
	if host.Unsupported != nil {
		return nil, host.Unsupported
	}
	if host.SpeedProfile != nil {
		speed *= n.follow(subject{r, rate}, host.SpeedProfile, 1)
	}
	cores := n.solver.Resource(r)
	cores.Capacity = speed * float64(host.Cores)
	n.cpu.Uses = append(n.cpu.Uses[:0], maxmin.Use{Weight: maxmin.Lanes{Up: float64(threads)}, Resource: cores})
	n.cpu.Bound = min(speed, cores.Capacity/float64(threads))
	return &n.cpu, nil
}

func (n *Network) activate(flow maxmin.Flow) error {
	if n.profiles != nil {
		return n.retune(flow)
	}
	n.solver.Activate(flow)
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
func (n *Network) Settle() {
	n.solver.Solve()
	if n.gauges != nil {
		n.gauges.stop()
	}
}

// Advance moves on to the next date that concerns the caller. It returns nil when nothing is under way.
func (n *Network) Advance() (*Instant, error) {
	in := &n.instant
	in.Arrived, in.Activated, in.Woken = in.Arrived[:0], in.Activated[:0], in.Woken[:0]
	for n.solver.Solve(); n.busy > 0; n.solver.Solve() {
		now := earlier(earlier(n.solver.Next(), n.brief.Next()), earlier(n.timers.Next(), n.delays.Next()))
		now = earlier(now, n.departures.Next())
		if len(n.passed) > 0 {
			now = n.Now
		}
		if !(now < endOfTime) {
			return nil, ErrEndless
		}
		if n.gauges != nil {
			n.gauges.advance(now)
		}
		n.moveTo(now)
		limit := n.Limit
		// Flows end first, so that one which starts now cannot pass for due.
		n.solver.Advance(now, limit, &in.Arrived)
		if n.cpu.Uses != nil {
			n.wakeComputers()
		}
		if len(n.solved) > 0 {
			n.endSolved()
		}
		for n.brief.Next() < limit {
			n.ring(&n.brief)
		}
		for n.timers.Next() < limit {
			if n.timers.First().Stamp != profileTimer {
				n.ring(&n.timers)
				continue
			}
			watch := int(n.timers.First().ID)
			n.timers.Pop()
			if err := n.change(watch); err != nil {
				return nil, err
			}
		}
		for n.delays.Next() < limit {
			if err := n.endDelays(n.delays.Take(limit)); err != nil {
				return nil, err
			}
		}
		if len(n.departures) > 0 {
			n.depart()
		}
		if len(n.passed) > 0 {
			n.endPieces()
		}
		// Profiles can change for ever without an end, and the caller must be able to stop.
		if done := len(in.Woken) + len(in.Arrived); done+len(in.Activated) > 0 || n.profiles != nil {
			n.busy -= done
			return in, nil
		}
	}
	return nil, nil
}

// endDelays activates the flows whose latency is over.
func (n *Network) endDelays(due []eventq.Entry) error {
	if n.linkByID != nil {
		for _, e := range due {
			if n.Causes {
				n.instant.Activated = append(n.instant.Activated, TransferID(n.flows[e.ID].owner))
			}
			n.start(e.ID)
		}
		return nil
	}
	if n.Causes {
		for _, e := range due {
			n.instant.Activated = append(n.instant.Activated, TransferID(n.solver.Owner(maxmin.Flow(e.ID))))
		}
	}
	if n.profiles == nil {
		n.solver.ActivateAll(due)
		return nil
	}
	for _, e := range due {
		if err := n.retune(maxmin.Flow(e.ID)); err != nil {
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
func (n *Network) wakeComputers() {
	in := &n.instant
	in.Arrived = slices.DeleteFunc(in.Arrived, func(a Arrival) bool {
		if a.Owner < 0 {
			in.Woken = append(in.Woken, tracing.PID(-a.Owner))
		}
		return a.Owner < 0
	})
}

// moveTo begins the instant of a date.
func (n *Network) moveTo(date float64) {
	n.Now = date
	n.Limit = date + n.Params.Precision
	if n.Limit <= date {
		n.Limit = math.Float64frombits(math.Float64bits(date) + 1)
	}
}

// ring moves the first timer of a queue, which is not a profile's, to the instant.
func (n *Network) ring(timers *eventq.Queue) {
	timer, in := timers.First(), &n.instant
	timers.Pop()
	switch timer.Stamp {
	case wakeTimer:
		in.Woken = append(in.Woken, tracing.PID(timer.ID))
	case flowTimer:
		n.ask(timer.ID)
	default:
		in.Arrived = append(in.Arrived, Arrival{Owner: maxmin.Owner(timer.ID), Bottleneck: maxmin.NoResource})
	}
}
