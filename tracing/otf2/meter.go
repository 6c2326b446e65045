package otf2

import (
	"math"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// work is an amount of computation, both in ticks and by the counter.
type work struct {
	ticks    uint64
	increase float64
}

// A meter adds up the computation of one rank.
type meter struct {
	work
	// atSwitch is the part of it done before the measurement was last switched.
	atSwitch work

	running       bool // the rank is between two calls
	off, switched bool // the measurement is, and has ever been
	now           uint64
	flushed       uint64 // the end of the latest buffer flush
	skipped       uint64 // the ticks for which the measurement has been off

	last    wire.Sample // of the counter
	hasLast bool
	sampled bool
}

// turn switches the measurement.
func (m *meter) turn(off bool) {
	m.off = off
	m.switched = true
	m.hasLast = false
	m.atSwitch = m.work
}

// advance moves to a later time. Correcting a clock can make it step back, which counts as standing still.
func (m *meter) advance(time uint64) {
	if from := max(m.now, m.flushed); m.running && !m.off && time > from {
		m.ticks += time - from
	}
	if m.off && time > m.now {
		m.skipped += time - m.now
	}
	m.now = max(m.now, time)
}

// measuredNow is the time by a clock that stands still while the measurement is off, as the replay's does.
func (m *meter) measuredNow() uint64 { return m.now - m.skipped }

// sample takes a value of the counter. It comes just before its Enter or
// Leave, so the increase belongs to the state that is about to end.
func (m *meter) sample(s wire.Sample) {
	if m.running && m.hasLast && !m.off {
		m.increase += max(s.Since(m.last), 0)
	}
	m.last = s
	m.hasLast = true
	m.sampled = true
}

// reset forgets the work so far.
func (m *meter) reset() { m.work, m.atSwitch = work{}, work{} }

// computation returns the action that w is worth.
func (a *archive) computation(w work) tracing.Action {
	action := tracing.NewAction(tracing.Compute)
	switch {
	case a.counter != nil:
		action.Amount = math.Abs(w.increase * a.counter.scale)
	case a.speed != 0:
		action.Amount = float64(w.ticks) * a.speed / a.resolution
	default:
		action.Amount = a.seconds(w.ticks)
		action.InSeconds = w.ticks > 0
	}
	return action
}

func (a *archive) seconds(ticks uint64) float64 { return float64(ticks) / a.resolution }
