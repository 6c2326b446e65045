package otf2

import (
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// A collective is what the event at the end of one says.
type collective struct {
	op         wire.Op
	comm, root uint32
	// sent and received are totals over all peers, the rank itself among them, as Score-P counts.
	sent, received uint64
	flops          float64
}

func (c *collective) append(f wire.Fields) wire.Fields {
	return f.U8(uint8(c.op)).C32(c.comm).C32(c.root).C64(c.sent).C64(c.received)
}

func (j *job) describe(world tracing.Rank, a *tracing.Action) collective {
	c := collective{op: wire.OpOf(a.Kind), comm: j.firstComm + uint32(a.Comm), root: wire.Undefined32, flops: a.Amount}
	me := j.trace.RankIn(a.Comm, world)
	ranks, below := uint64(j.trace.Size(a.Comm)), uint64(me)
	var atRoot uint64 // a factor
	if a.Kind.HasRoot() {
		if c.root = uint32(a.Root); a.Root == me {
			atRoot = 1
		}
	}
	var lists tracing.Extra
	if a.Extra != nil {
		lists = *a.Extra
	}
	send, recv := uint64(a.SendBytes()), uint64(max(a.RecvBytes(), 0))
	sendAll, recvAll := total(lists.SendCounts, a.SendType, ranks*send), total(lists.RecvCounts, a.RecvType, ranks*recv)
	switch a.Kind.Blocking() {
	case tracing.Bcast:
		c.sent, c.received = atRoot*sendAll, send
	case tracing.Reduce:
		c.sent, c.received = send, atRoot*sendAll
	case tracing.Allreduce:
		c.sent, c.received = sendAll, sendAll
	case tracing.Scan:
		c.sent, c.received = (ranks-below)*send, (below+1)*send
	case tracing.Exscan:
		c.sent, c.received = (ranks-below-1)*send, below*send
	case tracing.Gather, tracing.Gatherv:
		c.sent, c.received = send, atRoot*recvAll
	case tracing.Scatter:
		// Only what the root sends travels, and a trace may leave out what it receives.
		if c.sent, c.received = atRoot*sendAll, recv; atRoot == 1 {
			c.received = send
		}
	case tracing.Scatterv:
		c.sent, c.received = atRoot*sendAll, recv
	case tracing.Allgather, tracing.Allgatherv, tracing.Alltoall, tracing.Alltoallv:
		c.sent, c.received = sendAll, recvAll
	case tracing.ReduceScatter:
		c.sent, c.received = recvAll, ranks*uint64(max(a.RecvBytesFrom(me), 0))
		if shares := lists.RecvCounts; shares == nil || slices.Min(shares) == slices.Max(shares) {
			c.op = wire.OpReduceScatterBlock
		}
	}
	return c
}

// total returns the bytes of a list of counts, or otherwise if there is no list.
func total(counts []int64, datatype tracing.Datatype, otherwise uint64) uint64 {
	if counts == nil {
		return otherwise
	}
	var sum int64
	for _, n := range counts {
		sum += n
	}
	return uint64(sum * datatype.Size())
}
