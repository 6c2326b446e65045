package tit

import (
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// separateCommunicators gives new tags to a communicator where an earlier one has sent the same to the same rank.
func (c *converter) separateCommunicators() {
	if len(c.trace.Contents().Comms) == 1 {
		return
	}
	owners, byComm := map[request.Name]tracing.CommID{}, map[commTag]tracing.Tag{}
	for m := range c.halves {
		if m.isNull() || m.tag == tracing.AnyTag {
			continue
		}
		n, key := request.Name{Dst: m.dst, Tag: m.tag}, commTag{m.comm, m.tag}
		if owner, known := owners[n]; !known {
			owners[n] = m.comm
		} else if _, done := byComm[key]; owner != m.comm && !done {
			byComm[key] = c.freshTag()
		}
	}
	c.tags.byComm = byComm
}

// isWhole reports whether a communicator has all ranks in order, and so is as good as World.
func (c *converter) isWhole(comm tracing.CommID) bool {
	return comm == tracing.World || c.trace.Size(comm) == c.trace.Ranks() && c.sorted[comm]
}

// checkCommunicators refuses what would mean something else on World.
func (c *converter) checkCommunicators() error {
	comms := c.trace.Contents().Comms
	if len(comms) == 1 {
		return nil
	}
	for _, comm := range comms {
		c.sorted = append(c.sorted, slices.IsSorted(comm.Members))
	}
	var order []tracing.CommID // of the collectives
	for rank := range tracing.Rank(c.trace.Ranks()) {
		n := 0
		for step, a := range c.trace.Actions(rank) {
			switch {
			case !a.Kind.IsCollective():
			case c.isWhole(a.Comm):
				if n == len(order) {
					order = append(order, a.Comm)
				}
				n++
				if order[n-1] != a.Comm {
					return c.refuseComm(rank, step, a.Comm, "the ranks call this %v of communicator %q and the collectives of another in different orders", a.Kind)
				}
			case c.trace.Size(a.Comm) > 1 || a.Kind.IsNonBlocking():
				return c.refuseComm(rank, step, a.Comm, "this %v is on communicator %q, which is not all ranks in order", a.Kind)
			}
		}
	}
	return c.checkAnyTags()
}

// checkAnyTags refuses a receive of any tag that could take the message of another communicator.
func (c *converter) checkAnyTags() error {
	const none, several = -1, -2
	senders := slices.Repeat([]tracing.CommID{none}, c.trace.Ranks())
	for m := range c.halves {
		if m.receive || m.isNull() {
			continue
		}
		if comm := &senders[m.dst]; *comm == none {
			*comm = m.comm
		} else if *comm != m.comm {
			*comm = several
		}
	}
	for m := range c.halves {
		if m.tag == tracing.AnyTag && !m.isNull() && senders[m.rank] != none && senders[m.rank] != m.comm {
			return c.refuseComm(m.rank, m.step, m.comm, "this %v takes any tag on communicator %q, and its rank gets messages on another too",
				c.trace.Action(c.trace.Steps(m.rank)[m.step]).Kind)
		}
	}
	return nil
}

func (c *converter) refuseComm(rank tracing.Rank, step int, comm tracing.CommID, format string, kind tracing.Kind) error {
	cause := fmt.Sprintf(format, kind, c.trace.Contents().Comms[comm].Name) + "; SimGrid's traces have no sub-communicators"
	return c.refuse(codeSubCommunicator, rank, step, cause)
}
