package calibrate

import (
	"math"
	"slices"
)

// A point is the time of a size. Errors are relative, since times span many orders of magnitude.
type point struct {
	bytes   int64
	seconds float64
}

// fitLine returns the line of least squared relative error that starts at 0 or more and has at least some slope.
func fitLine(points []point, leastSlope float64) line {
	var sum, x, y, xx, xy float64
	for _, p := range points {
		weight, bytes := 1/(p.seconds*p.seconds), float64(p.bytes)
		sum += weight
		x += weight * bytes
		y += weight * p.seconds
		xx += weight * bytes * bytes
		xy += weight * bytes * p.seconds
	}
	slope := leastSlope
	if spread := sum*xx - x*x; spread > 1e-9*sum*xx {
		slope = max((sum*xy-x*y)/spread, leastSlope)
	}
	if fixed := (y - slope*x) / sum; fixed >= 0 {
		return line{fixed, slope}
	}
	return line{0, max(xy/xx, leastSlope)}
}

// A fitter cuts the times of one kind of message, eager or not, into pieces.
type fitter struct {
	// burst is the bytes that take no time, and leastSlope the time of each other byte on the fastest path.
	burst      int64
	leastSlope float64
	// besides is the time of a size that is not its transfer.
	besides func(bytes int64) float64
}

// transfer is the time that a line gives a size, as the protocol works it out.
func (f *fitter) transfer(l line, bytes int64) float64 {
	return l.fixed + max(l.perByte*float64(bytes)-f.leastSlope*float64(f.burst), 0)
}

// misfit sums the relative errors. They are not squared, so that one disturbed size earns no piece.
func (f *fitter) misfit(l line, points []point) (sum float64) {
	for _, p := range points {
		sum += math.Abs((f.besides(p.bytes)+f.transfer(l, p.bytes))/p.seconds - 1)
	}
	return sum
}

// withSlope returns the best line of a slope, which starts at the weighted median of what the slope leaves.
func (f *fitter) withSlope(slope float64, points []point) line {
	best, least := line{0, slope}, f.misfit(line{0, slope}, points)
	for _, p := range points {
		l := line{p.seconds - f.besides(p.bytes) - f.transfer(line{0, slope}, p.bytes), slope}
		if misfit := f.misfit(l, points); l.fixed > 0 && misfit < least {
			best, least = l, misfit
		}
	}
	return best
}

// clearlyBelow returns the misfit that a further parameter must get under: noise can explain a smaller gain.
func clearlyBelow(misfit float64, points int) float64 {
	return min(0.6*misfit, misfit-0.02*float64(points))
}

// bestLine keeps the slope of the path's bandwidth, unless another is clearly better.
func (f *fitter) bestLine(points []point, usual float64) (best line, misfit float64) {
	best = f.withSlope(usual, points)
	misfit = f.misfit(best, points)
	toBeat := clearlyBelow(misfit, len(points))
	const step, fastest, slowest = 1.03, 30, 30
	for slope := max(f.leastSlope, usual/fastest); slope < usual*slowest; slope *= step {
		l := f.withSlope(slope, points)
		if other := f.misfit(l, points); other < toBeat {
			best, misfit = l, other
			toBeat = other
		}
	}
	return best, misfit
}

// cut fits one line, or cuts the points where that helps most and fits each part likewise.
func (f *fitter) cut(points []point, above int64, usual float64) []piece {
	const fewest = 5
	whole, misfit := f.bestLine(points, usual)
	at, least := 0, clearlyBelow(misfit, len(points))
	for i := fewest; i <= len(points)-fewest; i++ {
		_, left := f.bestLine(points[:i], usual)
		_, right := f.bestLine(points[i:], usual)
		if left+right < least {
			at, least = i, left+right
		}
	}
	if at == 0 {
		return []piece{{above, whole}}
	}
	between := int64(math.Sqrt(float64(points[at-1].bytes) * float64(points[at].bytes)))
	return slices.Concat(f.cut(points[:at], above, usual), f.cut(points[at:], between, usual))
}

// fit explains the times of a ping-pong, which are in the order of their sizes and begin with 0.
// On a wire no size is faster than the largest, but for a burst; in memory, those that fit a cache are.
func (t *transport) fit(points []point, wire bool) {
	f := &fitter{besides: t.overheads}
	usual := 1 / t.bandwidth
	count := 1
	for count < len(points) && points[count].bytes <= t.eagerLimit {
		count++
	}
	eager, rendezvous := points[:count], points[count:]
	if wire {
		f.leastSlope = usual
	}
	timed := t.send.plus(t.recv)
	t.capOverheads(eager, f.leastSlope)
	// What is cut from the overheads is still spent, though it holds up no lone message. But where
	// a wire sets the pace, a time that grows with the bytes is more likely a wait for that wire.
	left := t.send.plus(t.recv)
	t.gap.fixed += timed.fixed - left.fixed
	if !wire {
		t.gap.perByte = timed.perByte - left.perByte
	}
	if wire {
		f.findBurst(eager)
		t.burst = f.burst
	}
	t.pieces = f.cut(eager, 0, usual)
	t.pieces[0].fixed = max(t.pieces[0].fixed, tick) // the others are multiples of it
	if len(rendezvous) > 0 {
		f.besides = func(bytes int64) float64 { return t.overheads(bytes) + 2*t.latency() }
		t.pieces = append(t.pieces, f.cut(rendezvous, t.eagerLimit, usual)...)
	}
}

