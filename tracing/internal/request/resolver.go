package request

import (
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// An ID numbers the requests of a rank from 1, in the order of their posting.
type ID int32

// None stands where there is no request.
const None ID = 0

// A Resolver follows the requests of one rank after another. It needs a [Resolver.Reset] for each.
type Resolver struct {
	trace *tracing.Trace
	rank  tracing.Rank
	// requests is indexed by ID.
	requests []request
	queues   Table[queue]
	// stack holds all requests, and unspared those that a waitall would take. Some may be complete.
	stack, unspared []ID
	pending, spared int
	// swept is the latest request at the time of the last waitall or waitAny. Only Infer sets it.
	swept ID
	taken []ID
}

type request struct {
	step             int32
	next             ID
	complete, spared bool
}

// A queue holds the requests of one name. Complete ones leave it when they come first.
type queue struct {
	// head and tail are the list of those after swept, and older is the stack of the others.
	head, tail, older ID
	// tested is the rank's latest request at the time of the last test of this name.
	tested ID
}

// Reset starts on a rank, with no request pending.
func (r *Resolver) Reset(trace *tracing.Trace, rank tracing.Rank) {
	r.queues.Clear()
	*r = Resolver{trace: trace, rank: rank, requests: append(r.requests[:0], request{}), queues: r.queues,
		stack: r.stack[:0], unspared: r.unspared[:0], taken: r.taken}
}

// Post adds the request of a non-blocking action, which is the rank's step of that index.
func (r *Resolver) Post(step int, a *tracing.Action) ID {
	return r.PostAs(Posted(r.trace, r.rank, a), step, a.Spared)
}

// PostAs adds a request under a name of the caller's choice.
func (r *Resolver) PostAs(name Name, step int, spared bool) ID {
	id := ID(len(r.requests))
	r.requests = append(r.requests, request{step: int32(step), spared: spared})
	r.stack = append(r.stack, id)
	r.pending++
	if spared {
		r.spared++
	} else {
		r.unspared = append(r.unspared, id)
	}
	r.enqueue(r.settle(r.queues.At(name)), id)
	return id
}

// Step returns the index of the step that posted a request.
func (r *Resolver) Step(id ID) int { return int(r.requests[id].step) }

// Pending returns the number of requests that are not complete, and how many of them are spared.
func (r *Resolver) Pending() (all, spared int) { return r.pending, r.spared }

// IsComplete reports whether a request has been completed.
func (r *Resolver) IsComplete(id ID) bool { return r.requests[id].complete }

// Complete says that a pending request is so no longer.
func (r *Resolver) Complete(id ID) {
	r.requests[id].complete = true
	r.pending--
	if r.requests[id].spared {
		r.spared--
	}
}

// Named returns the pending request that a name stands for.
func (r *Resolver) Named(name Name) ID {
	q := r.queues.Find(name)
	if q == nil {
		return None
	}
	if r.settle(q).head != None {
		return q.head
	}
	return q.older
}

// Find returns the pending request that a Wait or a Test names.
func (r *Resolver) Find(a *tracing.Action) ID {
	if a.Target == tracing.Latest {
		return r.top(&r.stack)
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
		for _, id := range r.unspared {
			r.take(id)
		}
		r.unspared = r.unspared[:0]
	}
	return r.taken
}

func (r *Resolver) take(id ID) {
	if id != None && !r.IsComplete(id) {
		r.Complete(id)
		r.taken = append(r.taken, id)
	}
}

// Requeue makes a request the latest of its name if it is the oldest, as a test does.
func (r *Resolver) Requeue(name Name, id ID) {
	if r.Named(name) == id {
		q := r.queues.Find(name)
		q.head = r.requests[id].next
		r.enqueue(q, id)
	}
}

func (r *Resolver) latest() ID { return ID(len(r.requests) - 1) }

// top returns the last pending request of a stack, and drops those above it.
func (r *Resolver) top(stack *[]ID) ID {
	for ; len(*stack) > 0; *stack = (*stack)[:len(*stack)-1] {
		if id := (*stack)[len(*stack)-1]; !r.IsComplete(id) {
			return id
		}
	}
	return None
}

func (r *Resolver) enqueue(q *queue, id ID) {
	r.requests[id].next = None
	if q.head == None {
		q.head = id
	} else {
		r.requests[q.tail].next = id
	}
	q.tail = id
}

// settle brings a queue up to date: its head is then after swept, and neither head nor older is complete.
func (r *Resolver) settle(q *queue) *queue {
	for id := q.head; id != None && (id <= r.swept || r.IsComplete(id)); id = q.head {
		q.head = r.requests[id].next
		r.requests[id].next = q.older
		q.older = id
	}
	for q.older != None && r.IsComplete(q.older) {
		q.older = r.requests[q.older].next
	}
	return q
}
