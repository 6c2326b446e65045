package replay

import (
	"math"

	"github.com/retrace-mpi/retrace/replay/internal/eventq"
	"github.com/retrace-mpi/retrace/replay/internal/slab"
	"github.com/retrace-mpi/retrace/tracing"
)

type requestID int32 // 0 is none

// A name is what a wait asks for a request by.
type name struct {
	src, dst tracing.PID
	tag      tracing.Tag
	comm     tracing.CommID
}

// Names that are not a triple. No process has pid 0.
var collectiveName, freedName = name{}, name{tag: tracing.NoTag}

func handleName(h tracing.Handle) name { return name{tag: tracing.Tag(h)} }

// A request is a non-blocking operation that its process has not yet completed.
type request struct {
	name name
	// serial orders the pending requests by age; it is 0 for any other.
	serial int64
	sides  sideList
	// call is that of a collective with rounds still to post.
	call *call
	// parts counts the sides that are in flight, and one more for a call. At 0 the request has ended.
	parts int32
	// index is that of the action that made it.
	index      int32
	prev, next requestID
	spared     bool
	// A placeholder stands for a request that a test has completed, for the wait that may follow.
	placeholder bool
	// reduces says that it has an entry in the reductions of the engine.
	reduces bool
	// onFile says that it has an access.
	onFile bool
	// thread is the one with which it is pending.
	thread tracing.Thread
	// node is its place in the index by name, or 0.
	node slab.Node
}

type requestList struct{ first, last requestID }

// pendingRequests are those of one process, oldest first.
type pendingRequests struct {
	ordinary, spared requestList
	// inFlight counts the ordinary ones that have not ended.
	inFlight int32
	// buffer is nil until the process has made a buffered send, in a job that flushes.
	buffer *sendBuffer
}

func (p *pendingRequests) empty() bool { return p.ordinary.first == 0 && p.spared.first == 0 }

func (p *pendingRequests) listOf(r *request) *requestList {
	if r.spared {
		return &p.spared
	}
	return &p.ordinary
}

// endedRequests orders by serial the ordinary requests of a process that have
// ended. It may also hold some that have been completed since.
type endedRequests = eventq.Heap

// key packs a name. One end of a request is its process, so the other and a direction are enough.
func (p *process) key(n name) slab.Key {
	var peer int32
	switch {
	case n.dst == p.pid:
		peer = int32(n.src)<<1 | 1
	case n.src == p.pid:
		peer = int32(n.dst) << 1
	case n.src != 0: // a wait for what only other processes can have
		peer = math.MinInt32
	}
	return slab.NewKey(int32(p.pid), peer, int32(n.tag), int32(n.comm))
}

// newRequest makes the request of the action under way. It is not yet pending.
func (e *engine) newRequest(p *process, n name) requestID {
	id := e.freeRequest
	if id != 0 {
		e.freeRequest = e.requests[id].next
	} else {
		id = requestID(len(e.requests))
		e.requests = slab.Grow(e.requests)
	}
	if p.op.handle != 0 {
		n = handleName(p.op.handle)
		if p.thread != nil {
			n = p.share(id)
		}
	}
	// A literal would be built on the stack and copied, which stalls the processor.
	r := &e.requests[id]
	*r = request{}
	r.name, r.index, r.spared = n, p.index, p.op.spared
	r.thread = p.number
	return id
}

// attach makes a side that was just posted part of a request.
func (e *engine) attach(id requestID, s side) {
	r, state := &e.requests[id], e.state(s)
	e.appendSide(&r.sides, s)
	state.request = id
	if state.stage != done {
		r.parts++
	}
}

// awaitSides takes the sides out of a request, for its process to wait for.
func (e *engine) awaitSides(p *process, r *request) {
	for s := r.sides.first; s != 0; {
		state := e.state(s)
		next := state.next
		state.request = 0
		e.await(p, s)
		s = next
	}
	r.sides.first = 0
}

// free awaits what is left of a request that is not pending, and frees it.
func (e *engine) free(p *process, id requestID) {
	r := &e.requests[id]
	e.awaitSides(p, r)
	r.next, e.freeRequest = e.freeRequest, id
}

