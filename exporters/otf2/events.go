package otf2

import (
	"math"

	"github.com/retrace-mpi/retrace/exporters/internal/export"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// flopsMetric is the id of both the counter of flops and its class.
const flopsMetric wire.Ref = 0

// requestID names a request by the action that made it.
func requestID(index int) uint64 { return uint64(index) + 1 }

// attach gives the next event an attribute, unless its value is 0.
func (w *Writer) attach(attribute wire.Ref, value float64) {
	if value != 0 {
		w.values = append(w.values, wire.Value{Attribute: attribute, Value: value})
	}
}

// cross enters or leaves a region, after a sample of the flops.
func (w *Writer) cross(l *location, id wire.RecordID, region wire.Ref) {
	sample := [...]wire.Sample{{Type: wire.Double, Bits: math.Float64bits(l.flops)}}
	l.stream.Append(&wire.Event{Type: wire.Metric, Time: w.tick(l), Ref: flopsMetric, Samples: sample[:]})
	w.emit(l, &wire.Event{Type: id, Ref: region})
}

// CommIn enters the region of an action, and posts a receive or begins a collective.
func (w *Writer) CommIn(e *tracing.CommInEvent) {
	a := &e.Action
	l := w.at(e.Time, e.Process)
	switch {
	case !export.CrossesRegion(a):
	case a.Kind == tracing.Enter:
		w.enterRegion(l, e.Job, a.Region)
	default:
		for _, inner := range w.leaveRegion(l, a.Region) {
			w.enterRegion(l, e.Job, inner)
		}
	}
	if wire.RegionName(a.Kind) == "" {
		return
	}
	l.action, l.index = *a, e.Index
	w.cross(l, wire.Enter, w.regionOf(a.Kind))
	switch {
	case a.Kind.IsOnWindow():
		w.beginWindowCall(l, &w.jobs[e.Job])
		return
	case a.Kind.IsOnFile():
		w.beginFileCall(l, &w.jobs[e.Job])
		return
	case a.Kind.IsCollective() && a.Kind.IsNonBlocking():
		l.await(new(*a))
	}
	switch receive, receives := a.RecvHalf(); {
	case a.Kind.IsNeighborhood():
		w.neighborEvents(l, &w.jobs[e.Job], a, e.Index, wire.IrecvRequest, wire.Isend)
	case receives && a.Kind.IsNonBlocking() && receive.Peer != tracing.ProcNull:
		w.emit(l, &wire.Event{Type: wire.IrecvRequest, Request: requestID(e.Index)})
	case a.Kind.IsCollective() && a.Kind.IsNonBlocking():
		w.emit(l, &wire.Event{Type: wire.CollectiveRequest, Request: requestID(e.Index)})
	case a.Kind.IsCollective():
		w.emit(l, &wire.Event{Type: wire.CollectiveBegin})
	}
}

// await notes that the current action leaves a request. It is given a copy of the action, or nil for a send.
func (l *location) await(action *tracing.Action) {
	if l.pending == nil {
		l.pending = map[int]request{}
		l.posted = map[tracing.Handle]int{}
	}
	l.posted[l.action.Handle] = l.index
	l.pending[l.index] = request{l.action.Handle, action}
}

// CommOut leaves the region of an action and, when the process ends, all others.
func (w *Writer) CommOut(e *tracing.CommOutEvent) {
	l := w.at(e.Time, e.Process)
	if l.action.Kind != 0 {
		w.endAction(l, e)
	}
	if e.Last {
		w.leaveRegion(l, tracing.NoRegion)
	}
}

// endAction completes the requests that an action waited for, and leaves its region.
func (w *Writer) endAction(l *location, e *tracing.CommOutEvent) {
	for _, index := range e.Completed {
		w.complete(l, e.Process, index)
	}
	switch a := &l.action; {
	case a.Kind == tracing.RequestFree:
		if index, ok := l.posted[a.Handle]; ok {
			w.complete(l, e.Process, index) // as Score-P writes it
		}
	case a.Kind == tracing.BufferFlush:
		w.attach(wire.FlushCommAttribute, float64(w.jobs[e.Job].comm(a.Comm)))
		w.attach(wire.LaterSendsAttribute, float64(max(a.Number, 0)))
	case a.Kind == tracing.Probe:
		w.attach(wire.ProbeCommAttribute, float64(w.jobs[e.Job].comm(a.Comm)))
		w.attach(wire.ProbeSourceAttribute, float64(w.jobs[e.Job].peer(a.Comm, a.Src)))
		w.attach(wire.ProbeTagAttribute, float64(a.Tag))
	case a.Kind == tracing.Poll && !a.Waits:
		w.attach(wire.PollsAttribute, float64(max(a.Number, 1)))
		if a.InSeconds {
			w.attach(wire.SecondsAttribute, a.Amount)
		} else {
			w.attach(wire.PollFlopsAttribute, a.Amount)
			l.flops += a.Amount
		}
	case a.Kind == tracing.Compute && a.InSeconds:
		w.attach(wire.SecondsAttribute, a.Amount)
	case a.Kind == tracing.Compute:
		l.flops += a.Amount
	case a.Kind == tracing.Sleep:
		w.attach(wire.SleepAttribute, a.Amount)
	case a.Kind.IsTest():
		w.attach(wire.SleepAttribute, e.Busy)
	case a.Kind.IsOnWindow():
		w.endWindowCall(l, &w.jobs[e.Job])
	case a.Kind.IsOnFile():
		w.endFileCall(l, &w.jobs[e.Job])
	case a.Kind.IsCollective() && !a.Kind.IsNonBlocking():
		w.endCollective(l, e.Process, a, l.index)
	}
	w.cross(l, wire.Leave, w.regionOf(e.Kind))
	l.action.Kind = 0
}

// complete ends the request of the action of that index. That of a receive ends with its message.
func (w *Writer) complete(l *location, p tracing.Process, index int) {
	q, ok := l.pending[index]
	if !ok {
		return
	}
	delete(l.pending, index)
	if l.posted[q.handle] == index {
		delete(l.posted, q.handle)
	}
	switch a, j := q.action, &w.jobs[p.Job]; {
	case a == nil:
		w.emit(l, &wire.Event{Type: wire.IsendComplete, Request: requestID(index)})
	case a.Kind.IsOnWindow():
		w.emit(l, &wire.Event{Type: wire.CompleteNonBlocking, Ref: w.windows.of(j.comm(a.Comm)), Request: requestID(index)})
	case a.Kind.IsOnFile():
		w.emit(l, new(w.fileEvent(wire.IOComplete, j, a, index)))
	default:
		w.endCollective(l, p, a, index)
	}
}

// Send writes the send of a point-to-point message. Those of a collective or a window have no events of their own.
func (w *Writer) Send(e *tracing.SendEvent) {
	if e.Collective != 0 || e.OneSided != 0 {
		return
	}
	w.unreceived++
	l := w.at(e.Time, e.Src)
	event := w.message(wire.Send, &e.Message, e.Dst)
	if l.action.Kind.IsNonBlocking() {
		l.await(nil)
		event.Type, event.Request = wire.Isend, requestID(l.index)
	}
	w.emit(l, &event)
}

// Recv writes the receipt of a point-to-point message, with its true source, tag and size.
func (w *Writer) Recv(e *tracing.RecvEvent) {
	if e.Collective != 0 || e.OneSided != 0 {
		return
	}
	w.unreceived--
	l := w.at(e.Time, e.Dst)
	event := w.message(wire.Recv, &e.Message, e.Src)
	if kind := l.action.Kind; e.RecvIndex != l.index || kind != tracing.Recv && kind != tracing.SendRecv {
		event.Type, event.Request = wire.Irecv, requestID(e.RecvIndex)
	}
	w.emit(l, &event)
}

func (w *Writer) message(id wire.RecordID, m *tracing.Message, peer tracing.Process) wire.Event {
	j := &w.jobs[peer.Job]
	rank := j.peer(m.Comm, j.trace.RankIn(m.Comm, peer.Rank))
	return wire.Event{Type: id, Ref: j.comm(m.Comm), Peer: uint32(rank), Tag: uint32(m.Tag), Bytes: uint64(m.Bytes)}
}
