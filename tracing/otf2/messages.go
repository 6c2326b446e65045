package otf2

import (
	"math"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// communicate handles an event of MPI. One outside any region is a call of
// its own, which for a collective lasts from its begin to its end.
func (r *rankReader) communicate(id wire.RecordID, d *wire.Decoder) {
	if !r.call.open {
		r.beginCall(nil)
	}
	r.call.communicates = true
	switch id {
	case wire.Send, wire.Recv:
		if a, ok := r.readMessage(id, d); ok {
			r.addBlocking(a)
		}
	case wire.Isend:
		a, ok := r.readMessage(id, d)
		request := r.post(d.C64(), id)
		if ok {
			r.describe(request, a)
		}
		request.described = true
	case wire.IrecvRequest, wire.CollectiveRequest:
		r.post(d.C64(), id)
	case wire.IsendComplete:
		r.complete(d.C64(), wire.Isend, tracing.Action{}, false)
	case wire.Irecv:
		a, ok := r.readMessage(id, d)
		r.complete(d.C64(), wire.IrecvRequest, a, ok)
	case wire.RequestCancelled:
		r.cancel(d.C64())
	case wire.CollectiveEnd:
		if a, ok := r.readCollective(d); ok {
			r.add(a, nil)
		}
	case wire.CollectiveComplete:
		a, ok := r.readCollective(d)
		r.complete(d.C64(), wire.CollectiveRequest, a, ok)
	}
	if r.call.region == nil && id != wire.CollectiveBegin {
		r.endCall()
	}
}

// readMessage returns the action of a send, or the blocking one of a receive, if it can be replayed.
func (r *rankReader) readMessage(id wire.RecordID, d *wire.Decoder) (tracing.Action, bool) {
	written, commID, tag, bytes := d.C32(), d.C32(), d.C32(), d.C64()
	c, _, ok := r.communicator(commID)
	if !ok {
		return tracing.Action{}, false
	}
	peer := r.peerIn(c, written)
	if tag > math.MaxInt32 {
		r.fail("%d is not a tag", int32(tag))
	}
	a := tracing.NewAction(tracing.Recv)
	a.Comm, a.Tag = c.id, tracing.Tag(tag)
	if id == wire.Recv || id == wire.Irecv {
		a.Src, a.RecvCount, a.RecvType = peer, r.count(bytes), tracing.Byte
		return a, true
	}
	a.Kind = sendKind(id, r.call.kind)
	a.Dst, a.SendCount, a.SendType = peer, r.count(bytes), tracing.Byte
	return a, true
}

// sendKind tells the mode of a send from the call that it is in.
func sendKind(id wire.RecordID, call tracing.Kind) tracing.Kind {
	switch {
	case id == wire.Send && (call == tracing.Ssend || call == tracing.Bsend),
		id == wire.Isend && (call == tracing.Issend || call == tracing.Ibsend):
		return call
	case id == wire.Send:
		return tracing.Send
	}
	return tracing.Isend
}

func (r *rankReader) addBlocking(a tracing.Action) {
	if r.call.kind != tracing.SendRecv {
		r.add(a, nil)
		return
	}
	x := &r.call.exchange
	sends := a.Kind != tracing.Recv
	if x.Kind != 0 && (x.Comm != a.Comm || sends && x.Dst != tracing.ProcNull || !sends && x.Src != tracing.ProcNull) {
		r.fail("the messages of this MPI_Sendrecv are not one send and one receive on one communicator")
		return
	}
	if x.Kind == 0 {
		// A half with MPI_PROC_NULL has no event.
		*x = tracing.NewAction(tracing.SendRecv)
		x.Comm, x.Src, x.Dst, x.Tag, x.RecvTag = a.Comm, tracing.ProcNull, tracing.ProcNull, 0, 0
		x.SendType, x.RecvType = tracing.Byte, tracing.Byte
	}
	if sends {
		x.Dst, x.Tag, x.SendCount = a.Dst, a.Tag, a.SendCount
	} else {
		x.Src, x.RecvTag, x.RecvCount = a.Src, a.Tag, a.RecvCount
	}
}

// communicator returns the communicator of an event and this rank's place in it, if it can be replayed.
func (r *rankReader) communicator(written uint32) (c *comm, me tracing.Rank, ok bool) {
	id := r.global(wire.MapComm, written)
	switch c = r.comms[id]; {
	case c == nil:
		r.fail("communicator %d is not defined, or is not one of MPI", id)
	case c.group == nil:
		r.lose(interComm, r.event, c.name)
	default:
		if me, ok = c.find(r.rank, r.rank); !ok {
			r.fail("rank %d uses the communicator %q, of which it is no member", r.rank, c.name)
		}
	}
	return c, me, ok
}

func (r *rankReader) peerIn(c *comm, written uint32) tracing.Rank {
	peer, ok := c.peer(written, r.rank)
	if !ok {
		r.fail("the communicator %q, of %d ranks, has no rank %d", c.name, c.size(), int32(written))
	}
	return peer
}

func (r *rankReader) count(bytes uint64) int64 {
	if bytes > tracing.MaxBytes {
		r.fail("%d bytes are more than the limit of %d", bytes, int64(tracing.MaxBytes))
	}
	return int64(bytes)
}
