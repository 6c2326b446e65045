package replay

import (
	"math"

	"github.com/retrace-mpi/retrace/replay/internal/eventq"
	"github.com/retrace-mpi/retrace/replay/internal/queues"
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
var collectiveName = name{}

func handleName(h tracing.Handle) name { return name{tag: tracing.Tag(h)} }

// A request is a non-blocking operation that its process has not yet completed.
type request struct {
	name name
	// serial orders requests by age; it is 0 for a free one.
	serial int64
	// flops are those that end a non-blocking reduction.
	flops float64
	sides sideList
	// travelling counts the sides that have not arrived.
	travelling int32
	// index is that of the action that made it.
	index      int32
	prev, next requestID
	node       queues.Node
	spared     bool
	// A placeholder stands for a request that a test has completed, for the wait that may follow.
	placeholder bool
}

type requestList struct{ first, last requestID }

// pendingRequests are those of one process, oldest first.
type pendingRequests struct {
	ordinary, spared requestList
}

func (p *pendingRequests) empty() bool {
	return p.ordinary.first == 0 && p.spared.first == 0
}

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
func (p *process) key(n name) queues.Key {
	var peer int32
	switch {
	case n.dst == p.pid:
		peer = int32(n.src)<<1 | 1
	case n.src == p.pid:
		peer = int32(n.dst) << 1
	case n.src != 0: // a wait for what only other processes can have
		peer = math.MinInt32
	}
	return queues.NewKey(int32(p.pid), peer, int32(n.tag), int32(n.comm))
}

func (e *engine) newRequest(p *process, n name) requestID {
	id := e.freeRequest
	if id != 0 {
		e.freeRequest = e.requests[id].next
	} else {
		id = requestID(len(e.requests))
		e.requests = slab.Grow(e.requests)
	}
	if p.action.Handle != 0 {
		n = handleName(p.action.Handle)
	}
	e.requests[id] = request{name: n, index: p.index, spared: p.action.Spared}
	return id
}

// attach makes a side that was just posted part of a request.
func (e *engine) attach(id requestID, s side) {
	r, m := &e.requests[id], &e.messages[s.message()]
	e.appendSide(&r.sides, s)
	if m.request[s.end()] = id; m.flags&isArrived == 0 {
		r.travelling++
	}
}

// dissolve frees a request that is not filed, and returns the first of its sides.
func (e *engine) dissolve(id requestID) side {
	r := &e.requests[id]
	for s := r.sides.first; s != 0; s = e.nextSide(s) {
		e.messages[s.message()].request[s.end()] = 0
	}
	r.next, e.freeRequest = e.freeRequest, id
	return r.sides.first
}

// file makes a request the latest of its process and of its name.
func (e *engine) file(p *process, id requestID) {
	r := &e.requests[id]
	list := p.pending.listOf(r)
	e.serial++
	r.serial, r.prev, r.next = e.serial, list.last, 0
	if list.last != 0 {
		e.requests[list.last].next = id
	} else {
		list.first = id
	}
	list.last = id
	if e.usesNames {
		key := p.key(r.name)
		r.node = e.named.Push(e.named.Find(key), key, id)
	}
	if r.travelling == 0 {
		e.noteEnded(p, id)
	} else if !r.spared {
		p.travelling++
	}
}

// unfile undoes file.
func (e *engine) unfile(p *process, id requestID) {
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
	if e.usesNames {
		e.named.Remove(e.named.Find(p.key(r.name)), r.node)
	}
	if r.serial = 0; r.travelling > 0 && !r.spared {
		p.travelling--
	}
	if e.ended != nil && p.pending.ordinary.first == 0 {
		e.ended[p.pid] = e.ended[p.pid][:0]
	}
}

// progress notes that a side of a request has arrived.
func (e *engine) progress(p *process, id requestID, s side) {
	r := &e.requests[id]
	if r.travelling--; r.travelling > 0 || r.spared || r.serial == 0 {
		return
	}
	p.travelling--
	if e.noteEnded(p, id); p.state == blockedAny {
		e.unblock(p, s)
	}
}

func (e *engine) noteEnded(p *process, id requestID) {
	if r := &e.requests[id]; e.ended != nil && !r.spared && !r.placeholder {
		e.ended[p.pid].Push(float64(r.serial), eventq.ID(id))
	}
}

// oldestEnded returns the oldest ordinary request that has ended, if any, for the caller to take.
func (e *engine) oldestEnded(p *process) requestID {
	for ended := &e.ended[p.pid]; len(*ended) > 0; {
		if entry := ended.Pop(); float64(e.requests[entry.ID].serial) == entry.Date() {
			return requestID(entry.ID)
		}
	}
	return 0
}

// askedName is the name that the wait or test under way gives.
func (p *process) askedName() name { return name{p.op.src, p.op.dst, p.action.Tag, p.op.comm} }

// findRequest returns the request that the action under way asks for, if there is one.
func (e *engine) findRequest(p *process, handle tracing.Handle) requestID {
	n := p.askedName()
	switch p.action.Target {
	case tracing.Latest:
		ordinary, spared := p.pending.ordinary.last, p.pending.spared.last
		if e.requests[spared].serial > e.requests[ordinary].serial {
			return spared
		}
		return ordinary
	case tracing.OldestCollective:
		n = collectiveName
	case tracing.ByHandle:
		n = handleName(handle)
	}
	_, id := e.named.Head(e.named.Find(p.key(n)))
	return id
}
