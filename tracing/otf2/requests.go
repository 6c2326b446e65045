package otf2

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// unknownStep holds the place of an action that only its completion describes.
// If it is still there at the end, it is removed.
var unknownStep tracing.Step

// A request is a non-blocking operation under way.
type request struct {
	posted wire.RecordID
	step   int
	event  uint32
	handle tracing.Handle
	// described is set when nothing more is to be learnt about its action.
	described bool
}

type requests struct {
	pending map[uint64]*request
	// completed are those of the current call.
	completed []*request
	// Handles from 1 to issued are in use or free. Small ones come back soon,
	// so that the rounds of a loop share their actions.
	issued  tracing.Handle
	free    []tracing.Handle
	handles []tracing.Handle // scratch
}

func (q *requests) issue() tracing.Handle {
	if len(q.free) == int(q.issued) {
		q.free, q.issued = q.free[:0], 0
	}
	if last := len(q.free) - 1; last >= 0 {
		handle := q.free[last]
		q.free = q.free[:last]
		return handle
	}
	q.issued++
	return q.issued
}

func (r *rankReader) post(id uint64, posted wire.RecordID) *request {
	q := &r.requests
	if q.pending == nil {
		q.pending = map[uint64]*request{}
	}
	if old := q.pending[id]; old != nil {
		r.abandon(old)
	}
	r.compute()
	posting := &request{posted: posted, step: len(r.steps), event: r.call.event, handle: q.issue()}
	q.pending[id] = posting
	r.steps = append(r.steps, unknownStep)
	return posting
}

// describe puts the non-blocking form of a in the place where it was posted.
func (r *rankReader) describe(q *request, a tracing.Action) {
	switch {
	case a.Kind == tracing.Recv:
		a.Kind = tracing.Irecv
	case a.Kind.IsCollective():
		a.Kind = a.Kind.NonBlocking()
	}
	a.Handle = q.handle
	r.steps[q.step] = tracing.ActionStep(r.intern(a, nil), q.event)
}

// complete ends a request. If known, a is the blocking form of its action.
func (r *rankReader) complete(id uint64, posted wire.RecordID, a tracing.Action, known bool) {
	q := r.requests.pending[id]
	if q == nil {
		r.lose(unknownRequest, r.event, strconv.FormatUint(id, 10))
		if known {
			r.add(a, nil)
		}
		return
	}
	if q.posted != posted {
		r.fail("request %d completes as another kind of operation than it began as, at event %d", id, q.event)
		return
	}
	delete(r.requests.pending, id)
	if known {
		r.describe(q, a)
	}
	switch {
	case r.steps[q.step] == unknownStep:
		r.requests.free = append(r.requests.free, q.handle)
	case r.call.region != nil && r.call.region.frees:
		// It keeps its handle, and the end of the trace waits for it.
	default:
		r.requests.completed = append(r.requests.completed, q)
	}
}

// cancel removes an operation that never took place.
func (r *rankReader) cancel(id uint64) {
	if q := r.requests.pending[id]; q != nil {
		delete(r.requests.pending, id)
		r.steps[q.step] = unknownStep
		r.requests.free = append(r.requests.free, q.handle)
	}
}

// wait appends the wait for what the current call completed. A test that
// succeeded is a wait too: what follows it relies on the data.
func (r *rankReader) wait() {
	q := &r.requests
	if len(q.completed) == 0 {
		return
	}
	slices.SortFunc(q.completed, byPosting)
	q.handles = q.handles[:0]
	for _, done := range q.completed {
		q.handles = append(q.handles, done.handle)
	}
	a := tracing.NewAction(tracing.Wait)
	a.Target = tracing.ByHandle
	if len(q.handles) == 1 && r.call.kind != tracing.Waitall {
		a.Handle = q.handles[0]
		r.add(a, nil)
	} else {
		a.Kind, a.Number = tracing.Waitall, int64(len(q.handles))
		r.add(a, q.handles)
	}
	slices.Reverse(q.handles)
	q.free = append(q.free, q.handles...)
	q.completed = q.completed[:0]
}

func byPosting(x, y *request) int { return cmp.Compare(x.step, y.step) }

func (r *rankReader) abandonRequests() {
	for _, q := range slices.SortedFunc(maps.Values(r.requests.pending), byPosting) {
		r.abandon(q)
	}
}

// abandon gives up on the completion of a request. A send takes place all the same.
func (r *rankReader) abandon(q *request) {
	switch {
	case q.described:
	case q.posted == wire.IrecvRequest:
		r.lose(unfinishedRequest, q.event, "a receive")
	default:
		r.lose(unfinishedRequest, q.event, "a collective")
	}
}
