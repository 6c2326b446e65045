package transcript

import (
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// buffers follow the buffered sends, for the calls that wait until their messages have left.
type buffers struct {
	// sent counts all of them, and unflushed are the communicators that have had one since their last flush.
	sent      int64
	unflushed []*comm
}

// A flush is a call that waits for the first so many buffered sends, on some communicators.
type flush struct {
	comms []*comm
	sent  int64
}

func (b *buffers) noteSend(on *comm) {
	b.sent++
	if !on.unflushed {
		on.unflushed = true
		b.unflushed = append(b.unflushed, on)
	}
}

// flushOf returns the flush of a communicator's own buffer or, for nil, of the one that all others share.
func (b *buffers) flushOf(owner *comm) *flush {
	f := &flush{sent: b.sent}
	for _, on := range b.unflushed {
		if on == owner || owner == nil && !on.hasBuffer {
			f.comms = append(f.comms, on)
		}
	}
	return f
}

func (t *Transcript) attachBuffer(c call) {
	if on := t.comms[c.Comm]; on != nil {
		on.hasBuffer = true
	}
	t.local(c)
}

func (t *Transcript) detachBuffer(c call) {
	t.flushBuffer(c)
	if on := t.comms[c.Comm]; on != nil {
		on.hasBuffer = false
	}
}

// flushBuffer takes a call on the buffer of a communicator or, if it names none, on that of the process.
func (t *Transcript) flushBuffer(c call) {
	if !t.writeFlush(c, t.buffers.flushOf(t.comms[c.Comm])) {
		t.local(c)
	}
}

// iflushBuffer keeps the flush for the call that completes its request.
func (t *Transcript) iflushBuffer(c call) {
	t.requests.add(c.Request, c.Where).flush = t.buffers.flushOf(t.comms[c.Comm])
	t.local(c)
}

// writeFlush writes a line for each communicator, and reports whether there is one. The first takes the call's time.
func (t *Transcript) writeFlush(c call, f *flush) bool {
	for _, on := range f.comms {
		l := t.lineOf(c, tracing.BufferFlush)
		l.comm = on
		l.Number = t.buffers.sent - f.sent
		t.add(&l)
		c.Took = 0
		on.unflushed = on.unflushed && l.Number > 0
	}
	t.buffers.unflushed = slices.DeleteFunc(t.buffers.unflushed, func(on *comm) bool { return !on.unflushed })
	return len(f.comms) > 0
}
