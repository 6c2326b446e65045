package otf2

import (
	"github.com/retrace-mpi/retrace/exporters/internal/export"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// peer returns a rank of a communicator as MPI numbers it: on an inter-communicator, within its group.
func (j *job) peer(comm tracing.CommID, r tracing.Rank) tracing.Rank {
	if boundary := j.trace.Boundary(comm); r >= boundary {
		return r - boundary
	}
	return r
}

// root returns the root of a collective, as its member me names it.
func (j *job) root(a *tracing.Action, me tracing.Rank) uint32 {
	switch {
	case !a.Kind.HasRoot():
		return wire.Undefined32
	case a.Root == tracing.ProcNull:
		return wire.RootIsInGroup
	case a.Root == me && j.trace.Boundary(a.Comm) > 0:
		return wire.RootIsSelf
	}
	return uint32(j.peer(a.Comm, a.Root))
}

// totalsBetweenGroups is like [totals] on an inter-communicator, where a rank's peers are the other group.
func totalsBetweenGroups(a *tracing.Action, me, boundary tracing.Rank, size int) (sent, received int64) {
	own, others := int64(boundary), int64(size)-int64(boundary)
	if me >= boundary {
		own, others = others, own
	}
	send, recv := a.SendBytes(), max(a.RecvBytes(), 0)
	sendAll, recvAll := others*send, others*recv
	if lists := a.Extra; lists != nil && (lists.Sends != nil || lists.SendCounts != nil) {
		sendAll = export.Total(a.SendBlocks(size), a.SendType)
	}
	listsReceives := a.Extra != nil && (a.Extra.Recvs != nil || a.Extra.RecvCounts != nil)
	if listsReceives {
		recvAll = export.Total(a.RecvBlocks(size), a.RecvType)
	}
	switch pattern, isRoot := a.Kind.Pattern(), a.Root == me; {
	case pattern == tracing.Barrier || a.Root == tracing.ProcNull:
		return 0, 0
	case isRoot && pattern == tracing.Reduce:
		return 0, sendAll
	case isRoot && (pattern == tracing.Gather || pattern == tracing.Gatherv):
		return 0, recvAll
	case isRoot:
		return sendAll, 0
	case pattern == tracing.Bcast:
		return 0, send
	case pattern == tracing.Scatter || pattern == tracing.Scatterv:
		return 0, recv
	case pattern.HasRoot():
		return send, 0
	case pattern == tracing.Allreduce:
		return sendAll, sendAll
	case pattern == tracing.ReduceScatter:
		if !listsReceives {
			recvAll = own * recv
		}
		return recvAll, others * max(a.RecvBytesFrom(me), 0)
	}
	return sendAll, recvAll
}

// interComms counts the communicators that have a second group.
func interComms(run *tracing.Run) (n wire.Ref) {
	for _, j := range run.Jobs {
		for _, comm := range j.Trace.Contents().Comms {
			if comm.Boundary > 0 {
				n++
			}
		}
	}
	return n
}
