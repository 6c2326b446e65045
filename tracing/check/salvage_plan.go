package check

import (
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/match"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// This file reduces the next action of a rank to what can block in a dry run: operations, and moves that post and await them.

// An operation is a send, a receive, a probe or one rank's part in a collective or a handshake.
type operation struct {
	rank tracing.Rank
	// bit is its place among the lost ones of its rank's fate.
	bit int
	// Of a collective the envelope has only the communicator, and number counts the collectives before it on that.
	tracing.Envelope
	number int
	// course is that of a handshake, which has a number too.
	course *course
	role   role
	// buffered says that a send never blocks, and small that it need not.
	buffered, small bool
	// isPinned says that a receive or a probe has a wildcard which is to be replaced.
	isPinned bool
	// pooled marks a request that a waitAny may take.
	pooled bool
	// An operation that is done blocks no more, and is either kept or lost. A buffered send may be kept later still.
	done, kept, awaited bool
	// post is its place in the matcher, while it waits there.
	post *match.Post[*operation]
	// dependents are kept only if it is: the probes that have seen it, and the waitAny that has taken it.
	dependents []*operation
}

type role uint8

const (
	sending role = iota
	receiving
	probing
	meeting
	shaking  // a start or a wait, for the other end of a handshake
	choosing // a waitAny, which is no operation of its own
	roles
)

// smallBytes is the size below which SimGrid's sends do not wait for their receives.
const smallBytes = 64 << 10

// A move is a step of a dry run.
type move struct {
	opcode opcode
	op     *operation
}

type opcode uint8

const (
	post opcode = iota
	await
	awaitAny
	release // the rank lets a request go without waiting
)

// planNext gives a walker the moves of its next action, if it has one.
func (d *dryRun) planNext(w *walker) bool {
	if !w.cursor.NextCall() {
		return false
	}
	w.moves = w.moves[:0]
	w.nextMove = 0
	a := &d.action
	w.cursor.Read(a)
	if a.Kind.IsCompletion() || a.Kind == tracing.RequestFree {
		d.planCompletion(w, a)
		return true
	}
	d.planPosts(w, a)
	if a.Kind.IsNonBlocking() {
		if len(w.moves) == 0 { // an access to a window or a file needs no counterpart, like a send to MPI_PROC_NULL
			d.planHalf(w, d.newOperation(w, sending, 0), tracing.Envelope{}, false, tracing.ProcNull)
		}
		op := w.moves[0].op
		op.pooled = !a.Spared
		w.requests = setAt(w.requests, w.resolver.Post(w.cursor.Index(), a).Slot(), op)
		return true
	}
	for _, posted := range w.moves {
		w.moves = append(w.moves, move{await, posted.op})
	}
	return true
}

func (d *dryRun) planPosts(w *walker, a *tracing.Action) {
	if a.Kind.IsCollective() {
		number := w.collectives.At(request.Name{Comm: a.Comm})
		op := d.newOperation(w, meeting, 0)
		op.Comm = a.Comm
		op.number = *number
		op.done = *number >= d.agreed[a.Comm]
		*number++
		w.moves = append(w.moves, move{post, op})
	}
	switch {
	case opensGroup(a.Kind), a.Kind == tracing.WinComplete, a.Kind == tracing.WinWait:
		d.planEpoch(w, a)
	case a.Kind.HasTarget() && !d.trace.HasRank(a.Comm, a.Dst):
		d.planHalf(w, d.newOperation(w, sending, 0), tracing.Envelope{}, false, a.Dst)
	}
	if a.Kind == tracing.Probe {
		envelope, exists := d.trace.ProbeEnvelope(w.rank, a)
		d.planHalf(w, d.newOperation(w, probing, 0), envelope, exists, a.Src)
	}
	if d.trace.IsSelfExchange(w.rank, a) {
		return
	}
	if _, sends := a.SendHalf(); sends {
		op := d.newOperation(w, sending, 0)
		op.buffered = a.Kind == tracing.Bsend || a.Kind == tracing.Ibsend
		op.small = a.Kind != tracing.Ssend && a.Kind != tracing.Issend && a.SendBytes() < smallBytes
		envelope, exists := d.trace.SendEnvelope(w.rank, a)
		d.planHalf(w, op, envelope, exists, a.Dst)
	}
	if _, receives := a.RecvHalf(); receives {
		op := d.newOperation(w, receiving, len(w.moves))
		envelope, exists := d.trace.RecvEnvelope(w.rank, a)
		d.planHalf(w, op, envelope, exists, a.Src)
		op.isPinned = op.isPinned && a.Kind != tracing.Start
	}
}

// newOperation returns the first or the second operation of the action in hand. It is lost until it is kept.
func (d *dryRun) newOperation(w *walker, role role, second int) *operation {
	op := &operation{rank: w.rank, bit: 2*w.cursor.Index() + second, role: role}
	d.lose(op)
	return op
}

// planHalf posts an operation that is over at once if it is surplus or its peer does not exist. It is then lost, unless that is MPI_PROC_NULL.
func (d *dryRun) planHalf(w *walker, op *operation, envelope tracing.Envelope, exists bool, peer tracing.Rank) {
	op.Envelope = envelope
	op.isPinned = exists && op.role != sending && isWildcard(envelope)
	op.done = !exists || op.role != probing && d.isSurplus(op)
	if !exists && peer == tracing.ProcNull {
		d.keep(op)
	}
	w.moves = append(w.moves, move{post, op})
}

func (d *dryRun) planCompletion(w *walker, a *tracing.Action) {
	requests, wanted := follow(&w.resolver, a)
	fate := &d.fates[w.rank]
	fate.namesNothing = fate.namesNothing || len(requests) < wanted
	byHandle := a.Target == tracing.ByHandle
	for _, id := range requests {
		switch op := w.requests[id.Slot()]; {
		case a.Kind == tracing.RequestFree:
			w.moves = append(w.moves, move{release, op})
		case a.Kind == tracing.Waitany && !byHandle:
			w.offered.push(op, func(op *operation) bool { return op.pooled || !op.done })
		case a.Kind != tracing.Test || byHandle:
			w.moves = append(w.moves, move{await, op})
		}
	}
	switch {
	case byHandle:
	case a.Kind == tracing.Waitany:
		w.moves = append(w.moves, move{awaitAny, &operation{rank: w.rank, bit: 2 * w.cursor.Index(), role: choosing}})
	case a.Kind == tracing.Waitall, a.Kind == tracing.Waitsome:
		for _, op := range w.offered.ops {
			w.moves = append(w.moves, move{await, op})
		}
		w.offered = queue{}
	}
}

// A queue holds operations, oldest first. One that is no longer wanted never is again, and leaves when it is noticed.
type queue struct {
	ops []*operation
	// limit is the length at which push looks for those.
	limit int
}

func (q *queue) push(op *operation, wanted func(*operation) bool) {
	if len(q.ops) >= q.limit {
		q.ops = slices.DeleteFunc(q.ops, func(op *operation) bool { return !wanted(op) })
		q.limit = 2*len(q.ops) + 16
	}
	q.ops = append(q.ops, op)
}

// first returns the first operation that is still wanted, or nil.
func (q *queue) first(wanted func(*operation) bool) *operation {
	for ; len(q.ops) > 0; q.ops = q.ops[1:] {
		if wanted(q.ops[0]) {
			return q.ops[0]
		}
	}
	return nil
}
