// Package cores shares the ranks of a trace among the processor's cores.
package cores

import (
	"runtime"
	"sync"

	"github.com/retrace-mpi/retrace/tracing"
)

// InParts splits the ranks among the cores, and returns the results in the order of the ranks.
func InParts[T any](t *tracing.Trace, work func(from, to tracing.Rank) T) []T {
	const actionsPerPart = 1 << 18 // fewer are done before another core has woken up
	ranks := t.Ranks()
	results := make([]T, max(1, min(runtime.GOMAXPROCS(0), ranks, t.Len()/actionsPerPart)))
	run := func(part int) {
		results[part] = work(tracing.Rank(ranks*part/len(results)), tracing.Rank(ranks*(part+1)/len(results)))
	}
	var group sync.WaitGroup
	for part := 1; part < len(results); part++ {
		group.Go(func() { run(part) })
	}
	run(0)
	group.Wait()
	return results
}
