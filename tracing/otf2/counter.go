package otf2

import (
	"fmt"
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
	// places has its place, from 1, among the samples of each metric class that has it.
	places table[int]
}

// chooseUnit decides whether computations are seconds or flops, and where the flops come from.
func (a *archive) chooseUnit(defs *wire.Definitions, options Options) error {
	name := options.Counter
	if a.recorder == retrace && options == (Options{}) {
		name = wire.FlopsMetric
	}
	if name == "" {
		a.speed = options.Speed
		return nil
	}
	at := tracing.Position{File: a.path}
	i := slices.IndexFunc(defs.Counters, func(c wire.Counter) bool { return c.Name == name })
	if i < 0 {
		return refusal("unknown-counter", at, fmt.Sprintf("the archive has no counter %q", name), counterAdvice(defs, name))
	}
	member := defs.Counters[i]
	if !member.Accumulated {
		return refusal("unusable-counter", at, fmt.Sprintf("the metric %q does not count up from the start of the run", name),
			"name one that does, such as PAPI_TOT_INS, or give a speed")
	}
	a.counter = &counter{name: name, scale: member.Scale}
	for _, class := range defs.Classes {
		if place := slices.Index(class.Counters, member.ID); place >= 0 {
			a.counter.places.set(class.ID, place+1)
		}
	}
	return nil
}

func counterAdvice(defs *wire.Definitions, name string) string {
	const maxListed, maxName = 20, 256
	if len(defs.Counters) == 0 {
		return "it has no counters at all: give a speed, or record with SCOREP_METRIC_PAPI=PAPI_TOT_INS"
	}
	var names []string
	for _, member := range defs.Counters {
		if len(member.Name) <= maxName {
			names = append(names, member.Name)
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
