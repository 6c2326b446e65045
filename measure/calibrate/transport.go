package calibrate

import (
	"cmp"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// transportStages measures how one pair's messages go, in a share of the time that a network may take.
func (b *bench) transportStages(t *transport, p pair, share float64) []stage {
	t.measured, t.pair = true, p
	t.setCopying(0, false)
	if t == &b.model.host {
		t.setCopying(1, true)
	}
	b.model.show(t.prefix)
	return []stage{
		{3 * share, func() { b.measureRoughly(t) }},
		{9 * share, func() { b.findEagerLimit(t) }},
		{2 * share, func() { b.findProgress(t) }},
		{3 * share, func() { b.measureBuffer(t) }},
		{3 * share, func() { b.measureOverheads(t) }},
		{0.1, func() { b.measureCalls(t) }},
		{10 * share, func() { b.fitPingPong(t) }},
	}
}

// pingPong times one way of a message that is sent back. Each round begins with a pause that lets the links fall idle.
func pingPong(p pair, bytes int64, idle float64, rounds int) (pattern, reading) {
	steps := pattern{
		p.from: {linger(idle), send(p.to, bytes), recv(p.to, bytes)},
		p.to:   {recv(p.from, bytes), send(p.from, bytes)},
	}
	return steps.repeated(rounds), func(t timing) float64 { return median(t.lengths(p.from, 1, 2, 3)) / 2 }
}

// roundsIn returns how many rounds of some length to put in one pattern: many for a steady median, few to save time.
func roundsIn(seconds, round float64) int { return int(min(max(seconds/round, 1), 60)) }

func (b *bench) measureRoughly(t *transport) {
	steps, read := pingPong(t.pair, 0, 0, 3)
	t.emptyTime = b.measure(steps, read, 1)
	steps, read = pingPong(t.pair, 0, 0, roundsIn(0.03, 2*t.emptyTime))
	t.emptyTime = b.measure(steps, read, 3)
	t.bandwidth = b.throughput([]pair{t.pair})
}

// delay is long enough for a message to have arrived, whatever the noise.
func (t *transport) delay(bytes int64) float64 { return 1.3*t.roughTime(bytes) + 6*t.emptyTime + 4e-3 }

// isEager reports whether a send returns before its receive is posted. The receiver starts its delay
// on a word from the sender, so noise can only make a send look late, and one early return settles it.
func (b *bench) isEager(t *transport, bytes int64) bool {
	from, to, delay := t.pair.from, t.pair.to, t.delay(bytes)
	steps := pattern{from: {send(to, 0), send(to, bytes)}, to: {recv(from, 0), linger(delay), recv(from, bytes)}}
	isEarly := func() bool { return b.perform(steps).end(from) < delay }
	return isEarly() || b.hasTime() && isEarly()
}

func (b *bench) findEagerLimit(t *transport) {
	// Limits lie just below a power of two, which programs often send.
	most := t.bytesIn(1.5)
	eager, tooLarge := int64(0), int64(1<<10)
	for b.isEager(t, tooLarge) {
		eager, tooLarge = tooLarge, 2*tooLarge
		if tooLarge > most || b.err != nil {
			t.eagerLimit = eager
			return
		}
	}
	const header = 256
	if b.isEager(t, tooLarge-header) {
		eager = tooLarge - header
	}
	for tooLarge-eager > 1 && b.hasTime() {
		if middle := (eager + tooLarge) / 2; b.isEager(t, middle) {
			eager = middle
		} else {
			tooLarge = middle
		}
	}
	t.eagerLimit, t.exactLimit = eager, tooLarge-eager <= header
}

// findProgress has each end of a rendezvous stay out of MPI after its post, and sees whether the other has to wait.
func (b *bench) findProgress(t *transport) {
	if !t.exactLimit {
		return
	}
	from, to := t.pair.from, t.pair.to
	bytes := t.eagerLimit + t.eagerLimit/4 + 512
	delay := t.delay(bytes) + 5e-3
	waits := func(r tracing.Rank, steps pattern) bool {
		return b.measure(steps, func(t timing) float64 { return t.end(r) }, 3) >= delay
	}
	t.needsReceiver = waits(from, pattern{
		from: {send(to, 0), recv(to, 0), send(to, bytes)},
		to:   {recv(from, 0), irecv(from, bytes), isend(from, 0), pause(delay), waitall},
	})
	t.needsSender = waits(to, pattern{
		from: {recv(to, 0), isend(to, bytes), pause(delay), waitall},
		to:   {send(from, 0), recv(from, bytes)},
	})
}

// measureBuffer times how long after a large send has returned its message arrives.
func (b *bench) measureBuffer(t *transport) {
	from, to, bytes := t.pair.from, t.pair.to, t.bytesIn(2*longEnough)
	steps := pattern{from: {send(to, bytes), recv(to, 0)}, to: {recv(from, bytes), send(from, 0)}}
	left := b.measure(steps, func(t timing) float64 { return t.lengths(from, 1, 1, 2)[0] }, 3) - t.emptyTime
	// An eager send returns at once, so there is room for it somewhere.
	t.buffer = max(min(int64(left*t.bandwidth), bytes), t.eagerLimit)
}

// measureOverheads times the post of an eager send, and the receive of a message that is already there.
func (b *bench) measureOverheads(t *transport) {
	from, to := t.pair.from, t.pair.to
	var sends, recvs []point
	for _, bytes := range slices.Concat([]int64{0}, b.sizes(1, max(min(t.eagerLimit, t.bytesIn(0.03)), 1), 8)) {
		if len(sends) > 0 && (bytes > t.eagerLimit || !b.hasTime()) {
			break
		}
		wait := 2*t.roughTime(bytes) + 5*t.emptyTime
		timed := b.perform(pattern{
			from: {recv(to, 0), isend(to, bytes), waitall},
			to:   {send(from, 0), pause(wait), recv(from, bytes)},
		}.repeated(max(roundsIn(0.1, wait), 3)))
		sends = append(sends, point{bytes, max(median(timed.lengths(from, 1, 1, 3)), tick)})
		recvs = append(recvs, point{bytes, max(median(timed.lengths(to, 2, 2, 3)), tick)})
	}
	t.send, t.recv = fitLine(sends, 0), fitLine(recvs, 0)
}

// fitPingPong times messages of all sizes.
func (b *bench) fitPingPong(t *transport) {
	largest := t.bytesIn(longEnough / 2)
	var planned []observation
	for _, bytes := range slices.Concat([]int64{0, largest}, b.sizes(1, 256, 6), b.sizes(256, largest, 42)) {
		// Only a slow link can still be busy when the next round begins.
		idle := min(float64(bytes+256)/t.bandwidth, 0.01)
		if bytes > t.eagerLimit {
			idle = 0
		}
		steps, read := pingPong(t.pair, bytes, idle, roundsIn(0.02, 2*t.roughTime(bytes)+idle))
		planned = append(planned, observation{curve: "Ping-pong " + t.name, bytes: bytes, pattern: steps, read: read})
	}
	b.shuffle(planned[2:])
	seen := b.observe(planned)
	slices.SortFunc(seen, func(a, b observation) int { return cmp.Compare(a.bytes, b.bytes) })
	var points []point
	for _, o := range seen {
		points = append(points, point{o.bytes, o.measured})
	}
	wire := t == &b.model.network && !t.isBoundByCores()
	t.fit(points, wire)
	if faster := t.provenBandwidth(points); wire && faster > t.bandwidth {
		t.bandwidth = faster
		t.fit(points, wire)
	}
	b.fitted = append(b.fitted, seen...)
}
