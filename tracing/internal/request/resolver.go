package request

import (
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// An ID names a request of a rank. Later requests have greater ones, and none comes twice.
type ID int64

// None stands where there is no request.
const None ID = 0

// Slot returns a small number that no other pending request of the rank has, to index a slice by.
// A later request may have it again.
func (id ID) Slot() int { return int(slot(id)) }

// A slot is an index into Resolver.requests, and the low half of an ID. 0 is none.
type slot int32

// A Resolver follows the requests of one rank after another. It needs a [Resolver.Reset] for each.
// It keeps only those that are pending, so its memory does not follow the length of the rank.
type Resolver struct {
	trace    *tracing.Trace
	rank     tracing.Rank
	requests []request
	free     slot
	// posted counts the requests so far.
	posted int64
	// ordinary holds the pending requests that a waitall would take, and spared the others.
	ordinary, spared list
	// names holds the index of each name's queue.
	names      Table[int32]
	queues     []queue
	freeQueues []int32
	// swept is the latest request at the time of the last waitall or waitAny. Only Infer sets it.
	swept ID
	taken []ID
}

type request struct {
	id               ID
	step             int32
	queue            int32
	complete, spared bool
	// links has its neighbours in its two lists.
	links [2]struct{ previous, next slot }
}

// A request is in one list of each kind.
const (
	byAge = iota
	byName
)

// A list is some requests, oldest first.
type list struct {
	first, last slot
	length      int32
}

// A queue holds the pending requests of one name.
type queue struct {
	list
	// recent is the first that comes after swept, once the queue is settled.
	recent slot
	// tested is the rank's latest request at the time of the last test of this name.
	tested ID
}

// Reset starts on a rank, with no request pending.
func (r *Resolver) Reset(trace *tracing.Trace, rank tracing.Rank) {
	r.names.Clear()
	*r = Resolver{trace: trace, rank: rank, requests: append(r.requests[:0], request{}), names: r.names,
		queues: append(r.queues[:0], queue{}), freeQueues: r.freeQueues[:0], taken: r.taken}
}

// Post adds the request of a non-blocking action, which is the rank's action of the index step.
func (r *Resolver) Post(step int, a *tracing.Action) ID {
	return r.PostAs(Posted(r.trace, r.rank, a), step, a.Spared)
}

// PostAs adds a request under a name of the caller's choice.
func (r *Resolver) PostAs(name Name, step int, spared bool) ID {
	s := r.free
	if s == 0 {
		s = slot(len(r.requests))
		r.requests = append(r.requests, request{})
	}
	added := &r.requests[s]
	r.free = added.links[byAge].next
	r.posted++
	added.id = ID(r.posted<<32 | int64(s))
	added.step = int32(step)
	added.complete = false
	added.spared = spared
	r.link(r.listOf(added), s, byAge)
	r.enqueue(r.queueOf(name), s)
	return added.id
}

// Step returns the index of the action that posted a request. That is known until the next post after its completion.
func (r *Resolver) Step(id ID) int { return int(r.requests[slot(id)].step) }

// Pending returns the number of requests that are not complete, and how many of them are spared.
func (r *Resolver) Pending() (all, spared int) {
	return int(r.ordinary.length + r.spared.length), int(r.spared.length)
}

// IsComplete reports whether a request has been completed.
func (r *Resolver) IsComplete(id ID) bool {
	known := &r.requests[slot(id)]
	return known.id != id || known.complete
}

// Complete says that a pending request is so no longer.
func (r *Resolver) Complete(id ID) {
	if id == None || r.IsComplete(id) {
		return
	}
	s := slot(id)
	done := &r.requests[s]
	done.complete = true
	r.dequeue(s)
	r.unlink(r.listOf(done), s, byAge)
	done.links[byAge].next = r.free
	r.free = s
}

// Named returns the pending request that a name stands for: the oldest that is recent, or else the latest.
func (r *Resolver) Named(name Name) ID {
	q := r.find(name)
	switch {
	case q == nil:
		return None
	case q.recent != 0:
		return r.requests[q.recent].id
	}
	return r.requests[q.last].id
}

// Find returns the pending request that a Wait or a Test names.
func (r *Resolver) Find(a *tracing.Action) ID {
	if a.Target == tracing.Latest {
		return max(r.requests[r.ordinary.last].id, r.requests[r.spared.last].id)
	}
	return r.Named(Wanted(a))
}

// Take completes the requests that a completion takes on any platform, and
// returns them, oldest first. The result lasts until the next call.
func (r *Resolver) Take(a *tracing.Action) []ID {
	r.taken = r.taken[:0]
	switch {
	case a.Target == tracing.ByHandle:
		for handle := range a.Requests {
			r.take(r.Named(OfHandle(handle)))
		}
		slices.Sort(r.taken)
	case a.Kind == tracing.Wait:
		r.take(r.Find(a))
	case a.Kind == tracing.Waitall, a.Kind == tracing.Waitsome:
		for r.ordinary.first != 0 {
			r.take(r.requests[r.ordinary.first].id)
		}
	}
	return r.taken
}

func (r *Resolver) take(id ID) {
	if id != None {
		r.Complete(id)
		r.taken = append(r.taken, id)
	}
}

// Requeue makes a request the latest of its name if it is the oldest, as a test does.
func (r *Resolver) Requeue(name Name, id ID) {
	if id != None && r.Named(name) == id {
		r.dequeue(slot(id))
		r.enqueue(r.requests[slot(id)].queue, slot(id))
	}
}

// latest returns an ID that is below those of the requests to come, and not below any other.
func (r *Resolver) latest() ID { return ID((r.posted+1)<<32 - 1) }

func (r *Resolver) listOf(of *request) *list {
	if of.spared {
		return &r.spared
	}
	return &r.ordinary
}

// find returns the settled queue of a name, or nil.
func (r *Resolver) find(name Name) *queue {
	index := r.names.Find(name)
	if index == nil {
		return nil
	}
	return r.settle(*index)
}

// settle moves the recent of a queue past the requests that have been swept.
func (r *Resolver) settle(index int32) *queue {
	q := &r.queues[index]
	for q.recent != 0 && r.requests[q.recent].id <= r.swept {
		q.recent = r.requests[q.recent].links[byName].next
	}
	return q
}

// idleNames is how many names without a pending request are remembered. A program may never use a tag or a handle twice.
const idleNames = 1 << 15

// queueOf returns the index of the queue of a name, which it makes if need be.
func (r *Resolver) queueOf(name Name) int32 {
	if pending, _ := r.Pending(); r.names.Len() > 2*pending+idleNames {
		r.names.DeleteFunc(func(index int32) bool {
			if r.queues[index].length == 0 {
				r.freeQueues = append(r.freeQueues, index)
			}
			return r.queues[index].length == 0
		})
	}
	index := r.names.At(name)
	switch last := len(r.freeQueues) - 1; {
	case *index != 0:
	case last >= 0:
		*index = r.freeQueues[last]
		r.freeQueues = r.freeQueues[:last]
		r.queues[*index] = queue{}
	default:
		*index = int32(len(r.queues))
		r.queues = append(r.queues, queue{})
	}
	return *index
}

func (r *Resolver) enqueue(index int32, s slot) {
	q := &r.queues[index]
	r.requests[s].queue = index
	r.link(&q.list, s, byName)
	if q.recent == 0 {
		q.recent = s
	}
}

func (r *Resolver) dequeue(s slot) {
	q := &r.queues[r.requests[s].queue]
	if q.recent == s {
		q.recent = r.requests[s].links[byName].next
	}
	r.unlink(&q.list, s, byName)
}

func (r *Resolver) link(l *list, s slot, kind int) {
	links := &r.requests[s].links[kind]
	links.previous = l.last
	links.next = 0
	if l.last == 0 {
		l.first = s
	} else {
		r.requests[l.last].links[kind].next = s
	}
	l.last = s
	l.length++
}

func (r *Resolver) unlink(l *list, s slot, kind int) {
	links := r.requests[s].links[kind]
	if links.previous == 0 {
		l.first = links.next
	} else {
		r.requests[links.previous].links[kind].next = links.next
	}
	if links.next == 0 {
		l.last = links.previous
	} else {
		r.requests[links.next].links[kind].previous = links.previous
	}
	l.length--
}
