package transcript

import (
	"slices"

	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
	"github.com/retrace-mpi/retrace/tracing"
)

// An operation is one request of the trace. Its id is 0 where there is none.
type operation struct {
	id tracing.Handle
	// line is that of a send, a receive or a read, which stays open until its outcome is known.
	line *line
}

// A place is a handle, and where the program keeps it.
type place struct {
	handle ring.Handle
	where  ring.Address
}

// A request is one that the program has pending. Only that of MPI_Isendrecv has a second operation.
type request struct {
	place
	first, second operation
	cancelling    bool
	// flush is set for the request of one, which has no operation.
	flush *flush
	// older and newer link the requests that share a handle, in a circle.
	older, newer *request
}

// requests finds them by handle. A library gives one handle to all requests that
// are over as they begin; these are told apart by their place, or else taken oldest first.
type requests struct {
	oldest map[ring.Handle]*request
	// sharers holds those that came to a handle in use.
	sharers map[place]*request
	// freeIDs are the ids up to lastID that no operation has.
	freeIDs []tracing.Handle
	lastID  tracing.Handle
	spare   []*request
}

func (all *requests) add(handle ring.Handle, where ring.Address) *request {
	r := reuse(&all.spare)
	*r = request{place: place{handle, where}, older: r, newer: r}
	oldest := all.oldest[handle]
	if oldest == nil {
		all.oldest[handle] = r
		return r
	}
	r.older, r.newer = oldest.older, oldest
	r.older.newer, oldest.older = r, r
	if all.sharers[r.place] == nil {
		all.sharers[r.place] = r
	}
	return r
}

func (all *requests) find(handle ring.Handle, where ring.Address) *request {
	oldest := all.oldest[handle]
	if oldest == nil || oldest.where == where {
		return oldest
	}
	if r := all.sharers[place{handle, where}]; r != nil {
		return r
	}
	return oldest
}

func (all *requests) remove(r *request) {
	if all.sharers[r.place] == r {
		delete(all.sharers, r.place)
	}
	r.older.newer, r.newer.older = r.newer, r.older
	switch {
	case r.newer == r:
		delete(all.oldest, r.handle)
	case all.oldest[r.handle] == r:
		all.oldest[r.handle] = r.newer
	}
	all.spare = append(all.spare, r)
}

func (all *requests) newID() tracing.Handle {
	if len(all.freeIDs) == 0 {
		all.lastID++
		return all.lastID
	}
	return pop(&all.freeIDs)
}

func pop[T any](stack *[]T) T {
	last := len(*stack) - 1
	top := (*stack)[last]
	*stack = (*stack)[:last]
	return top
}

// reuse returns a spare value as it was left, or a new one.
func reuse[T any](spare *[]*T) *T {
	if len(*spare) == 0 {
		return new(T)
	}
	return pop(spare)
}

// perform writes the line of a call, and keeps its request if it has one.
func (t *Transcript) perform(c call, l *line) {
	if (l.Kind == tracing.Bsend || l.Kind == tracing.Ibsend) && l.Dst != tracing.ProcNull {
		t.buffers.noteSend(l.comm)
	}
	if l.Kind.IsNonBlocking() {
		t.requests.add(c.Request, c.Where).first = t.post(l)
		return
	}
	if l.Src != tracing.NoRank {
		t.reserveMatched()
	}
	t.add(l)
}

// post writes a non-blocking line with a new id.
func (t *Transcript) post(l *line) operation {
	if l.Kind == tracing.Irecv {
		t.reserveMatched()
	}
	l.Handle = t.requests.newID()
	l.open = l.Kind.IsPointToPoint() || l.Kind.ReadsFile()
	return operation{l.Handle, t.add(l)}
}

// complete writes a wait or a test with exactly the requests that it completed.
func (t *Transcript) complete(c call) {
	ids := t.completed.Handles[:0]
	flushed := false
	for i := range t.parts {
		part := &t.parts[i]
		if r := t.requests.find(part.Request, part.Where); r != nil {
			if r.flush != nil && t.writeFlush(c, r.flush) {
				flushed = true
			}
			ids = t.retire(ids, r, part.Recv, r.cancelling && part.Has(ring.Cancelled))
		}
	}
	t.completed.Handles = ids
	switch {
	case len(ids) > 0:
		t.writeCompletion(c, c.kind, ids)
	case flushed:
	case c.kind.IsTest():
		t.poll(c)
	default: // on null or inactive requests
		t.local(c)
	}
}

