package network

import (
	"math"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/eventq"
	"github.com/retrace-mpi/retrace/replay/internal/maxmin"
)

// gauges work out the loads of links under the real protocol, for Options.Load. They change no date.
//
// A queue passes bytes at its full bandwidth, even those of a flow that cannot go so fast. Its load spreads
// them out again: it carries the bytes that have entered it as fast as its flows could go alone, up to its bandwidth.
type gauges struct {
	network *Network
	// byLink is indexed like traffic.links, and grows as needed.
	byLink []gauge
	// changed are the links whose load may have changed in this instant.
	changed []*link
	// empties has the date at which each link has carried all its bytes.
	empties eventq.Schedule
	places  eventq.Places
}

type gauge struct {
	// left is the bytes that it had yet to carry at the date since.
	left, since float64
	// demand is the sum of the rates that its flows would have alone.
	demand float64
	// load is that of the bytes that are left, and solved that of the solver's flows. reported is what was last told of both.
	load, solved, reported float64
	flows                  int32
	changed                bool
}

func (g *gauges) enter(f *flow) { g.count(f, 1, f.piece) }
func (g *gauges) leave(f *flow) { g.count(f, -1, 0) }

func (g *gauges) count(f *flow, flows int32, bytes float64) {
	rate := f.bound
	if math.IsInf(rate, 1) { // its links follow profiles
		rate = f.path.Bandwidth
	}
	add := func(links []*link) {
		for _, l := range links {
			gauge := g.touch(l)
			gauge.left += bytes
			gauge.flows += flows
			gauge.demand += float64(flows) * rate
		}
	}
	add(f.path.links)
	add(f.path.fatPipes())
}

// solved notes the load that the solver's flows put on one of its resources.
func (g *gauges) solved(r maxmin.ResourceID, load float64) {
	if r < g.network.firstCPU {
		g.touch(g.network.linkByID[platform.LinkID(r)]).solved = load
	}
}

// touch brings the gauge of a link up to date, and has its load worked out at the end of the instant.
func (g *gauges) touch(l *link) *gauge {
	for int(l.number) >= len(g.byLink) {
		g.byLink = append(g.byLink, gauge{})
		g.places = append(g.places, 0)
	}
	gauge := &g.byLink[l.number]
	gauge.left = max(gauge.left-gauge.load*(g.network.Now-gauge.since), 0)
	gauge.since = g.network.Now
	if !gauge.changed {
		gauge.changed = true
		g.changed = append(g.changed, l)
	}
	return gauge
}

// report tells the loads that have changed in this instant.
func (g *gauges) report() {
	const noise = 1e-9
	n := g.network
	for _, l := range g.changed {
		gauge := &g.byLink[l.number]
		gauge.changed = false
		load := gauge.load // without flows, it goes on until it has carried their bytes
		if gauge.flows > 0 {
			load = min(gauge.demand, 1/l.perByte)
		} else {
			gauge.demand = 0
		}

		if empty := n.Now + gauge.left/load; gauge.left > 0 && load > 0 && empty > n.Now*(1+noise*noise) {
			g.empties.Set(g.places, l.number, empty)
		} else {
			g.empties.Cancel(g.places, l.number)
			gauge.left = 0
			load = 0
		}
		gauge.load = load
		if load = min(load+gauge.solved, 1/l.perByte); math.Abs(load-gauge.reported) > noise*load {
			gauge.reported = load
			n.Load(l.id, load)
		}
	}
	g.changed = g.changed[:0]
}

// advance ends the present instant, and reports the links that become idle before a date, each at its own.
func (g *gauges) advance(date float64) {
	for g.report(); g.empties.Next() < date; g.report() {
		g.network.Now = g.empties.Next()
		g.touch(g.network.links[g.empties[0].ID]).left = 0
	}
}

// stop makes every link idle, at the end of a run.
func (g *gauges) stop() {
	for _, e := range g.empties {
		g.touch(g.network.links[e.ID]).left = 0
	}
	g.report()
}
