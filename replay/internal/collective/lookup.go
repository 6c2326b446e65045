package collective

import (
	"fmt"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
)

// Lookup returns the collective of a name such as reduce_scatter. Unless it is "",
// the algorithm must be one that some library has for it.
func Lookup(name, algorithm string) (tracing.Kind, error) {
	kinds := tracing.Kinds()
	i := slices.IndexFunc(kinds, func(kind tracing.Kind) bool { return kind.IsCollective() && nameOf(kind) == name })
	if i < 0 {
		return 0, fmt.Errorf("%q is not a collective; write one such as allreduce or reduce_scatter", name)
	}
	if known := algorithmsOf(kinds[i]); algorithm != "" && !slices.Contains(known, algorithm) {
		return 0, fmt.Errorf("%q is not an algorithm of %s; write one of %s", algorithm, name, strings.Join(known, ", "))
	}
	return kinds[i], nil
}

// algorithmsOf lists the names that [Schedule.Algorithm] can give for a collective, under any library.
func algorithmsOf(kind tracing.Kind) []string {
	names := []string{none.name, betweenGroups.name}
	for _, r := range releases {
		for served, m := range r.menus() {
			if served.Pattern() != kind.Pattern() {
				continue
			}
			for _, a := range m.algorithms {
				names = append(names, a.name)
			}
			if m.inPlace != nil {
				names = append(names, m.inPlace.name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
