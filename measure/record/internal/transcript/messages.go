package transcript

import (
	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
	"github.com/retrace-mpi/retrace/tracing"
)

// sized returns the count and the datatype of a side. Elements too large for a trace are counted in bytes.
func sized(s ring.Side) (int64, tracing.Datatype) {
	if s.Size == 1 || s.Size > tracing.MaxElementSize {
		return s.Count * s.Size, tracing.Byte
	}
	return s.Count, tracing.DatatypeOfSize(int(s.Size))
}

// arrived returns the side of a receive, given its status and the size of the
// elements that it asked for. A message that fills only part of one is counted in bytes.
func arrived(status ring.Side, size int64) ring.Side {
	status.Size = 1
	if size > 0 && status.Count%size == 0 {
		status.Count /= size
		status.Size = size
	}
	return status
}

func (l *line) setSend(s ring.Side) {
	l.Dst, l.Tag = l.comm.peer(s.Peer), tracing.Tag(s.Tag)
	l.SendCount, l.SendType = sized(s)
}

func (l *line) setRecv(s ring.Side) {
	l.Src = l.comm.peer(s.Peer)
	if l.Src == tracing.ProcNull {
		s = ring.Side{Size: 1}
	}
	l.RecvCount, l.RecvType = sized(s)
	if l.Kind == tracing.SendRecv {
		l.RecvTag = tracing.Tag(s.Tag)
	} else {
		l.Tag = tracing.Tag(s.Tag)
	}
}

// transferLine returns the line of a send, a receive or both.
func (t *Transcript) transferLine(c call, kind tracing.Kind, on *comm) line {
	l := t.lineOf(c, kind)
	l.comm = on
	if !kind.IsRecv() {
		l.setSend(c.Send)
	}
	switch {
	case kind == tracing.Irecv:
		l.setRecv(c.Recv)
		l.Wildcard = l.Src == tracing.AnySource
	case !kind.IsSend():
		l.setRecv(arrived(c.Recv, c.Recv.Size))
		l.Wildcard = c.Has(ring.Wildcard)
	}
	return l
}

func (t *Transcript) transfer(c call) {
	if on := t.commOf(c); on != nil {
		l := t.transferLine(c, c.kind, on)
		t.perform(c, &l)
	}
}

// isendrecv writes an irecv and an isend, which the program's one request ends together.
func (t *Transcript) isendrecv(c call) {
	on := t.commOf(c)
	if on == nil {
		return
	}
	recv := t.transferLine(c, tracing.Irecv, on)
	recv.took = 0
	send := t.transferLine(c, tracing.Isend, on)
	r := t.requests.add(c.Request, c.Where)
	r.first = t.post(&recv)
	r.second = t.post(&send)
	if t.library == "mpich" { // which leaves the status of this request as it finds it
		t.file.settle(r.first.line)
		r.first.line = nil
	}
}

// messages are those that a probe has matched, and that are yet to be received.
type messages struct {
	matched map[ring.Handle]*message
	// latest is the one that has no irecv yet, if any.
	latest *message
}

type message struct {
	// irecv is the line that would receive it, and early that line's operation once it is written.
	irecv  line
	early  operation
	status ring.Side
	// stream is that of the probe.
	stream *stream
}

// probe writes one that found its message as a blocking probe, whichever it was.
func (t *Transcript) probe(c call) {
	on := t.commOf(c)
	if on == nil {
		return
	}
	if !c.Has(ring.Found) {
		t.poll(c)
		return
	}
	if tracing.Rank(c.Recv.Peer) == tracing.ProcNull {
		t.local(c)
		return
	}
	l := t.lineOf(c, tracing.Probe)
	l.comm = on
	l.Src, l.Tag = on.peer(c.Recv.Peer), tracing.Tag(c.Recv.Tag)
	l.Wildcard = c.Has(ring.Wildcard)
	t.endPolls(l.site)
	t.reserveMatched()
	t.add(&l)
	if c.Object != 0 {
		m := &message{irecv: t.transferLine(c, tracing.Irecv, on), status: c.Recv, stream: t.stream}
		m.irecv.took = 0
		t.messages.matched[c.Object] = m
		t.messages.latest = m
	}
}

// reserveMatched comes before every receive and probe. These pass over a matched
// message, and in a replay they would not, unless an irecv has taken it.
func (t *Transcript) reserveMatched() {
	if m := t.messages.latest; m != nil {
		t.messages.latest = nil
		current := t.stream
		t.switchTo(m.stream)
		m.early = t.post(&m.irecv)
		t.switchTo(current)
		t.file.settle(m.early.line)
		m.early.line = nil
	}
}

func (t *Transcript) receiveMatched(c call) {
	m := t.messages.matched[c.Object]
	delete(t.messages.matched, c.Object)
	if m == nil { // of MPI_PROC_NULL, or of a probe that left a gap
		m = &message{irecv: line{comm: t.world}, status: ring.Side{Peer: int32(tracing.ProcNull)}}
	}
	if m == t.messages.latest {
		t.messages.latest = nil
	}
	switch {
	case m.early.id == 0:
		l := t.lineOf(c, c.kind)
		l.comm = m.irecv.comm
		l.setRecv(arrived(m.status, c.Recv.Size))
		t.perform(c, &l)
	case c.kind == tracing.Irecv:
		t.requests.add(c.Request, c.Where).first = m.early
		t.local(c)
	default:
		t.writeCompletion(c, tracing.Wait, []tracing.Handle{m.early.id})
	}
}
