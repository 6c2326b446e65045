package check

import (
	"fmt"

	"github.com/retrace-mpi/retrace/tracing"
)

// The lines of a rank with threads are in an order in which its calls could have returned, so most checks need not
// know of threads. They cannot tell in which order two threads have posted, nor that one blocks while another goes on.

func (c *checker) hasThreads(r tracing.Rank) bool { return c.trace.Threads(r) > 1 }

// checkThreads reports the lines whose meaning would depend on how a rank's threads happen to overlap.
func (c *checker) checkThreads() {
	for r := range c.ranks() {
		if !c.hasThreads(r) || c.trace.HasLostLines(r) {
			continue
		}
		turn := tracing.Thread(0)
		hasLines := make([]bool, c.trace.Threads(r))
		hasLines[0] = true
		for cursor, a := range c.trace.Calls(r) {
			at := place{r, cursor.Index()}
			switch {
			case a.Kind == tracing.SwitchThread:
				turn = a.Thread
				hasLines[turn] = true
			case a.Kind == tracing.Follow && (a.Thread == turn || !hasLines[a.Thread]):
				c.reportFollow(at, turn, a.Thread)
			case a.Kind.IsCompletion() && a.Target != tracing.ByHandle:
				kind := a.Kind
				c.report.add(threadRequest, variant{}, at, 1, func() (string, string) {
					return fmt.Sprintf("the threads of rank %d share its requests, and this %v does not say which it completes", r, kind),
						"number them with req=, here and where they are posted"
				})
			}
		}
	}
}

func (c *checker) reportFollow(at place, follower, followed tracing.Thread) {
	c.report.add(noSuchThread, variant{int32(follower - followed)}, at, 1, func() (string, string) {
		cause := fmt.Sprintf("thread %d of rank %d follows thread %d, which has no line above this one", follower, at.rank, followed)
		if follower == followed {
			cause = fmt.Sprintf("thread %d of rank %d follows itself", follower, at.rank)
		}
		return cause, "a follow waits for the lines that another thread has above it; correct the number, or move the line down"
	})
}
