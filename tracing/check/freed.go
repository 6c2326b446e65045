package check

import (
	"fmt"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// excuseFreed marks the unmatched receives whose requests are freed, as one is that
// listens until the program ends. Nobody waits for them, so they then count as matched.
func (c *checker) excuseFreed(m *matcher) (patches []patch) {
	freed := c.freedPosts(m.rank)
	for i := range m.receives {
		receive := &m.receives[i]
		if receive.matched || receive.ofSendRecv || !freed[receive.place] {
			continue
		}
		receive.matched, receive.surely = true, none
		patches = append(patches, patch{receive.place, func(a *tracing.Action) { a.Unmet = true }})
		c.report.add(unmetReceive, relative(m.rank, receive.peer, receive.tag), receive.place, 1, func() (string, string) {
			return fmt.Sprintf("rank %d frees this receive from %s with %s, and no send is left for it",
					m.rank, rankText(receive.peer), tagText(receive.tag)),
				"it takes no time in the replay; MPI asks a program to cancel such a receive"
		})
	}
	return patches
}

// freedPosts returns the steps of a rank whose requests it frees.
func (d *draft) freedPosts(r tracing.Rank) map[place]bool {
	freed := map[place]bool{}
	var resolver request.Resolver
	resolver.Reset(d.trace, r)
	for at, a := range d.actionsOf(r) {
		switch {
		case a.Kind.IsNonBlocking():
			resolver.Post(int(at.index), a)
		case a.Kind.IsCompletion():
			resolver.Take(a)
		case a.Kind == tracing.RequestFree:
			for _, id := range resolver.Take(a) {
				freed[place{r, int32(resolver.Step(id))}] = true
			}
		}
	}
	return freed
}