// retire forgets a request, settles its lines, and appends its ids.
func (t *Transcript) retire(ids []tracing.Handle, r *request, status ring.Side, cancelled bool) []tracing.Handle {
	for _, op := range [...]operation{r.first, r.second} {
		if op.line != nil {
			op.line.learn(status, cancelled)
			t.file.settle(op.line)
		}
		if op.id != 0 {
			ids = append(ids, op.id)
		}
	}
	t.requests.remove(r)
	return ids
}

// learn gives an irecv the source, tag and size of its status, if it has one. What was cancelled has no peer.
func (l *line) learn(status ring.Side, cancelled bool) {
	switch {
	case l.Kind.ReadsFile():
		l.learnBytes(status)
	case l.Kind != tracing.Irecv:
		if cancelled {
			l.Dst = tracing.ProcNull
		}
	case cancelled:
		l.setRecv(ring.Side{Peer: int32(tracing.ProcNull)})
	case l.Src != tracing.ProcNull && status.Peer >= 0:
		l.setRecv(arrived(status, l.RecvType.Size()))
	}
}

// writeCompletion writes a line that ends requests, after which their ids are free.
func (t *Transcript) writeCompletion(c call, kind tracing.Kind, ids []tracing.Handle) {
	switch {
	case len(ids) == 1:
	case kind == tracing.Wait, kind == tracing.Waitany:
		kind = tracing.Waitall
	case kind == tracing.Test, kind == tracing.Testany:
		kind = tracing.Testall
	}
	l := t.lineOf(c, kind)
	l.Target = tracing.ByHandle
	if kind == tracing.Wait || kind == tracing.Test || kind == tracing.RequestFree {
		l.Handle = ids[0]
	} else {
		t.completed.Handles = ids
		l.Extra = &t.completed
	}
	if len(ids) > 1 || !t.holdCompletion(c, l, ids[0]) {
		t.add(&l)
	}
	for _, id := range slices.Backward(ids) { // so that a loop gets the same ids each time
		t.requests.freeIDs = append(t.requests.freeIDs, id)
	}
}

// cancel settles a receive whose outcome is known at once. That of any other request shows when it completes.
//
// A send that cannot be taken back may never be received. MPI promises that its sender does not wait for that, so it becomes a buffered one.
func (t *Transcript) cancel(c call) {
	t.local(c)
	r := t.requests.find(c.Request, c.Where)
	if r == nil {
		return
	}
	r.cancelling = true
	switch l := r.first.line; {
	case l == nil, l.Kind.ReadsFile():
	case l.Kind != tracing.Irecv:
		l.Kind = tracing.Ibsend
	case len(t.parts) > 0:
		l.learn(t.parts[0].Recv, t.parts[0].Has(ring.Cancelled))
		t.file.settle(l)
		r.first.line = nil
	}
}

// free ends a request whose outcome nobody sees. A receive that is still being cancelled is taken to have got nothing, and such a send to have gone.
func (t *Transcript) free(c call) {
	delete(t.persistent, c.Request)
	r := t.requests.find(c.Request, c.Where)
	if r == nil {
		t.local(c)
		return
	}
	cancelled := r.cancelling && r.first.line != nil && r.first.line.Kind == tracing.Irecv
	ids := t.retire(nil, r, ring.Side{Peer: int32(tracing.NoRank)}, cancelled)
	for i := range ids {
		t.writeCompletion(c, tracing.RequestFree, ids[i:i+1])
	}
}

// abandon frees the requests that the program has left pending at its end: it did not wait for them.
func (t *Transcript) abandon() {
	slices.Sort(t.requests.freeIDs)
	for id := tracing.Handle(1); id <= t.requests.lastID; id++ {
		if _, free := slices.BinarySearch(t.requests.freeIDs, id); !free {
			l := line{Action: tracing.NewAction(tracing.RequestFree), site: t.finalize.site}
			l.Target, l.Handle = tracing.ByHandle, id
			t.file.add(&l)
		}
	}
}
