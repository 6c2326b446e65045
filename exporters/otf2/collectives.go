package otf2

import (
	"github.com/retrace-mpi/retrace/exporters/internal/export"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// endCollective writes the end of the collective that is a process's action of that index.
func (w *Writer) endCollective(l *location, p tracing.Process, a *tracing.Action, index int) {
	j := &w.jobs[p.Job]
	if a.Kind.IsNeighborhood() {
		w.neighborEvents(l, j, a, index, wire.Irecv, wire.IsendComplete)
		return
	}
	me := j.trace.RankIn(a.Comm, p.Rank)
	e := wire.Event{Type: wire.CollectiveEnd, Op: wire.OpOf(a.Kind), Ref: j.comm(a.Comm), Peer: j.root(a, me)}
	if a.Kind.IsNonBlocking() {
		e.Type = wire.CollectiveComplete
		e.Request = requestID(index)
	}
	var sent, received int64
	if boundary := j.trace.Boundary(a.Comm); boundary > 0 {
		sent, received = totalsBetweenGroups(a, me, boundary, j.trace.Size(a.Comm))
	} else {
		sent, received = totals(a, me, j.trace.Size(a.Comm))
	}
	e.Bytes = uint64(sent)
	e.Received = uint64(received)
	l.flops += a.Amount
	if !l.action.Kind.IsTest() { // where their time cannot be told from the pause
		w.attach(wire.FlopsAttribute, a.Amount)
	}
	if element := max(a.SendType.Size(), a.RecvType.Size()); element > 1 && j.countsElements {
		w.attach(wire.ElementAttribute, float64(element))
	}
	if a.InPlace {
		w.attach(wire.InPlaceAttribute, 1)
	}
	if a.UserDefined {
		w.attach(wire.UserDefinedAttribute, 1)
	}
	if a.NonCommutative {
		w.attach(wire.NonCommutativeAttribute, 1)
	}
	w.emit(l, &e)
}

// totals returns the bytes of a rank over all its peers, itself among them, as Score-P counts them.
func totals(a *tracing.Action, me tracing.Rank, size int) (sent, received int64) {
	ranks, below := int64(size), int64(me)
	send, recv := a.SendBytes(), max(a.RecvBytes(), 0)
	sendAll, recvAll := ranks*send, ranks*recv
	if a.Extra != nil {
		sendAll = export.Total(a.SendBlocks(size), a.SendType)
		recvAll = export.Total(a.RecvBlocks(size), a.RecvType)
	}
	var atRoot int64 // a factor
	if a.Root == me {
		atRoot = 1
	}
	switch a.Kind.Pattern() {
	case tracing.Barrier:
		return 0, 0
	case tracing.Bcast:
		return atRoot * sendAll, send
	case tracing.Reduce:
		return send, atRoot * sendAll
	case tracing.Allreduce:
		return sendAll, sendAll
	case tracing.Scan:
		return (ranks - below) * send, (below + 1) * send
	case tracing.Exscan:
		return (ranks - below - 1) * send, below * send
	case tracing.Gather, tracing.Gatherv:
		return send, atRoot * recvAll
	case tracing.Scatter:
		if a.Root == me { // only what it sends travels, and a trace may leave out what it receives
			return sendAll, send
		}
		return 0, recv
	case tracing.Scatterv:
		return atRoot * sendAll, recv
	case tracing.ReduceScatter:
		return recvAll, ranks * max(a.RecvBytesFrom(me), 0)
	}
	return sendAll, max(recvAll, 0)
}
