package collective

import (
	"fmt"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
)

// Lookup returns the collective of a name such as reduce_scatter. Unless it is "",
// the algorithm must look like a name that [Schedule.Algorithm] can give.
func Lookup(name, algorithm string) (tracing.Kind, error) {
	kinds := tracing.Kinds()
	i := slices.IndexFunc(kinds, func(kind tracing.Kind) bool { return kind.IsCollective() && nameOf(kind) == name })
	if i < 0 {
		return 0, fmt.Errorf("%q is not a collective; write one such as allreduce or reduce_scatter", name)
	}
	if strings.ContainsAny(algorithm, "/ ") {
		return 0, fmt.Errorf("%q is not an algorithm; write one such as ring", algorithm)
	}
	return kinds[i], nil
}
