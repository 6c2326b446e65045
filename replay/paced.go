package replay

import (
	"math"

	"github.com/retrace-mpi/retrace/replay/internal/collective"
	"github.com/retrace-mpi/retrace/replay/internal/match"
	"github.com/retrace-mpi/retrace/replay/internal/protocol"
	"github.com/retrace-mpi/retrace/tracing"
)

// This file is the engine's part in a linear all-to-all of many ranks, whose sends are paced to save memory.
// Pacing lets the cores work while the links do. What the library's cores do before or after the transfers must stay there.

// largestUnpaced is the most ranks of an all-to-all whose messages are all posted at once. They then take 140 MB.
const largestUnpaced = 512

// windowOf returns the window of an all-to-all, if it has so many ranks that one saves most of its memory. Else it returns 0.
func (e *engine) windowOf(p *process, call *collective.Call) tracing.Rank {
	const leastWindows = 4
	// On a torus the order of the peers decides which links are busy when, and pacing takes them in another.
	if e.options.Platform.HasTorus() {
		return 0
	}
	// Links are shared by message, so all ranks must have the same window, or those with a smaller one would starve.
	across := match.Envelope{Src: p.job.pidOf(call.Action.Comm, 0), Dst: p.job.pidOf(call.Action.Comm, call.Size/2)}
	window := e.protocol.Window(protocol.Message{Envelope: across, Bytes: call.Action.SendBytes()})
	if window*leastWindows >= int(call.Size) {
		return 0
	}
	return tracing.Rank(window)
}

// prepost pays for all the receives before the first send, as the library does, and works out what the call is to put off.
func (e *engine) prepost(p *process, c *call, op *collective.Op) {
	e.book(p, float64(p.job.trace.Size(c.comm)-1)*float64(c.factor)*e.params.Real.Post)

	far := p.job.pidOf(c.comm, op.Peer)
	m := protocol.Message{Envelope: match.Envelope{Src: p.pid, Dst: far}, Bytes: op.Bytes, Factor: 1}
	send := e.protocol.SendOverhead(m, false) + e.transportBetween(p.pid, far).Gap.Of(m.Bytes)
	c.deferred, c.lateShare = 0, lateShare(send, e.protocol.RecvOverhead(&m))
}

// lateShare returns how much of its receive overheads a core has left when the last message of an unpaced
// all-to-all arrives over busy links. Its arguments are the times to post all sends and to take all messages, in any unit.
//
// Messages that share a link equally end close together. Each has only the lead that it gained while the later ones
// were being posted, so the one at share x of the posts ends posting·(x − 1 − ln x) before the last. From then on
// the core has taking·(1 − x) to do. The excess of that over the time left is greatest at x = posting / (posting + taking).
func lateShare(posting, taking float64) float64 {
	if posting == 0 || taking == 0 {
		return 1
	}
	return 1 - math.Log1p(taking/posting)*posting/taking
}

// expect has the process take a receive of its call when that is done, without waiting for it yet.
func (e *engine) expect(p *process, s side) {
	if state := e.state(s); state.stage != done {
		state.stage = expected
		state.thread = p.number
		p.call.expected++
		return
	}
	e.acceptExpected(p, s)
}

// acceptExpected releases such a receive. A share of its overhead is put off.
func (e *engine) acceptExpected(p *process, s side) {
	c, overhead := p.call, e.recvOverhead(s)
	later := overhead * c.lateShare
	c.deferred += later
	e.book(p, overhead-later)
	e.release(s)
}
