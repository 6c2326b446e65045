package otf2

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// A request is a non-blocking operation under way.
type request struct {
	posted wire.RecordID
	step   int
	event  uint32
	handle tracing.Handle
	// described is set once its action is known. Only the completion describes a receive or a collective.
	described bool
	// over is set once an event shows that it is, such as a later request with its id.
	over bool
	// neighbourly marks a neighbourhood collective, whose completion passes for that of a dense one.
	neighbourly bool
	// operation is set for a read or a write.
	operation *fileOperation
}

type requests struct {
	// pending is indexed by the recorder's ids.
	pending map[uint64]*request
	// accesses are those on windows and files, whose ids are apart.
	accesses map[accessID]*request
	// completed are those of the current call.
	completed []*request
	// Handles from 1 to issued are in use or free. Small ones come back soon,
	// so that the rounds of a loop share their actions.
	issued tracing.Handle
	free   []tracing.Handle
}

// An accessID names an operation among those on its window or file.
type accessID struct {
	isIO bool
	on   wire.Ref
	id   uint64
}

func accessOf(e *wire.Event) accessID { return accessID{e.Type.IsIO(), e.Ref, e.Request} }

// count returns how many requests wait for their completion.
func (q *requests) count() int { return len(q.pending) + len(q.accesses) }

func (q *requests) issue() tracing.Handle {
	if len(q.free) == int(q.issued) {
		q.free = q.free[:0]
		q.issued = 0
	}
	if last := len(q.free) - 1; last >= 0 {
		handle := q.free[last]
		q.free = q.free[:last]
		return handle
	}
	q.issued++
	return q.issued
}

// release frees the handles of requests in the order of their posting, to be issued in that order again.
func (q *requests) release(over ...*request) {
	for _, request := range slices.Backward(over) {
		q.free = append(q.free, request.handle)
	}
}

// newRequest reserves the step of an operation that the current call starts.
func (r *rankReader) newRequest(posted wire.RecordID) *request {
	r.settleWaitall()
	return &request{posted: posted, step: r.reserve(), event: r.call.event, handle: r.requests.issue()}
}

// post starts the request that an event names.
func (r *rankReader) post(e *wire.Event) *request {
	if old := r.requests.pending[e.Request]; old != nil {
		r.abandon(old)
	}
	q := r.newRequest(e.Type)
	r.requests.pending[e.Request] = q
	return q
}

// postAccess is like post for an operation on a window or a file.
func (r *rankReader) postAccess(e *wire.Event) *request {
	if old := r.requests.accesses[accessOf(e)]; old != nil {
		r.abandon(old)
	}
	q := r.newRequest(e.Type)
	r.requests.accesses[accessOf(e)] = q
	return q
}

// takeAccess returns the request that an event on a window or a file ends, or nil if the operation has none.
func (r *rankReader) takeAccess(e *wire.Event) *request {
	q := r.requests.accesses[accessOf(e)]
	delete(r.requests.accesses, accessOf(e))
	return q
}

// describe puts the action of q in the place where it was posted.
func (r *rankReader) describe(q *request, a tracing.Action) *request {
	a.Handle = q.handle
	r.steps.set(q.step, &a)
	q.described = true
	return q
}

// take returns the request that an event completes, or nil if its start is not recorded.
func (r *rankReader) take(e *wire.Event, posted wire.RecordID) *request {
	q := r.requests.pending[e.Request]
	switch {
	case q == nil:
		r.lose(unknownRequest, r.number, strconv.FormatUint(e.Request, 10))
	case q.posted != posted:
		r.fail("request %d completes as another kind of operation than it began as, at event %d", e.Request, q.event)
		return nil
	default:
		q.over = true
		delete(r.requests.pending, e.Request)
	}
	return q
}

// complete makes the current call wait for q.
func (r *rankReader) complete(q *request) {
	switch {
	case !q.described:
		r.requests.release(q)
	case r.call.kind == tracing.RequestFree:
		a := tracing.NewAction(tracing.RequestFree)
		a.Target = tracing.ByHandle
		a.Handle = q.handle
		r.add(&a)
		r.requests.release(q)
	default:
		r.requests.completed = append(r.requests.completed, q)
	}
}

// cancel removes an operation that never took place.
func (r *rankReader) cancel(id uint64) {
	q := r.requests.pending[id]
	if q == nil {
		return
	}
	if q.described {
		r.census.surplus--
	}
	q.over = true
	delete(r.requests.pending, id)
	r.steps.set(q.step, &tracing.Action{})
	r.requests.release(q)
}

// wait appends the wait for what the current call completed. A test that
// succeeded is a wait too: what follows it relies on the data.
func (r *rankReader) wait() {
	guessed := r.guessSends()
	completed := r.requests.completed
	if len(completed)+len(guessed) == 0 {
		return
	}
	r.requests.completed = completed[:0]
	slices.SortFunc(completed, byPosting)
	own := r.call.step
	step := r.reserve()
	if r.call.described { // its measured time is that of its own action
		r.call.step = own
	}
	r.setWait(step, r.call.kind, completed, guessed)
	if r.call.kind == tracing.Waitall && len(guessed) > 0 {
		r.guesses.waitall = guessedWaitall{step, slices.Clone(completed), guessed}
		return
	}
	r.requests.release(guessed...)
	r.requests.release(completed...)
}

// setWait makes a step that of a call which waits for the requests of two lists, of which one is not empty.
func (r *rankReader) setWait(step int, call tracing.Kind, known, guessed []*request) {
	all := known
	if len(guessed) > 0 {
		all = slices.Concat(known, guessed)
	}
	a := tracing.NewAction(tracing.Waitall)
	a.Target = tracing.ByHandle
	if len(all) == 1 && call != tracing.Waitall {
		a.Kind = tracing.Wait
		a.Handle = all[0].handle
	} else {
		a.Number = int64(len(all))
		a.Extra = &tracing.Extra{Handles: make([]tracing.Handle, len(all))}
		for i, q := range all {
			a.Extra.Handles[i] = q.handle
		}
	}
	r.steps.set(step, &a)
}

func byPosting(x, y *request) int { return cmp.Compare(x.step, y.step) }

func (r *rankReader) abandonRequests() {
	for _, q := range slices.SortedFunc(maps.Values(r.requests.pending), byPosting) {
		r.abandon(q)
	}
	for _, q := range slices.SortedFunc(maps.Values(r.requests.accesses), byPosting) {
		r.abandon(q)
	}
}

// abandon gives up on the completion of a request. A send takes place all the same.
func (r *rankReader) abandon(q *request) {
	q.over = true
	switch q.posted {
	case wire.IrecvRequest:
		r.lose(openReceive, q.event, "a receive")
		r.requests.release(q)
	case wire.CollectiveRequest:
		r.lose(unfinishedRequest, q.event, "a collective")
		r.requests.release(q)
	case wire.Put, wire.Get, wire.Atomic, wire.IOBegin:
		r.lose(unfinishedAccess, q.event, "an operation on a window or a file")
	}
}
