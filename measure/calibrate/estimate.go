package calibrate

import (
	"cmp"
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/measure/calibrate/internal/benchmark"
)

// This file estimates the figures that no benchmark shows by itself, such as the time of a reduction or the bandwidth of
// a host's memory. Each is a factor on its typical value. In turn, each is moved up or down for as long as the replays
// of a sample of the runs come closer to their times. Moving has a price, so a figure that they say little of stays typical.

// An unknown is a figure to estimate.
type unknown struct {
	// keys are those of the settings that it decides.
	keys []string
	// factor lies between least and most.
	factor, least, most float64
	// slack is the least by which the misfit rose when the factor was doubled or halved, or 0 if it never was.
	slack float64
	// matters tells the observations that can depend on it.
	matters func(*observation) bool
	// apply changes a typical model by the factor.
	apply func(m *model, factor float64)
}

// An estimation is the search for the unknowns of a model.
type estimation struct {
	*bench
	typical  model
	unknowns []unknown
	// network and host are what one pair has shown of each.
	network, host lonePair
	sample        []observation
}

func (b *bench) estimate(runs []run, progress func(done, total int)) {
	e := &estimation{bench: b, typical: b.model}
	e.network = e.typical.takeLonePair(&e.typical.network, runs)
	e.host = e.typical.takeLonePair(&e.typical.host, runs)
	e.listUnknowns(runs)
	e.build()
	e.drawSample(runs)
	strides := []float64{2, 1.4, 1.15}
	for i, stride := range strides {
		for u := range e.unknowns {
			if progress != nil {
				progress(i*len(e.unknowns)+u, (len(strides)+1)*len(e.unknowns))
			}
			e.improve(&e.unknowns[u], stride)
		}
	}
	for _, u := range e.unknowns {
		// A figure that stays typical is shown too, if the runs rule out both its half and its double.
		const ruledOut = 2
		if u.factor != 1 || u.slack > ruledOut {
			e.typical.show(u.keys...)
		}
	}
	e.build()
}

func (e *estimation) listUnknowns(runs []run) {
	betweenHosts := func(o *observation) bool { return o.spansHosts }
	insideHosts := func(o *observation) bool { return o.sharesHosts }
	crowdedLinks := func(o *observation) bool { return o.spansHosts && o.sharesHosts }
	collectives := func(o *observation) bool { return o.collective != "" }
	reductions := func(o *observation) bool {
		return o.collective == "allreduce" || o.collective == "reduce" || o.collective == "reduce_scatter"
	}
	add := func(least, most float64, matters func(*observation) bool, apply func(*model, float64), keys ...string) {
		e.unknowns = append(e.unknowns, unknown{keys: keys, factor: 1, least: least, most: most, matters: matters, apply: apply})
	}
	// What no lone pair has shown of a transport is unknown too.
	if e.network.bandwidth == 0 {
		add(1e-4, 16, betweenHosts, func(m *model, f float64) { m.network.scaleBandwidth(f) }, "mpi/network/bandwidth")
	}
	if e.network.pingPong == nil {
		add(0.25, 1000, betweenHosts, func(m *model, f float64) { m.network.pieces[0].fixed *= f }, "mpi/network/latency")
	}
	add(1.0/16, 16, insideHosts, func(m *model, f float64) { m.memory *= f }, "mpi/host/memory-bandwidth")
	add(1.0/16, 16, insideHosts, func(m *model, f float64) { m.cores.cache *= f }, "mpi/host/cache")
	const typicalCacheBandwidth = 5e9 // for each core
	add(1.0/16, 16, insideHosts, func(m *model, f float64) {
		m.cores.cacheBandwidth = max(f*typicalCacheBandwidth*float64(m.nodes[0].Cores), m.memory, m.host.bandwidth)
	}, "mpi/host/cache-bandwidth")
	// These come after the memory, which is the likelier cause if a full host is slow.
	if e.host.bandwidth == 0 {
		add(1.0/4, 4, insideHosts, func(m *model, f float64) { m.host.scaleBandwidth(f) }, "mpi/host/bandwidth")
	}
	if e.host.pingPong == nil {
		add(0.25, 8, insideHosts, func(m *model, f float64) { m.host.pieces[0].fixed *= f }, "mpi/host/latency")
	}
	add(1, 8, insideHosts, func(m *model, f float64) { m.host.distance, m.host.among = f, m.nodes[0].Cores }, "mpi/host/distance")
	manyHosts := func(o *observation) bool { return len(o.pattern) > 2*o.ranksPerHost }
	// The longest route of a fat tree of three levels has three times the links of the shortest.
	add(1, 3, manyHosts, func(m *model, f float64) { m.network.distance, m.network.among = f, len(m.nodes) }, "mpi/network/distance")
	add(1, 16, crowdedLinks, func(m *model, f float64) { m.uplink = f * m.network.bandwidth }, "mpi/network/connection-share")
	// Only a stream's rate of messages can show that overheads are far below the typical ones.
	leastOverhead := 0.5
	if slices.ContainsFunc(runs, func(r run) bool { return r.Window > 0 }) {
		leastOverhead = 1.0 / 8
	}
	add(leastOverhead, 16, insideHosts, func(m *model, f float64) { m.host.scaleOverheads(f) }, "mpi/host/send-overhead", "mpi/host/receive-overhead")
	add(leastOverhead, 64, betweenHosts, func(m *model, f float64) { m.network.scaleOverheads(f) }, "mpi/network/send-overhead", "mpi/network/receive-overhead")
	if slices.ContainsFunc(runs, func(r run) bool { return r.Call == benchmark.TwoWayStream && r.nodes > 1 }) && e.network.bandwidth > 0 {
		add(1, 2, betweenHosts, func(m *model, f float64) { m.twoWay.loss = f - 1 }, "mpi/network/two-way-loss")
	}
	const typicalHeader = 64
	add(1.0/16, 64, crowdedLinks, func(m *model, f float64) { m.header = int64(f * typicalHeader) }, "mpi/network/header")
	add(1.0/8, 16, reductions, func(m *model, f float64) { m.cores.reduction = scaled(m.cores.reduction, f) }, "mpi/reduction")
	add(1.0/8, 16, collectives, func(m *model, f float64) { m.cores.copy = scaled(m.cores.copy, f) }, "mpi/copy")
	add(1.0/16, 8, collectives, func(m *model, f float64) { m.cores.freshPages *= f }, "mpi/fresh-pages")
}

