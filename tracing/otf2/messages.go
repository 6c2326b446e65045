package otf2

import (
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// communicate handles an event of MPI. One outside any region is a call of
// its own, which for a collective lasts from its begin to its end.
func (r *rankReader) communicate(e *wire.Event) {
	if !r.call.open {
		r.beginCall(nil)
	}
	if movesData(e) {
		r.noteCommunication()
	}
	if e.Type == wire.CollectiveBegin {
		return // it says nothing, and EZTrace gives some no end
	}
	r.call.recorded = true
	switch e.Type {
	case wire.Send, wire.Isend:
		r.send(e)
	case wire.Recv, wire.Irecv:
		r.receive(e)
	case wire.IrecvRequest:
		r.guesses.requestsRecorded = true
		r.post(e)
	case wire.CollectiveRequest:
		r.post(e).neighbourly = r.losesNeighbours()
	case wire.IsendComplete:
		if q := r.take(e, wire.Isend); q != nil {
			r.complete(q)
		}
	case wire.RequestCancelled:
		r.cancel(e.Request)
	case wire.CollectiveEnd, wire.CollectiveComplete:
		r.collective(e)
	}
	if r.call.region == nil {
		r.endCall()
	}
}

// movesData reports whether an event of MPI is part of a communication. From
// version 8, Score-P has a collective in each call that makes or frees a communicator, MPI_Init too.
func movesData(e *wire.Event) bool {
	if e.Type == wire.CollectiveEnd {
		kind, _ := e.Op.Kind()
		return kind != 0 && kind != tracing.CommCreate
	}
	return e.Type != wire.CollectiveBegin
}

func (r *rankReader) send(e *wire.Event) {
	c, peer, ok := r.peerOf(e)
	if !ok {
		if e.Type == wire.Isend {
			r.post(e)
		}
		return
	}
	r.census.surplus++
	a := tracing.NewAction(tracing.Send)
	a.Comm = c.id
	a.Dst = peer
	a.Tag = tracing.Tag(e.Tag)
	a.SendCount, a.SendType = r.count(e.Bytes), tracing.Byte
	blocks := e.Type == wire.Send && !r.call.kind.IsNonBlocking()
	a.Kind = sendKind(blocks, r.call.kind)
	if (a.Kind == tracing.Bsend || a.Kind == tracing.Ibsend) && !slices.Contains(r.unflushed, c.id) {
		r.unflushed = append(r.unflushed, c.id)
	}
	switch {
	case blocks:
		r.addBlocking(a)
	case e.Type == wire.Send:
		r.guessCompletion(r.describe(r.newRequest(wire.Isend), a))
	case r.recorder == ezTrace:
		r.guessCompletion(r.describe(r.post(e), a))
	default:
		r.describe(r.post(e), a)
	}
}

// flushBuffer waits for the buffered sends on every communicator, unless retrace has noted which ones.
func (r *rankReader) flushBuffer() {
	a := tracing.NewAction(tracing.BufferFlush)
	a.Number = int64(r.amount(wire.LaterSendsAttribute))
	if r.recorder == retrace {
		c, _, ok := r.communicator(wire.Ref(r.amount(wire.FlushCommAttribute)))
		if !ok {
			return
		}
		r.unflushed = append(r.unflushed[:0], c.id)
	}
	for _, a.Comm = range r.unflushed {
		r.add(&a)
	}
	r.unflushed = r.unflushed[:0]
}

func (r *rankReader) receive(e *wire.Event) {
	c, peer, ok := r.peerOf(e)
	var q *request
	switch {
	case e.Type == wire.Irecv && (ok || r.requests.pending[e.Request] != nil):
		q = r.take(e, wire.IrecvRequest)
	case ok && r.call.kind.IsCompletion():
		q = r.guessReceive()
	}
	if ok {
		r.census.surplus--
		a := tracing.NewAction(tracing.Recv)
		a.Comm = c.id
		a.Src = peer
		a.Tag = tracing.Tag(e.Tag)
		a.RecvCount, a.RecvType = r.count(e.Bytes), tracing.Byte
		if q == nil {
			r.addBlocking(a)
			return
		}
		a.Kind = tracing.Irecv
		r.describe(q, a)
	}
	if q != nil {
		r.complete(q)
	}
}

// peerOf returns the communicator and the peer of a message, if it can be replayed.
func (r *rankReader) peerOf(e *wire.Event) (c *comm, peer tracing.Rank, ok bool) {
	if r.recorder == ezTrace && int32(e.Peer) < 0 {
		return nil, 0, false // MPI_PROC_NULL, or the empty status of an inactive request
	}
	c, _, ok = r.communicator(e.Ref)
	if !ok {
		return nil, 0, false
	}
	peer = r.peerIn(c, e.Peer)
	if e.Tag > math.MaxInt32 {
		r.fail("%d is not a tag", int32(e.Tag))
	}
	return c, peer, true
}

// sendKind tells the mode of a send from the call that it is in.
func sendKind(blocks bool, call tracing.Kind) tracing.Kind {
	switch {
	case blocks && (call == tracing.Ssend || call == tracing.Bsend),
		!blocks && (call == tracing.Issend || call == tracing.Ibsend):
		return call
	case blocks:
		return tracing.Send
	}
	return tracing.Isend
}

func (r *rankReader) addBlocking(a tracing.Action) {
	if r.call.kind != tracing.SendRecv {
		r.add(&a)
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
		x.Comm = a.Comm
		x.Src, x.Dst = tracing.ProcNull, tracing.ProcNull
		x.Tag = 0
		x.RecvTag = 0
		x.SendType = tracing.Byte
		x.RecvType = tracing.Byte
	}
	if sends {
		x.Dst = a.Dst
		x.Tag = a.Tag
		x.SendCount = a.SendCount
	} else {
		x.Src = a.Src
		x.RecvTag = a.Tag
		x.RecvCount = a.RecvCount
	}
}

// communicator returns the communicator of an event and this rank's place in it, if it can be replayed.
func (r *rankReader) communicator(id wire.Ref) (c *comm, me tracing.Rank, ok bool) {
	c = r.comms.get(id)
	switch {
	case c == nil:
		r.fail("communicator %d is not defined, or is not one of MPI", id)
	case c.group == nil:
		r.lose(interComm, r.number, c.name)
	default:
		me, ok = c.find(r.rank, r.rank)
		if !ok {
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
