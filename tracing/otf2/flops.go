package otf2

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/internal/suggest"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// A counter is the metric whose increase is the flops.
type counter struct {
	name  string
	scale float64
	// place is its index among the samples of each metric class that has it.
	place map[uint32]int
}

func (a *archive) chooseFlops(defs *definitions, options Options) error {
	name := options.Counter
	if a.ours && options == (Options{}) {
		name = wire.FlopsMetric
	}
	if name == "" {
		a.speed = cmp.Or(options.Speed, DefaultSpeed)
		return nil
	}
	at := tracing.Position{File: a.path}
	i := slices.IndexFunc(defs.members, func(m memberDef) bool { return defs.strings[m.name] == name })
	if i < 0 {
		return refusal("unknown-counter", at, fmt.Sprintf("the archive has no counter %q", name), defs.counterAdvice(name))
	}
	member := defs.members[i]
	if member.mode != 0 {
		return refusal("unusable-counter", at, fmt.Sprintf("the metric %q does not count up from the start of the run", name),
			"name one that does, such as PAPI_TOT_INS, or give a speed")
	}
	a.counter = &counter{name: name, scale: member.scale, place: map[uint32]int{}}
	for class, members := range defs.classes {
		if place := slices.Index(members, member.id); place >= 0 {
			a.counter.place[class] = place
		}
	}
	return nil
}

func (defs *definitions) counterAdvice(name string) string {
	const maxListed = 20
	if len(defs.members) == 0 {
		return "it has no counters at all: give a speed, or record with SCOREP_METRIC_PAPI=PAPI_TOT_INS"
	}
	var names []string
	for _, member := range defs.members {
		if text := defs.strings[member.name]; len(text) <= 4*maxRegionName {
			names = append(names, text)
		}
	}
	list := "it has " + printable(strings.Join(names[:min(len(names), maxListed)], ", "))
	if len(names) > maxListed {
		list += fmt.Sprintf(" and %d more", len(names)-maxListed)
	}
	if nearest, ok := suggest.Nearest(name, slices.Values(names)); ok {
		return fmt.Sprintf("did you mean %q? %s", nearest, list)
	}
	return list
}

// work is an amount of computation, both in ticks and by the counter.
type work struct {
	ticks    uint64
	increase float64
}

// A meter adds up the computation of one rank.
type meter struct {
	work
	// atCall and atSwitch are the part of it done before the latest call
	// ended, and before the measurement was last switched.
	atCall, atSwitch work

	running       bool // the rank is between two calls
	off, switched bool // the measurement is, and has ever been
	now           uint64
	flushed       uint64 // the end of the latest buffer flush

	last    uint64 // the bits of the counter's latest sample
	hasLast bool
	sampled bool
}

// turn switches the measurement.
func (m *meter) turn(off bool) { m.off, m.switched, m.hasLast, m.atSwitch = off, true, false, m.work }

// advance moves to a later time. Correcting a clock can make it step back, which counts as standing still.
func (m *meter) advance(time uint64) {
	if from := max(m.now, m.flushed); m.running && !m.off && time > from {
		m.ticks += time - from
	}
	m.now = max(m.now, time)
}

// sample takes a value of the counter. It comes just before its Enter or
// Leave, so the increase belongs to the state that is about to end.
func (m *meter) sample(kind wire.Type, bits uint64) {
	if m.running && m.hasLast && !m.off {
		increase := float64(int64(bits - m.last))
		if kind == wire.Double {
			increase = math.Float64frombits(bits) - math.Float64frombits(m.last)
		}
		m.increase += max(increase, 0)
	}
	m.last, m.hasLast, m.sampled = bits, true, true
}

// take returns the flops since it was last called.
func (m *meter) take(a *archive) float64 {
	flops := float64(m.ticks) * a.speed / a.resolution
	if a.counter != nil {
		flops = m.increase * a.counter.scale
	}
	m.work, m.atCall, m.atSwitch = work{}, work{}, work{}
	return flops
}
