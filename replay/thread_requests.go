package replay

import "github.com/retrace-mpi/retrace/tracing"

// The requests of a rank belong to all its threads. Each is pending with one of them, and changes hands when another
// completes it, or is in MPI to post the next round of its collective.

// sharedName is that of a request with a handle until a thread comes to complete it. The
// handle would not tell it from a later one, which its own thread may have posted by then.
var sharedName = name{tag: tracing.NoTag - 2}

// share notes the request that the action under way has made.
func (p *process) share(id requestID) name {
	p.thread.requests[mark{p.number, p.thread.line.ordinal}] = id
	return sharedName
}

// takeOver gives a thread the requests that its next action needs. The last action of a rank needs all.
func (e *engine) takeOver(p *process) {
	t := p.thread
	for _, post := range t.line.posts {
		if id := t.requests[post.mark]; id != 0 {
			delete(t.requests, post.mark)
			e.moveRequest(id, p, handleName(post.handle))
		}
	}
	t.line.posts = nil

	closes := t.done == t.lines || p.cursor.Index() == int(p.length)-1 && p.cursor.Kind() == tracing.Finalize
	if !closes {
		return
	}
	for _, other := range t.threads {
		for _, list := range []*requestList{&other.pending.ordinary, &other.pending.spared} {
			for other != p && list.first != 0 {
				e.moveRequest(list.first, p, e.requests[list.first].name)
			}
		}
	}
}

// gatherRounds takes the rounds that are due from the threads that are not in MPI, and reports whether there were any.
func (e *engine) gatherRounds(p *process) (found bool) {
	for _, other := range p.thread.threads {
		if other.due.first != nil && !other.isInCall() && e.moveRounds(other, p) {
			found = true
		}
	}
	return found
}

// moveRequest makes a request pending with a thread, under a name.
func (e *engine) moveRequest(id requestID, to *process, n name) {
	r := &e.requests[id]
	from := to.thread.threads[r.thread]
	e.dequeue(from, id)
	r.name = n
	r.thread = to.number
	e.enqueue(to, id)
	if r.onFile {
		e.files.byRequest[id].process = to
	}
	if r.call == nil {
		return
	}
	from.icalls--
	to.icalls++
	if from.due.remove(r.call) {
		to.due.append(r.call)
	}
}

// isShared reports whether any thread may post the rounds of a call. None may once a thread waits for it.
func (e *engine) isShared(c *call) bool {
	r := &e.requests[c.request]
	return r.serial != 0 && (r.name == sharedName || r.name == freedName)
}

// moveRounds moves the shared calls whose next round is due, and reports whether there were any.
func (e *engine) moveRounds(from, to *process) (moved bool) {
	for c := from.due.first; c != nil; {
		next := c.next
		if e.isShared(c) {
			e.moveRequest(c.request, to, e.requests[c.request].name)
			moved = true
		}
		c = next
	}
	return moved
}

// blockedThread returns a thread that waits in MPI, or nil.
func (t *team) blockedThread() *process {
	for _, p := range t.threads {
		if p.isBlocked() {
			return p
		}
	}
	return nil
}

// posterOf returns the thread that is to post the next round of a call which p holds, and gives it the call.
func (e *engine) posterOf(p *process, c *call) *process {
	other := p.thread.blockedThread()
	if p.isBlocked() || other == nil || !e.isShared(c) {
		return p
	}
	e.moveRequest(c.request, other, e.requests[c.request].name)
	return other
}

// handOverRounds leaves the rounds that are due to a thread that waits in MPI, when p has left a call.
func (e *engine) handOverRounds(p *process) {
	if p.due.first == nil {
		return
	}
	if other := p.thread.blockedThread(); other != nil && e.moveRounds(p, other) {
		e.unblock(other, 0)
	}
}

// remove takes a call out of a list, and reports whether it was in it.
func (list *callList) remove(c *call) bool {
	var before *call
	for link := &list.first; *link != nil; link = &before.next {
		if *link == c {
			*link = c.next
			if list.last == c {
				list.last = before
			}
			return true
		}
		before = *link
	}
	return false
}
