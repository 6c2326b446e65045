package otf2

import (
	"math"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// The ids of the attributes, and that of the metric's member and class.
const (
	flopsAttribute   = 0
	sleepAttribute   = 1
	secondsAttribute = 2
	flopsMetric      = 0
)

// requestID names a request by the action that made it.
func requestID(index int) uint64 { return uint64(index) + 1 }

func (w *Writer) event(l *location, tick uint64, id wire.RecordID, body wire.Fields) {
	w.emit(l, tick, id, body, 0, 0)
}

// cross enters or leaves the region of the current action, after a sample of the flops.
func (w *Writer) cross(l *location, tick uint64, id wire.RecordID, seconds float64) {
	if w.regionOf[l.kind] == 0 {
		w.regions = append(w.regions, l.kind)
		w.regionOf[l.kind] = uint32(len(w.regions))
	}
	w.event(l, tick, wire.Metric, w.body.C32(flopsMetric).U8(1).U8(uint8(wire.Double)).C64(math.Float64bits(l.flops)))
	var attribute uint32 = sleepAttribute
	if l.kind == tracing.Compute {
		attribute = secondsAttribute
	}
	w.emit(l, tick, id, w.body.C32(w.regionOf[l.kind]-1), attribute, seconds)
}

// CommIn enters the region of an action, and posts a receive or begins a collective.
func (w *Writer) CommIn(e *tracing.CommInEvent) {
	a := &e.Action
	if wire.RegionName(a.Kind) == "" {
		return
	}
	l, tick := w.locate(e.Process), w.tick(e.Time)
	l.kind, l.index, l.amount = a.Kind, e.Index, a.Amount
	l.inSeconds = a.InSeconds
	w.cross(l, tick, wire.Enter, 0)
	switch {
	case a.Kind == tracing.Irecv && a.Src != tracing.ProcNull, a.Kind == tracing.Start && a.Dst == tracing.NoRank:
		w.event(l, tick, wire.IrecvRequest, w.body.C64(requestID(e.Index)))
	case a.Kind.IsCollective() && a.Kind.IsNonBlocking():
		c := w.jobs[e.Job].describe(e.Rank, a)
		l.await(&c)
		w.event(l, tick, wire.CollectiveRequest, w.body.C64(requestID(e.Index)))
	case a.Kind.IsCollective():
		l.collective = w.jobs[e.Job].describe(e.Rank, a)
		w.event(l, tick, wire.CollectiveBegin, w.body)
	}
}

// await notes that the current action leaves a request: a collective or, with nil, a send.
func (l *location) await(c *collective) {
	if l.pending == nil {
		l.pending = map[int]*collective{}
	}
	l.pending[l.index] = c
}

// CommOut completes the sends and collectives that the action waited for, and leaves its region.
func (w *Writer) CommOut(e *tracing.CommOutEvent) {
	l := w.locate(e.Process)
	if l.kind == 0 {
		return
	}
	tick := w.tick(e.Time)
	isTest := l.kind.IsTest()
	for _, index := range e.Completed {
		c, ok := l.pending[index]
		delete(l.pending, index)
		if c != nil {
			if l.flops += c.flops; isTest {
				c.flops = 0 // their time is in Busy, and cannot be told from the pause
			}
			w.emit(l, tick, wire.CollectiveComplete, c.append(w.body).C64(requestID(index)), flopsAttribute, c.flops)
		} else if ok {
			w.event(l, tick, wire.IsendComplete, w.body.C64(requestID(index)))
		}
	}
	var seconds float64
	switch {
	case l.kind == tracing.Compute && !l.inSeconds:
		l.flops += l.amount
	case l.kind == tracing.Compute || l.kind == tracing.Sleep:
		seconds = l.amount
	case isTest:
		seconds = e.Busy
	case l.kind.IsCollective() && !l.kind.IsNonBlocking():
		l.flops += l.amount
		w.emit(l, tick, wire.CollectiveEnd, l.collective.append(w.body), flopsAttribute, l.amount)
	}
	w.cross(l, tick, wire.Leave, seconds)
	l.kind = 0
}

// Send writes the send of a point-to-point message. Those inside a collective have no events.
func (w *Writer) Send(e *tracing.SendEvent) {
	if e.Collective != 0 {
		return
	}
	w.unreceived++
	l, tick, body := w.locate(e.Src), w.tick(e.Time), w.message(&e.Message, e.Dst)
	if l.kind.IsNonBlocking() {
		l.await(nil)
		w.event(l, tick, wire.Isend, body.C64(requestID(l.index)))
	} else {
		w.event(l, tick, wire.Send, body)
	}
}

// Recv writes the receipt of a point-to-point message, with its true source, tag and size.
func (w *Writer) Recv(e *tracing.RecvEvent) {
	if e.Collective != 0 {
		return
	}
	w.unreceived--
	l, tick, body := w.locate(e.Dst), w.tick(e.Time), w.message(&e.Message, e.Src)
	if e.RecvIndex == l.index && (l.kind == tracing.Recv || l.kind == tracing.SendRecv) {
		w.event(l, tick, wire.Recv, body)
	} else {
		w.event(l, tick, wire.Irecv, body.C64(requestID(e.RecvIndex)))
	}
}

func (w *Writer) message(m *tracing.Message, peer tracing.Process) wire.Fields {
	j := &w.jobs[peer.Job]
	return w.body.C32(uint32(j.trace.RankIn(m.Comm, peer.Rank))).C32(j.firstComm + uint32(m.Comm)).
		C32(uint32(m.Tag)).C64(uint64(m.Bytes))
}
