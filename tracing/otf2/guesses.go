package otf2

import (
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// guesses pair up requests where the recorder does not. TAU, and Score-P 6
// without xnonblock, put a plain send in an isend, nothing in an irecv and a
// plain receive in its wait. Neither they nor EZTrace say when a send completes.
type guesses struct {
	// sends have no wait yet, and receives are the irecvs that have no message yet; the oldest first.
	sends, receives []*request
	// expecting is the function that posted the latest of receives.
	expecting *region
	// stale says that a waitall has passed over receives, whose peer was then most likely MPI_PROC_NULL.
	stale bool
	// requestsRecorded says that the recorder writes an event in each irecv.
	requestsRecorded bool
	waitall          guessedWaitall
}

// A guessedWaitall has taken all sends. Until another request starts, it gives
// them up to a wait that has nothing else to wait for.
type guessedWaitall struct {
	step           int
	known, guessed []*request
}

// guessCompletion leaves it to a later wait to take q.
func (r *rankReader) guessCompletion(q *request) { r.guesses.sends = append(r.guesses.sends, q) }

// guessSends returns the sends that the current call most likely completes.
func (r *rankReader) guessSends() []*request {
	g := &r.guesses
	kind, idle := r.call.kind, len(r.requests.completed) == 0
	if kind == tracing.Waitall {
		g.stale = true
	} else if !idle || !kind.IsCompletion() || kind.IsTest() {
		return nil
	}
	if w := g.waitall; idle && w.guessed != nil && len(w.known) > 0 {
		r.setWait(w.step, tracing.Waitall, w.known, nil)
		r.requests.release(w.known...)
		g.sends = w.guessed
		g.waitall = guessedWaitall{}
	}
	isOver := func(q *request) bool { return q.over }
	for len(g.sends) > 0 && isOver(g.sends[0]) {
		g.sends = g.sends[1:]
	}
	if len(g.sends) > 1 {
		r.lose(guessedWait, r.call.event, r.call.name())
	}
	n := len(g.sends)
	if kind != tracing.Waitall {
		n = min(n, 1)
	}
	taken := slices.DeleteFunc(g.sends[:n:n], isOver)
	g.sends = g.sends[n:]
	return taken
}

// settleWaitall leaves the latest waitall with the sends that it took.
func (r *rankReader) settleWaitall() {
	w := &r.guesses.waitall
	r.requests.release(w.guessed...)
	r.requests.release(w.known...)
	*w = guessedWaitall{}
}

// expectReceive notes a call without events that may have posted a receive.
func (r *rankReader) expectReceive() {
	g := &r.guesses
	if g.requestsRecorded || r.call.kind != tracing.Irecv && r.call.kind != tracing.Start {
		return
	}
	if g.stale {
		r.requests.release(g.receives...)
		g.receives = g.receives[:0]
		g.stale = false
	}
	g.receives = append(g.receives, r.newRequest(wire.IrecvRequest))
	g.expecting = r.call.region
}

// guessReceive returns the request of a plain receive within a wait: the oldest irecv, or one that starts now.
func (r *rankReader) guessReceive() *request {
	g := &r.guesses
	if len(g.receives) == 0 {
		return r.newRequest(wire.IrecvRequest)
	}
	q := g.receives[0]
	g.receives = g.receives[1:]
	g.expecting.noteEvents()
	return q
}
