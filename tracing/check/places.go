package check

import (
	"runtime"
	"sync"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/fold"
)

// A place is one action of one rank.
type place struct {
	rank  tracing.Rank
	index int
}

// none stands where there is no index.
const none = -1

func (p place) order() fold.Order { return fold.Order{Major: int(p.rank), Minor: p.index} }

func (c *checker) ranks() tracing.Rank { return tracing.Rank(c.trace.Ranks()) }

func (c *checker) last(r tracing.Rank) place { return place{r, c.trace.Length(r) - 1} }

// position and at look a place up, which takes too long for anything but the text of a finding.
func (c *checker) position(p place) tracing.Position { return c.trace.Position(p.rank, p.index) }

func (c *checker) at(p place) tracing.Action {
	cursor := c.trace.Cursor(p.rank)
	cursor.SkipTo(p.index)
	return cursor.Action()
}

// inParts splits the ranks among the cores, and returns the results in the order of the ranks.
func inParts[T any](t *tracing.Trace, work func(from, to tracing.Rank) T) []T {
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
