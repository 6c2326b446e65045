package calibrate

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
)

// A bench is a calibration under way. After an error, patterns take no time and every stage is out of it.
type bench struct {
	Result
	ctx     context.Context
	machine machine
	random  *rand.Rand
	// planned is the seconds that the stages so far have asked for, and deadline when the present one should stop.
	planned, deadline float64
	// polls holds the readings of a failed poll's time so far.
	polls []float64
	err   error
}

const (
	// largestMessage is beyond any cache, and fits the memory of many ranks.
	largestMessage = 32 << 20
	// longEnough is the seconds after which a transfer shows its bandwidth, and the most that one should take.
	longEnough = 0.2
	// tick stands for a time that the clock could not tell from 0.
	tick = 1e-9
)

// allow gives the next stage its seconds, less what earlier ones have overrun.
func (b *bench) allow(seconds float64) {
	b.planned += seconds
	b.deadline = min(b.machine.clock()+seconds, b.planned)
}

func (b *bench) hasTime() bool { return b.err == nil && b.machine.clock() < b.deadline }

func (b *bench) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *bench) perform(p pattern) timing { return b.performOn(b.machine, p) }

func (b *bench) performOn(m machine, p pattern) (t timing) {
	if b.err == nil {
		t, b.err = m.perform(p)
	}
	if b.err != nil {
		t = timing{}
		for r, steps := range p {
			t[r] = make([]float64, len(steps))
		}
	}
	return t
}

// A reading takes one figure from a timing.
type reading func(timing) float64

// measure returns the median of so many readings or, if time runs out, of fewer.
func (b *bench) measure(p pattern, read reading, repeats int) float64 {
	readings := []float64{read(b.perform(p))}
	for len(readings) < repeats && b.hasTime() {
		readings = append(readings, read(b.perform(p)))
	}
	return max(median(readings), tick)
}

// median is the lower one of an even number, since noise only adds time.
func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return sorted[(len(sorted)-1)/2]
}

func mean(values []float64) (mean float64) {
	for _, value := range values {
		mean += value / float64(len(values))
	}
	return mean
}

func lowerQuartile(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[(len(values)-1)/4]
}

// throughput returns the bytes/s that some pairs move together, in messages as large as time allows.
// It takes away the time of smaller ones, which have the same latencies.
func (b *bench) throughput(pairs []pair) float64 {
	latency := b.measure(together(pairs, 0), timing.last, 3)
	target := min(longEnough+10*latency, 2)
	bytes := int64(1 << 12)
	seconds := b.perform(together(pairs, bytes)).last()
	for seconds < 0.7*target && bytes < largestMessage && b.err == nil {
		growth := min(8, target/max(seconds, tick))
		bytes = min(int64(float64(bytes)*growth), largestMessage)
		seconds = b.perform(together(pairs, bytes)).last()
	}
	smaller := bytes / 8
	large, small := []float64{seconds}, []float64{}
	for len(small) == 0 || len(large) < 9 && b.hasTime() {
		small = append(small, b.perform(together(pairs, smaller)).last())
		large = append(large, b.perform(together(pairs, bytes)).last())
	}
	// All times hang on this figure, and a disturbance can outlast half of its readings.
	seconds = max(lowerQuartile(large), tick)
	fixed := lowerQuartile(small)
	return float64(bytes-smaller) * float64(len(pairs)) / max(seconds-fixed, seconds/2)
}

// sizes draws a size from each of so many steps between two, on a logarithmic scale. Libraries treat round ones specially.
func (b *bench) sizes(least, most int64, count int) (sizes []int64) {
	span := math.Log(float64(most) / float64(least))
	for i := range count {
		sizes = append(sizes, int64(float64(least)*math.Exp(span*(float64(i)+b.random.Float64())/float64(count))))
	}
	return slices.Compact(sizes)
}

// connect has every rank talk once, since libraries connect at the first message.
func (b *bench) connect() {
	b.perform(everyone(len(b.model.placement), step{opcode: opAlltoall, amount: 1}))
}
