package calibrate

import (
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// clearly is the ratio by which two bandwidths must differ for it not to be noise.
const clearly = 1.15

// measureMemory has all ranks of a host copy at once.
func (b *bench) measureMemory() {
	m := &b.model
	pairs := bothWays(neighbours(m.fullest())...)
	m.memory, m.memoryPairs = max(b.throughput(pairs), m.host.bandwidth), len(pairs)
}

// measureUplink finds whether several connections get more out of a host than one.
func (b *bench) measureUplink() {
	m := &b.model
	m.uplink = m.network.bandwidth
	if pairs := across(m.tenants[0], m.tenants[1]); len(pairs) > 1 {
		if all := b.throughput(pairs); all > clearly*m.uplink {
			m.uplink = all
		}
	}
}

// measureTrunk finds whether pairs of hosts get less across the two halves than inside them.
func (b *bench) measureTrunk() {
	m := &b.model
	if len(m.nodes) < 3 {
		return
	}
	left, right := m.leaders()[:m.left()], m.leaders()[m.left():]
	inside, crossing := slices.Concat(neighbours(left), neighbours(right)), across(left, right)
	eachInside := b.throughput(inside) / float64(len(inside))
	if all := b.throughput(crossing); clearly*all/float64(len(crossing)) < eachInside {
		m.trunk = all
	}
}

// copyings are the values to try for [transport.setCopying].
var copyings = []float64{0, 0.25, 0.5, 0.75, 0.9, 1, 1.2, 1.4, 1.6, 1.8, 2}

// fitHostExchanges has one pair of a host exchange, and then all its ranks, which hold each other back once they outgrow the caches.
func (b *bench) fitHostExchanges() {
	m, t := &b.model, &b.model.host
	pairs := bothWays(neighbours(m.fullest())...)
	planned := b.planExchanges(t, t.bytesIn(longEnough)/8)
	const least = 64 << 10
	for _, bytes := range b.sizes(least, least+min(t.bytesIn(longEnough)/2, int64(m.memory*longEnough/4)/int64(len(pairs))), 8) {
		const warmUp, rounds, steps = 2, 4, 3
		planned = append(planned, observation{curve: "Exchanges of all ranks of a host", bytes: bytes,
			pattern: together(pairs, bytes).repeated(warmUp + rounds), read: func(t timing) float64 { return mean(t.rounds(warmUp*steps, rounds)) }})
	}
	seen := b.observe(b.shuffle(planned))

	caches := []float64{m.cores.cache, 0}
	for perRank := 2.0 * least; perRank <= largestMessage; perRank *= 2 {
		caches = append(caches, perRank*float64(len(pairs)))
	}
	memories, cacheBandwidths := []float64{m.memory}, []float64{0}
	for times := 1.2; times < 3; times *= 1.2 {
		memories = append(memories, times*m.memory)
	}
	for times := 32.0; times > 1; times /= 1.25 {
		cacheBandwidths = append(cacheBandwidths, times*m.memory)
	}
	choose(b, seen, into(&m.memory), memories...)
	choose(b, seen, func(times float64) { t.setCopying(times, true) }, copyings[len(copyings)/2:]...)
	choose(b, seen, into(&m.cores.cache), caches...)
	choose(b, seen, into(&m.cores.cacheBandwidth), cacheBandwidths...)
	b.fitted = append(b.fitted, seen...)
}

// fitHeader keeps the links of one pair busy with small messages. With more ranks at once, the pace could be that of cores which they share.
func (b *bench) fitHeader() {
	const onePacket = 1400
	t := &b.model.network
	var planned []observation
	for _, bytes := range b.sizes(100, onePacket, 8) {
		// Where a message is gone before the next one is ready, its time shows no header.
		if float64(bytes)/t.bandwidth > 2*t.emptyTime {
			planned = append(planned, whole("Small exchanges between hosts", bytes, together(bothWays(t.pair), bytes), roundsIn(0.04, t.roughTime(bytes))))
		}
	}
	// Nothing is faster than the link, so the quickest reading is the one that it alone has bounded.
	seen := b.observeBy(slices.Min, b.shuffle(planned))
	var headers []int64
	for bytes := int64(0); bytes <= 256; bytes += 8 {
		headers = append(headers, bytes)
	}
	choose(b, seen, into(&b.model.header), headers...)
	b.fitted = append(b.fitted, seen...)
}

// fitCrossTraffic fits what messages do to each other beyond sharing bandwidth. These effects mix, so each is chosen in turn, twice.
func (b *bench) fitCrossTraffic() {
	const mostHosts = 8
	m, t := &b.model, &b.model.network
	hosts := m.leaders()
	if m.trunk > 0 {
		hosts = hosts[:m.left()]
	}
	hosts = hosts[:min(len(hosts), mostHosts)]
	largest := t.bytesIn(longEnough)
	seen := b.observe(b.shuffle(slices.Concat(
		b.planExchanges(t, largest*2/3), b.planQueue(largest), b.planCrowds(hosts, largest/2))))
	for range 2 {
		choose(b, seen, into(&t.ordered), false, true)
		if t.isBoundByCores() {
			choose(b, seen, func(times float64) { t.setCopying(times, false) }, copyings...)
		}
		choose(b, seen, into(&m.queue), queueSizes(largest)...)
		choose(b, seen, into(&m.twoWay), twoWays(largest)...)
	}
	b.fitted = append(b.fitted, seen...)
}

// planExchanges has a pair send both ways.
func (b *bench) planExchanges(t *transport, largest int64) (planned []observation) {
	exchange := bothWays(t.pair)
	for _, bytes := range b.sizes(max(largest/128, 1), largest, 9) {
		rest, rounds := t.roughTime(bytes)/10+10*t.emptyTime, roundsIn(0.03, t.roughTime(bytes))
		// If both ends begin at once, chance decides whether their handshakes cross or they take turns.
		staggered := whole("Exchanges begun apart, "+t.name, bytes, together(exchange, bytes), rounds)
		staggered.pattern[t.pair.to] = slices.Insert(staggered.pattern[t.pair.to], 0, linger(rest))
		planned = append(planned, staggered,
			whole("Exchanges after a pause, "+t.name, bytes, together(exchange, bytes).after(pause(rest)), rounds))
	}
	return planned
}

// planCrowds has hosts that send to one peer and receive from another, or from all.
func (b *bench) planCrowds(hosts []tracing.Rank, largest int64) (planned []observation) {
	if len(hosts) < 3 {
		return nil
	}
	var all []pair
	for distance := 1; distance < len(hosts); distance++ {
		all = append(all, across(hosts, slices.Concat(hosts[distance:], hosts))...)
	}
	for _, bytes := range b.sizes(largest/16, largest, 5) {
		each := bytes * 2 / int64(len(hosts)-1)
		planned = append(planned,
			whole("A ring of hosts", bytes, together(ring(hosts), bytes), 3),
			whole("All pairs of hosts", each, together(all, each), 2))
	}
	return planned
}

// planQueue times a small message that leaves a host behind a large one, on another connection.
func (b *bench) planQueue(largest int64) (planned []observation) {
	m := &b.model
	others := slices.Concat(m.tenants[1:min(3, len(m.tenants))]...)
	if len(others) < 2 {
		return nil
	}
	from, busy := m.network.pair.from, others[0]
	idle := others[1]
	for _, bytes := range b.sizes(largest/64, largest, 6) {
		planned = append(planned, observation{curve: "A small message behind a large one", bytes: bytes,
			pattern: pattern{from: {send(busy, bytes), send(idle, 0)}, busy: {recv(from, bytes)}, idle: {recv(from, 0)}},
			read:    func(t timing) float64 { return t.end(idle) }})
	}
	return planned
}

// queueSizes returns 0, and sizes from 1 KiB up to some, two to each doubling.
func queueSizes(most int64) []int64 {
	sizes := []int64{0}
	for bytes := int64(1 << 10); bytes <= most; bytes *= 2 {
		sizes = append(sizes, bytes, bytes*3/2)
	}
	return sizes
}

// twoWays returns the losses to try, for messages up to some size.
func twoWays(largest int64) []twoWay {
	candidates := []twoWay{{}}
	for _, above := range []int64{0, largest / 64, largest / 16, largest / 4} {
		for _, loss := range []float64{0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.5, 0.7, 1} {
			candidates = append(candidates, twoWay{loss, above})
		}
	}
	return candidates
}