func (t *transport) scaleBandwidth(factor float64) {
	t.bandwidth *= factor
	t.pieces[0].perByte /= factor
}

func (t *transport) scaleOverheads(factor float64) {
	t.send = line{t.send.fixed * factor, t.send.perByte * factor}
	t.recv = line{t.recv.fixed * factor, t.recv.perByte * factor}
}

func scaled(rates []point, factor float64) (changed []point) {
	for _, rate := range rates {
		changed = append(changed, point{rate.bytes, rate.seconds * factor})
	}
	return changed
}

// build makes the model that the factors give. Whatever they are, its lone messages take as long as in the ping-pongs.
func (e *estimation) build() {
	m := &e.model
	*m = e.typical
	m.network.pieces, m.host.pieces = slices.Clone(m.network.pieces), slices.Clone(m.host.pieces)
	for _, u := range e.unknowns {
		u.apply(m, u.factor)
	}
	if e.network.pingPong != nil {
		m.network.follow(e.network.pingPong, true)
	}
	if e.host.pingPong != nil {
		m.host.follow(e.host.pingPong, false)
	}
}

// drawSample takes some sizes of each run, but no more messages than can be replayed a hundred times.
func (e *estimation) drawSample(runs []run) {
	const sizes, budget = 7, 250_000
	var all []observation
	for _, r := range runs {
		if r.Call != benchmark.PingPong && r.messages() <= budget/2 {
			all = append(all, r.observations(sizes)...)
		}
	}
	e.predict(all)
	// The largest size of each run comes first, since it shows what is shared. The cheapest others follow.
	isLargest := func(i int) bool { return i+1 == len(all) || all[i+1].curve != all[i].curve }
	var largest, others []observation
	for i, o := range all {
		if isLargest(i) {
			largest = append(largest, o)
		} else {
			others = append(others, o)
		}
	}
	byCost := func(a, b observation) int { return cmp.Compare(a.messages, b.messages) }
	slices.SortStableFunc(largest, byCost)
	slices.SortStableFunc(others, byCost)
	left := int64(budget)
	for _, o := range slices.Concat(largest, others) {
		if o.messages <= left {
			e.sample = append(e.sample, o)
			left -= o.messages
		}
	}
}

// misfit sums how far the sample is from its times and the factors from 1, as logarithms of ratios.
// They are not squared, so that the few sizes at which a library does something else cannot drag a figure along.
func (e *estimation) misfit() (sum float64) {
	// A figure is doubled only if that gains as much as mending one observation that is 15% off.
	const price = 0.2
	for _, o := range e.sample {
		weight := 1.0
		if o.collective == "" {
			weight = 3 // what these send is known for sure, and nothing will correct them
		}
		sum += weight * math.Abs(math.Log(max(o.modelled, tick)/o.measured))
	}
	for _, u := range e.unknowns {
		sum += price * math.Abs(math.Log(u.factor))
	}
	return sum
}

// improve moves an unknown by strides, up or else down, for as long as that gains.
func (e *estimation) improve(u *unknown, stride float64) {
	if !slices.ContainsFunc(e.sample, func(o observation) bool { return u.matters(&o) }) {
		return
	}
	for _, ratio := range []float64{stride, 1 / stride} {
		start := u.factor
		// A threshold, such as a cache's size, shows only once it has passed a size of the sample.
		for e.try(u, u.factor*ratio) || stride >= 2 && e.try(u, u.factor*ratio*ratio*ratio) {
		}
		if u.factor != start {
			return
		}
	}
}

// try keeps another factor if it fits better.
func (e *estimation) try(u *unknown, factor float64) (kept bool) {
	if factor < u.least || factor > u.most || e.err != nil {
		return false
	}
	misfit, sample, before := e.misfit(), slices.Clone(e.sample), u.factor
	u.factor = factor
	e.build()
	e.replayIf(e.sample, u.matters)
	rise := e.misfit() - misfit
	if rise < 0 {
		return true
	}
	if factor == 2*before || 2*factor == before {
		u.slack = min(cmp.Or(u.slack, rise), rise)
	}
	u.factor, e.sample = before, sample
	return false
}
