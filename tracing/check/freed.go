package check

import (
	"fmt"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/match"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// excuseFreed marks the receives of a rank that are left over and whose requests are freed, as one
// is that listens until the program ends. Nobody waits for them, so they then count as matched.
func (c *census) excuseFreed(r tracing.Rank) {
	freed := c.freedReceives(r)
	if len(freed) == 0 {
		return
	}
	c.eachReceive(r, func(end *match.End, outcome outcome, _ *seats) {
		if outcome != leftOver || !freed[end.Index] {
			return
		}
		receive := *end
		c.unmet[placeOf(end)] = true
		c.report.add(unmetReceive, relative(r, receive.Src, receive.Tag), placeOf(end), 1, func() (string, string) {
			return fmt.Sprintf("rank %d frees this receive from %s with %s, and no send is left for it", r, rankText(receive.Src), tagText(receive.Tag)),
				"it takes no time in the replay; MPI asks a program to cancel such a receive"
		})
	})
}

// freedReceives returns the indices of the receives whose requests a rank frees.
func (c *checker) freedReceives(r tracing.Rank) map[int]bool {
	freed := map[int]bool{}
	isReceive := map[int]bool{} // by slot
	var resolver request.Resolver
	resolver.Reset(c.trace, r)
	for at, a := range c.trace.Calls(r) {
		switch {
		case a.Kind.IsNonBlocking():
			_, isReceive[resolver.Post(at.Index(), a).Slot()] = a.RecvHalf()
		case a.Kind.IsCompletion():
			resolver.Take(a)
		case a.Kind == tracing.RequestFree:
			for _, id := range resolver.Take(a) {
				if isReceive[id.Slot()] {
					freed[resolver.Step(id)] = true
				}
			}
		}
	}
	return freed
}

// markUnmet returns the trace with [tracing.Action.Unmet] set.
func (c *checker) markUnmet() *tracing.Trace {
	hasUnmet := map[tracing.Rank]bool{}
	for at := range c.unmet {
		hasUnmet[at.rank] = true
	}
	return c.rewrite(func(r tracing.Rank) tracing.Editor {
		if !hasUnmet[r] {
			return nil
		}
		return func(index int, a *tracing.Action) bool {
			a.Unmet = a.Unmet || c.unmet[place{r, index}]
			return true
		}
	})
}