// enqueue makes a request the latest pending one of its process and of its name.
func (e *engine) enqueue(p *process, id requestID) {
	r := &e.requests[id]
	list := p.pending.listOf(r)
	e.serial++
	r.serial = e.serial
	r.prev, r.next = list.last, 0
	if list.last != 0 {
		e.requests[list.last].next = id
	} else {
		list.first = id
	}
	list.last = id
	r.node = 0
	if r.parts == 0 {
		e.noteEnded(p, id)
	} else if !r.spared {
		p.pending.inFlight++
	}
}

// dequeue undoes enqueue.
func (e *engine) dequeue(p *process, id requestID) {
	r := &e.requests[id]
	list := p.pending.listOf(r)
	if r.prev != 0 {
		e.requests[r.prev].next = r.next
	} else {
		list.first = r.next
	}
	if r.next != 0 {
		e.requests[r.next].prev = r.prev
	} else {
		list.last = r.prev
	}
	e.retire(p, r)
}

// retire does the books of a request that has left its list.
func (e *engine) retire(p *process, r *request) {
	if r.node != 0 {
		e.named.Remove(e.named.Find(p.key(r.name)), r.node)
	}
	r.serial = 0
	if r.parts > 0 && !r.spared {
		p.pending.inFlight--
	}
	if e.ended != nil && p.pending.ordinary.first == 0 {
		e.ended[p.id] = e.ended[p.id][:0]
	}
}

// finishPart notes that a part of a request is done, thanks to a side if that is not 0.
func (e *engine) finishPart(p *process, id requestID, by side) {
	r := &e.requests[id]
	r.parts--
	switch {
	case r.parts == 1 && r.call != nil:
		e.endRound(p, r.call, by)
	case r.parts == 0 && !r.spared:
		p.pending.inFlight--
		e.noteEnded(p, id)
		if p.state == blockedAny {
			e.unblock(p, by)
		}
	}
}

func (e *engine) noteEnded(p *process, id requestID) {
	if r := &e.requests[id]; e.ended != nil && !r.spared && !r.placeholder {
		e.ended[p.id].Push(float64(r.serial), eventq.ID(id))
	}
}

// oldestEnded returns the oldest ordinary request that has ended, if any, for the caller to take.
func (e *engine) oldestEnded(p *process) requestID {
	for ended := &e.ended[p.id]; len(*ended) > 0; {
		if entry := ended.Pop(); float64(e.requests[entry.ID].serial) == entry.Date() {
			return requestID(entry.ID)
		}
	}
	return 0
}

// askedName is the name that the wait or test under way gives.
func (p *process) askedName() name {
	return name{p.op.src, p.op.dst, p.op.sendTag + p.cursor.Offsets().Tag, p.op.comm}
}

// findRequest returns the request that the action under way asks for, if there is one.
func (e *engine) findRequest(p *process) requestID {
	switch p.op.action.Target {
	case tracing.Latest:
		ordinary, spared := p.pending.ordinary.last, p.pending.spared.last
		if e.requests[spared].serial > e.requests[ordinary].serial {
			return spared
		}
		return ordinary
	case tracing.OldestCollective:
		return e.oldestNamed(p, collectiveName)
	}
	return e.oldestNamed(p, p.askedName())
}

// oldestNamed returns the oldest pending request of a name, if there is one.
//
// Most programs wait for their requests about in order, so it looks at the oldest few before it uses the index.
func (e *engine) oldestNamed(p *process, n name) requestID {
	const few = 8
	if p.pending.spared.first == 0 {
		id := p.pending.ordinary.first
		for range few {
			if id == 0 || e.requests[id].name == n {
				return id
			}
			id = e.requests[id].next
		}
	}
	e.indexRequests(p)
	_, id := e.named.Head(e.named.Find(p.key(n)))
	return id
}

// indexRequests adds to the index by name, oldest first, the requests that a process has made since it last did.
func (e *engine) indexRequests(p *process) {
	firstNew := func(list requestList) (first requestID) {
		for id := list.last; id != 0 && e.requests[id].node == 0; id = e.requests[id].prev {
			first = id
		}
		return first
	}
	id, other := firstNew(p.pending.ordinary), firstNew(p.pending.spared)
	for id != 0 || other != 0 {
		if id == 0 || other != 0 && e.requests[other].serial < e.requests[id].serial {
			id, other = other, id
		}
		r := &e.requests[id]
		key := p.key(r.name)
		r.node = e.named.Push(e.named.Find(key), key, id)
		id = r.next
	}
}