// follow makes lone messages take the times of a ping-pong that has no noise to speak of, as a published one, which is the mean
// of thousands of rounds. The points are as for fit. Between two of them, times follow a straight line.
//
// What a size takes beyond its bytes at full bandwidth is latency, so that it keeps no link busy. But
// inside a host a large message is a copy, whose rate falls as the message outgrows the caches.
func (t *transport) follow(points []point, wire bool) {
	eager := slices.DeleteFunc(slices.Clone(points), func(p point) bool { return p.bytes > t.eagerLimit })
	wirePerByte := 0.0
	if wire {
		wirePerByte = 1 / t.bandwidth
	}
	t.capOverheads(eager, wirePerByte)
	t.pieces = []piece{{line: line{max(points[0].seconds-t.overheads(0), tick), 1 / t.bandwidth}}}
	// A piece serves a size, and half a doubling on either side of it.
	for bytes := int64(2); bytes/2 < points[len(points)-1].bytes; bytes *= 2 {
		transfer := max(timeAt(points, bytes)-t.overheads(bytes), tick)
		next := piece{above: int64(float64(bytes) / math.Sqrt2), line: line{perByte: 1 / t.bandwidth}}
		if bytes > t.eagerLimit {
			if bytes/2 <= t.eagerLimit {
				next.above = t.eagerLimit
			}
			transfer = max(transfer-2*t.latency(), tick)
			if !wire {
				next.perByte = max(transfer-t.latency(), transfer/2) / float64(bytes)
			}
		}
		next.fixed = max(transfer-next.perByte*float64(bytes), 0)
		const alike = 0.02
		if last := t.pieces[len(t.pieces)-1]; math.Abs(last.at(bytes)-next.at(bytes)) > alike*timeAt(points, bytes) {
			t.pieces = append(t.pieces, next)
		}
	}
}

// timeAt follows the line between the points around a size, or the last one's rate beyond it.
func timeAt(points []point, bytes int64) float64 {
	for i, upper := range points[1:] {
		if lower := points[i]; bytes <= upper.bytes {
			return lower.seconds + (upper.seconds-lower.seconds)*float64(bytes-lower.bytes)/float64(upper.bytes-lower.bytes)
		}
	}
	last := points[len(points)-1]
	return last.seconds * float64(bytes) / float64(max(last.bytes, 1))
}

// provenBandwidth is one that the largest ping-pongs reach, whatever disturbed the first measurement.
func (t *transport) provenBandwidth(points []point) float64 {
	var rates []float64
	for _, p := range points[len(points)*4/5:] {
		rates = append(rates, float64(p.bytes-t.burst)/p.seconds)
	}
	return median(rates)
}

// findBurst tries each size as the burst, and keeps none unless it is clearly better.
func (f *fitter) findBurst(points []point) {
	misfit := func() float64 { return f.misfit(f.withSlope(f.leastSlope, points), points) }
	best, least := int64(0), clearlyBelow(misfit(), len(points))
	for f.burst = 64; f.burst < points[len(points)-1].bytes/4; f.burst += f.burst / 32 {
		if other := misfit(); other < least {
			best, least = f.burst, other
		}
	}
	f.burst = best
}

// capOverheads scales the overheads down until they leave part of a ping-pong to the transfer, and all of the
// wire's time. Timed apart they can exceed that, since in a ping-pong the ends work while the bytes travel.
func (t *transport) capOverheads(eager []point, wirePerByte float64) {
	const most, small = 0.8, 256
	var fixed, perByte []float64
	for _, p := range eager {
		if p.bytes <= small {
			fixed = append(fixed, p.seconds)
		}
	}
	empty := median(fixed)
	for _, p := range eager[len(eager)*3/4:] {
		perByte = append(perByte, (p.seconds-empty)/float64(max(p.bytes, 1))-wirePerByte)
	}
	capSum(&t.send.fixed, &t.recv.fixed, most*empty)
	capSum(&t.send.perByte, &t.recv.perByte, most*max(median(perByte), 0))
}

func capSum(a, b *float64, most float64) {
	if sum := *a + *b; sum > most {
		*a *= most / sum
		*b *= most / sum
	}
}
